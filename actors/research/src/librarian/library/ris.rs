//! RIS: a `TY  - ` line starts each record, and an `ER  - ` line ends it.

use anyhow::{Result, ensure};

use super::{check_count, record::Record};

pub fn records(text: &str) -> Result<Vec<Record>> {
    let mut records: Vec<Record> = Vec::new();
    let mut inside = false;
    for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
        let tagged = tag_and_value(line);
        if let Some(("TY", _)) = tagged {
            inside = true;
            records.push(Record::default());
            check_count(&records)?;
        }
        let Some(record) = records.last_mut().filter(|_| inside) else { continue };
        match tagged {
            Some(("ER", _)) => inside = false,
            Some((tag, value)) => record.add(tag, value),
            None => record.extend_last(line),
        }
    }
    ensure!(!records.is_empty(), "it has no line that starts with `TY  - `, so it is not RIS");
    Ok(records)
}

fn tag_and_value(line: &str) -> Option<(&str, &str)> {
    let (tag, rest) = line.split_at_checked(2)?;
    let is_tag = tag.starts_with(|letter: char| letter.is_ascii_uppercase())
        && tag.ends_with(|letter: char| letter.is_ascii_uppercase() || letter.is_ascii_digit());
    let value = rest.strip_prefix(char::is_whitespace)?.trim_start().strip_prefix(['-', '–', '—'])?;
    is_tag.then_some((tag, value))
}
