//! From a list of faults to a confidence.

use std::collections::BTreeMap;

use super::Review;
use crate::{contracts::ESCALATION_THRESHOLD, text};

/// Finding no fault is not the same as there being none.
const FAULTLESS: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weight {
    /// Worth knowing. Three of these call for a person.
    Doubt,
    /// One of these calls for a person.
    Flaw,
    /// An invented source or number. The work is refused.
    Falsehood,
}

impl Weight {
    fn factor(self) -> f64 {
        match self {
            Self::Doubt => 0.9,
            Self::Flaw => 0.5,
            Self::Falsehood => 0.05,
        }
    }
}

#[derive(Default)]
pub struct Findings(Vec<(Weight, String)>);

impl Findings {
    pub fn add(&mut self, weight: Weight, issue: impl Into<String>) {
        // Issues repeat a model's words, and are shown in terminals.
        let finding = (weight, text::one_line(&issue.into()));
        if !self.0.contains(&finding) {
            self.0.push(finding);
        }
    }

    pub fn add_if(&mut self, found: bool, weight: Weight, issue: impl Into<String>) {
        if found {
            self.add(weight, issue);
        }
    }

    pub fn add_all(&mut self, weight: Weight, issues: impl IntoIterator<Item = String>) {
        issues.into_iter().for_each(|issue| self.add(weight, issue));
    }

    /// The score is the mean of the `criteria`, or 10 without any, lowered as the confidence is.
    pub fn review(mut self, criteria: BTreeMap<String, f64>) -> Review {
        self.0.sort_by(|a, b| a.0.factor().total_cmp(&b.0.factor()));
        let kept: f64 = self.0.iter().map(|(weight, _)| weight.factor()).product();
        let merit = if criteria.is_empty() { 10.0 } else { criteria.values().sum::<f64>() / criteria.len() as f64 };
        let confidence = FAULTLESS * kept;
        let issues = self.0.into_iter().map(|(_, issue)| issue).collect();
        Review { score: merit * kept, issues, confidence, approved: confidence >= ESCALATION_THRESHOLD, criteria }
    }
}

impl Review {
    /// Whether it found a falsehood, or flaws that add up to as much.
    pub(crate) fn refuses(&self) -> bool {
        self.confidence <= FAULTLESS * Weight::Falsehood.factor()
    }
}
