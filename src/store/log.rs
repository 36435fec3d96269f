//! What one commit holds.
//!
//! The brain is deterministic, so a commit need only log its input. Beasts are saved a few at a time, and recovery
//! replays to each one the entries after its own save.

use neuler_brain::{Action, Beast, BeastId, Frame, NameCounts, Names, Pulse, Round, Setup};
use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::shelf::Shelf;

/// The state of the whole store after one commit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Head {
    pub seq: u64,
    pub origin: u32,
    pub progress: Progress,
    /// The oldest entry that is still kept.
    pub(super) log_start: u64,
    pub(super) names: NameCounts,
    pub(super) setup_checksum: u32,
    /// The sum of the beasts' checksums, which shows a record that is missing or out of date.
    pub(super) beasts_checksum: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Progress {
    pub pulse: Pulse,
    /// Every beast is saved as far as the entry before this one.
    pub replay_from: u64,
    /// The broker has the actions of every entry up to this one.
    pub sent: u64,
    /// The last message that was applied from the JetStream queue.
    pub queue: QueueMark,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueMark {
    pub sequence: u64,
    pub published_ns: i64,
}

impl QueueMark {
    /// Sequences start again when a broker loses its stream, so the time must agree too.
    pub fn covers(self, other: Self) -> bool {
        other.sequence <= self.sequence && other.published_ns <= self.published_ns
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    pub head: Head,
    /// The pulse before the first round.
    pub start: Pulse,
    pub rounds: Vec<Round>,
    /// Kept until they have been sent.
    pub actions: Vec<Action>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct BeastRecord<B = Beast> {
    /// The beast has lived through every entry up to this one.
    pub seq: u64,
    pub shelf: Shelf,
    pub beast: B,
}

/// The names that were new in one commit.
#[derive(Serialize, Deserialize)]
pub(super) struct NamesRecord {
    pub after: NameCounts,
    pub names: Names,
}

#[derive(Default)]
pub struct Commit {
    pub progress: Progress,
    pub start: Pulse,
    pub rounds: Vec<Round>,
    pub actions: Vec<Action>,
    pub saves: Vec<Save>,
    pub setup: Option<Setup>,
    /// Removes every entry that is no longer needed, instead of a few.
    pub tidy: bool,
}

pub struct Save {
    pub id: BeastId,
    pub beast: Beast,
    pub frames: Shelving,
}

pub enum Shelving {
    Append(Vec<Frame>),
    /// New contents, by block id.
    Rewrite(Vec<(u64, Vec<Frame>)>),
    ReplaceAll(Vec<Columns>),
}
