//! Fills a brain from the store: the saved beasts, then the log since each was saved.

use std::sync::Arc;

use futures::{StreamExt, stream};
use neuler_brain::{Action, BeastId, Brain, World};

use super::EngineError;
use super::core::work_beside_messages;
use super::unsaved::Unsaved;
use crate::store::{BeastRecord, Entry, Key, Kind, Record, Store, StoreError, Writer};

const PAGE_RECORDS: usize = 128;

pub async fn recover(brain: &mut Brain, world: &Arc<World>, writer: &Writer) -> Result<Unsaved, EngineError> {
    let head = writer.visit(|store| Ok(store.head().clone())).await?;
    // Saved beasts have nothing due before the log begins, so the clock can skip to it.
    brain.renew(world.clone(), 0).await?;

    let mut saved_at = vec![0; world.lexicon.beasts.count() as usize];
    let mut next = page(writer, Kind::Beast, Key::first(Kind::Beast));
    loop {
        let records = next.await?;
        let Some(last) = records.last() else { break };
        next = page(writer, Kind::Beast, Key::beast(BeastId(last.key.beast_id().0 + 1)));
        let mut beasts = Vec::new();
        for record in records {
            let (id, stored): (_, BeastRecord) = (record.key.beast_id(), record.open()?);
            saved_at[usize::from(id)] = stored.seq;
            beasts.push((id, stored.beast));
        }
        brain.put(beasts).await?;
    }

    let mut unsaved = Unsaved::default();
    let firsts = stream::iter((head.progress.replay_from..=head.seq).step_by(PAGE_RECORDS));
    let mut pages = firsts.map(|first| page(writer, Kind::Entry, Key::entry(first))).buffered(2);
    while let Some(records) = pages.next().await {
        for record in records? {
            let Entry { head, start, mut rounds, .. } = record.open()?;
            for round in &mut rounds {
                round.interrupted.retain(|&beast| saved_at[usize::from(beast)] < head.seq);
                round.messages.retain(|message| saved_at[usize::from(message.beast)] < head.seq);
            }
            brain.advance_idly(start);
            let output = brain.run(&rounds, false).await?;
            unsaved.note(head.seq, &output.touched, work_beside_messages(&rounds));
        }
    }
    brain.advance_idly(head.progress.pulse);
    Ok(unsaved)
}

/// By entry, the actions after `sent`: stored, but perhaps never seen by the broker.
pub async fn unsent(writer: &Writer, sent: u64) -> Result<Vec<(u64, Vec<Action>)>, StoreError> {
    let read = move |store: &mut Store| {
        let entries = store.records().scan_kind(Kind::Entry, Key::entry(sent + 1));
        let entries = entries.map(|record| record?.open().map(|entry: Entry| (entry.head.seq, entry.actions)));
        entries.filter(|entry| !entry.as_ref().is_ok_and(|(_, actions)| actions.is_empty())).collect()
    };
    writer.visit(read).await
}

fn page(writer: &Writer, kind: Kind, start: Key) -> impl Future<Output = Result<Vec<Record>, StoreError>> + use<> {
    writer.visit(move |store| store.records().scan_kind(kind, start).take(PAGE_RECORDS).collect())
}
