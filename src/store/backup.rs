//! A whole store as one file, taken while commits go on.
//!
//! The records are read a page at a time, and the commits made meanwhile are added at the end. Applied in order,
//! they give the store as it stood when the backup ended.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::codec::{self, FORMAT};
use super::{Commit, Folder, Progress, Record, Records, Store, StoreError, Writer};

const MAGIC: &[u8; 14] = b"neuler-backup\n";
/// Counts restores in an origin's low bits, so that pulses lived twice give new action ids.
pub const RESTORE_BITS: u32 = 0xff;

type Tee = Mutex<Vec<Record>>;

#[derive(Default)]
pub(super) struct Tees(Vec<Weak<Tee>>);

impl Tees {
    pub fn copy(&mut self, writes: &[Record]) {
        self.0.retain(|tee| tee.strong_count() > 0);
        for tee in self.0.iter().filter_map(Weak::upgrade) {
            tee.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(writes);
        }
    }
}

/// Returns the last entry that the backup holds.
pub async fn write(writer: &Writer, out: &mut (impl Write + Send)) -> Result<u64, StoreError> {
    out.write_all(MAGIC)?;
    out.write_all(&FORMAT.to_le_bytes())?;
    let tee = Arc::new(Tee::default());
    let weak = Arc::downgrade(&tee);
    let attach = move |store: &mut Store| {
        store.tees.0.push(weak);
        Ok(store.last_key())
    };
    // Later entries come through the tee; reading them too would chase a log that keeps growing.
    let last = writer.visit(attach).await?;
    let (mut pages, mut after) = (0, None);
    loop {
        let page = writer.visit(move |store| store.records.page(after, last)).await?;
        let Some(end) = page.last() else { break };
        after = Some(end.key);
        write_page(out, &mut pages, &page)?;
    }
    let detach = move |store: &mut Store| {
        Ok((std::mem::take(&mut *tee.lock().unwrap_or_else(PoisonError::into_inner)), store.head.seq))
    };
    let (commits, seq) = writer.visit(detach).await?;
    // A page is applied as one batch, which must not name a key twice.
    let latest: std::collections::BTreeMap<_, _> = commits.into_iter().map(|record| (record.key, record)).collect();
    for page in latest.into_values().collect::<Vec<_>>().chunks(256) {
        write_page(out, &mut pages, page)?;
    }
    write_page(out, &mut pages, &[])?;
    out.flush()?;
    Ok(seq)
}

fn write_page(out: &mut impl Write, pages: &mut u64, page: &[Record]) -> std::io::Result<()> {
    let sealed = codec::seal(&pages.to_le_bytes(), &page);
    *pages += 1;
    out.write_all(&(sealed.len() as u64).to_le_bytes())?;
    out.write_all(&sealed)
}

/// Hands over each page of a backup, and fails unless the file is whole.
pub fn read(mut file: impl Read, mut take: impl FnMut(&[Record]) -> Result<(), StoreError>) -> Result<(), StoreError> {
    let unusable = |cause: &str| StoreError::Unusable(format!("the backup {cause}"));
    let (mut magic, mut format) = ([0; MAGIC.len()], [0; 4]);
    if file.read_exact(&mut magic).and_then(|()| file.read_exact(&mut format)).is_err() || magic != *MAGIC {
        return Err(unusable("is not a file made by `neuler backup`"));
    }
    if u32::from_le_bytes(format) > FORMAT {
        return Err(StoreError::Newer(u32::from_le_bytes(format)));
    }
    for index in 0u64.. {
        let (mut length, mut sealed) = ([0; 8], Vec::new());
        file.read_exact(&mut length).map_err(|_| unusable("is cut short"))?;
        let length = Some(u64::from_le_bytes(length)).filter(|&length| length <= codec::LARGEST_VALUE as u64);
        file.by_ref().take(length.unwrap_or(0)).read_to_end(&mut sealed)?;
        let page: Vec<Record> =
            codec::open(&index.to_le_bytes(), &sealed).map_err(|_| unusable("is damaged or cut short"))?;
        if page.is_empty() {
            break;
        }
        take(&page)?;
    }
    Ok(())
}

/// Fills a folder that holds no store. It gets one only if the whole backup is sound.
pub fn restore(file: impl Read, folder: Folder) -> Result<(), StoreError> {
    let staging = tempfile::Builder::new().prefix("store.restoring").tempdir_in(folder.path())?;
    let records = Records::open(staging.path())?;
    read(file, |page| records.apply(page))?;
    let mut store = Store::load(records)?;
    let Progress { pulse, .. } = store.head.progress;
    store.head.origin = store.head.origin & !RESTORE_BITS | store.head.origin.wrapping_add(1) & RESTORE_BITS;
    // What was unsent when the backup was taken has long been sent.
    let progress = Progress { sent: store.head.seq + 1, ..store.head.progress };
    store.commit(Commit { progress, start: pulse, ..Commit::default() })?;
    store.records.sync()?;
    drop(store);
    std::fs::rename(staging.keep(), folder.sled_folder())?;
    Ok(std::fs::File::open(folder.path())?.sync_all()?)
}
