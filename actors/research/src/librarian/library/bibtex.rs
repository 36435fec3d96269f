//! BibTeX and BibLaTeX.
//!
//! The parser follows strings, commands and cross-references by recursion, where a loop would overflow the stack and end
//! the process. So the first two are checked beforehand, and the third is done here.

use anyhow::{Context, Error, Result, anyhow, ensure};
use biblatex::{Bibliography, ChunksExt, Entry, Field, ParseError, RawBibliography, RawChunk};
use foldhash::HashMap;

use super::{Shelf, check_count, record::Record};

const DEEPEST_NESTING: usize = 100;
/// How many times longer than the file its text may grow when its strings are spelled out.
const MOST_GROWTH: usize = 50;
const PARENT_FIELDS: [&str; 2] = ["crossref", "xdata"];
/// What those fields are renamed to, which hides them from the parser.
const PARENTS: &str = "parent entries";

pub fn read(text: &str, shelf: &mut Shelf) -> Result<()> {
    // A comment ends only at a line feed, and would swallow a file that has none.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let at = |offset, problem: Error| {
        anyhow!("{problem} at line {}", 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
    };
    let located = |error: ParseError| at(error.span.start, anyhow!("{}", error.kind));
    let mut raw = RawBibliography::parse(&text).map_err(located)?;
    check_count(raw.entries.len())?;

    let strings = raw.abbreviations.iter().map(|string| (string.key.v, &string.value.v)).collect();
    let mut room = MOST_GROWTH * text.len();
    for field in raw.entries.iter_mut().flat_map(|entry| &mut entry.v.fields) {
        check_nesting(&field.value.v, &strings, 0, &mut room).map_err(|error| at(field.key.span.start, error))?;
        if PARENT_FIELDS.iter().any(|name| name.eq_ignore_ascii_case(field.key.v)) {
            field.key.v = PARENTS;
        }
    }

    let bibliography = Bibliography::from_raw(raw).map_err(located)?;
    let mut parents: HashMap<&str, Record> = HashMap::default();
    for entry in bibliography.iter() {
        let mut own = record(entry);
        let keys = entry.get_as::<Vec<String>>(PARENTS).unwrap_or_default();
        if let Some(parent) = keys.iter().find_map(|key| bibliography.get(key)) {
            own.inherit(parents.entry(&parent.key).or_insert_with(|| record(parent).bequest()));
        }
        shelf.add(own)?;
    }
    Ok(())
}

fn record(entry: &Entry) -> Record {
    let mut record = Record::default();
    record.add("id", &entry.key);
    for person in entry.author().unwrap_or_default() {
        record.add("authors", &person.to_string());
    }
    for (name, chunks) in &entry.fields {
        record.add(name, &chunks.format_verbatim());
    }
    record
}

fn check_nesting(field: &Field, strings: &HashMap<&str, &Field>, depth: usize, room: &mut usize) -> Result<()> {
    for chunk in field {
        let (RawChunk::Normal(text) | RawChunk::Abbreviation(text)) = chunk.v;
        *room = room.checked_sub(text.len() + 1).context("its @string definitions grow without bound")?;
        let open_braces = text.bytes().scan(depth, |open, byte| {
            *open = (*open + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
            Some(*open)
        });
        let deepest = open_braces.max().unwrap_or(depth);
        ensure!(deepest <= DEEPEST_NESTING, "braces or @string definitions nest more than {DEEPEST_NESTING} deep");
        if let (RawChunk::Abbreviation(_), Some(string)) = (&chunk.v, strings.get(text)) {
            check_nesting(string, strings, depth + 1, room)?;
        }
    }
    Ok(())
}
