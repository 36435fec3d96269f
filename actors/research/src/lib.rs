//! Neuler's research agents. A [`Job`] becomes a session, which the Manager takes through one solution's steps.

mod agent;
mod budget;
mod citation;
pub mod cli;
mod compute;
mod contracts;
mod cycle;
mod escalation;
mod events;
mod experiment;
mod files;
mod handle;
mod http;
mod hypothesis;
pub mod librarian;
mod manager;
mod model;
mod paper;
mod prose;
mod reviewer;
mod roster;
mod run;
mod scout;
mod session;
mod settings;
mod solution;
mod store;
mod supervisor;
mod text;
mod trace;

pub use contracts::{Budget, BudgetChange, ESCALATION_THRESHOLD, Job, Outcome, SolutionType, schemas};
pub use escalation::Calibration;
pub use events::{Event, EventKind};
pub use handle::Research;
pub use session::{HumanReview, Session, Spent, Status, Step, Summary};
pub use settings::Settings;

/// Starts a real sandbox and checks it from inside. Returns a line that says what works, or how to get one.
pub async fn check_sandbox(settings: &Settings) -> anyhow::Result<String> {
    neuler_lab::self_check(&settings.lab).await
}

/// Says which language model is set up, or how to set one up. It asks the model nothing.
pub fn check_model(settings: &Settings) -> anyhow::Result<String> {
    model::Models::new(&settings.model)?.describe()
}
