//! A paper before its numbers are filled in, and the study that they come from.

use std::collections::BTreeMap;

use neuler_lab::Results;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{citation::Citation, librarian::Paper, prose::figure};

/// The `content` of a `paper` artifact.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Manuscript {
    pub draft: Draft,
    pub study: Study,
}

/// Plain text, with `{{name}}` for each result and `[@id]` for each citation.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    pub title: String,
    pub r#abstract: String,
    pub introduction: String,
    pub approach: String,
    pub experiments: String,
    pub results: String,
    pub conclusion: String,
    /// For each paper cited, the words that support what it is cited for.
    pub citations: Vec<Citation>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Section {
    Title,
    Abstract,
    Introduction,
    Approach,
    Experiments,
    Results,
    Conclusion,
}

impl Draft {
    pub fn sections(&self) -> [(Section, &str); 7] {
        [
            (Section::Title, &self.title),
            (Section::Abstract, &self.r#abstract),
            (Section::Introduction, &self.introduction),
            (Section::Approach, &self.approach),
            (Section::Experiments, &self.experiments),
            (Section::Results, &self.results),
            (Section::Conclusion, &self.conclusion),
        ]
    }
}

/// What was really retrieved and run.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Study {
    pub hypothesis: String,
    pub dataset: String,
    pub code: String,
    pub results: Results,
    pub papers: Vec<Paper>,
}

impl Study {
    /// What each placeholder stands for.
    pub fn facts(&self) -> BTreeMap<&'static str, String> {
        let Results { analysis, seeds, min_effect, .. } = &self.results;
        let mut facts = BTreeMap::from([
            ("hypothesis", self.hypothesis.trim_end_matches('.').to_owned()),
            ("dataset", self.dataset.clone()),
            ("verdict", analysis.verdict.to_string()),
            ("seeds", seeds.len().to_string()),
            ("min_effect", figure(*min_effect)),
        ]);
        if let Some(estimate) = &analysis.estimate {
            let [low, high] = estimate.interval;
            let numbers = [
                ("baseline", estimate.baseline),
                ("treatment", estimate.treatment),
                ("improvement", estimate.improvement),
                ("interval_low", low),
                ("interval_high", high),
            ];
            facts.extend(numbers.map(|(name, value)| (name, figure(value))));
            facts.insert("metric", estimate.metric_name.clone());
            facts.insert("seeds_improved", seeds.iter().filter(|seed| seed.improvement > 0.0).count().to_string());
        }
        facts
    }
}
