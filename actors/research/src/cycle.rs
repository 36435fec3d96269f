//! The whole cycle as one session: literature, hypothesis, experiment and paper.

use anyhow::{Context, Result};
use clap::Args;
use neuler_lab::Recorded;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    contracts::{Job, SolutionType},
    experiment::{self, Bench, Setup},
    hypothesis,
    librarian::{Paper, Scope, ScopeFlags},
    model::{Question, Tier},
    paper::{self, Study},
    run::Run,
    scout::{self, Depth, Survey},
    solution::Finding,
    text,
};

/// A longer task is a brief, not a search topic.
const LONGEST_TOPIC: usize = 200;
const GAPS_SHOWN: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub depth: Depth,
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(flatten)]
    pub setup: Setup,
}

impl Options {
    pub fn check(&self) -> Result<()> {
        self.scope.check().and(self.setup.check())
    }
}

#[derive(Debug, Args)]
pub struct Flags {
    /// The question to study
    #[arg(long)]
    task: String,
    /// How many papers to survey: S is 10, M 100, L 500
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    depth: Depth,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    pub setup: Setup,
}

impl Flags {
    pub fn job(self) -> Result<Job> {
        let mut job = Job::new(SolutionType::E2E, &self.task);
        let scope = self.scope.scope(&mut job)?;
        job.set_options(&Options { depth: self.depth, scope, setup: self.setup })?;
        Ok(job)
    }
}

pub async fn solve(run: &Run) -> Result<Finding> {
    let (task, Options { depth, scope, setup }) = (&run.job.task, run.job.options()?);
    // A missing model, sandbox or data set should show before anything is paid for.
    run.require_model()?;
    let means = Bench::prepare(run, &setup).await?.means(setup.compute).await?;

    let scouting = scout::Options { depth, scope: scope.clone(), ..Default::default() };
    let (survey, literature) = scout::survey(run, &topic(run, task).await?, &scouting).await?;
    let usable = survey.papers.iter().map(|listed| &listed.paper).filter(|paper| !paper.retracted);
    let papers: Vec<Paper> = usable.take(hypothesis::CONTEXT_PAPERS).cloned().collect();

    let proposing = hypothesis::Options { context: papers.clone(), scope, ..Default::default() };
    let (ranking, hypotheses) = hypothesis::rank(run, &gap(task, &survey), &proposing, Some(means)).await?;
    let chosen = ranking.hypotheses.first().with_context(|| {
        format!("the Reviewer refused every hypothesis, so there is nothing to test: {}", ranking.refusals.join("; "))
    })?;

    let statement = &chosen.proposal.statement;
    let experiment_spec = format!("It serves this task: {task}\nSuggested tests: {}", chosen.proposal.tests.join(" "));
    let experiment =
        experiment::conduct(run, statement, experiment::Options { setup, experiment_spec, code: None }).await?;

    // The paper takes its numbers from the files that a rerun checks.
    let Recorded { plan, code, results, .. } = Recorded::read(&run.folder.join(experiment::FOLDER))?;
    let study = Study { hypothesis: plan.hypothesis, dataset: plan.data.name, code, results, papers };
    let paper = paper::write(run, task, study, &[&hypotheses.concerns[..], &experiment.concerns].concat()).await?;

    let summary = format!("Hypothesis: {}\n{}\n{}", text::one_line(statement), experiment.summary, paper.summary);
    let parts = [("literature", literature), ("hypotheses", hypotheses), ("experiment", experiment), ("paper", paper)];
    let named = |(name, part): &(&str, Finding)| {
        part.concerns.iter().map(|concern| format!("{name}: {concern}")).collect::<Vec<_>>()
    };
    Ok(Finding {
        // A paper is as sound as its weakest part.
        confidence: parts.iter().map(|(_, part)| part.confidence).fold(1.0, f64::min),
        concerns: parts.iter().flat_map(named).collect(),
        result: parts.into_iter().map(|(name, part)| (name, part.result)).collect(),
        summary,
    })
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Topic {
    #[schemars(length(min = 3, max = LONGEST_TOPIC))]
    topic: String,
}

async fn topic(run: &Run, task: &str) -> Result<String> {
    if task.chars().count() <= LONGEST_TOPIC {
        return Ok(task.into());
    }
    let instructions = "Name the topic of this research task in a few words, as the title of a survey would.";
    let question =
        Question { agent: "manager", name: "name_topic", tier: Tier::Cheap, instructions, prompt: task.into() };
    let named = run.ask_or_explain(question, |_: &Topic| Ok(())).await?;
    Ok(named.map_or(text::clip(task, LONGEST_TOPIC).into(), |named| named.topic))
}

fn gap(task: &str, survey: &Survey) -> String {
    let gaps =
        survey.knowledge_gaps.iter().take(GAPS_SHOWN).map(|gap| format!("\nOpen in the literature: {}", gap.statement));
    task.to_owned() + &gaps.collect::<String>()
}
