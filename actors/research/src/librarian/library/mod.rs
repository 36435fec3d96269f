//! The user's own library file: JSON or JSON Lines, BibTeX, RIS or CSV, gzipped or not.

mod bibtex;
mod json;
mod record;
mod ris;
mod table;

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use foldhash::HashMap;
use rayon::prelude::*;

use super::Paper;

const MAX_TEXT_BYTES: u64 = 512 << 20;
const MAX_PAPERS: usize = 250_000;

/// The papers of a library file, in its order.
pub fn read(path: &Path) -> Result<Vec<Paper>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    read_as(path, &name.to_lowercase()).with_context(|| format!("cannot read the library {name}"))
}

fn read_as(path: &Path, name: &str) -> Result<Vec<Paper>> {
    let parse = match name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default() {
        "jsonl" | "ndjson" | "json" => json::records,
        "bib" | "bibtex" => bibtex::records,
        "ris" => ris::records,
        "csv" | "tsv" => table::records,
        _ => {
            bail!("its name must end in .jsonl, .json, .bib, .ris, .csv or .tsv, with .gz after that if it is gzipped")
        }
    };
    let file = File::open(path)?;
    let bytes: Box<dyn Read> = if name.ends_with(".gz") { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
    let mut text = Vec::new();
    decoded.take(MAX_TEXT_BYTES + 1).read_to_end(&mut text)?;
    ensure!(text.len() as u64 <= MAX_TEXT_BYTES, "it holds more than {} MiB of text", MAX_TEXT_BYTES >> 20);
    let text = String::from_utf8(text).context("it is not UTF-8 text; save it as UTF-8")?;

    let records = parse(&text)?;
    let papers: Vec<Paper> = records.par_iter().filter_map(record::Record::paper).collect();
    ensure!(!papers.is_empty(), "it holds no record that has a title or an abstract");
    let mut titles = HashMap::default();
    for Paper { id, title, .. } in &papers {
        let first = *titles.entry(id).or_insert(title);
        ensure!(first.to_lowercase() == title.to_lowercase(), "the id {id:?} is given to both {first:?} and {title:?}");
    }
    Ok(papers)
}

/// Stops a reader as soon as it has too many records.
fn check_count(records: &[record::Record]) -> Result<()> {
    ensure!(records.len() <= MAX_PAPERS, "it holds more than {MAX_PAPERS} papers");
    Ok(())
}
