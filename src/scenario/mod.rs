//! A user's tests of a genome. `docs/testing-genomes.md` describes the format.

mod parse;
mod play;

pub use parse::parse;
pub use play::play;

pub struct Suite {
    pub genome: Option<String>,
    pub scenarios: Vec<Scenario>,
}

pub struct Scenario {
    pub title: String,
    pub line: usize,
    /// With each `repeat` written out.
    steps: Vec<std::sync::Arc<Line>>,
}

struct Line {
    number: usize,
    step: Step,
}

enum Step {
    /// A message's body, as NATS takes it.
    Send(String),
    Wait(u64),
    Reply {
        to_it: String,
        action: String,
        otherwise: Option<String>,
    },
    Expect(Vec<Expected>),
    CheckNode(String),
    CheckVital {
        name: String,
        sign: &'static str,
        value: f64,
    },
}

struct Expected {
    action: String,
    source: Option<String>,
}

/// A mistake in a file, or an expectation that was not met.
#[derive(Debug, serde::Serialize, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Fault {
    pub line: usize,
    pub cause: String,
}
