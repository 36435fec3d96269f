//! The parts of a model's prose: sentences, `[@id]` citations and `{{name}}` placeholders.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

pub static CITATION: LazyLock<&Regex> = LazyLock::new(|| pattern!(r"\[@([^\]]+)\]"));
pub static PLACEHOLDER: LazyLock<&Regex> = LazyLock::new(|| pattern!(r"\{\{\s*([^{}]*?)\s*\}\}"));

/// Each keeps the space that follows it, so together they are the whole text. None ends inside a quotation.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let sentence =
        pattern!(r#"(?s)(?:"[^"]*"|“[^”]*”|\[@[^\]]*\]|\bet al\.|\be\.g\.|\bi\.e\.|.)*?(?:[.!?]\s+|\n\s*\n|\z)"#);
    sentence.find_iter(text).map(|found| found.as_str()).filter(|sentence| !sentence.is_empty())
}

/// The ids inside one `[@a; @b]`.
pub fn ids_in(citation: &str) -> impl Iterator<Item = &str> {
    pattern!(r"[;,]\s*@").split(citation).map(str::trim)
}

pub fn cited_ids(text: &str) -> impl Iterator<Item = &str> {
    CITATION.captures_iter(text).filter_map(|found| found.get(1)).flat_map(|inside| ids_in(inside.as_str()))
}

/// Four significant digits: the one way in which reports and papers write a result.
pub fn figure(value: f64) -> String {
    let rounded = format!("{value:.3e}");
    match rounded.parse::<f64>() {
        Ok(plain) if plain == 0.0 || (1e-4..1e7).contains(&plain.abs()) => (plain + 0.0).to_string(),
        _ => rounded,
    }
}

/// A Markdown list under a bold heading, or nothing when there are no items.
pub fn markdown_list(heading: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: String = items.into_iter().map(|item| format!("- {}\n", text::markdown(item.as_ref()))).collect();
    if items.is_empty() { items } else { format!("\n**{heading}**\n\n{items}") }
}
