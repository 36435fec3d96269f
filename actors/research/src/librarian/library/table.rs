//! CSV and TSV, as reference managers and spreadsheets save them.

use anyhow::{Context, Result, ensure};
use csv::{Reader, ReaderBuilder, StringRecord, Trim};
use foldhash::HashSet;

use super::{
    Shelf,
    record::{LONGEST_NAME, Record, names_the_title},
};
use crate::text::clip;

/// How far down the header may be, under title rows.
const HEADER_WITHIN_ROWS: usize = 20;

pub fn read(text: &str, shelf: &mut Shelf) -> Result<()> {
    let (mut rows, header) = (b"|\t;,".iter().filter_map(|&delimiter| past_header(text, delimiter)))
        .max_by_key(|(_, header)| header.len())
        .context("no header row with a Title column was found")?;
    let names: Vec<&str> = header.iter().map(|name| clip(name, LONGEST_NAME)).collect();
    for row in rows.records() {
        let row = row?;
        let line = row.position().map_or(0, |position| position.line());
        ensure!(
            row.iter().skip(header.len()).all(str::is_empty),
            "line {line} has {} cells under a header of {}; a cell that holds the separator needs quotes",
            row.len(),
            header.len()
        );
        let (mut record, mut filled) = (Record::default(), HashSet::default());
        // Of two columns with one name, the first that is filled counts.
        let cells = names.iter().zip(&row).filter(|&(name, cell)| !cell.is_empty() && filled.insert(name));
        cells.for_each(|(name, cell)| record.add(name, cell));
        if !record.is_empty() && row != header {
            shelf.add(record)?;
        }
    }
    Ok(())
}

fn past_header(text: &str, delimiter: u8) -> Option<(Reader<&[u8]>, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    let mut rows =
        builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All).from_reader(text.as_bytes());
    let header = rows.records().take(HEADER_WITHIN_ROWS).flatten().find(|row| row.iter().any(names_the_title))?;
    Some((rows, header))
}
