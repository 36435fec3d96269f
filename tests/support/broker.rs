use std::net::TcpListener;
use std::process::{Command, Stdio};

use async_nats::Client;
use tempfile::TempDir;

use super::Running;

pub struct Broker {
    pub port: u16,
    pub process: Running,
    folder: TempDir,
}

/// From below the range that the kernel hands out, so that it is still free after a restart.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..30_000));
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

impl Broker {
    pub fn start() -> Self {
        Self::with("jetstream { store_dir: . }")
    }

    pub fn without_jetstream() -> Self {
        Self::with("")
    }

    pub fn with(config: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let config = config.replace("store_dir: .", &format!("store_dir: {:?}", folder.path()));
        std::fs::write(folder.path().join("nats.conf"), format!("listen: 127.0.0.1:{port}\n{config}")).unwrap();
        Self { port, process: launch(&folder), folder }
    }

    /// Three servers that form one JetStream cluster.
    pub fn cluster() -> Vec<Self> {
        let ports = [free_port(), free_port(), free_port()];
        let routes = ports.map(|port| format!("\"nats://127.0.0.1:{port}\"")).join(",");
        let config = |port| {
            format!(
                "server_name: s{port}\njetstream {{ store_dir: . }}\ncluster {{ name: c, listen: \"127.0.0.1:{port}\", routes: [{routes}] }}"
            )
        };
        ports.iter().map(|port| Self::with(&config(port))).collect()
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub async fn client(&self) -> Client {
        async_nats::ConnectOptions::new().subscription_capacity(1 << 20).connect(self.url()).await.unwrap()
    }

    /// With `kill -9`, if it is still running.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = launch(&self.folder);
    }
}

fn launch(folder: &TempDir) -> Running {
    let program = neuler::nats::broker::find_program("nats-server").unwrap();
    let mut command = Command::new(program);
    command.args(["--config", "nats.conf"]).current_dir(folder.path()).stdout(Stdio::null());
    let mut process = Running::start(&mut command);
    process.wait_for_log("Server is ready");
    process
}
