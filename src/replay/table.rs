//! CSV and TSV, as spreadsheets save them.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Result, anyhow, bail};
use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::source::Columns;
use super::timeline::{Timeline, same_name};
use crate::intake::{Name, Stimulus};
use crate::limits::MESSAGE_BYTES;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is looked for in this much, below any title.
const OPENING_BYTES: u64 = 256 << 10;
const OPENING_ROWS: usize = 50;

struct Header {
    separator: u8,
    row: usize,
    names: Vec<String>,
    /// The time, the stimulus and the beast. A repeated name has several places.
    places: [Vec<usize>; 3],
    /// Columns named after a vital of the genome.
    gauges: Vec<(usize, String)>,
}

pub(super) fn read(mut text: impl Read, lines_before: u64, columns: &Columns, timeline: &mut Timeline) -> Result<()> {
    let mut opening = Vec::new();
    text.by_ref().take(OPENING_BYTES).read_to_end(&mut opening)?;
    // One terminator, because csv miscounts lines that end in two. Cells are trimmed of the other.
    let terminator = Terminator::Any(if opening.contains(&b'\n') { b'\n' } else { b'\r' });
    let header = Header::find(&opening, terminator, columns, timeline)?;
    timeline.counts_pulses = same_name(&header.names[header.places[0][0]], "pulse");

    // The limit is renewed for each row, so that an unclosed quote cannot swallow the file.
    let mut reader = reader(opening.chain(text).take(0), header.separator, terminator);
    let mut record = ByteRecord::new();
    for row in 0.. {
        reader.get_mut().set_limit(2 * MESSAGE_BYTES as u64);
        if !reader.read_byte_record(&mut record)? {
            break;
        }
        let line = lines_before + record.position().map_or(0, |start| start.line()).max(row as u64 + 1);
        let line = line.max((lines_before + reader.position().line()).saturating_sub(1 + line_breaks(&record)));
        if record.as_slice().len() > MESSAGE_BYTES || reader.get_ref().limit() == 0 {
            bail!("line {line}: the row is over the limit of {MESSAGE_BYTES} bytes; is a quote left open?");
        }
        if row > header.row {
            header.add(&record, line, timeline).map_err(|cause| anyhow!("line {line}: {cause}"))?;
        }
    }
    Ok(())
}

fn reader<R: Read>(text: R, separator: u8, terminator: Terminator) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).terminator(terminator).has_headers(false).flexible(true).from_reader(text)
}

fn line_breaks(record: &ByteRecord) -> u64 {
    record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64
}

impl Header {
    /// The first row that, with one of the separators, has the columns that are needed.
    fn find(opening: &[u8], terminator: Terminator, columns: &Columns, timeline: &Timeline) -> Result<Self> {
        let (wanted, world) = (columns.wanted(), timeline.world);
        let vitals: Vec<_> = world
            .genomes()
            .flat_map(|genome| &genome.vitals)
            .map(|vital| world.lexicon.vitals.name(vital.id))
            .collect();
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            let rows =
                reader(opening, separator, terminator).into_byte_records().map_while(Result::ok).take(OPENING_ROWS);
            rows.enumerate().map(move |(row, record)| (separator, row, record))
        });
        let candidates = candidates.map(|(separator, row, record)| {
            let names: Vec<String> = record.iter().map(|name| String::from_utf8_lossy(name).trim().into()).collect();
            let gauge = |(at, name): (usize, &String)| {
                Some((at, (*vitals.iter().find(|vital| same_name(name, vital))?).to_owned()))
            };
            let gauges = names.iter().enumerate().filter_map(gauge).collect();
            Self { separator, row, places: wanted.each_ref().map(|wanted| wanted.find(&names)), gauges, names }
        });
        let likeness = |header: &Self| {
            let found = header.places.iter().filter(|places| !places.is_empty()).count();
            (found, header.names.iter().filter(|name| !name.is_empty()).count(), std::cmp::Reverse(header.row))
        };
        let header = candidates.max_by_key(likeness).ok_or_else(|| anyhow!("there is no header"))?;
        let is_needed = [true, wanted[1].given.is_some() || header.gauges.is_empty(), wanted[2].given.is_some()];
        match (0..3).find(|&column| is_needed[column] && header.places[column].is_empty()) {
            Some(column) => bail!("{}", wanted[column].missing(&header.names)),
            None => Ok(header),
        }
    }

    fn add(&self, record: &ByteRecord, line: u64, timeline: &mut Timeline) -> Result<(), String> {
        let filled = || record.iter().map(<[u8]>::trim_ascii).filter(|cell| !cell.is_empty());
        let is_comment = filled().count() == 1 && record[0].starts_with(b"#");
        let is_header = self
            .places
            .iter()
            .flatten()
            .all(|&at| record.get(at).map(<[u8]>::trim_ascii) == Some(self.names[at].as_bytes()));
        if filled().next().is_none() || is_comment || is_header {
            return Ok(());
        }
        if record.iter().skip(self.names.len()).any(|cell| !cell.trim_ascii().is_empty()) {
            return Err(format!(
                "the row has {} cells and the header {}; put quotes around text that holds the separator",
                record.len(),
                self.names.len()
            ));
        }
        let cell = |at: usize| match std::str::from_utf8(record.get(at).unwrap_or_default()) {
            Ok(text) => Ok(text.trim()),
            Err(_) => Err(format!("the column `{}` is not UTF-8; save the file as CSV UTF-8", self.names[at])),
        };
        let agreed = |places: &[usize]| {
            let Some((&first, others)) = places.split_first() else { return Ok(None) };
            match others.iter().find(|&&other| cell(other) != cell(first)) {
                Some(other) => Err(format!(
                    "columns {} and {} are both `{}`, and differ; rename one",
                    first + 1,
                    other + 1,
                    self.names[first]
                )),
                None => cell(first).map(Some),
            }
        };
        let [time, stimulus, beast] = [agreed(&self.places[0])?, agreed(&self.places[1])?, agreed(&self.places[2])?];
        let is_list = self.places[1].first().is_some_and(|&at| same_name(&self.names[at], "stimuli"));
        let names =
            stimulus.unwrap_or_default().split(|c| is_list && c == ',').map(str::trim).filter(|name| !name.is_empty());
        let mut vitals = BTreeMap::new();
        for (at, vital) in &self.gauges {
            if let Some(value) =
                number(cell(*at)?, self.separator).map_err(|cause| format!("`{}`: {cause}", self.names[*at]))?
            {
                vitals.insert(Name(vital.into()), value);
            }
        }
        let stimulus =
            Stimulus { stimuli: Some(names.map(|name| Name(name.into())).collect()), vitals: Some(vitals), data: None };
        timeline.add(line, time.unwrap_or_default(), beast, stimulus)
    }
}

fn number(cell: &str, separator: u8) -> Result<Option<f64>, String> {
    if ["", "-", "na", "n/a", "nan", "null"].iter().any(|nothing| cell.eq_ignore_ascii_case(nothing)) {
        return Ok(None);
    }
    // Files with semicolons come from places that write a decimal comma.
    if separator != b';' && cell.rsplit_once(',').is_some_and(|(_, decimals)| decimals.len() == 3) {
        return Err(format!("the comma in {cell:.60?} could mark decimals or thousands; write the number without it"));
    }
    let value = cell.replace(',', ".").replace('\u{2212}', "-").parse::<f64>().ok().filter(|value| value.is_finite());
    value.map(Some).ok_or_else(|| format!("{cell:.60?} is not a plain number"))
}
