//! Records of any size on top of sled.

use std::fs::File;
use std::path::Path;

use neuler_brain::BeastId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::part::{PART_BYTES, Part};
use super::{StoreError, codec};

/// The brain holds all that is hot; this only serves the ends of the logs.
const CACHE_BYTES: u64 = 16 << 20;
const PAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub(super) [u8; Key::BYTES]);

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Kind {
    Beast = b'B',
    Frames = b'F',
    Names = b'N',
    Setup = b'S',
    Tail = b'T',
    Format = b'V',
    Entry = b'W',
}

impl Key {
    const BYTES: usize = 13;
    pub const SETUP: Self = Self::new(Kind::Setup, 0, 0);
    pub const FORMAT: Self = Self::new(Kind::Format, 0, 0);

    const fn new(kind: Kind, beast: u32, number: u64) -> Self {
        let ([a, b, c, d], [e, f, g, h, i, j, k, l]) = (beast.to_be_bytes(), number.to_be_bytes());
        Self([kind as u8, a, b, c, d, e, f, g, h, i, j, k, l])
    }

    pub fn first(kind: Kind) -> Self {
        Self::new(kind, 0, 0)
    }

    pub fn beast(beast: BeastId) -> Self {
        Self::new(Kind::Beast, beast.0, 0)
    }

    pub fn frames(beast: BeastId, block: u64) -> Self {
        Self::new(Kind::Frames, beast.0, block)
    }

    pub fn tail(beast: BeastId) -> Self {
        Self::new(Kind::Tail, beast.0, 0)
    }

    pub fn names(seq: u64) -> Self {
        Self::new(Kind::Names, 0, seq)
    }

    pub fn entry(seq: u64) -> Self {
        Self::new(Kind::Entry, 0, seq)
    }

    pub fn is(self, kind: Kind) -> bool {
        self.0[0] == kind as u8
    }

    pub fn beast_id(self) -> BeastId {
        BeastId(u32::from_be_bytes([self.0[1], self.0[2], self.0[3], self.0[4]]))
    }

    pub fn number(self) -> u64 {
        u64::from_be_bytes(*self.0.last_chunk().expect("a key ends with its number"))
    }

    fn part(self, index: u32) -> [u8; Self::BYTES + 4] {
        let mut key = [0; Self::BYTES + 4];
        key[..Self::BYTES].copy_from_slice(&self.0);
        key[Self::BYTES..].copy_from_slice(&index.to_be_bytes());
        key
    }
}

/// A sealed value under its key. With no bytes, it is the record's removal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub key: Key,
    pub sealed: bytes::Bytes,
}

impl Record {
    pub fn new(key: Key, value: &impl Serialize) -> Self {
        Self { key, sealed: codec::seal(&key.0, value).into() }
    }

    pub fn removal(key: Key) -> Self {
        Self { key, sealed: bytes::Bytes::new() }
    }

    pub fn open<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        codec::open(&self.key.0, &self.sealed)
    }

    pub fn verified(self) -> Result<Self, StoreError> {
        codec::verify(&self.key.0, &self.sealed)?;
        Ok(self)
    }

    pub fn checksum(&self) -> u32 {
        codec::checksum(&self.sealed)
    }
}

pub struct Records {
    db: sled::Db,
    file: File,
}

impl Records {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let db = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None).open()?;
        Ok(Self { db, file: File::open(folder.join("db"))? })
    }

    /// All or nothing, except that removals of old log entries may be lost. It is not yet durable.
    pub fn apply(&self, writes: &[Record]) -> Result<(), StoreError> {
        let (mut inserts, mut removals) = (Vec::new(), Vec::new());
        for Record { key, sealed } in writes {
            let version = codec::checksum(sealed);
            let parts =
                (0..).zip(sealed.chunks(PART_BYTES)).map(|(index, bytes)| Part { key: *key, version, index, bytes });
            inserts.extend(parts.map(|part| (key.part(part.index), part.encode())));
            let mut index = sealed.len().div_ceil(PART_BYTES) as u32;
            while self.db.contains_key(key.part(index))? {
                removals.push((*key, index));
                index += 1;
            }
        }
        // A batch costs sled two more trips to the disk, and the usual commit, one small entry, needs none.
        if inserts.len() == 1 && removals.iter().all(|&(key, index)| key.is(Kind::Entry) && index == 0) {
            inserts.into_iter().try_for_each(|(key, part)| self.db.insert(key, part).map(drop))?;
            return Ok(removals.into_iter().try_for_each(|(key, index)| self.db.remove(key.part(index)).map(drop))?);
        }
        let mut batch = sled::Batch::default();
        removals.into_iter().for_each(|(key, index)| batch.remove(&key.part(index)));
        inserts.into_iter().for_each(|(key, part)| batch.insert(&key, part));
        Ok(self.db.apply_batch(batch)?)
    }

    /// sled's own flush only starts the write-out on Linux.
    pub fn sync(&self) -> Result<(), StoreError> {
        self.db.flush()?;
        Ok(self.file.sync_data()?)
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    pub fn get(&self, key: Key) -> Result<Option<Record>, StoreError> {
        let mut sealed = Vec::new();
        for index in 0.. {
            let Some(part) = self.db.get(key.part(index))? else { break };
            let bytes = contents(&part)?;
            sealed.extend_from_slice(bytes);
            if bytes.len() < PART_BYTES {
                break;
            }
        }
        Ok((!sealed.is_empty()).then(|| Record { key, sealed: sealed.into() }))
    }

    pub fn require(&self, key: Key, what: &str) -> Result<Record, StoreError> {
        self.get(key)?.ok_or_else(|| StoreError::damaged(format!("{what} is missing")))
    }

    /// The records from `start` on, in the order of their keys.
    pub fn scan(&self, start: Key) -> impl Iterator<Item = Result<Record, StoreError>> {
        let mut parts = self.db.range(start.part(0)..).peekable();
        std::iter::from_fn(move || {
            let record = parts.next()?.map_err(StoreError::from).and_then(|(first, part)| {
                let (key, mut sealed) = (key_of(&first)?, contents(&part)?.to_vec());
                while let Some(Ok((_, part))) =
                    parts.next_if(|next| next.as_ref().is_ok_and(|(k, _)| k.starts_with(&key.0)))
                {
                    sealed.extend_from_slice(contents(&part)?);
                }
                Ok(Record { key, sealed: sealed.into() })
            });
            Some(record)
        })
    }

    pub fn scan_kind(&self, kind: Kind, start: Key) -> impl Iterator<Item = Result<Record, StoreError>> {
        self.scan(start).take_while(move |record| record.as_ref().map_or(true, |record| record.key.is(kind)))
    }

    /// The next few records after one key, up to another.
    pub fn page(&self, after: Option<Key>, last: Key) -> Result<Vec<Record>, StoreError> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        for record in self.scan(after.unwrap_or(Key::first(Kind::Beast))) {
            let record = record?.verified()?;
            if bytes >= PAGE_BYTES || record.key > last {
                break;
            }
            if Some(record.key) != after {
                bytes += record.sealed.len() + 200;
                page.push(record);
            }
        }
        Ok(page)
    }

    pub fn last(&self) -> Result<Option<Record>, StoreError> {
        self.db.last()?.map_or(Ok(None), |(key, _)| self.get(key_of(&key)?))
    }
}

fn key_of(part: &[u8]) -> Result<Key, StoreError> {
    part.first_chunk().map(|key| Key(*key)).ok_or_else(|| StoreError::damaged("a key is not one of neuler's"))
}

fn contents(part: &[u8]) -> Result<&[u8], StoreError> {
    Part::decode(part).map(|part| part.bytes).ok_or_else(|| StoreError::damaged("a record fails its checksum"))
}
