//! Builds a new store from whatever is sound in a damaged one's file. The damaged store is only read.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use neuler_brain::{BeastId, Clock, NameCounts, Round, Setup};
use serde::Serialize;

use super::codec::FORMAT;
use super::log::NamesRecord;
use super::part::{MAGIC, Part};
use super::{BeastRecord, Entry, Folder, Head, Key, Kind, Record, Records, StoreError};

#[derive(Default, Serialize)]
pub struct Report {
    pub beasts_saved: u64,
    pub frames_saved: u64,
    pub frames_lost: u64,
    /// They now read `lost-N`.
    pub names_lost: u64,
    /// Of input that no beast had been saved with yet.
    pub log_entries_lost: u64,
    /// Readable, but for beasts whose last save may be lost.
    pub stimuli_lost: u64,
    /// A beast is missing, or comes from an earlier save, which may hold frames that were forgotten since.
    pub some_beasts_are_missing_or_older: bool,
}

/// Every version of every record that the file still holds: sled leaves old ones behind.
struct Remains<'a>(BTreeMap<Key, HashMap<u32, BTreeMap<u32, &'a [u8]>>>);

impl<'a> Remains<'a> {
    fn of(file: &'a [u8], ahead: &'a [Record]) -> Self {
        let mut remains = Self(BTreeMap::new());
        for part in memchr::memmem::find_iter(file, &MAGIC).filter_map(|at| Part::decode(&file[at..])) {
            remains.0.entry(part.key).or_default().entry(part.version).or_default().insert(part.index, part.bytes);
        }
        for record in ahead.iter().filter(|record| !record.sealed.is_empty()) {
            remains.0.entry(record.key).or_default().insert(record.checksum(), [(0, &record.sealed[..])].into());
        }
        remains
    }

    fn version(&self, key: Key, checksum: u32) -> Option<Record> {
        let parts: Vec<_> = self.0.get(&key)?.get(&checksum)?.values().copied().collect();
        Record { key, sealed: parts.concat().into() }.verified().ok()
    }

    fn versions(&self, key: Key) -> impl Iterator<Item = Record> {
        self.0.get(&key).into_iter().flat_map(HashMap::keys).filter_map(move |&checksum| self.version(key, checksum))
    }

    fn keys(&self, kind: Kind) -> impl DoubleEndedIterator<Item = Key> {
        self.0.keys().copied().filter(move |key| key.is(kind))
    }
}

/// `setup` stands in if the stored genomes are lost.
pub fn salvage(damaged: &Path, target: &Folder, setup: Setup) -> Result<Report, StoreError> {
    let file = std::fs::read(damaged.join("store/db"))?;
    let ahead: Vec<_> = super::ahead::read(damaged)?.into_iter().flat_map(|(_, writes)| writes).collect();
    let remains = Remains::of(&file, &ahead);
    if let Some(format) =
        remains.versions(Key::FORMAT).find_map(|record| record.open().ok()).filter(|&format| format > FORMAT)
    {
        return Err(StoreError::Newer(format));
    }
    let entry = |key| remains.versions(key).find_map(|record| record.open::<Entry>().ok());
    let last = remains.keys(Kind::Entry).rev().find_map(entry);
    let mut head = last.ok_or_else(|| StoreError::Unusable("nothing in it is readable".into()))?.head;
    let (records, mut report) = (Records::open(&target.sled_folder())?, Report::default());

    let setup = remains.version(Key::SETUP, head.setup_checksum).unwrap_or_else(|| Record::new(Key::SETUP, &setup));
    let names = salvage_names(&remains, head.names, &mut report);
    head.setup_checksum = setup.checksum();
    records.apply(&[Record::new(Key::FORMAT, &FORMAT), setup, Record::new(Key::names(1), &names)])?;
    let saved_at = salvage_beasts(&remains, &records, &mut head, &mut report)?;

    // Replaying to a beast that has missed something would make up frames. So the log ends at a gap, and if any save is
    // lost, it serves only the beasts that it can be shown to follow.
    let (first, [beasts, ..]) = (head.progress.replay_from, head.names);
    let is_followed = |id: &BeastId| saved_at.get(id).is_some_and(|&seq| seq + 1 >= first);
    let is_in_doubt = |id: &BeastId| report.some_beasts_are_missing_or_older && !is_followed(id);
    let in_doubt: Vec<_> = (0..beasts).map(BeastId).filter(is_in_doubt).collect();
    let mut entries = (first..=head.seq).map_while(|seq| entry(Key::entry(seq))).fuse();
    (head.log_start, head.progress.sent) = (first.min(head.seq), head.seq);
    for seq in head.log_start..=head.seq {
        let found = if seq >= first { entries.next() } else { Some(Entry::default()) };
        report.log_entries_lost += u64::from(found.is_none());
        let mut entry = Entry { head: Head { seq, ..head.clone() }, ..found.unwrap_or_default() };
        for round in &mut entry.rounds {
            let lost = round.messages.extract_if(.., |message| in_doubt.binary_search(&message.beast).is_ok());
            report.stimuli_lost += lost.count() as u64;
        }
        if seq == first {
            let clock = Clock { pulse: entry.start, ..Clock::default() };
            entry.rounds.insert(0, Round { clock, interrupted: in_doubt.clone(), messages: Vec::new() });
        }
        records.apply(&[Record::new(Key::entry(seq), &entry)])?;
    }
    records.sync()?;
    Ok(report)
}

fn salvage_names(remains: &Remains, counts: NameCounts, report: &mut Report) -> NamesRecord {
    let mut tables = counts.map(|count| vec![None; count as usize]);
    for record in remains.keys(Kind::Names).flat_map(|key| remains.versions(key)) {
        let Ok(NamesRecord { after, names }) = record.open() else { continue };
        for ((table, after), names) in tables.iter_mut().zip(after).zip(names) {
            table.iter_mut().skip(after as usize).zip(names).for_each(|(slot, name)| *slot = Some(name));
        }
    }
    let mut placeholder = || {
        report.names_lost += 1;
        format!("lost-{}", report.names_lost).into()
    };
    let names = tables.map(|table| table.into_iter().map(|name| name.unwrap_or_else(&mut placeholder)).collect());
    NamesRecord { after: NameCounts::default(), names }
}

/// Returns the entry at which each was saved.
fn salvage_beasts(
    remains: &Remains,
    records: &Records,
    head: &mut Head,
    report: &mut Report,
) -> Result<HashMap<BeastId, u64>, StoreError> {
    let mut entries = HashMap::new();
    let (mut found_checksum, expected_checksum) = (0, std::mem::take(&mut head.beasts_checksum));
    for key in remains.keys(Kind::Beast) {
        let saved_at = |record: &Record| {
            record.open::<BeastRecord<()>>().ok().map(|stored| stored.seq).filter(|&seq| seq <= head.seq)
        };
        let Some(newest) = remains.versions(key).filter(|record| saved_at(record).is_some()).max_by_key(saved_at)
        else {
            continue;
        };
        let (mut stored, mut writes): (BeastRecord, _) = (newest.open()?, Vec::new());
        stored.shelf.0.retain(|block| {
            let frames = remains.version(block.key(key.beast_id()), block.checksum);
            *if frames.is_some() { &mut report.frames_saved } else { &mut report.frames_lost } +=
                u64::from(block.count);
            frames.map(|frames| writes.push(frames)).is_some()
        });
        let record = Record::new(key, &stored);
        found_checksum += u64::from(newest.checksum());
        head.beasts_checksum += u64::from(record.checksum());
        entries.insert(key.beast_id(), stored.seq);
        report.beasts_saved += 1;
        report.frames_saved += stored.beast.memory.recent.len() as u64;
        writes.push(record);
        records.apply(&writes)?;
    }
    report.some_beasts_are_missing_or_older = found_checksum != expected_checksum;
    Ok(entries)
}
