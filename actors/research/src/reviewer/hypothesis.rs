//! The review of one hypothesis.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Review,
    findings::{Findings, Weight},
    opinion::{self, Objection},
    sourcing::{self, Sources},
};
use crate::{
    citation::Citation,
    hypothesis::{self, Proposal},
    librarian::{Paper, terms::share_found_in},
    prose::{self, pattern},
    run::Run,
};

const PASS_MARK: f64 = 6.0;
const NOVELTY_OF_KNOWN_WORK: f64 = 2.0;
/// A sentence that holds this share of a hypothesis's words says the same thing, or its opposite.
const RESTATED: f64 = 0.8;

const TASK: &str = "You review a research hypothesis. Score it from 0 to 10, where 6 is worth doing: novelty, against \
    the prior work shown; testability, by whether its tests could refute it; value, by what settling it would do for \
    the gap. If a paper of the prior work has shown it already, give that paper's id and exact words. Object if a \
    quotation does not support what it is cited for.";

/// The `content` of a `hypothesis` artifact.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub gap: String,
    pub hypothesis: Proposal,
    /// The papers that it may cite.
    pub papers: Vec<Paper>,
    /// The nearest papers that a search found, or null if no search could be made.
    pub prior_work: Option<Vec<Paper>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Rating {
    #[schemars(length(max = 5))]
    objections: Vec<Objection>,
    already_shown_by: Option<Citation>,
    #[schemars(range(min = 0, max = 10))]
    novelty: f64,
    #[schemars(range(min = 0, max = 10))]
    testability: f64,
    #[schemars(range(min = 0, max = 10))]
    value: f64,
}

pub async fn review(run: &Run, claim: Claim) -> Result<Review> {
    let ((mut findings, mut known), claim) = run.services.compute.run(move |_| Ok((check(&claim), claim))).await?;
    let Claim { gap, hypothesis, prior_work, .. } = &claim;
    let prior_work = prior_work.as_deref().unwrap_or_default();
    let shown = json!({"gap": gap, "hypothesis": hypothesis, "prior_work": hypothesis::shown(prior_work)});
    let mut criteria = BTreeMap::new();
    if let Some(rating) =
        opinion::ask(run, "rate_hypothesis", TASK, shown.to_string(), Weight::Flaw, &mut findings).await?
    {
        let Rating { objections, already_shown_by, novelty, testability, value } = rating;
        let quotes = hypothesis.evidence.iter().map(|citation| citation.quote.as_str());
        opinion::record(objections, &hypothesis.prose().chain(quotes).collect::<Vec<_>>().join("\n"), &mut findings);
        known = known.or(already_shown_by.filter(|citation| citation.check(prior_work).is_ok()));
        let novelty = if known.is_some() { novelty.min(NOVELTY_OF_KNOWN_WORK) } else { novelty };
        criteria.extend(
            [("novelty", novelty), ("testability", testability), ("value", value)]
                .map(|(name, mark)| (name.to_owned(), mark)),
        );
    }
    let weak: Vec<_> =
        criteria.iter().filter(|(_, mark)| **mark < PASS_MARK).map(|(name, mark)| format!("{name} {mark}")).collect();
    findings.add_if(!weak.is_empty(), Weight::Flaw, format!("it scores below {PASS_MARK} of 10: {}", weak.join(", ")));
    findings.add_all(
        Weight::Flaw,
        known.map(|known| format!("{} has said so already: \"{}\"", known.paper_id, known.quote)),
    );
    Ok(findings.review(criteria))
}

/// The checks in code, and a paper that has said the same already.
fn check(claim: &Claim) -> (Findings, Option<Citation>) {
    let Claim { gap, hypothesis, papers, prior_work } = claim;
    let mut findings = Findings::default();
    check_sources(claim, &mut findings);
    check_falsifiable(hypothesis, &mut findings);
    // The gap may be in another language than the papers and the hypothesis.
    let mut topic = papers.iter().map(|paper| &paper.title).chain([gap]);
    let on_topic = topic.any(|text| share_found_in(&hypothesis.statement, text) > 0.0);
    findings.add_if(!on_topic, Weight::Flaw, "it has no word in common with the gap or its papers");
    findings.add_if(
        prior_work.is_none(),
        Weight::Flaw,
        "no search for prior work could be made, so novelty is unchecked",
    );
    let known = prior_work.iter().flatten().chain(papers).find_map(|paper| restated_from(&hypothesis.statement, paper));
    (findings, known)
}

fn check_sources(Claim { gap, hypothesis, papers, .. }: &Claim, findings: &mut Findings) {
    let sources = Sources { papers, citations: &hypothesis.evidence };
    findings.add_all(Weight::Falsehood, sources.faults());
    findings.add_all(Weight::Flaw, sources.retractions());
    findings.add_if(hypothesis.evidence.is_empty(), Weight::Doubt, "it rests on no paper");
    for sentence in hypothesis.prose().flat_map(prose::sentences) {
        findings.add_all(Weight::Falsehood, sources.invented_sources(sentence));
        findings.add_all(Weight::Flaw, sourcing::unsupported_claim(sentence));
    }
    // A number in the statement or a test is a plan. One in the rationale is a claim of fact.
    let planned = format!("{gap} {} {}", hypothesis.statement, hypothesis.tests.join(" "));
    for sentence in prose::sentences(&hypothesis.rationale) {
        let given = if prose::CITATION.is_match(sentence) { gap } else { &planned };
        findings.add_all(Weight::Falsehood, sources.invented_numbers(sentence, |quantity| quantity.is_in(given)));
    }
}

fn check_falsifiable(Proposal { statement, tests, refuted_if, .. }: &Proposal, findings: &mut Findings) {
    let hedge = pattern!(
        r"(?i)\b(may|might|can|could|possibly|perhaps|potentially|sometimes|somehow|(in )?(some|certain) (cases|settings|effect|extent|way)|or not)\b|\?"
    );
    if let Some(hedge) = hedge.find(statement) {
        findings.add(Weight::Flaw, format!("\"{}\" makes the statement true whatever a test shows", hedge.as_str()));
    }
    let says_something = |text: &str| text.split_whitespace().count() >= 4;
    findings.add_if(!says_something(statement), Weight::Flaw, "the statement is too short to predict anything");
    findings.add_if(!tests.iter().any(|test| says_something(test)), Weight::Flaw, "it has no test");
    let irrefutable = !says_something(refuted_if)
        || pattern!(r"(?i)^\W*(nothing|no (result|outcome)|it cannot)").is_match(refuted_if);
    findings.add_if(irrefutable, Weight::Flaw, "it names no result that would refute it");
}

fn restated_from(statement: &str, paper: &Paper) -> Option<Citation> {
    let text = paper.text();
    let same = prose::sentences(&text).find(|sentence| share_found_in(statement, sentence) >= RESTATED)?;
    Some(Citation { paper_id: paper.id.clone(), quote: same.trim().to_owned() })
}
