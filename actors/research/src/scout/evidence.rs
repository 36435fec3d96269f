//! The line of a paper that best shows why it is listed.

use crate::{
    librarian::{Paper, query::Query, rank::keywords::Keywords, terms},
    prose, text,
};

const MAX_CHARS: usize = 400;
/// Shorter pieces are mostly headings and the stumps that abbreviations leave.
const MIN_CHARS: usize = 40;
const OWN_WORK: [&str; 7] = ["we ", "our ", "this paper", "this study", "this work", "this article", "this review"];

pub fn best_line(paper: &Paper, query: &Query, keywords: &Keywords) -> String {
    let wanted = terms::stems(&query.subject);
    let worth = |sentence: &str| {
        let mut stems = terms::stems(sentence);
        stems.sort();
        stems.dedup();
        let on_topic: f32 =
            stems.iter().filter(|stem| wanted.contains(stem)).map(|stem| 1.0 + keywords.rarity(stem)).sum();
        // What the authors did says more than their opening remark on the field.
        let lower = sentence.to_lowercase();
        on_topic
            + if OWN_WORK.iter().any(|sign| lower.starts_with(sign) || lower.contains(&format!(" {sign}"))) {
                1.5
            } else {
                0.0
            }
    };
    let scored = prose::sentences(&paper.r#abstract)
        .map(str::trim)
        .filter(|sentence| sentence.len() >= MIN_CHARS)
        .map(|sentence| (worth(sentence), sentence));
    let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, sentence)| sentence);
    let line = best.unwrap_or(if paper.title.is_empty() { &paper.r#abstract } else { &paper.title });
    let clipped = text::clip(line, MAX_CHARS);
    // Cut inside a word, the line would be a misquotation.
    let end = clipped.rfind([' ', '。', '，', '、']).filter(|&end| end > 0 && clipped.len() < line.len());
    line[..end.unwrap_or(line.len())].to_owned()
}
