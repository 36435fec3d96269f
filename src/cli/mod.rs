//! The command line.

mod checks;
mod cluster;
mod console;
mod csv;
mod doctor;
mod link;
mod live;
mod memory;
mod output;
mod replay;
mod research;
mod serve;
mod store;
mod test;
mod text;
mod top;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
pub use link::Link;
pub use output::OutputClosed;
use tokio::runtime::{Builder, Runtime};
use tracing_subscriber::EnvFilter;

use self::output::Output;
use crate::settings::{Log, Settings, Sources};

/// A daemon that reacts at once, remembers what happened, and learns from its operator
#[derive(Parser)]
#[command(name = "neuler", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The folder with the store and the research sessions [default: ~/.local/share/neuler]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    data: Option<String>,
    /// The broker [default: NATS_URL, or the daemon's own]
    #[arg(long, global = true, value_name = "URL", help_heading = "Global options")]
    nats: Option<String>,
    /// A settings file [default: ~/.config/neuler/neuler.toml]
    #[arg(long, global = true, value_name = "FILE", env = "NEULER_CONFIG", help_heading = "Global options")]
    config: Option<PathBuf>,
    /// Print JSON, for programs
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon
    Serve {
        #[command(flatten)]
        brain: BrainFlags,
        /// Share the beasts with the other daemons on the broker
        #[arg(long)]
        cluster: bool,
    },
    /// Send a beast stimuli, and show what it does
    Send(live::Send),
    /// Show events as they happen
    Watch(live::Watch),
    /// Show the pulse, the rates and the queues as they change
    Top(top::Top),
    /// Print the link that opens the running daemon's web console
    Console,
    /// Run recorded input through the brain, with no broker
    Replay(replay::Replay),
    /// Check the settings and the genomes
    Check {
        /// A genome file, or pet, oncall or lab
        #[arg(long)]
        genome: Option<String>,
    },
    /// Run scenarios against a genome, with no broker
    Test(test::Test),
    /// Check the genomes, the store and the machine; or save what is readable in a damaged store
    Doctor(doctor::Doctor),
    /// Print a built-in genome, to start your own from
    Genome {
        #[arg(value_parser = ["pet", "oncall", "lab"], default_value = "pet")]
        name: String,
    },
    #[command(flatten)]
    Memory(memory::Command),
    #[command(flatten)]
    Store(store::Command),
    #[command(flatten)]
    Research(neuler_research::cli::Command),
    /// Look at a cluster, or move a store into it
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct BrainFlags {
    /// A genome file, or pet, oncall or lab [default: pet]
    #[arg(long)]
    genome: Option<String>,
    /// How long a pulse lasts [default: 1s]
    #[arg(long, value_name = "DURATION")]
    pulse: Option<humantime::Duration>,
    /// Open frames for settled stimuli too, and narrate
    #[arg(long)]
    test_mode: bool,
}

impl BrainFlags {
    fn apply(&self, sources: &mut Sources) {
        sources.flag("genome", self.genome.as_ref());
        sources.flag("pulse", self.pulse);
        sources.flag("test_mode", self.test_mode.then_some(true));
    }
}

impl Cli {
    pub fn run(self) -> Result<()> {
        let mut sources = Sources { file: self.config, flags: Vec::new() };
        sources.flag("data", self.data);
        sources.flag("nats.url", self.nats);
        match &self.command {
            Command::Serve { brain, cluster } => {
                brain.apply(&mut sources);
                sources.flag("cluster.enabled", cluster.then_some(true));
            }
            Command::Replay(replay) => replay.brain.apply(&mut sources),
            Command::Check { genome } => sources.flag("genome", genome.as_ref()),
            _ => {}
        }
        let settings = sources.load()?;
        start_logging(&settings.log, matches!(self.command, Command::Serve { .. }))?;
        let runtime = self.command.runtime()?;
        let result = runtime.block_on(self.command.run(settings, Output { json: self.json }));
        runtime.shutdown_background();
        result
    }
}

impl Command {
    fn runtime(&self) -> std::io::Result<Runtime> {
        // The first touch of a huge page can stall a thread for milliseconds, which only long jobs earn back.
        #[cfg(target_os = "linux")]
        if !matches!(self, Self::Research(_) | Self::Replay(_)) {
            rustix::thread::disable_transparent_huge_pages(true).ok();
        }
        match self {
            Self::Serve { .. } => {
                // One core is left to the store's thread.
                let cores = std::thread::available_parallelism()?.get();
                Builder::new_multi_thread().worker_threads((cores - 1).max(1)).enable_all().build()
            }
            Self::Research(_) => Builder::new_multi_thread().enable_all().build(),
            // The brain's actors take turns, so a command is fastest with all of them on one thread.
            _ => Builder::new_current_thread().enable_all().build(),
        }
    }

    async fn run(self, settings: Settings, output: Output) -> Result<()> {
        match self {
            Self::Serve { .. } => serve::serve(settings, output).await,
            Self::Send(send) => send.run(&settings, output).await,
            Self::Watch(watch) => watch.run(&settings, output).await,
            Self::Top(top) => top.run(&settings, output).await,
            Self::Test(test) => test.run(&settings, output).await,
            Self::Console => console::show_link(&settings, output).await,
            Self::Replay(replay) => replay.run(&settings, output).await,
            Self::Check { .. } => serve::check(&settings, output),
            Self::Doctor(doctor) => doctor.run(settings, output).await,
            Self::Cluster(command) => command.run(settings, output).await,
            Self::Genome { name } => output::print(crate::settings::built_in(&name).unwrap_or_default().trim_end()),
            Self::Memory(command) => command.run(settings, output).await,
            Self::Store(command) => command.run(settings, output).await,
            Self::Research(command) => research::run(command, settings, output).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "neuler", &mut script);
                output::print(&String::from_utf8(script)?)
            }
        }
    }
}

fn start_logging(log: &Log, is_daemon: bool) -> Result<()> {
    use std::io::IsTerminal;
    let level = if is_daemon || log.level != "info" { &log.level } else { "warn" };
    // These libraries' troubles reach us as errors, and at their finest they would log credentials.
    let filter = EnvFilter::try_new(format!("{level},async_nats=off,sled=off,ractor=warn"))?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    if log.json {
        logs.json().flatten_event(true).init()
    } else {
        logs.with_ansi(std::io::stderr().is_terminal()).init()
    }
    Ok(())
}
