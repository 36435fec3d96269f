//! CSV and TSV, as reference managers and spreadsheets save them.

use anyhow::{Context, Result, ensure};
use csv::{Reader, ReaderBuilder, StringRecord, Trim};

use super::{
    check_count,
    record::{Record, names_the_title},
};

/// How far down the header may be, under title rows.
const HEADER_WITHIN_ROWS: usize = 20;

pub fn records(text: &str) -> Result<Vec<Record>> {
    let (mut rows, header) = (b"|\t;,".iter().filter_map(|&delimiter| past_header(text, delimiter)))
        .max_by_key(|(_, header)| header.len())
        .context("no header row with a Title column was found")?;
    let mut records = Vec::new();
    for row in rows.records() {
        let row = row?;
        let line = row.position().map_or(0, |position| position.line());
        ensure!(
            row.iter().skip(header.len()).all(str::is_empty),
            "line {line} has {} cells under a header of {}; a cell that holds the separator needs quotes",
            row.len(),
            header.len()
        );
        let mut record = Record::default();
        for (column, (name, cell)) in header.iter().zip(&row).enumerate() {
            // Of two columns with one name, the first that is filled counts.
            let earlier = header.iter().zip(&row).take(column).any(|(other, cell)| other == name && !cell.is_empty());
            if !earlier {
                record.add(name, cell);
            }
        }
        if !record.is_empty() && row != header {
            records.push(record);
            check_count(&records)?;
        }
    }
    Ok(records)
}

fn past_header(text: &str, delimiter: u8) -> Option<(Reader<&[u8]>, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    let mut rows =
        builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All).from_reader(text.as_bytes());
    let header = rows.records().take(HEADER_WITHIN_ROWS).flatten().find(|row| row.iter().any(names_the_title))?;
    Some((rows, header))
}
