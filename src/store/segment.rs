//! One segment of sled 0.34's file: a header and then messages, all under checksums.

use sled::{MAX_MSG_HEADER_LEN, SEG_HEADER_LEN, Serialize};

pub const SEGMENT_BYTES: usize = 512 << 10;
/// The kinds of message that end a segment, and that begin a batch.
const CAP: u8 = 2;
const MANIFEST: u8 = 3;

pub struct Segment<'a> {
    /// Its place in the log, in bytes. A reused segment still holds messages from its earlier places.
    pub position: u64,
    bytes: &'a [u8],
}

pub struct Message<'a> {
    pub position: u64,
    pub body: &'a [u8],
    kind: u8,
    /// Within the segment.
    end: usize,
}

impl Message<'_> {
    /// If it begins a batch, the position of the batch's last message.
    pub fn batch_end(&self) -> Option<u64> {
        self.body.try_into().ok().filter(|_| self.kind == MANIFEST).map(u64::from_le_bytes)
    }
}

impl<'a> Segment<'a> {
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let (checksum, header) = bytes[..SEG_HEADER_LEN].split_first_chunk()?;
        let position = u64::from_le_bytes(*header.first_chunk()?) ^ i64::MAX as u64;
        (!u32::from_le_bytes(*checksum) == crc32fast::hash(header)).then_some(Self { position, bytes })
    }

    /// Hands over the messages in turn. Returns where they stop, if that is short of the segment's end.
    pub fn read(&self, mut take: impl FnMut(&Message)) -> Option<usize> {
        let mut at = SEG_HEADER_LEN;
        while at + MAX_MSG_HEADER_LEN <= SEGMENT_BYTES {
            match self.message(at) {
                Some(Message { kind: CAP, .. }) => break,
                Some(message) => {
                    take(&message);
                    at = message.end;
                }
                None => return Some(at),
            }
        }
        None
    }

    pub fn goes_on_after(&self, stop: usize) -> bool {
        (stop..=SEGMENT_BYTES - MAX_MSG_HEADER_LEN).any(|at| self.message(at).is_some())
    }

    fn message(&self, at: usize) -> Option<Message<'a>> {
        let (checksum, header) = self.bytes[at..].split_first_chunk()?;
        let (&kind, mut rest) = header.split_first().filter(|(kind, _)| **kind != 0)?;
        let mut number = || u64::deserialize(&mut rest).ok();
        let is_here = |segment: &u64| *segment == self.position / SEGMENT_BYTES as u64;
        let (length, _segment, _page) = (number()?, number().filter(is_here)?, number()?);
        let body = rest.get(..usize::try_from(length).ok()?)?;
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(body);
        hasher.update(&header[..header.len() - rest.len()]);
        let (position, end) = (self.position + at as u64, SEGMENT_BYTES - rest.len() + body.len());
        (!u32::from_le_bytes(*checksum) == hasher.finalize()).then_some(Message { position, body, kind, end })
    }
}
