//! The research commands.

mod export;
mod rerun;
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
    contracts::{self, BudgetChange, ESCALATION_THRESHOLD, Job, SolutionType},
    cycle,
    events::{Event, EventKind},
    experiment, files,
    handle::{Ending, Research},
    hypothesis,
    reviewer::Artifact,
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
    /// Propose testable hypotheses for a gap in the literature, check them against prior work and rank them
    Hypothesize {
        #[command(flatten)]
        hypothesize: hypothesis::Flags,
        #[command(flatten)]
        common: CommonFlags,
    },
    /// Test a hypothesis with a Python experiment in a sandbox, and compute the verdict
    Run {
        #[command(flatten)]
        experiment: experiment::Flags,
        #[command(flatten)]
        common: CommonFlags,
    },
    /// Run a finished experiment again from its folder, and compare every number
    Rerun(rerun::Flags),
    /// Take a question from the literature to a hypothesis, an experiment and a short paper
    Research {
        #[command(flatten)]
        cycle: cycle::Flags,
        #[command(flatten)]
        common: CommonFlags,
    },
    /// Have the Reviewer check a hypothesis, script, paper or survey
    Review {
        /// JSON with `artifact_type` and `content`, as `neuler schemas` describes them
        file: PathBuf,
        /// Make only the checks in code, even when a model is set up
        #[arg(long)]
        no_llm: bool,
        #[command(flatten)]
        common: CommonFlags,
    },
    /// List, show, fork, continue and review research sessions
    #[command(subcommand)]
    Session(session::SessionCommand),
    /// Print the JSON Schemas of the research agents' contracts
    Schemas,
}

impl Command {
    /// The value of `--dataset`, for a command that has one.
    pub fn dataset_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Run { experiment, .. } => Some(&mut experiment.setup.dataset),
            Self::Research { cycle, .. } => Some(&mut cycle.setup.dataset),
            _ => None,
        }
    }

    /// For `session review`: the id as it was typed, whether the result is accepted, and the note.
    pub fn as_review(&self) -> Option<(&str, bool, Option<&str>)> {
        let Self::Session(session::SessionCommand::Review { id, accept, note, .. }) = self else { return None };
        Some((id, *accept, note.as_deref()))
    }
}

/// What every command that runs a session takes.
#[derive(Debug, Args)]
pub struct CommonFlags {
    #[command(flatten)]
    budget: BudgetChange,
    /// Also write the report here; .md, .json or .bib chooses the format
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(command: Command, settings: Settings, data: &Path, json: bool) -> Result<()> {
    let start = || Research::start_in_foreground(settings.clone(), data);
    let (mut job, common) = match command {
        Command::Scout { scout, common } => (scout.job()?, common),
        Command::Hypothesize { hypothesize, common } => (hypothesize.job()?, common),
        Command::Run { experiment, common } => (experiment.job()?, common),
        Command::Research { cycle, common } => (cycle.job()?, common),
        Command::Review { file, no_llm, common } => (Job { no_llm, ..review_job(&file)? }, common),
        Command::Rerun(flags) => return rerun::run(flags, &settings, json).await,
        Command::Session(command) => return session::run(&start().await?, command, json).await,
        Command::Schemas => return print_json(&contracts::schemas()),
    };
    job.attach_dataset(&settings.lab)?;
    run_job(&start().await?, job, &common, json).await
}

fn review_job(file: &Path) -> Result<Job> {
    const LARGEST_ARTIFACT: usize = 16 << 20;
    let artifact: Artifact = serde_json::from_str(&files::read_bounded(file, LARGEST_ARTIFACT)?)
        .with_context(|| format!("{} is not an artifact", file.display()))?;
    let mut job = Job::new(SolutionType::R, &format!("Review {}", file.display()));
    job.set_options(&artifact)?;
    Ok(job)
}

async fn run_job(research: &Research, mut job: Job, flags: &CommonFlags, json: bool) -> Result<()> {
    flags.budget.apply(&mut job.budget);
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
        let written = export::export(&outcome, output);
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
