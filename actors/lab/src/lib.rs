//! Runs Python experiments in a sandbox, once for each seed, and computes the verdict.
//!
//! Nothing here knows of language models or research sessions.

mod dataset;
mod experiment;
mod files;
pub mod http;
mod inspect;
mod lab;
mod measurement;
mod python;
mod rerun;
pub mod sandbox;
mod settings;
mod verdict;

pub use dataset::{Data, Dataset};
pub use experiment::{Compute, Plan, Results, SeedResult, seeds_for_rehearsal};
pub use files::write as write_atomically;
pub use inspect::inspect;
pub use lab::Lab;
pub use measurement::Measurement;
pub use python::Interpreter;
pub use rerun::{Recorded, Rerun};
pub use sandbox::self_check;
pub use settings::{Limits, Settings};
pub use verdict::{Analysis, Estimate, Verdict, analyse};
