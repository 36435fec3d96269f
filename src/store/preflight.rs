//! Reads sled's file without sled, to learn whether its recovery could erase anything that was acknowledged.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem::Finder;
use sled::SEG_HEADER_LEN;

use super::Kind;
use super::part::{MAGIC, Part};
use super::segment::{Message, SEGMENT_BYTES, Segment};

/// What the file held when it was last written.
#[derive(Clone, Copy)]
pub struct Outline {
    pub bytes: u64,
    pub blank_segments: u64,
    /// The last entry of our log that sled has synced.
    pub synced: u64,
}

/// What the file holds now. Positions are those in sled's log.
#[derive(Default)]
struct Survey {
    blank_segments: u64,
    /// The furthest that any segment's messages reach.
    end: u64,
    /// Where a segment's messages stop short.
    stops: Vec<u64>,
    /// The latest batch's first message, and its last.
    batch: Option<(u64, u64)>,
    /// The first message with the synced entry, or a later one.
    synced_at: Option<u64>,
}

pub fn is_whole(path: &Path, outline: Outline) -> io::Result<bool> {
    let (file, mut bytes, mut survey) = (File::open(path)?, vec![0; SEGMENT_BYTES], Survey::default());
    let (length, entries) =
        (file.metadata()?.len(), Finder::new(&[&MAGIC[..], &[Kind::Entry as u8]].concat()).into_owned());
    for start in (0..length).step_by(SEGMENT_BYTES) {
        let (present, absent) = bytes.split_at_mut(SEGMENT_BYTES.min((length - start) as usize));
        file.read_exact_at(present, start)?;
        absent.fill(0);
        let Some(segment) = Segment::of(&bytes) else {
            if bytes.iter().fold(0, |any, byte| any | byte) != 0 {
                return Ok(false);
            }
            survey.blank_segments += 1;
            continue;
        };
        let stop = segment.read(|message| survey.note(message, &entries, outline.synced));
        if stop.is_some_and(|stop| segment.goes_on_after(stop)) {
            return Ok(false);
        }
        survey.stops.extend(stop.map(|stop| segment.position + stop as u64));
        survey.end = survey.end.max(segment.position + stop.unwrap_or(SEGMENT_BYTES) as u64);
    }
    Ok(length >= outline.bytes && survey.fits(outline))
}

impl Survey {
    fn note(&mut self, message: &Message, entries: &Finder, synced: u64) {
        self.batch = self.batch.max(message.batch_end().map(|end| (message.position, end)));
        let is_synced = |at: usize| Part::key_of(&message.body[at..]).is_some_and(|key| key.number() >= synced);
        if self.synced_at.is_none_or(|at| message.position < at) && entries.find_iter(message.body).any(is_synced) {
            self.synced_at = Some(message.position);
        }
    }

    fn fits(&self, outline: Outline) -> bool {
        // sled drops a batch that is unfinished.
        let kept = self.batch.filter(|&(_, last)| last >= self.end).map_or(self.end, |(first, _)| first);
        self.blank_segments <= outline.blank_segments
            && self.stops.iter().all(|&stop| stop == self.end)
            && (outline.synced == 0 || self.synced_at.is_some_and(|at| at < kept))
    }
}

/// Where the segments start that sled zeroed as it opened. They are counted, so that one zeroed by damage stands out.
pub struct Blanks(VecDeque<u64>);

impl Blanks {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self((0..file.metadata()?.len()).step_by(SEGMENT_BYTES).filter(|&start| is_blank(file, start)).collect()))
    }

    pub fn outline(&mut self, file: &File, synced: u64) -> io::Result<Outline> {
        // sled fills the first ones first.
        while self.0.front().is_some_and(|&start| !is_blank(file, start)) {
            self.0.pop_front();
        }
        let bytes = file.metadata()?.len();
        Ok(Outline { bytes, blank_segments: self.0.partition_point(|&start| start < bytes) as u64, synced })
    }
}

fn is_blank(file: &File, start: u64) -> bool {
    let mut header = [0; SEG_HEADER_LEN];
    file.read_exact_at(&mut header, start).is_ok() && header == [0; SEG_HEADER_LEN]
}
