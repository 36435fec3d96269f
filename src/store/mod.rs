//! The durable side of the beasts: an input log, each beast's saved state, and its frames, all in sled.

mod ahead;
pub mod backup;
pub mod codec;
mod columns;
mod error;
pub mod folder;
mod log;
mod part;
mod preflight;
mod records;
pub mod salvage;
mod segment;
mod shelf;
mod spare;
mod witness;
mod writer;

use std::sync::Arc;

pub use columns::Columns;
pub use error::StoreError;
pub use folder::Folder;
pub use log::{BeastRecord, Commit, Entry, Head, Progress, QueueMark, Save, Shelving};
use neuler_brain::{BeastId, Lexicon, Setup};
pub use records::{Key, Kind, Record, Records};
pub use shelf::{BLOCK_FRAMES, Block, Packed, Shelf};
pub use writer::Writer;

use self::codec::FORMAT;
use self::log::NamesRecord;

/// Old entries removed with each commit. More than one, so that a backlog shrinks; few, so that no commit is slow.
const TRIMMED_PER_COMMIT: u64 = 3;

/// Whatever makes commits outlast this process.
pub trait Keeper: Send {
    /// Sees each commit before sled does.
    fn admit(&mut self, writes: &[Record]) -> Result<(), StoreError>;
    /// Returns once all that was admitted is safe.
    fn secure(&mut self, records: &Records, head: &Head) -> Result<(), StoreError>;
}

pub struct Store {
    records: Records,
    keeper: Option<Box<dyn Keeper>>,
    format: u32,
    head: Head,
    lexicon: Arc<Lexicon>,
    setup: Setup,
    /// By beast: the checksum of its record, and its blocks.
    shelves: Vec<(u32, Shelf)>,
    /// Commits made while a backup is being read.
    tees: backup::Tees,
}

impl Store {
    /// Reads and checks everything but the frames, which are checked as they are read.
    pub fn load(records: Records) -> Result<Self, StoreError> {
        let mut store = Self::blank(records);
        let Some(last) = store.records.last()? else { return Ok(store) };
        store.format = store.records.require(Key::FORMAT, "the format version")?.open()?;
        if store.format > FORMAT {
            return Err(StoreError::Newer(store.format));
        }
        if !last.key.is(Kind::Entry) {
            return Err(StoreError::damaged("the log is missing"));
        }
        store.head = last.open()?;
        let setup = store.records.require(Key::SETUP, "the genome")?;
        store.setup = setup.open()?;
        for names in store.records.scan_kind(Kind::Names, Key::first(Kind::Names)) {
            store.lexicon.extend(&names?.open::<NamesRecord>()?.names);
        }
        let mut beasts_checksum = 0;
        for record in store.records.scan_kind(Kind::Beast, Key::first(Kind::Beast)) {
            let record = record?;
            let shelf = record.open::<BeastRecord<()>>()?.shelf;
            beasts_checksum += u64::from(record.checksum());
            *slot(&mut store.shelves, record.key.beast_id()) = (record.checksum(), shelf);
        }
        let head = &store.head;
        if (store.lexicon.counts(), setup.checksum(), beasts_checksum)
            != (head.names, head.setup_checksum, head.beasts_checksum)
        {
            return Err(StoreError::damaged("records are missing or out of date"));
        }
        // A crash may have come between an entry and the removals that went with it.
        if let Some(oldest) = store.records.scan_kind(Kind::Entry, Key::first(Kind::Entry)).next() {
            store.head.log_start = store.head.log_start.min(oldest?.key.number());
        }
        for seq in store.oldest_needed()..store.head.seq {
            store.records.require(Key::entry(seq), "an entry of the log")?.verified()?;
        }
        Ok(store)
    }

    /// Reads what `load` does not: every page, and every block of frames.
    fn check_all(&self) -> Result<(), StoreError> {
        let mut after = None;
        while let Some(last) = self.records.page(after, self.last_key())?.pop() {
            after = Some(last.key);
        }
        let mut beasts = (0..).map(BeastId).zip(&self.shelves);
        beasts
            .try_for_each(|(id, (_, shelf))| shelf.0.iter().try_for_each(|&block| self.read_block(id, block).map(drop)))
    }

    fn blank(records: Records) -> Self {
        let progress = Progress { replay_from: 1, ..Progress::default() };
        let head = Head { origin: uuid::Uuid::new_v4().as_fields().0, log_start: 1, progress, ..Head::default() };
        let (lexicon, setup, shelves, tees) = Default::default();
        Self { records, keeper: None, format: 0, head, lexicon, setup, shelves, tees }
    }

    pub fn kept_by(self, keeper: Box<dyn Keeper>) -> Self {
        Self { keeper: Some(keeper), ..self }
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn lexicon(&self) -> &Arc<Lexicon> {
        &self.lexicon
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn records(&self) -> &Records {
        &self.records
    }

    pub fn blocks(&self, beast: BeastId) -> &[Block] {
        self.shelves.get(usize::from(beast)).map_or(&[], |(_, shelf)| &shelf.0)
    }

    pub fn frame_count(&self, beast: BeastId) -> u64 {
        self.blocks(beast).iter().map(|block| u64::from(block.count)).sum()
    }

    pub fn read_block(&self, beast: BeastId, block: Block) -> Result<Packed, StoreError> {
        Shelf::read(&self.records, beast, block)
    }

    /// The first entry that recovery, or sending again, would need.
    pub fn oldest_needed(&self) -> u64 {
        self.head.progress.replay_from.min(self.head.progress.sent + 1)
    }

    /// Nothing of it may be made known before the next `secure`.
    pub fn commit(&mut self, commit: Commit) -> Result<(), StoreError> {
        let mut writes = Vec::new();
        self.head.seq += 1;
        self.head.progress = commit.progress;
        let is_first = self.head.seq == 1;
        if std::mem::replace(&mut self.format, FORMAT) != FORMAT {
            writes.push(Record::new(Key::FORMAT, &FORMAT));
        }
        if let Some(setup) = commit.setup.or_else(|| is_first.then(Setup::default)) {
            let record = Record::new(Key::SETUP, &setup);
            (self.setup, self.head.setup_checksum) = (setup, record.checksum());
            writes.push(record);
        }
        self.write_new_names(&mut writes);
        for save in commit.saves {
            self.write_beast(save, &mut writes)?;
        }
        // The newest entry always stays, as it holds the head.
        let most = if commit.tidy { self.head.seq } else { self.head.log_start + TRIMMED_PER_COMMIT };
        let log_start = self.oldest_needed().min(self.head.seq).min(most).max(self.head.log_start);
        writes.extend((self.head.log_start..log_start).map(|seq| Record::removal(Key::entry(seq))));
        self.head.log_start = log_start;
        let entry =
            Entry { head: self.head.clone(), start: commit.start, rounds: commit.rounds, actions: commit.actions };
        writes.push(Record::new(Key::entry(self.head.seq), &entry));

        if let Some(keeper) = &mut self.keeper {
            keeper.admit(&writes)?;
        }
        self.tees.copy(&writes);
        self.records.apply(&writes)
    }

    /// The key of the newest record.
    pub fn last_key(&self) -> Key {
        Key::entry(self.head.seq)
    }

    /// Hands the keeper a page of the records that follow `after`, unchanged. Returns the last key of the page.
    pub fn keep_again(&mut self, after: Option<Key>, last: Key) -> Result<Option<Key>, StoreError> {
        let page = self.records.page(after, last)?;
        if let Some(keeper) = self.keeper.as_mut().filter(|_| !page.is_empty()) {
            keeper.admit(&page)?;
            keeper.secure(&self.records, &self.head)?;
        }
        Ok(page.last().map(|record| record.key))
    }

    pub fn secure(&mut self) -> Result<(), StoreError> {
        self.keeper.as_mut().map_or(Ok(()), |keeper| keeper.secure(&self.records, &self.head))
    }

    fn write_new_names(&mut self, writes: &mut Vec<Record>) {
        let (after, names) = (self.head.names, self.lexicon.since(self.head.names));
        if names.iter().any(|table| !table.is_empty()) {
            self.head.names.iter_mut().zip(&names).for_each(|(count, table)| *count += table.len() as u32);
            writes.push(Record::new(Key::names(self.head.seq), &NamesRecord { after, names }));
        }
    }

    fn write_beast(&mut self, Save { id, beast, frames }: Save, writes: &mut Vec<Record>) -> Result<(), StoreError> {
        let (checksum, shelf) = slot(&mut self.shelves, id);
        match frames {
            Shelving::Append(frames) => shelf.append(&self.records, id, frames, writes)?,
            Shelving::Rewrite(blocks) => {
                blocks.iter().for_each(|(block, frames)| shelf.rewrite(id, *block, frames, writes))
            }
            Shelving::ReplaceAll(blocks) => shelf.replace_all(id, &blocks, writes)?,
        }
        let stored = BeastRecord { seq: self.head.seq, shelf: std::mem::take(shelf), beast };
        let record = Record::new(Key::beast(id), &stored);
        self.head.beasts_checksum = self.head.beasts_checksum - u64::from(*checksum) + u64::from(record.checksum());
        (*checksum, *shelf) = (record.checksum(), stored.shelf);
        writes.push(record);
        Ok(())
    }
}

fn slot(shelves: &mut Vec<(u32, Shelf)>, beast: BeastId) -> &mut (u32, Shelf) {
    let index = usize::from(beast);
    if index >= shelves.len() {
        shelves.resize_with(index + 1, Default::default);
    }
    &mut shelves[index]
}
