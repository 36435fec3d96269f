//! Reads sled's file without sled, to learn whether its recovery could erase anything readable.
//!
//! The layout is that of sled 0.34: segments of one size, each a header and then messages, all under checksums.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use sled::{MAX_MSG_HEADER_LEN, SEG_HEADER_LEN, Serialize};

const SEGMENT_BYTES: usize = 512 << 10;
/// The kind of the message that ends a segment.
const CAP: u8 = 2;

/// What the file looked like when it was last written.
#[derive(Clone, Copy)]
pub struct Outline {
    pub bytes: u64,
    pub blank_segments: u64,
}

/// Whether nothing is missing, and every segment is sound to its end but for the newest, which may simply stop.
pub fn is_whole(path: &Path, outline: Outline) -> io::Result<bool> {
    let (file, mut bytes) = (File::open(path)?, vec![0; SEGMENT_BYTES]);
    let (length, mut blank, mut newest, mut unfinished) = (file.metadata()?.len(), 0, None, None);
    for start in (0..length).step_by(SEGMENT_BYTES) {
        let (present, absent) = bytes.split_at_mut(SEGMENT_BYTES.min((length - start) as usize));
        file.read_exact_at(present, start)?;
        absent.fill(0);
        match Segment::of(&bytes) {
            None if bytes.iter().fold(0, |any, byte| any | byte) == 0 => blank += 1,
            None => return Ok(false),
            Some(segment) => {
                newest = newest.max(Some(segment.number));
                let is_damaged = |stop| unfinished.replace(segment.number).is_some() || segment.goes_on_after(stop);
                if segment.stop().is_some_and(is_damaged) {
                    return Ok(false);
                }
            }
        }
    }
    Ok(length >= outline.bytes && blank <= outline.blank_segments && (unfinished.is_none() || unfinished == newest))
}

/// Where the segments start that sled zeroed as it opened. They are counted, so that one zeroed by damage stands out.
pub(super) struct Blanks(VecDeque<u64>);

impl Blanks {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self((0..file.metadata()?.len()).step_by(SEGMENT_BYTES).filter(|&start| is_blank(file, start)).collect()))
    }

    pub fn outline(&mut self, file: &File) -> io::Result<Outline> {
        // sled fills the first ones first.
        while self.0.front().is_some_and(|&start| !is_blank(file, start)) {
            self.0.pop_front();
        }
        let bytes = file.metadata()?.len();
        Ok(Outline { bytes, blank_segments: self.0.partition_point(|&start| start < bytes) as u64 })
    }
}

fn is_blank(file: &File, start: u64) -> bool {
    let mut header = [0; SEG_HEADER_LEN];
    file.read_exact_at(&mut header, start).is_ok() && header == [0; SEG_HEADER_LEN]
}

struct Segment<'a> {
    /// Its place in the log. A reused segment still holds messages with its earlier numbers.
    number: u64,
    bytes: &'a [u8],
}

impl<'a> Segment<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let (checksum, header) = bytes[..SEG_HEADER_LEN].split_first_chunk()?;
        let position = u64::from_le_bytes(*header.first_chunk()?) ^ i64::MAX as u64;
        let is_sound = !u32::from_le_bytes(*checksum) == crc32fast::hash(header);
        is_sound.then_some(Self { number: position / SEGMENT_BYTES as u64, bytes })
    }

    /// Where the messages stop short of the segment's end.
    fn stop(&self) -> Option<usize> {
        let mut at = SEG_HEADER_LEN;
        while at + MAX_MSG_HEADER_LEN <= SEGMENT_BYTES {
            match self.message(at) {
                Some((CAP, _)) => break,
                Some((_, end)) => at = end,
                None => return Some(at),
            }
        }
        None
    }

    fn goes_on_after(&self, stop: usize) -> bool {
        (stop..=SEGMENT_BYTES - MAX_MSG_HEADER_LEN).any(|at| self.message(at).is_some())
    }

    /// The kind and the end of the sound message at this place.
    fn message(&self, at: usize) -> Option<(u8, usize)> {
        let (checksum, header) = self.bytes[at..].split_first_chunk()?;
        let (&kind, mut rest) = header.split_first().filter(|(kind, _)| **kind != 0)?;
        let mut number = || u64::deserialize(&mut rest).ok();
        let (length, _segment, _page) = (number()?, number().filter(|&number| number == self.number)?, number()?);
        let body = rest.get(..usize::try_from(length).ok()?)?;
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(body);
        hasher.update(&header[..header.len() - rest.len()]);
        (!u32::from_le_bytes(*checksum) == hasher.finalize()).then_some((kind, SEGMENT_BYTES - rest.len() + body.len()))
    }
}
