//! The daemon's own nats-server: on loopback, behind a token, and gone when the daemon is.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

use super::Address;
use crate::files;
use crate::settings::Settings;

/// It reads its streams before it listens.
const START_PATIENCE: Duration = Duration::from_secs(120);
const CHECK_EVERY: Duration = Duration::from_millis(500);

pub struct OwnBroker {
    pub address: Address,
    pub token_file: PathBuf,
    stop: mpsc::Sender<()>,
    keeper: Option<JoinHandle<()>>,
}

struct Launch {
    program: PathBuf,
    folder: PathBuf,
    token: String,
}

/// Debian installs it in /usr/sbin, which is not on a user's PATH.
pub fn find_program(command: &str) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let usual =
        [Some("/usr/sbin".into()), Some("/usr/local/sbin".into()), dirs::executable_dir()].into_iter().flatten();
    let found =
        std::env::split_paths(&path).chain(usual).map(|folder| folder.join(command)).find(|program| program.is_file());
    found.with_context(|| {
        format!("{command} is not installed. Install it (on Debian: apt install nats-server), or name a broker with --nats URL")
    })
}

impl OwnBroker {
    pub fn start(settings: &Settings) -> Result<Self> {
        let folder = std::path::absolute(settings.data.join("nats"))?;
        std::fs::create_dir_all(&folder)?;
        let token_file = folder.join("token");
        let token = files::token(&token_file)?;
        let launch = Launch { program: find_program(&settings.broker.command)?, folder, token: token.clone() };
        let (wanted, (started, outcome), (stop, stopped)) = (settings.broker.port, mpsc::channel(), mpsc::channel());
        // The child is tied to the thread that started it, so one thread starts it every time.
        let keeper = std::thread::Builder::new().name("broker".into()).spawn(move || match launch.first(wanted) {
            Ok((child, port)) => {
                started.send(Ok(port)).ok();
                launch.keep(child, port, &stopped);
            }
            Err(error) => drop(started.send(Err(error))),
        })?;
        let url = format!("nats://127.0.0.1:{}", outcome.recv()??);
        let address = Address { url, token: Some(token), prefix: settings.nats.prefix.clone() };
        Ok(Self { address, token_file, stop, keeper: Some(keeper) })
    }
}

impl Drop for OwnBroker {
    fn drop(&mut self) {
        self.stop.send(()).ok();
        self.keeper.take().map(JoinHandle::join);
    }
}

impl Launch {
    /// The wanted port, or else the one from last time, so that clients find it again, or else any.
    fn first(&self, wanted: u16) -> Result<(Child, u16)> {
        let note = self.folder.join("port");
        let last = std::fs::read_to_string(&note).ok().and_then(|port| port.parse().ok());
        let mut failure = anyhow::anyhow!("no port is free");
        for port in [Some(wanted).filter(|&port| port > 0), last, Some(0), Some(0)].into_iter().flatten() {
            let Ok(free) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).and_then(|probe| probe.local_addr()) else {
                continue;
            };
            match self.spawn(free.port()) {
                Ok(child) => return Ok(std::fs::write(note, free.port().to_string()).map(|()| (child, free.port()))?),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn keep(&self, mut child: Child, port: u16, stopped: &mpsc::Receiver<()>) {
        while stopped.recv_timeout(CHECK_EVERY) == Err(RecvTimeoutError::Timeout) {
            if let Ok(Some(status)) = child.try_wait() {
                tracing::warn!(%status, "nats-server ended; starting it again");
                match self.spawn(port) {
                    Ok(again) => child = again,
                    Err(error) => tracing::error!("{error:#}"),
                }
            }
        }
        if matches!(child.try_wait(), Ok(None)) {
            kill_process(Pid::from_child(&child), Signal::INT).ok();
            child.wait().ok();
        }
    }

    fn spawn(&self, port: u16) -> Result<Child> {
        let (config, log) = (self.folder.join("nats.conf"), self.folder.join("nats.log"));
        let text = format!("listen: \"127.0.0.1:{port}\"\nauthorization {{ token: {:?} }}\n", self.token);
        files::write_private(&config, text.as_bytes())?;
        let mut command = Command::new(&self.program);
        command.arg("--config").arg(&config).arg("--jetstream").arg("--store_dir").arg(&self.folder);
        // A group of its own, so that Ctrl-C lets the daemon drain first.
        command
            .env_remove("NOTIFY_SOCKET")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log)?)
            .process_group(0);
        #[cfg(target_os = "linux")]
        // SAFETY: the closure makes one system call and allocates nothing.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
        }
        let mut child = command.spawn().with_context(|| format!("cannot run {}", self.program.display()))?;
        let deadline = Instant::now() + START_PATIENCE;
        while !lines_of(&log).iter().any(|line| line.contains("Server is ready")) {
            if child.try_wait()?.is_some() || Instant::now() > deadline {
                child.kill().and_then(|()| child.wait()).ok();
                bail!("nats-server did not start: {}", lines_of(&log).pop().unwrap_or_default());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(child)
    }
}

fn lines_of(log: &Path) -> Vec<String> {
    File::open(log).map(|log| BufReader::new(log).lines().map_while(Result::ok).collect()).unwrap_or_default()
}
