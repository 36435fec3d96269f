//! Neuler's research agents. A [`Job`] becomes a session, which the Manager takes through one solution's steps.

mod agent;
mod budget;
pub mod cli;
mod compute;
mod contracts;
mod events;
mod files;
mod handle;
mod http;
pub mod librarian;
mod manager;
mod model;
mod reviewer;
mod roster;
mod run;
mod scout;
mod session;
mod settings;
mod solution;
mod store;
mod text;
mod trace;

pub use contracts::{Budget, ESCALATION_THRESHOLD, Job, Outcome, SolutionType, schemas};
pub use events::{Event, EventKind};
pub use handle::Research;
pub use session::{HumanReview, Session, Spent, Status, Step, Summary};
pub use settings::Settings;
