//! BibTeX and BibLaTeX.

use anyhow::{Result, anyhow};
use biblatex::{Bibliography, ChunksExt};

use super::{check_count, record::Record};

pub fn records(text: &str) -> Result<Vec<Record>> {
    // A comment ends only at a line feed, and would swallow a file that has none.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let bibliography = Bibliography::parse(&text).map_err(|error| {
        let line = 1 + text.bytes().take(error.span.start).filter(|&byte| byte == b'\n').count();
        anyhow!("{} at line {line}", error.kind)
    })?;
    let mut records = Vec::new();
    for entry in bibliography.iter() {
        let mut record = Record::default();
        record.add("id", &entry.key);
        for person in entry.author().unwrap_or_default() {
            record.add("authors", &person.to_string());
        }
        for (name, chunks) in &entry.fields {
            record.add(name, &chunks.format_verbatim());
        }
        records.push(record);
        check_count(&records)?;
    }
    Ok(records)
}
