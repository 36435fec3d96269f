//! `neuler session …`

use std::fmt::Write;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::{CommonFlags, follow, present, print, print_json};
use crate::{
    escalation::Calibration,
    handle::Research,
    scout,
    session::{Session, Status, Summary},
    text,
};

/// An ID is a session's id, or enough of its start to tell it from the others.
#[derive(Debug, Subcommand)]
pub enum SessionCommand {
    /// List the sessions, newest first, and how often the escalation threshold was right
    List {
        /// Only those that wait for your review
        #[arg(long)]
        waiting: bool,
    },
    /// Show a session's steps and result
    Show { id: String },
    /// Copy a session, to continue it in another direction
    Fork {
        id: String,
        /// Keep only this many steps, so that the later ones are done afresh
        #[arg(long, value_name = "N")]
        steps: Option<usize>,
    },
    /// Carry on from the last finished step, or rank the papers again from your marks
    Continue {
        id: String,
        #[command(flatten)]
        marks: scout::Marks,
        #[command(flatten)]
        common: CommonFlags,
    },
    /// Accept or reject a session's result
    #[command(group = clap::ArgGroup::new("answer").required(true))]
    Review {
        id: String,
        #[arg(long, group = "answer")]
        accept: bool,
        #[arg(long, group = "answer")]
        reject: bool,
        /// Why, to be kept with the answer
        #[arg(long)]
        note: Option<String>,
    },
}

pub async fn run(research: &Research, command: SessionCommand, json: bool) -> Result<()> {
    match command {
        SessionCommand::List { waiting } => {
            let mut sessions = research.list().await?;
            let footer = footer(&sessions);
            sessions.retain(|session| !waiting || session.status == Status::AwaitingReview);
            if json { print_json(&sessions) } else { print(&(table(&sessions)? + &footer)) }
        }
        SessionCommand::Show { id } => {
            let session = research.show(research.find(&id).await?).await?;
            if json { print_json(&session) } else { print(&description(research, &session)?) }
        }
        SessionCommand::Fork { id, steps } => {
            let parent = research.find(&id).await?;
            let fork = research.fork(parent, steps).await?;
            if json {
                print_json(&json!({"session_id": fork, "parent_session_id": parent}))
            } else {
                print(&format!("{fork}\n"))
            }
        }
        SessionCommand::Continue { id, marks, common } => {
            let id = research.find(&id).await?;
            let (budget, events) = (common.budget, research.subscribe());
            let ending = research.carry_on(id, move |session| {
                budget.apply(&mut session.job.budget);
                marks.add_to(session)
            });
            present(research, &follow(events, ending.await?).await?, &common, json)
        }
        SessionCommand::Review { id, accept, note, .. } => {
            let id = research.find(&id).await?;
            research.review(id, accept, note).await?;
            let Session { status, review, .. } = research.show(id).await?;
            if json {
                print_json(&json!({"session_id": id, "status": status, "review": review}))
            } else {
                print(&format!("session {id} is {status}\n"))
            }
        }
    }
}

fn footer(sessions: &[Summary]) -> String {
    if sessions.is_empty() {
        return "No research sessions yet. Start one with: neuler scout --topic \"…\"\n".into();
    }
    let waiting = sessions.iter().filter(|session| session.status == Status::AwaitingReview).count();
    let calibration = Calibration::of(sessions);
    let record = if calibration.reviewed() > 0 { format!(" {calibration}") } else { String::new() };
    format!("\n{waiting} waiting for review.{record}\n")
}

fn table(sessions: &[Summary]) -> Result<String> {
    if sessions.is_empty() {
        return Ok(String::new());
    }
    let mut table = String::from("ID        CREATED (UTC)     TYPE  STATUS           CONFIDENCE  COST     TASK\n");
    for session in sessions {
        writeln!(
            table,
            "{:.8}  {}  {:4}  {:15}  {:10}  ${:<6.3}  {}",
            session.session_id.to_string(),
            session.created_at.strftime("%Y-%m-%d %H:%M"),
            format!("{:?}", session.solution_type),
            session.status.to_string(),
            session.confidence.map_or("-".into(), |confidence| format!("{confidence:.2}")),
            session.spent.cost_usd,
            text::clip(&text::one_line(&session.task), 60),
        )?;
    }
    Ok(table)
}

fn description(research: &Research, session: &Session) -> Result<String> {
    let Session { session_id, job, status, spent, .. } = session;
    let mut page = format!("session  {session_id} ({:?}, {status})\n", job.solution_type);
    writeln!(page, "task     {}", text::one_line(&job.task))?;
    writeln!(
        page,
        "spent    {:.1} of {} minutes, ${:.4} of ${}",
        spent.time_min, job.budget.time_min, spent.cost_usd, job.budget.cost_usd
    )?;
    writeln!(page, "folder   {}", research.session_folder(*session_id).display())?;
    if let Some(parent) = session.parent_session_id {
        writeln!(page, "fork of  {parent}")?;
    }
    if let Some(error) = &session.error {
        writeln!(page, "stopped  {}", text::one_line(error))?;
    }
    for (number, step) in (1..).zip(&session.steps) {
        writeln!(page, "{number:4}. {}  {}: {}", step.timestamp.strftime("%H:%M:%S"), step.agent, step.name)?;
    }
    if let Some(confidence) = session.confidence {
        writeln!(page, "\n{}\n\nConfidence {confidence:.2}", session.summary)?;
    }
    for concern in &session.concerns {
        writeln!(page, "  - {}", text::one_line(concern))?;
    }
    Ok(page)
}
