//! Papers as BibTeX.

use foldhash::HashSet;

use crate::librarian::{Paper, terms};

/// Keys such as `smith2020operator`, made unique by a number.
pub fn bibtex<'a>(papers: impl IntoIterator<Item = &'a Paper>) -> String {
    let mut taken = HashSet::default();
    let entry = |paper: &Paper| {
        let author = paper.authors.first().and_then(|name| terms::surname(name));
        let word = terms::content_words(&paper.title).into_iter().next();
        let parts = [author.or(Some("anon".into())), paper.year.map(|year| year.to_string()), word];
        let stem: String =
            parts.iter().flatten().flat_map(|part| part.chars()).filter(char::is_ascii_alphanumeric).collect();
        let mut keys =
            (1..).map(|number| if number == 1 && !stem.is_empty() { stem.clone() } else { format!("{stem}-{number}") });
        let key = keys.find(|key| taken.insert(key.clone())).expect("the numbers do not run out");

        let authors = paper.authors.iter().map(|name| {
            // An organisation with "and" in its name is one author.
            if name.contains(" and ") || name.contains(',') { format!("{{{}}}", escaped(name)) } else { escaped(name) }
        });
        let fields = [
            ("title", Some(format!("{{{}}}", escaped(&paper.title)))),
            ("author", Some(authors.collect::<Vec<_>>().join(" and "))),
            ("year", paper.year.map(|year| year.to_string())),
            ("journal", paper.venue.as_deref().map(escaped)),
            ("doi", paper.doi.as_deref().map(verbatim)),
            ("eprint", paper.arxiv_id.as_deref().map(verbatim)),
            ("archiveprefix", paper.arxiv_id.as_ref().map(|_| "arXiv".into())),
            ("note", paper.retracted.then(|| "Retracted".into())),
            ("abstract", Some(escaped(&paper.r#abstract))),
        ];
        let filled =
            fields.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)));
        let fields: String = filled.map(|(name, value)| format!("  {name} = {{{value}}},\n")).collect();
        format!("@{}{{{key},\n{fields}}}\n\n", if paper.venue.is_some() { "article" } else { "misc" })
    };
    papers.into_iter().map(entry).collect()
}

/// Text that TeX prints and never runs. BibTeX counts even escaped braces, so they are spelled out.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' => r"{\textbackslash}".into(),
        '{' => r"{\textbraceleft}".into(),
        '}' => r"{\textbraceright}".into(),
        '~' => r"{\textasciitilde}".into(),
        '^' => r"{\textasciicircum}".into(),
        '#' | '$' | '%' | '&' | '_' => format!(r"\{letter}"),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

/// Identifiers are not unescaped by their readers, so what could end the field or run as TeX is percent-encoded.
fn verbatim(id: &str) -> String {
    id.replace('\\', "%5C").replace('{', "%7B").replace('}', "%7D").replace('^', "%5E")
}
