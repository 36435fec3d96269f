//! Whether the sources and numbers in a model's prose are real.

use super::quantities::{Quantity, quantities};
use crate::{
    citation::{Citation, Miscitation, SHORTEST_QUOTE},
    librarian::Paper,
    prose::{self, CITATION, PLACEHOLDER, pattern},
    text,
};

/// The papers that were retrieved, and the quotations by which the work cites them.
pub struct Sources<'a> {
    pub papers: &'a [Paper],
    pub citations: &'a [Citation],
}

impl<'a> Sources<'a> {
    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.citations.iter().filter_map(|citation @ Citation { paper_id, quote }| {
            Some(match citation.check(self.papers).err()? {
                Miscitation::NotRetrieved => format!("{paper_id} is cited, but no such paper was retrieved"),
                Miscitation::Misquoted => {
                    format!("{paper_id} does not contain the words \"{}\"", text::clip(quote, 200))
                }
                Miscitation::TooShort => format!("the quotation from {paper_id} has fewer than {SHORTEST_QUOTE} words"),
            })
        })
    }

    pub fn retractions(&self) -> impl Iterator<Item = String> {
        let cited =
            self.papers.iter().filter(|paper| self.citations.iter().any(|citation| citation.paper_id == paper.id));
        cited.filter(|paper| paper.retracted).map(|paper| format!("{} is cited, but has been retracted", paper.id))
    }

    /// The true citations that stand behind the `[@id]` marks of a sentence.
    fn behind(&self, sentence: &str) -> Vec<(&'a Paper, &'a str)> {
        let marks: Vec<&str> = prose::cited_ids(sentence).collect();
        let marked = self.citations.iter().filter(|citation| marks.contains(&citation.paper_id.as_str()));
        marked.filter_map(|citation| Some((citation.check(self.papers).ok()?, citation.quote.as_str()))).collect()
    }

    /// Sources that a sentence names or quotes without a true citation behind them.
    pub fn invented_sources(&self, sentence: &str) -> Vec<String> {
        let behind = self.behind(sentence);
        let unbacked = prose::cited_ids(sentence).filter(|id| !behind.iter().any(|(paper, _)| paper.id == *id));
        let mut issues: Vec<_> =
            unbacked.map(|id| format!("[@{id}] has no true quotation from a retrieved paper")).collect();

        let words = CITATION.replace_all(sentence, "");
        let other_reference = pattern!(
            r"(?xi) https?://\S+ | \bwww\.\S+ | \b10\.\d{4,}/\S+ | \barxiv\W*\d\S* | \\cite\w*\{
                  | \[ (?: [1-9]\d*(?:[,–-]\s*\d+)* | [^\]]*\p{L}{3}[^\]]* ) \]"
        );
        // A range such as [{{interval_low}}, {{interval_high}}] is no reference.
        for reference in other_reference.find_iter(&PLACEHOLDER.replace_all(&words, "")) {
            issues.push(format!("\"{}\" is not a citation of a retrieved paper; cite as [@id]", reference.as_str()));
        }
        for name in attributions(&words) {
            let knows =
                |paper: &Paper| text::is_quoted_from(name, &format!("{} {}", paper.authors.join(" "), paper.text()));
            if !behind.iter().any(|(paper, _)| knows(paper)) {
                issues.push(format!("{name} is named as a source, but is in no paper that the sentence cites"));
            }
        }
        for quote in quotations(&words) {
            if !behind.iter().any(|(paper, _)| text::is_quoted_from(quote, &paper.text())) {
                issues.push(format!("the words {quote} are in no paper that the sentence cites"));
            }
        }
        issues
    }

    /// Quantities in a sentence that neither a cited paper nor the caller can account for.
    pub fn invented_numbers(&self, sentence: &str, accounted_for: impl Fn(&Quantity) -> bool) -> Vec<String> {
        let mut cited = String::new();
        // A paper's figure may be reported, but not passed off as this study's.
        if !pattern!(r"(?i)\b(we|our|ours|here|this (study|work|experiment))\b|\{\{").is_match(sentence) {
            for (paper, quote) in self.behind(sentence) {
                let quoted = quotations(sentence).filter(|quote| text::is_quoted_from(quote, &paper.text()));
                cited += &format!(" {quote} {} {}", paper.year.unwrap_or_default(), quoted.collect::<String>());
            }
        }
        let stated = quantities(&PLACEHOLDER.replace_all(&CITATION.replace_all(sentence, " "), " "));
        let invented = stated.iter().filter(|quantity| !quantity.is_in(&cited) && !accounted_for(quantity));
        invented
            .map(|number| format!("no run or cited paper produced \"{}\" in: {}", number.written, shown(sentence)))
            .collect()
    }
}

/// The proper names to which a sentence gives credit. "Gaussian noise" gives none.
fn attributions(sentence: &str) -> impl Iterator<Item = &str> {
    let credited = pattern!(
        r"(?x) (\p{Lu}[\p{L}-]+) (?: \s+et\.?\s+al\b | \s+and\s+(?:colleagues|co-?\w+ers|co-?authors) | (?:['’]s)?,?\s+\(?(?:19|20)\d\d[a-z]?\b
                | ['’]s \s+ (?:\w+\s+){0,2} (?:paper|work|study|article|book|thesis|survey|analysis|experiments|findings)\b
                | \s+(?:and|&)\s+\p{Lu}[\p{L}-]+\s+(?:ha(?:ve|d)\s+)? (?:show|found|find|prove|report|observe|argue|introduce|propose|note) )
           | (?: [Aa]ccording\s+to | [Ff]ollowing | due\s+to\s+work\s+by | (?:paper|work|study|article|book|survey|protocol|results?)\s+(?:of|by|from)
                | (?:shown|found|proved|reported|observed|argued|introduced|proposed|described|noted|studied|suggested)\s+(?:by|in) )
             \s+ (\p{Lu}\p{Ll}[\p{L}-]+)
           | \b (\p{Lu}\p{Ll}+) \s+ (?:has\s+|first\s+)?
             (?:showed|shown|proved|reported|observed|argued|introduced|proposed|noted|demonstrated|discovered|established|wrote)\b"
    );
    let names = credited.captures_iter(sentence).filter_map(|found| found.iter().skip(1).flatten().next());
    // Words that have a capital for another reason, mostly that they start the sentence.
    let common = pattern!(
        r"^(A|An|The|In|From|Since|By|As|We|It|They|This|That|These|Each|Both|Neither|Our|All|Figure|Table|Section|Results|Experiments|Runs|\w{3,}(ing|tion|ly))$"
    );
    names.map(|name| name.as_str()).filter(|name| !common.is_match(name))
}

/// Enough of a sentence to find it by.
pub fn shown(sentence: &str) -> String {
    text::one_line(text::clip(sentence, 160))
}

/// An appeal to the literature with nothing cited.
pub fn unsupported_claim(sentence: &str) -> Option<String> {
    let appeal = pattern!(
        r"(?xi) \b (?: (?:prior|previous|earlier|recent|many|several|numerous|other)\s+(?:work|stud(?:y|ies)|research|papers?|authors) | studies | researchers )
          \s+ (?:has\s+|have\s+)? (?:\w+ly\s+)? (?:show|found|find|prove|demonstrate|report|establish|confirm)"
    );
    (appeal.is_match(sentence) && !CITATION.is_match(sentence))
        .then(|| format!("no paper is cited for: {}", shown(sentence)))
}

/// A word or two in quotation marks is a term, not a quotation.
fn quotations(text: &str) -> impl Iterator<Item = &str> {
    let quoted = pattern!(r#""[^"]*"|“[^”]*”|‘[^’]*’|\B'[^']*'\B"#).find_iter(text).map(|found| found.as_str());
    quoted.filter(|quote| quote.split_whitespace().count() >= SHORTEST_QUOTE)
}
