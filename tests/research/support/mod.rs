//! A user's scratch folder with the binary in it, and the stand-ins that it talks to.

pub mod model;
pub mod server;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub struct User {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl User {
    /// With no keys, no model, no embeddings and every outside service turned off.
    pub fn new() -> Self {
        let user = Self { folder: TempDir::new().unwrap(), variables: Vec::new() };
        let services = ["openalex", "semantic_scholar", "arxiv", "crossref", "unpaywall"];
        let user =
            services.iter().fold(user, |user, service| user.set(&format!("librarian.{service}.enabled"), "false"));
        user.set("librarian.embedding_model", "none")
    }

    /// Sets something in the `[research]` table, such as `model.url`.
    pub fn set(self, setting: &str, value: &str) -> Self {
        self.env(&format!("NEULER_RESEARCH__{}", setting.to_uppercase().replace('.', "__")), value)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_neuler"));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        command.envs(self.variables.iter().cloned()).current_dir(self.folder.path());
        command.args(["--data", "data"]).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The `--json` output of a command that must succeed.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[&["--json"], arguments].concat());
        assert!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The standard error of a command that must fail, and not by a crash.
    pub fn error(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!output.status.success() && !said.contains("panicked"), "{arguments:?} should fail cleanly: {said}");
        said
    }

    /// The file of the newest session.
    pub fn last_session(&self) -> Value {
        self.json(&["session", "show", text(&self.json(&["session", "list"])[0]["session_id"])])
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}
