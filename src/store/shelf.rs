//! One beast's stored frames, in blocks.

use neuler_brain::{BeastId, Frame, Pulse, Status};
use serde::{Deserialize, Serialize};

use super::StoreError;
use super::columns::Columns;
use super::records::{Key, Record, Records};

/// From 0.5 to 5 KB when packed.
pub const BLOCK_FRAMES: usize = 128;

/// What is known of a block without reading it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Block {
    /// No higher than its first frame's number, and above those of the block before.
    pub id: u64,
    pub last: u64,
    pub count: u32,
    pub interrupted: u32,
    pub pulses: [Pulse; 2],
    pub times: Option<[i64; 2]>,
    pub(super) checksum: u32,
    /// It is still being filled.
    is_tail: bool,
}

impl Block {
    /// Tails have keys of their own, or each append would make sled read and rewrite the full blocks around it.
    pub(super) fn key(&self, beast: BeastId) -> Key {
        if self.is_tail { Key::tail(beast) } else { Key::frames(beast, self.id) }
    }
}

/// A block as it was read. Whoever asked for it decodes it, so that the store's thread stays free.
pub struct Packed {
    pub block: Block,
    record: Record,
}

impl Packed {
    pub fn frames(&self) -> Result<Vec<Frame>, StoreError> {
        // Format 1 has the frames as a list, which is never empty. Since then, columns follow an empty list.
        let listed: Vec<Frame> = self.record.open()?;
        if !listed.is_empty() {
            return Ok(listed);
        }
        let (_, columns): (Vec<Frame>, Columns) = self.record.open()?;
        columns.frames().ok_or_else(unreadable)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shelf(pub Vec<Block>);

impl Shelf {
    pub fn read(records: &Records, beast: BeastId, block: Block) -> Result<Packed, StoreError> {
        let record = records.require(block.key(beast), "a block of frames")?;
        if record.checksum() != block.checksum {
            return Err(StoreError::damaged("a block of frames is not the one that was written"));
        }
        Ok(Packed { block, record })
    }

    /// Replaces a block's frames. With none, the block goes.
    pub(super) fn rewrite(&mut self, beast: BeastId, id: u64, frames: &[Frame], writes: &mut Vec<Record>) {
        let Ok(index) = self.0.binary_search_by_key(&id, |block| block.id) else { return };
        if frames.is_empty() {
            writes.push(Record::removal(self.0.remove(index).key(beast)));
        } else {
            self.0[index] = pack(beast, id, self.0[index].is_tail, frames, writes);
        }
    }

    pub(super) fn replace_all(
        &mut self,
        beast: BeastId,
        blocks: &[Columns],
        writes: &mut Vec<Record>,
    ) -> Result<(), StoreError> {
        writes.extend(self.0.drain(..).map(|block| Record::removal(block.key(beast))));
        for columns in blocks {
            let frames = columns.frames().ok_or_else(unreadable)?;
            self.0.extend(frames.first().map(|first| pack(beast, first.number, false, &frames, writes)));
        }
        Ok(())
    }

    /// Reads the tail from `records`, so it must come before any rewrite in the same commit.
    pub(super) fn append(
        &mut self,
        records: &Records,
        beast: BeastId,
        mut frames: Vec<Frame>,
        writes: &mut Vec<Record>,
    ) -> Result<(), StoreError> {
        if let Some(tail) = self.0.pop_if(|last| last.is_tail && !frames.is_empty()) {
            frames.splice(..0, Self::read(records, beast, tail)?.frames()?);
            if frames.len().is_multiple_of(BLOCK_FRAMES) {
                writes.push(Record::removal(tail.key(beast)));
            }
        }
        if self.0.capacity() == 0 {
            self.0.reserve_exact(frames.len().div_ceil(BLOCK_FRAMES));
        }
        for frames in frames.chunks(BLOCK_FRAMES) {
            self.0.push(pack(beast, frames[0].number, frames.len() < BLOCK_FRAMES, frames, writes));
        }
        Ok(())
    }
}

fn pack(beast: BeastId, id: u64, is_tail: bool, frames: &[Frame], writes: &mut Vec<Record>) -> Block {
    let block = Block {
        id,
        last: frames.last().map_or(id, |frame| frame.number),
        count: frames.len() as u32,
        interrupted: frames.iter().filter(|frame| frame.status == Status::Interrupted).count() as u32,
        pulses: span(frames.iter().map(|frame| frame.opened_pulse)).unwrap_or_default(),
        times: span(frames.iter().filter_map(|frame| frame.opened_at)),
        checksum: 0,
        is_tail,
    };
    let record = Record::new(block.key(beast), &(&frames[..0], Columns::of(frames)));
    let checksum = record.checksum();
    writes.push(record);
    Block { checksum, ..block }
}

fn unreadable() -> StoreError {
    StoreError::damaged("a block of frames is unreadable")
}

fn span<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<[T; 2]> {
    values.map(|value| [value; 2]).reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}
