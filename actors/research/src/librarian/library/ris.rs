//! RIS: a `TY  - ` line starts each record, and an `ER  - ` line ends it.

use anyhow::{Result, ensure};

use super::{Shelf, record::Record};

pub fn read(text: &str, shelf: &mut Shelf) -> Result<()> {
    let mut open: Option<Record> = None;
    for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
        let tagged = tag_and_value(line);
        if let Some((tag @ ("TY" | "ER"), _)) = tagged {
            let finished = std::mem::replace(&mut open, (tag == "TY").then(Record::default));
            finished.map_or(Ok(()), |record| shelf.add(record))?;
        }
        match (&mut open, tagged) {
            (Some(record), Some((tag, value))) => record.add(tag, value),
            (Some(record), None) => record.extend_last(line),
            (None, _) => {}
        }
    }
    open.map_or(Ok(()), |record| shelf.add(record))?;
    ensure!(shelf.records > 0, "it has no line that starts with `TY  - `, so it is not RIS");
    Ok(())
}

fn tag_and_value(line: &str) -> Option<(&str, &str)> {
    let (tag, rest) = line.split_at_checked(2)?;
    let is_tag = tag.starts_with(|letter: char| letter.is_ascii_uppercase())
        && tag.ends_with(|letter: char| letter.is_ascii_uppercase() || letter.is_ascii_digit());
    let value = rest.strip_prefix(char::is_whitespace)?.trim_start().strip_prefix(['-', '–', '—'])?;
    is_tag.then_some((tag, value))
}
