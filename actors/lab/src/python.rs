//! The Python interpreter, and the pinned environment that is made from it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tokio::process::Command;

use crate::files;

pub const PINNED: &str = include_str!("../python/requirements.txt");
/// Written last, so an environment that has it is whole.
const INSTALLED: &str = "installed.txt";

#[derive(Clone, Debug, Deserialize)]
pub struct Interpreter {
    pub version: String,
    pub(crate) executable: PathBuf,
    pub(crate) prefix: PathBuf,
    #[serde(skip)]
    pub(crate) environment: Option<PathBuf>,
}

impl Interpreter {
    /// Looks through shims and virtual environments to the installation behind `python`.
    pub async fn find(python: &Path) -> Result<Self> {
        const DESCRIBE: &str = "import json, os, sys
assert sys.version_info >= (3, 11), 'this is Python ' + sys.version
print(json.dumps({'version': sys.version.split()[0], 'prefix': os.path.realpath(sys.base_prefix),
                  'executable': os.path.realpath(sys._base_executable)}))";
        let described = output_of(Command::new(python).args(["-I", "-c", DESCRIBE])).await.with_context(|| {
            format!("experiments need Python 3.11 or later, and research.lab.python is {}", python.display())
        })?;
        Ok(serde_json::from_str(&described)?)
    }

    /// This interpreter with `requirements` installed, under `cache`. Each set of requirements is installed once.
    pub(crate) async fn with(self, requirements: &str, cache: &Path, progress: &(dyn Fn(&str) + Sync)) -> Result<Self> {
        let name = files::sha256(format!("{}\n{}\n{requirements}", self.executable.display(), self.version));
        let environment = std::path::absolute(cache)?.join("python").join(&name[..16]);
        if !environment.join(INSTALLED).exists() {
            let _lock = lock(environment.with_extension("lock")).await?;
            if !environment.join(INSTALLED).exists() {
                progress("setting up the Python environment, once");
                self.install(requirements, &environment).await?;
            }
        }
        Ok(Self { environment: Some(environment), ..self })
    }

    /// Every package in the environment, as `name==version` lines.
    pub(crate) fn packages(&self) -> Result<String> {
        self.environment.as_ref().map_or(Ok(String::new()), |folder| files::read_text(&folder.join(INSTALLED)))
    }

    async fn install(&self, requirements: &str, environment: &Path) -> Result<()> {
        files::remove_folder(environment)?;
        output_of(module(&self.executable, "venv").arg(environment))
            .await
            .context("cannot make a Python environment; on Debian and Ubuntu, `apt install python3-venv`")?;
        let (python, wanted) = (environment.join("bin/python"), environment.join("requirements.txt"));
        files::write(&wanted, requirements)?;
        // Building a source package would run its code outside the sandbox.
        let install = ["install", "--quiet", "--disable-pip-version-check", "--only-binary", ":all:", "-r"];
        output_of(module(&python, "pip").args(install).arg(wanted))
            .await
            .context("cannot install the experiments' Python packages; check the network and research.lab.packages")?;
        // So would starting the environment's own interpreter again, which obeys the packages' `.pth` files.
        let mut list = Command::new(&self.executable);
        list.args(["-I", "-S", "-c", include_str!("../python/list_packages.py")]).arg(environment);
        files::write(&environment.join(INSTALLED), output_of(&mut list).await?)
    }
}

/// `python -m name`. What it writes is readable by all, since under root a script runs as another user.
fn module(python: impl AsRef<OsStr>, name: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"umask 022 && exec "$@""#, "sh"]).arg(python).args(["-I", "-m", name]);
    command
}

/// Neuler's settings and the keys of services, which Python has no use for.
fn is_private(variable: &str) -> bool {
    ["NEULER_", "NATS_", "LANGFUSE_", "OTEL_"].iter().any(|prefix| variable.starts_with(prefix))
        || variable.ends_with("_API_KEY")
}

async fn output_of(command: &mut Command) -> Result<String> {
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_private(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    let done = command.stdin(std::process::Stdio::null()).kill_on_drop(true).output().await?;
    let [output, errors] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(done.status.success(), "{}", format!("{output}{errors}").trim());
    Ok(output.into_owned())
}

async fn lock(path: PathBuf) -> Result<std::fs::File> {
    files::blocking(move || {
        let open = || std::fs::create_dir_all(path.with_file_name("")).and_then(|()| std::fs::File::create(&path));
        let file = open().with_context(|| format!("cannot write {}", path.display()))?;
        file.lock()?;
        Ok(file)
    })
    .await
}
