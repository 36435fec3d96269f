//! Reading the log: in order, or by recall.

use std::cmp::Reverse;

use futures::{StreamExt, TryStreamExt, stream};
use neuler_brain::episodic::{Episodic, Memory};
use neuler_brain::view::FrameView;
use neuler_brain::{BeastId, Frame, Lexicon, Pair};
use serde::{Deserialize, Serialize};

use super::filter::{Filter, Matcher};
use super::pages::BLOCKS_AT_ONCE;
use super::{Answer, ApiError, chosen, json};
use crate::engine::Engine;
use crate::limits::PAGE_ROWS;
use crate::store::{BLOCK_FRAMES, Block, Packed, Store, StoreError};

const BEASTS_AT_ONCE: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pub beast: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<Cursor>,
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cursor {
    pub(super) partition: usize,
    pub(super) beast: u32,
    pub(super) after: u64,
}

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Recall {
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: Filter,
    /// [default: 20]
    #[arg(long)]
    pub limit: Option<usize>,
}

impl Recall {
    pub(super) fn limit(&self) -> usize {
        self.limit.unwrap_or(20).clamp(1, PAGE_ROWS)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    OldestFirst,
    NewestFirst,
}

#[derive(Serialize)]
struct Page<'a> {
    frames: Vec<FrameView<'a>>,
    more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<Option<Cursor>>,
}

/// Every frame, beast by beast in order of birth.
pub async fn list(engine: &Engine, listing: Listing) -> Answer {
    let (world, cursor) = (engine.world(), listing.cursor.unwrap_or_default());
    let limit = listing.limit.unwrap_or(1000).clamp(1, PAGE_ROWS);
    let beasts = match listing.beast.as_deref().map(|name| world.lexicon.beasts.find(name)) {
        Some(Some(id)) => id.0..id.0 + 1,
        Some(None) => 0..0,
        None => cursor.beast..world.lexicon.beasts.count(),
    };
    let (mut found, mut rest, mut at_once) = (Vec::new(), beasts.map(BeastId), 1);
    while found.len() < limit && rest.len() > 0 {
        // Many beasts at once only while they turn out to have few frames.
        let (room, before) = (limit - found.len(), found.len());
        let searches = rest.by_ref().take(at_once).map(async |id| {
            let after = (id.0 == cursor.beast).then_some(cursor.after);
            let matcher = Filter { after, ..Filter::default() }.compile(&world.lexicon)?;
            search(engine, id, matcher, Order::OldestFirst, room).await
        });
        found.extend(futures::future::try_join_all(searches).await?.into_iter().flatten());
        at_once =
            if found.len() - before < room / 4 { (at_once * 2).min(BEASTS_AT_ONCE) } else { (at_once / 2).max(1) };
    }
    found.truncate(limit);
    let last = found.last().filter(|_| found.len() == limit);
    let next = last.map(|(id, frame)| Cursor { partition: cursor.partition, beast: id.0, after: frame.number });
    json(&Page { frames: views(&world.lexicon, &found), more: next.is_some(), next: Some(next) })
}

/// The latest episodes that fit or, with `after`, the next ones. Without a `status`, only complete ones count.
pub async fn recall(engine: &Engine, recall: Recall) -> Answer {
    let (world, limit) = (engine.world(), recall.limit());
    let mut found = find(engine, &recall.filter, limit + usize::from(limit > 1)).await?;
    let more = found.len() > limit || (limit == 1 && !found.is_empty());
    found.truncate(limit);
    json(&Page { frames: views(&world.lexicon, &found), more, next: None })
}

pub async fn find(engine: &Engine, filter: &Filter, limit: usize) -> Result<Vec<(BeastId, Frame)>, ApiError> {
    let mut matcher = filter.compile(&engine.world().lexicon)?;
    if filter.beast.is_none() && (filter.after.or(filter.before).is_some() || !filter.frame.is_empty()) {
        return Err(ApiError::bad("frames are numbered for each beast, so name the beast too"));
    }
    if filter.status.is_none() && filter.frame.is_empty() {
        matcher.complete_only();
    }
    let order = if filter.after.is_some() { Order::OldestFirst } else { Order::NewestFirst };
    let beasts = chosen(engine, filter.beast.as_deref()).await?;
    if let [id] = beasts[..] {
        return search(engine, id, matcher, order, limit).await;
    }
    let mut found = Vec::new();
    for beasts in beasts.chunks(8 * BEASTS_AT_ONCE) {
        let searches = stream::iter(beasts.to_vec()).map(|id| search(engine, id, matcher.clone(), order, limit));
        found.extend(searches.buffered(BEASTS_AT_ONCE).try_concat().await?);
        found.sort_by_key(|(id, frame)| (Reverse((frame.opened_at, frame.opened_pulse)), *id, Reverse(frame.number)));
        found.truncate(limit);
        if let Some((_, oldest)) = found.last().filter(|_| found.len() == limit) {
            matcher.no_older_than(oldest);
        }
    }
    Ok(found)
}

/// One beast's frames that fit.
pub(super) async fn search(
    engine: &Engine,
    id: BeastId,
    mut matcher: Matcher,
    order: Order,
    limit: usize,
) -> Result<Vec<(BeastId, Frame)>, ApiError> {
    let (mut found, mut most) = (Vec::new(), (limit.div_ceil(BLOCK_FRAMES) + 1).min(BLOCKS_AT_ONCE));
    while found.len() < limit && !matcher.is_hopeless() {
        let room = limit - found.len();
        // Asked under one lock, memory and the store agree on which of them has each frame.
        let core = engine.core.lock().await;
        let recent = core.brain.visit(move |episodic: &mut Episodic| {
            let recent = in_memory(&episodic.memories[id], &mut matcher, order, room);
            (recent, matcher)
        });
        let recent_frames;
        (recent_frames, matcher) = recent.await?;
        let is_enough = matcher.numbers.is_empty() || (order == Order::NewestFirst && recent_frames.len() == room);
        if is_enough && core.is_safe() {
            found.extend(recent_frames);
            break;
        }
        let wanted = matcher.clone();
        let stored =
            core.writer.visit(move |store| read_blocks(store, id, &wanted, order, if is_enough { 0 } else { most }));
        drop(core);
        let stored = stored.await?;

        let mut frames = Vec::new();
        for packed in &stored {
            let matching = packed.frames()?.into_iter().filter(|frame| matcher.matches(frame));
            if order == Order::OldestFirst { frames.extend(matching) } else { frames.extend(matching.rev()) }
        }
        let rest = stored.last().filter(|_| stored.len() == most).map(|packed| packed.block);
        let (first, last) = (*matcher.numbers.start(), *matcher.numbers.end());
        match (order, rest) {
            (Order::NewestFirst, _) => found.extend(recent_frames.into_iter().chain(frames)),
            (Order::OldestFirst, Some(_)) => found.extend(frames),
            (Order::OldestFirst, None) => found.extend(frames.into_iter().chain(recent_frames)),
        }
        let Some(block) = rest else { break };
        matcher.numbers =
            if order == Order::OldestFirst { block.last + 1..=last } else { first..=last.min(block.id - 1) };
        most = (4 * most).min(BLOCKS_AT_ONCE);
    }
    Ok(found.into_iter().take(limit).map(|frame| (id, frame)).collect())
}

/// The frames that memory can give. It also narrows the numbers still to be looked for.
fn in_memory(memory: &Memory, matcher: &mut Matcher, order: Order, limit: usize) -> Vec<Frame> {
    if matcher.is_complete_only() && matcher.narrows_pairs() {
        // No complete frame of a pair is newer than the one that its rules keep a copy of.
        let newest = latest_of_pairs(memory, matcher);
        let (first, last) = (*matcher.numbers.start(), *matcher.numbers.end());
        matcher.numbers = first.max(1)..=last.min(newest.map_or(0, |frame| frame.number));
        if let Some(newest) = newest.filter(|frame| limit == 1 && order == Order::NewestFirst && matcher.matches(frame))
        {
            return vec![*newest];
        }
    }
    let from = memory.recent.partition_point(|frame| frame.number < *matcher.numbers.start());
    let to = memory.recent.partition_point(|frame| frame.number <= *matcher.numbers.end());
    let matching = memory.recent[from..to.max(from)].iter().filter(|frame| matcher.matches(frame)).copied();
    if order == Order::OldestFirst { matching.take(limit).collect() } else { matching.rev().take(limit).collect() }
}

fn latest_of_pairs<'m>(memory: &'m Memory, matcher: &Matcher) -> Option<&'m Frame> {
    let newest_of = |image| {
        let situations = memory.rules.stimuli.get(&image)?.situations.iter();
        let fitting = situations.filter(|situation| matcher.matches_pair(Pair { node: situation.node, image }));
        fitting.filter_map(|situation| situation.latest.as_ref()).max_by_key(|frame| frame.number)
    };
    match matcher.image() {
        Some(image) => newest_of(image),
        None => memory.rules.stimuli.keys().copied().filter_map(newest_of).max_by_key(|frame| frame.number),
    }
}

fn read_blocks(
    store: &Store,
    id: BeastId,
    matcher: &Matcher,
    order: Order,
    most: usize,
) -> Result<Vec<Packed>, StoreError> {
    let blocks = store.blocks(id);
    let from = blocks.partition_point(|block| block.last < *matcher.numbers.start());
    let to = blocks.partition_point(|block| block.id <= *matcher.numbers.end());
    let wanted = blocks[from..to.max(from)].iter().filter(|block| matcher.may_match(block));
    let read = |block: &Block| store.read_block(id, *block);
    if order == Order::OldestFirst {
        wanted.take(most).map(read).collect()
    } else {
        wanted.rev().take(most).map(read).collect()
    }
}

pub(super) fn views<'a>(lexicon: &'a Lexicon, frames: &[(BeastId, Frame)]) -> Vec<FrameView<'a>> {
    frames.iter().map(|(id, frame)| FrameView::new(lexicon, lexicon.beasts.name(*id), frame)).collect()
}
