//! The user's own library file: JSON or JSON Lines, BibTeX, RIS or CSV, gzipped or not.

mod bibtex;
mod json;
mod record;
mod ris;
mod table;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use foldhash::HashMap;
use rayon::prelude::*;

use self::record::Record;
use super::Paper;

const MAX_TEXT_BYTES: u64 = 512 << 20;
const MAX_PAPERS: usize = 250_000;
const BATCH: usize = 1024;

/// The papers of a library file, in its order.
pub fn read(path: &Path) -> Result<Vec<Paper>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    read_as(path, &name.to_lowercase()).with_context(|| format!("cannot read the library {name}"))
}

fn read_as(path: &Path, name: &str) -> Result<Vec<Paper>> {
    let parse = match name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default() {
        "jsonl" | "ndjson" | "json" => json::read,
        "bib" | "bibtex" => bibtex::read,
        "ris" => ris::read,
        "csv" | "tsv" => table::read,
        _ => {
            bail!("its name must end in .jsonl, .json, .bib, .ris, .csv or .tsv, with .gz after that if it is gzipped")
        }
    };
    let mut shelf = Shelf::default();
    parse(&text_of(path, name.ends_with(".gz"))?, &mut shelf)?;
    shelf.tidy();
    let papers = shelf.papers;
    ensure!(!papers.is_empty(), "it holds no record that has a title or an abstract");
    let mut titles = HashMap::default();
    for Paper { id, title, .. } in &papers {
        let first = *titles.entry(id).or_insert(title);
        ensure!(first.to_lowercase() == title.to_lowercase(), "the id {id:?} is given to both {first:?} and {title:?}");
    }
    Ok(papers)
}

/// It is measured before it is kept, so that too long a text takes no memory.
fn text_of(path: &Path, gzipped: bool) -> Result<String> {
    let open = || {
        let file = File::open(path)?;
        let bytes: Box<dyn Read> = if gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
        anyhow::Ok(decoded.take(MAX_TEXT_BYTES + 1))
    };
    let length = io::copy(&mut open()?, &mut io::sink())?;
    ensure!(length <= MAX_TEXT_BYTES, "it holds more than {} MiB of text", MAX_TEXT_BYTES >> 20);
    let mut text = Vec::with_capacity(length as usize);
    open()?.read_to_end(&mut text)?;
    String::from_utf8(text).context("it is not UTF-8 text; save it as UTF-8")
}

/// Takes a reader's records, and makes papers of them a batch at a time.
#[derive(Default)]
struct Shelf {
    papers: Vec<Paper>,
    batch: Vec<Record>,
    records: usize,
}

impl Shelf {
    fn add(&mut self, record: Record) -> Result<()> {
        self.records += 1;
        check_count(self.records)?;
        self.batch.push(record);
        if self.batch.len() == BATCH {
            self.tidy();
        }
        Ok(())
    }

    fn tidy(&mut self) {
        self.papers.par_extend(self.batch.par_iter().filter_map(Record::paper));
        self.batch.clear();
    }
}

fn check_count(records: usize) -> Result<()> {
    ensure!(records <= MAX_PAPERS, "it holds more than {MAX_PAPERS} papers");
    Ok(())
}
