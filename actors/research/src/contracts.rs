//! What goes into the Research Manager and what comes out.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use schemars::{JsonSchema, Schema, schema_for};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{cycle, experiment, hypothesis, librarian, paper, reviewer, scout};

/// A result with less confidence than this waits for a person.
pub const ESCALATION_THRESHOLD: f64 = 0.7;

const MAX_TASK_BYTES: usize = 64 * 1024;
const MAX_TIME_MIN: f64 = 7.0 * 24.0 * 60.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SolutionType {
    /// Literature Scout
    A,
    /// Hypothesis Generator
    B,
    /// MLE Runner
    C,
    /// A, B and C, then a short paper
    E2E,
    /// The Reviewer alone, on an artifact that the job brings
    R,
}

/// Hard caps on a whole session, however many times it is continued.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub time_min: f64,
    pub cost_usd: f64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { time_min: 30.0, cost_usd: 0.5 }
    }
}

impl Budget {
    pub fn check(self) -> Result<()> {
        let Self { time_min, cost_usd } = self;
        ensure!(
            time_min > 0.0 && time_min <= MAX_TIME_MIN,
            "the time budget must be above 0 and at most {MAX_TIME_MIN} minutes"
        );
        ensure!(cost_usd.is_finite() && cost_usd >= 0.0, "the cost budget must be 0 or more dollars");
        Ok(())
    }
}

/// New totals, from flags or JSON. One that is left out stays as it is.
#[derive(Clone, Copy, Debug, Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BudgetChange {
    /// Most minutes of work for the whole session [default: 30]
    #[arg(long = "time", value_name = "MINUTES")]
    time_min: Option<f64>,
    /// Most US dollars of model calls for the whole session [default: 0.5]
    #[arg(long = "cost", value_name = "USD")]
    cost_usd: Option<f64>,
}

impl BudgetChange {
    pub(crate) fn apply(self, budget: &mut Budget) {
        budget.time_min = self.time_min.unwrap_or(budget.time_min);
        budget.cost_usd = self.cost_usd.unwrap_or(budget.cost_usd);
    }
}

/// The Research Manager's input.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Job {
    #[serde(alias = "topic", alias = "gap", alias = "hypothesis")]
    pub task: String,
    pub solution_type: SolutionType,
    #[serde(default)]
    pub budget: Budget,
    /// Chosen by the caller, so that a job sent twice is done once.
    #[serde(default, skip_serializing)]
    #[schemars(with = "Option<String>")]
    pub session_id: Option<Uuid>,
    /// The caller's own note, kept in the session and echoed in its events.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub origin: Value,
    /// Work without a language model even when one is set up.
    #[serde(default)]
    pub no_llm: bool,
    /// The solution's own input, such as the Scout's `depth`.
    #[serde(flatten)]
    pub options: Map<String, Value>,
    /// Files to copy into the session, by name. JSON cannot set this, so a remote job cannot read any path it likes.
    #[serde(skip)]
    pub attachments: BTreeMap<String, PathBuf>,
}

impl Job {
    pub fn new(solution_type: SolutionType, task: &str) -> Self {
        Self {
            task: task.to_owned(),
            solution_type,
            budget: Budget::default(),
            session_id: None,
            origin: Value::Null,
            no_llm: false,
            options: Map::new(),
            attachments: BTreeMap::new(),
        }
    }

    /// Has a file copied into the session, and returns the name by which the options refer to it.
    pub fn attach(&mut self, file: &Path) -> Result<String> {
        let name = file.file_name().with_context(|| format!("{} is not a file", file.display()))?;
        let name = name.to_string_lossy().into_owned();
        let earlier = self.attachments.insert(name.clone(), file.to_owned());
        ensure!(earlier.is_none_or(|earlier| earlier == file), "two input files are named {name}; rename one");
        Ok(name)
    }

    pub fn options<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.options).with_context(|| format!("bad input for solution {:?}", self.solution_type))
    }

    pub fn set_options(&mut self, options: &impl Serialize) -> Result<()> {
        self.options = serde_json::from_value(serde_json::to_value(options)?)?;
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.task.trim().is_empty(), "the task is empty");
        ensure!(self.task.len() <= MAX_TASK_BYTES, "the task is longer than {MAX_TASK_BYTES} bytes");
        self.budget.check()?;
        crate::solution::check(self)
    }
}

/// The Research Manager's output.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub result: Value,
    #[schemars(with = "String")]
    pub session_id: Uuid,
    #[schemars(range(min = 0, max = 1))]
    pub confidence: f64,
    pub artifacts: Vec<PathBuf>,
}

/// The JSON Schema of each contract, by name.
pub fn schemas() -> BTreeMap<&'static str, Schema> {
    BTreeMap::from([
        ("manager.input", schema_for!(Job)),
        ("manager.output", schema_for!(Outcome)),
        ("librarian.input", schema_for!(librarian::Search)),
        ("librarian.output", schema_for!(librarian::Found)),
        ("reviewer.input", schema_for!(reviewer::Artifact)),
        ("reviewer.output", schema_for!(reviewer::Review)),
        ("reviewer.content.hypothesis", schema_for!(reviewer::Claim)),
        ("reviewer.content.code", schema_for!(reviewer::Script)),
        ("reviewer.content.paper", schema_for!(paper::Manuscript)),
        ("hypothesis_generator.input", schema_for!(hypothesis::Brief)),
        ("hypothesis_generator.output", schema_for!(hypothesis::Proposals)),
        ("mle.input", schema_for!(experiment::Request)),
        ("mle.output", schema_for!(experiment::Done)),
        ("hypothesize.input", schema_for!(hypothesis::Options)),
        ("hypothesize.result", schema_for!(hypothesis::Ranking)),
        ("run.input", schema_for!(experiment::Options)),
        ("run.result", schema_for!(experiment::Report)),
        ("research.input", schema_for!(cycle::Options)),
        ("scout.input", schema_for!(scout::Options)),
        ("scout.result", schema_for!(scout::Survey)),
    ])
}
