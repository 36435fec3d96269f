//! The research commands.

mod session;

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use serde::Serialize;
use tokio::sync::broadcast::{Receiver, error::RecvError};

use crate::{
    contracts::{self, Budget, ESCALATION_THRESHOLD, Job},
    events::{Event, EventKind},
    handle::{Ending, Research},
    scout,
    session::{Session, Status},
    settings::Settings,
    text,
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Find the papers that a review of a topic would cite, and what is missing from them
    Scout {
        #[command(flatten)]
        scout: scout::Flags,
        #[command(flatten)]
        common: CommonFlags,
    },
    /// List, show, fork, continue and review research sessions
    #[command(subcommand)]
    Session(session::SessionCommand),
    /// Print the JSON Schemas of the research agents' contracts
    Schemas,
}

/// What every command that runs a session takes.
#[derive(Debug, Args)]
pub struct CommonFlags {
    /// Most minutes of work for the whole session [default: 30]
    #[arg(long, value_name = "MINUTES")]
    time: Option<f64>,
    /// Most US dollars of model calls for the whole session [default: 0.5]
    #[arg(long, value_name = "USD")]
    cost: Option<f64>,
    /// Also write the report here; .md, .json or .bib chooses the format
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl CommonFlags {
    fn budget(&self, otherwise: Budget) -> Budget {
        Budget { time_min: self.time.unwrap_or(otherwise.time_min), cost_usd: self.cost.unwrap_or(otherwise.cost_usd) }
    }
}

pub async fn run(command: Command, settings: Settings, data: &Path, json: bool) -> Result<()> {
    let research = Research::start_in_foreground(settings, data).await?;
    match command {
        Command::Scout { scout, common } => run_job(&research, scout.job()?, &common, json).await,
        Command::Session(command) => session::run(&research, command, json).await,
        Command::Schemas => print_json(&contracts::schemas()),
    }
}

async fn run_job(research: &Research, mut job: Job, flags: &CommonFlags, json: bool) -> Result<()> {
    job.budget = flags.budget(job.budget);
    let events = research.subscribe();
    let (id, ending) = research.begin(job).await?;
    eprintln!("session {id}");
    present(research, &follow(events, ending).await?, flags, json)
}

/// Shows progress on standard error until the session ends.
async fn follow(mut events: Receiver<Event>, mut ending: Ending) -> Result<Session> {
    loop {
        tokio::select! {
            biased;
            event = events.recv() => match event {
                Ok(Event { kind: EventKind::Progress { message }, spent, .. }) => {
                    eprintln!("[{:5.1}s ${:.3}] {}", spent.time_min * 60.0, spent.cost_usd, text::one_line(&message));
                }
                Ok(_) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => bail!("the Research Manager has stopped"),
            },
            session = &mut ending => return session.context("the Research Manager has stopped")?,
        }
    }
}

fn present(research: &Research, session: &Session, flags: &CommonFlags, json: bool) -> Result<()> {
    let id = session.session_id;
    let folder = research.session_folder(id);
    let Some(mut outcome) = session.outcome(&folder) else {
        let error = session.error.as_deref().unwrap_or("the session stopped");
        bail!("{error}\nFinished steps are kept: neuler session continue {id}");
    };
    if let Some(output) = &flags.output {
        let written = scout::export(&outcome, output);
        written
            .with_context(|| format!("cannot write {}; the results are in {}", output.display(), folder.display()))?;
        outcome.artifacts.push(std::path::absolute(output)?);
    }
    if session.status == Status::AwaitingReview {
        eprintln!(
            "Confidence {:.2} is below {ESCALATION_THRESHOLD}, so this waits for your review:",
            outcome.confidence
        );
        session.concerns.iter().for_each(|concern| eprintln!("  - {}", text::one_line(concern)));
        eprintln!("Answer with: neuler session review {id} --accept (or --reject)");
    }
    if json {
        return print_json(&outcome);
    }
    let files = outcome.artifacts.iter().map(|artifact| format!("  {}\n", artifact.display())).collect::<String>();
    let Session { summary, spent, .. } = session;
    print(&format!("{summary}\n\nConfidence {:.2}, cost ${:.4}. Files:\n{files}", outcome.confidence, spent.cost_usd))
}

fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(output: &str) -> Result<()> {
    match std::io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
