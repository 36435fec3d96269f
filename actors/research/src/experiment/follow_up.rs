//! What to run next.

use anyhow::Result;
use neuler_lab::{Plan, Results, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Done, Mle};
use crate::{
    agent::Agent,
    model::{Question, Tier},
    prose::figure,
    reviewer::Sources,
    run::Run,
};

/// The normal quantiles for a two-sided 95% interval and for 80% power, added.
const Z_FOR_POWER: f64 = 1.96 + 0.84;

const INSTRUCTIONS: &str = "You are shown a hypothesis, the script that tested it and the outcome. Propose the \
    experiments that would teach most next, such as an ablation, a stronger baseline or a test of the mechanism: one \
    sentence each, naming no paper. The verdict stands; do not propose tuning until it changes.";

#[derive(Serialize, Deserialize, JsonSchema)]
struct Ideas {
    #[schemars(length(min = 1, max = 3))]
    next_experiments: Vec<String>,
}

/// What the numbers call for, then a model's ideas if there is one.
pub async fn next_experiments(run: &Run, Done { code, results, plan, .. }: &Done) -> Result<Vec<String>> {
    let mut next = vec![from_the_numbers(plan, results)];
    if run.has_model() && results.analysis.valid {
        let prompt = json!({"hypothesis": plan.hypothesis, "script": code, "outcome": results.analysis}).to_string();
        let question = Question {
            agent: Mle::NAME,
            name: "next_experiments",
            tier: Tier::Cheap,
            instructions: INSTRUCTIONS,
            prompt,
        };
        let cites_nothing = |ideas: &Ideas| {
            let no_sources = Sources { papers: &[], citations: &[] };
            ideas.next_experiments.iter().flat_map(|idea| no_sources.invented_sources(idea)).next().map_or(Ok(()), Err)
        };
        if let Ok(ideas) = run.ask_or_explain(question, cites_nothing).await? {
            next.extend(ideas.next_experiments);
        }
    }
    Ok(next)
}

fn from_the_numbers(plan: &Plan, Results { analysis, .. }: &Results) -> String {
    let Some(estimate) = analysis.estimate.as_ref().filter(|_| analysis.valid) else {
        return format!("Mend the script and run it again: {}.", analysis.reason);
    };
    let [low, high] = estimate.interval.map(figure);
    let seeds_needed = (Z_FOR_POWER * estimate.spread / (estimate.improvement - plan.min_effect)).powi(2).ceil() + 2.0;
    match analysis.verdict {
        Verdict::Confirmed => {
            format!("Repeat it on data other than {}, to see whether the effect carries over.", plan.data.name)
        }
        Verdict::Rejected => format!("Find out why the treatment did not help: the improvement is at most {high}."),
        Verdict::Inconclusive if seeds_needed <= f64::from(*Plan::SEEDS.end()) => format!(
            "Run a new experiment with about {} seeds, which would settle an effect of this size four times in five.",
            seeds_needed.max(f64::from(plan.seeds + 1))
        ),
        Verdict::Inconclusive => {
            format!(
                "The improvement lies between {low} and {high}. If that could matter, make each seed's measurement less noisy."
            )
        }
    }
}
