//! An experiment's results, for people. Every number here comes from the results.

use std::fmt::{Error, Write};

use neuler_lab::{Results, Verdict};

use super::Report;
use crate::{
    prose::{self, figure},
    text::markdown as plain,
};

/// The verdict and the numbers behind it, in plain text.
pub fn finding(Results { analysis, seeds, .. }: &Results) -> String {
    let verdict = match analysis.verdict {
        Verdict::Confirmed => "The hypothesis is confirmed",
        Verdict::Rejected => "This is a negative result. The hypothesis is rejected",
        Verdict::Inconclusive => "The experiment is inconclusive",
    };
    let numbers = analysis.estimate.as_ref().map_or(String::new(), |estimate| {
        let [baseline, treatment, improvement] =
            [estimate.baseline, estimate.treatment, estimate.improvement].map(figure);
        let [low, high] = estimate.interval.map(figure);
        format!(
            " Over {} seeds, mean {} ({} is better) was {baseline} for the baseline and {treatment} for the treatment: \
             an improvement of {improvement}, with a 95% interval from {low} to {high}.",
            seeds.len(),
            estimate.metric_name,
            if estimate.higher_is_better { "higher" } else { "lower" },
        )
    });
    format!("{verdict}: {}.{numbers}", analysis.reason)
}

/// The figures and the table of seeds, for a page that lies beside the experiment's folder.
pub fn evidence(results: &Results) -> Result<String, Error> {
    let mut page = String::new();
    for plot in &results.plots {
        let name = plot.file_stem().unwrap_or_default().to_string_lossy();
        writeln!(page, "![Plot of the {name}]({}/{})\n", super::FOLDER, plot.display())?;
    }
    page += "| seed | baseline | treatment | improvement |\n| ---: | ---: | ---: | ---: |\n";
    for seed in &results.seeds {
        let [baseline, treatment, improvement] = [seed.baseline, seed.treatment, seed.improvement].map(figure);
        writeln!(page, "| {} | {baseline} | {treatment} | {improvement} |", seed.seed)?;
    }
    if let Some(failure) = &results.failure {
        page += "\nThe run stopped at:\n\n";
        failure.lines().try_for_each(|line| writeln!(page, "    {line}"))?;
    }
    Ok(page)
}

pub fn markdown(hypothesis: &str, results: &Results, report: &Report) -> Result<String, Error> {
    let mut page = format!(
        "# Experiment\n\nHypothesis: {}\n\n{}\n\n{}",
        plain(hypothesis),
        plain(&finding(results)),
        evidence(results)?
    );
    page += &prose::markdown_list("The Reviewer's issues", &report.review.issues);
    page += &prose::markdown_list("Next experiments", &report.next_experiments);
    writeln!(
        page,
        "\nThe code, data and each seed's output are in `{0}/`. To check them: `neuler rerun {0}`.",
        super::FOLDER
    )?;
    Ok(page)
}
