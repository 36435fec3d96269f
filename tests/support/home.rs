use std::io::{BufRead, BufReader, Write};
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::{PATIENCE, rows};

/// A user's machine: a scratch home folder, and no variables but those set here.
pub struct Home {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

/// A process that ends with the test.
pub struct Running {
    pub child: Child,
    log: NamedTempFile,
}

pub struct Daemon {
    process: Running,
    /// The line that it printed when it was ready.
    pub ready: Value,
}

impl Home {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
            .set("NEULER_BROKER__PORT", "0")
            .set("NEULER_CONSOLE__PORT", "0")
            .set("NEULER_DATA", "data")
    }

    pub fn set(mut self, variable: &str, value: impl ToString) -> Self {
        self.variables.push((variable.into(), value.to_string()));
        self
    }

    pub fn with_genome(self, genome: &str) -> Self {
        self.write("genome.toml", genome);
        self.set("NEULER_GENOME", "genome.toml")
    }

    pub fn with_research_offline(self) -> Self {
        let off = |home: Self, service| home.set(&format!("NEULER_RESEARCH__LIBRARIAN__{service}__ENABLED"), false);
        let home = self.set("NEULER_RESEARCH__LIBRARIAN__EMBEDDING_MODEL", "none");
        ["OPENALEX", "SEMANTIC_SCHOLAR", "ARXIV", "CROSSREF", "UNPAYWALL"].into_iter().fold(home, off)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_neuler"));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        command.envs(self.variables.iter().cloned()).current_dir(self.folder.path()).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).stdin(Stdio::null()).output().unwrap()
    }

    pub fn text(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn rows(&self, arguments: &[&str]) -> Vec<Value> {
        rows(&self.text(&[arguments, &["--json"]].concat()))
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        self.rows(arguments).remove(0)
    }

    pub fn error(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        let error = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments:?} ended with {}: {error}", output.status);
        error
    }

    /// Replays the lines into the data folder, and returns the events.
    pub fn replay(&self, lines: &[Value]) -> Vec<Value> {
        let mut file = std::io::BufWriter::new(std::fs::File::create(self.path("input.jsonl")).unwrap());
        lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
        drop(file);
        self.rows(&["replay", "input.jsonl", "--data", "data"])
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(self.command(arguments).stdout(Stdio::piped()))
    }

    pub fn serve(&self, arguments: &[&str]) -> Daemon {
        let mut process = self.start(&[&["serve", "--json"], arguments].concat());
        let mut line = String::new();
        BufReader::new(process.child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let ready =
            serde_json::from_str(&line).unwrap_or_else(|_| panic!("the daemon did not start: {}", process.log()));
        Daemon { process, ready }
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        Self { child: command.stdin(Stdio::null()).stderr(log.reopen().unwrap()).spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    pub fn wait_for_log(&mut self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let is_alive = self.child.try_wait().unwrap().is_none();
            if self.log().contains(text) {
                return;
            }
            assert!(is_alive && Instant::now() < deadline, "no {text:?} in: {}", self.log());
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status;
            }
            assert!(Instant::now() < deadline, "the process did not end: {}", self.log());
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.wait().success(), "{}", self.log());
    }

    /// A field of `/proc/PID/status` in megabytes, such as `VmRSS` or its peak, `VmHWM`.
    pub fn megabytes(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- process {}\n{}", self.child.id(), lines[lines.len().saturating_sub(12)..].join("\n"));
        }
    }
}

impl Deref for Daemon {
    type Target = Running;

    fn deref(&self) -> &Running {
        &self.process
    }
}

impl DerefMut for Daemon {
    fn deref_mut(&mut self) -> &mut Running {
        &mut self.process
    }
}
