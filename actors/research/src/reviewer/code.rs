//! The review of an experiment: its script, and its results once there are any.

use anyhow::Result;
use neuler_lab::{Dataset, Results, SeedResult, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Review,
    findings::{Findings, Weight},
    opinion,
};
use crate::{prose::pattern, run::Run};

const ENOUGH_SEEDS: usize = 5;

const TASK: &str = "You review a Python script that compares a baseline with a treatment on one seed. The hypothesis \
    is taken as confirmed if the treatment is better. Object if the script does not test the hypothesis, if the arms \
    differ in anything else, if test data leaks into training or tuning, or if a reported value is not measured.";

/// The `content` of a `code` artifact.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Script {
    pub hypothesis: String,
    pub code: String,
    pub dataset: String,
    pub results: Option<Results>,
}

pub async fn review(run: &Run, Script { hypothesis, code, dataset, results }: Script) -> Result<Review> {
    let mut findings = Findings::default();
    findings.add_all(Weight::Falsehood, neuler_lab::inspect(&run.services.settings.lab, &code).await?);
    findings.add_if(!code.contains("NEULER_SEED"), Weight::Flaw, "the script never reads NEULER_SEED");
    let has_files = Dataset::from(dataset.as_str()) != Dataset::Synthetic;
    let reads_them = code.contains("NEULER_DATASET") || code.contains("/data/");
    findings.add_if(has_files && !reads_them, Weight::Flaw, format!("the script never reads the data set {dataset}"));
    if let Some(results) = &results {
        check_results(&hypothesis, results, &mut findings);
    }
    // The model is not shown the results, so its view of the method cannot depend on whether it likes them.
    let prompt = format!("Hypothesis: {hypothesis}\nData set: {dataset}\n\nScript:\n{code}");
    opinion::object(run, "review_script", TASK, prompt, &code, &mut findings).await?;
    Ok(findings.review(Default::default()))
}

fn check_results(hypothesis: &str, Results { analysis, seeds, min_effect, .. }: &Results, findings: &mut Findings) {
    let Some(estimate) = analysis.estimate.as_ref().filter(|_| analysis.valid) else {
        return findings.add(Weight::Flaw, &analysis.reason);
    };
    findings.add_if(
        analysis.verdict == Verdict::Inconclusive,
        Weight::Doubt,
        format!("inconclusive: {}", analysis.reason),
    );
    let few = format!("{} seeds are too few to trust an interval", seeds.len());
    findings.add_if(seeds.len() < ENOUGH_SEEDS, Weight::Flaw, few);

    let scale = estimate.baseline.abs().max(estimate.treatment.abs());
    let constant =
        |value: fn(&SeedResult) -> f64| seeds.iter().all(|seed| (value(seed) - value(&seeds[0])).abs() <= 1e-9 * scale);
    if seeds.iter().all(|seed| seed.improvement == 0.0) {
        findings.add(Weight::Flaw, "the arms tie on every seed, so the treatment may never have been applied");
    } else if constant(|seed| seed.improvement) {
        findings.add(Weight::Flaw, "the arms differ by the same amount on every seed, as measurements seldom do");
    } else if constant(|seed| seed.baseline) || constant(|seed| seed.treatment) {
        findings.add(Weight::Doubt, "one arm has the same value on every seed");
    }

    let metric = estimate.metric_name.to_lowercase().replace('_', " ");
    let reversed =
        pattern!(r"\b(neg|negative|minus|inverse|reduction|drop|decrease|gap|saved|per)\b|^-").is_match(&metric);
    let cost = pattern!(r"\b(loss|error|r?mse|mae|perplexity|regret|latency)\b").is_match(&metric);
    let share = pattern!(r"\b(accuracy|acc|f1|auc|auroc|recall)\b").is_match(&metric);
    if !reversed && cost != share {
        let direction = format!("higher_is_better is {} for the metric {metric}", estimate.higher_is_better);
        findings.add_if(estimate.higher_is_better == cost, Weight::Flaw, direction);
        let values = || seeds.iter().flat_map(|seed| [seed.baseline, seed.treatment]);
        let most = if values().all(|value| value < 2.0) { 1.0 } else { 100.0 };
        let impossible = share && values().any(|value| !(0.0..=most).contains(&value));
        findings.add_if(impossible, Weight::Flaw, format!("a value is outside the range of {metric}"));
    }

    let names_a_size = pattern!(r"(?i)\bby (at least |more than |over |about )?\d").is_match(hypothesis);
    let untested =
        "the hypothesis names the size of the effect, but the minimum effect is 0, so only its sign was tested";
    findings.add_if(
        names_a_size && *min_effect == 0.0 && analysis.verdict == Verdict::Confirmed,
        Weight::Flaw,
        untested,
    );
}
