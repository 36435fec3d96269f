//! Likely fixes for misspelt names.

/// "did you mean `x`?" when one of `known` is close, or else a short list of them.
pub fn instead_of<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 12;
    let known: Vec<&str> = known.into_iter().collect();
    let wrong: String = wrong.chars().take(64).collect::<String>().to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &name.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none".into(),
        Some(nearest) if likeness(nearest) >= 0.78 => format!("did you mean `{nearest}`?"),
        Some(_) if known.len() > LISTED => format!("expected one of `{}` and more", known[..LISTED].join("`, `")),
        Some(_) => format!("expected one of `{}`", known.join("`, `")),
    }
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a message with the likely fix.
pub fn explain(message: &str) -> String {
    let unknown = message.starts_with("unknown field `") || message.starts_with("unknown variant `");
    let Some((found, expected)) = message.rsplit_once("`, expected ").filter(|_| unknown) else {
        return message.into();
    };
    let kind = if found.starts_with("unknown field") { "key" } else { "value" };
    let wrong = found.split_once('`').map_or(found, |(_, wrong)| wrong);
    let shown: String = wrong.chars().take(64).collect();
    format!("unknown {kind} `{shown}`; {}", instead_of(wrong, expected.split('`').skip(1).step_by(2)))
}
