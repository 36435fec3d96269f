//! Recorded input in any of its forms.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use neuler_brain::{Pulse, World};

use super::timeline::Timeline;
use super::{Chunk, lines, rows, table};
use crate::files;
use crate::limits::Limits;
use crate::times::{DateOrder, TimeUnit};

/// Messages in one chunk.
pub(super) const CHUNK: usize = 16 << 10;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Default, clap::Args)]
pub struct Columns {
    /// The column or key with each event's time [default: time, timestamp, datetime or date]
    #[arg(long, value_name = "NAME")]
    pub time_column: Option<String>,
    /// The column or key with the stimulus [default: stimulus, stimuli, event or activity]
    #[arg(long, value_name = "NAME")]
    pub stimulus_column: Option<String>,
    /// The column or key with the beast [default: beast; with none, all events go to one]
    #[arg(long, value_name = "NAME")]
    pub beast_column: Option<String>,
    /// How to read a date such as 01/02/2024, where the file does not show it
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// What a time that is a bare number counts
    #[arg(long, value_name = "UNIT")]
    pub time_unit: Option<TimeUnit>,
    /// Take names that differ only in letter case for different names
    #[arg(long)]
    pub exact_names: bool,
}

pub struct Source {
    /// For messages.
    pub name: String,
    pub bytes: Box<dyn Read + Send>,
    pub size: Option<u64>,
    pub columns: Columns,
    pub period: Duration,
}

/// Takes a chunk, and says whether more are wanted.
pub type Sink<'a> = &'a mut dyn FnMut(Chunk) -> bool;

/// The input, after the blank lines at its start.
pub(super) struct Text<R> {
    pub reader: BufReader<R>,
    pub lines_read: u64,
}

impl Source {
    /// `start` is the pulse that the brain has reached.
    pub fn read(self, world: &World, limits: Limits, start: Pulse, sink: Sink) -> Result<()> {
        let Self { name, bytes, size, columns, period } = self;
        let read = || {
            let mut text = Text { reader: BufReader::with_capacity(BUFFER_BYTES, files::decode(bytes)), lines_read: 0 };
            let mut first = Vec::new();
            while first.trim_ascii().is_empty() {
                if !text.read_line(&mut first)? {
                    return Ok(());
                }
            }
            let mut timeline = Timeline::new(world, limits, &columns);
            match first.trim_ascii_start() {
                [b'{', ..] if columns.are_unset() && !rows::has_time(&first) => {
                    return lines::read(text, first, size, lines::Player::new(world, limits, start), sink);
                }
                [b'{', ..] => rows::read(text, first, &columns, &mut timeline)?,
                [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [] | [b'{', ..]) => {
                    bail!("this is one JSON array; replay reads one object on each line, as `jq -c '.[]'` writes")
                }
                [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] => {
                    bail!("this is a workbook or an archive; save it as CSV, or unpack it")
                }
                _ => table::read(first.chain(text.reader), text.lines_read - 1, &columns, &mut timeline)?,
            }
            timeline.play(start, period, sink)
        };
        read().context(name)
    }
}

impl Columns {
    fn are_unset(&self) -> bool {
        self.time_column.is_none() && self.stimulus_column.is_none() && self.beast_column.is_none()
    }
}

impl<R: Read> Text<R> {
    /// A line that is over the limit is cut just past it, so that it takes no more memory than that.
    pub fn read_line(&mut self, line: &mut Vec<u8>) -> std::io::Result<bool> {
        line.clear();
        let most = crate::limits::MESSAGE_BYTES as u64 + 2;
        let length = self.reader.by_ref().take(most).read_until(b'\n', line)?;
        if length as u64 == most && line.last() != Some(&b'\n') {
            self.reader.skip_until(b'\n')?;
        }
        self.lines_read += 1;
        Ok(length > 0)
    }
}
