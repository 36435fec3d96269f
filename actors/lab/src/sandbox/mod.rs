//! Runs one Python script with no network, no secrets and bounded resources.
//!
//! The script's folder is a size-capped tmpfs that exists only inside the sandbox, so it never writes to the host.
//! Its regular files are copied out after its last process has gone.

mod collect;
mod command;
mod syscalls;
mod watch;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;

use crate::{Interpreter, Limits, Settings};

pub use command::gpu_devices;

const HOW_TO_GET_ONE: &str = "experiments need a sandbox, and none can be made here. Install bubblewrap 0.8 or later \
    (`apt install bubblewrap`, `dnf install bubblewrap`) on Linux 5.14 or later, and allow it user namespaces; \
    docs/experiments.md has the steps for Ubuntu, containers and systemd";

#[derive(Clone, Debug)]
pub struct Sandbox {
    bwrap: PathBuf,
    python: Interpreter,
    readable: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub code: String,
    pub env: Vec<(&'static str, String)>,
    /// The text of the file `/input`.
    pub input: String,
    /// A folder that the script sees as `/data`, read-only.
    pub data: Option<PathBuf>,
    pub gpu: bool,
    pub limits: Limits,
}

#[derive(Debug)]
pub struct Run {
    pub ending: Ending,
    /// Standard output and standard error, interleaved.
    pub output: String,
    /// The regular files left in the working folder, by relative path.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// A death by signal is 128 plus the signal's number, as in a shell.
    Exited(i32),
    OutOfTime(Duration),
    OutOfMemory(ByteSize),
    TooManyFiles(u64),
    TooMuchOutput(ByteSize),
}

impl Sandbox {
    pub fn new(settings: &Settings, python: Interpreter) -> Self {
        Self { bwrap: settings.bwrap.clone(), python, readable: settings.readable.clone() }
    }

    /// A script that fails is a `Run`; an error means that there was no sandbox. Dropping the future ends the script.
    pub async fn run(&self, script: Script) -> Result<Run> {
        let sandbox = self.clone();
        let wanted = Arc::new(());
        let still_wanted = Arc::downgrade(&wanted);
        // bubblewrap dies with the thread that started it, so one thread stays with the run.
        crate::files::blocking(move || {
            let running = command::start(&sandbox, &script).context(HOW_TO_GET_ONE)?;
            running.watch(&script.limits, || still_wanted.strong_count() > 0)
        })
        .await
    }

    /// Neuler's own scripts read what others wrote, so they are sandboxed too. Their failure is an error.
    pub(crate) async fn run_own(&self, script: Script) -> Result<Run> {
        let run = self.run(script).await?;
        run.failure().map_or(Ok(run), |failure| Err(anyhow!(failure)))
    }
}

impl Run {
    /// Why the run failed, with the end of what it printed.
    pub fn failure(&self) -> Option<String> {
        const SHOWN_CHARACTERS: usize = 3000;
        let reason = match self.ending {
            Ending::Exited(0) => return None,
            Ending::Exited(code) => format!("the script exited with status {code}"),
            Ending::OutOfTime(limit) => {
                format!("the script ran past its time limit of {}", humantime::Duration::from(limit))
            }
            Ending::OutOfMemory(limit) => format!("the script went past its memory limit of {limit}"),
            Ending::TooManyFiles(limit) => format!("the script went past its limit of {limit} files"),
            Ending::TooMuchOutput(limit) => format!("the script printed more than its limit of {limit}"),
        };
        let start = self.output.char_indices().nth_back(SHOWN_CHARACTERS).map_or(0, |(at, _)| at);
        // It will be shown in a terminal, which must not obey it.
        let printable = self.output[start..].replace(|letter: char| letter.is_control() && letter != '\n', " ");
        Some(format!("{reason}\n{printable}").trim_end().to_owned())
    }
}

/// Starts a real sandbox and checks its walls from inside. Installs nothing. Returns a line that says what works.
pub async fn self_check(settings: &Settings) -> Result<String> {
    check(settings, Interpreter::find(&settings.python).await?).await
}

pub(crate) async fn check(settings: &Settings, python: Interpreter) -> Result<String> {
    let version = python.version.clone();
    let limits = Limits { processes: 8, ..Limits::default() };
    let script = Script { code: include_str!("../../python/self_check.py").into(), limits, ..Script::default() };
    let run = Sandbox::new(settings, python).run(script).await?;
    ensure!(run.failure().is_none(), "{HOW_TO_GET_ONE}: {}", run.failure().unwrap_or_default());
    Ok(format!("bubblewrap runs Python {version} with no network, a read-only system and a process limit"))
}
