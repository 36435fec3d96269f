//! Sleep: prunes interrupted frames and, under a retention setting, folds old ones into the rules and deletes them.
//!
//! It works on a few blocks at a time, and the pulse runs in between.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use neuler_brain::episodic::Episodic;
use neuler_brain::{BeastId, Frame, Status};
use serde::{Deserialize, Serialize};

use super::pages::Pages;
use super::{Answer, ApiError, json, living};
use crate::engine::Engine;
use crate::store::{Block, Save, Shelving};
use crate::times;

/// Enough to share syncs, and few enough that a due pulse is not far back in the queue.
const BEASTS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Default, Serialize, Deserialize, clap::Args)]
pub struct Retention {
    /// Delete completed frames older than this; their rules stay [default: the setting]
    #[arg(long, value_parser = humantime::parse_duration, value_name = "DURATION")]
    #[serde(default, with = "humantime_serde")]
    pub keep_for: Option<Duration>,
    /// Delete all but this many of each beast's frames; their rules stay [default: the setting]
    #[arg(long, value_name = "COUNT")]
    pub keep_frames: Option<u64>,
}

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Sleep {
    #[arg(long)]
    pub beast: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub retention: Retention,
}

#[derive(Default, Serialize)]
struct Tally {
    pruned: u64,
    folded: u64,
}

#[derive(Clone, Copy)]
struct Policy {
    /// Frames opened before this time are old.
    cutoff: Option<i64>,
    keep_frames: u64,
}

impl Policy {
    fn is_old(self, opened_at: Option<i64>) -> bool {
        self.cutoff.zip(opened_at).is_some_and(|(cutoff, opened_at)| opened_at < cutoff)
    }

    fn has_old(self, block: &Block) -> bool {
        self.is_old(block.times.map(|[oldest, _]| oldest))
    }
}

pub async fn sleep(engine: &Engine, request: Sleep, setting: Retention) -> Answer {
    let policy = Policy {
        cutoff: request.retention.keep_for.or(setting.keep_for).map(times::ago),
        keep_frames: request.retention.keep_frames.or(setting.keep_frames).unwrap_or(u64::MAX),
    };
    let beasts = match &request.beast {
        Some(name) => BTreeSet::from([living(engine, name).await?]),
        None => sleepy_beasts(engine, policy).await?,
    };
    let naps = stream::iter(beasts).map(|id| sleep_beast(engine, id, policy)).buffer_unordered(BEASTS_AT_ONCE);
    let add =
        async |sum: Tally, one: Tally| Ok(Tally { pruned: sum.pruned + one.pruned, folded: sum.folded + one.folded });
    json(&naps.try_fold(Tally::default(), add).await?)
}

async fn sleepy_beasts(engine: &Engine, policy: Policy) -> Result<BTreeSet<BeastId>, ApiError> {
    let core = engine.core.lock().await;
    let recent = core.brain.visit(move |episodic: &mut Episodic| {
        let is_due = |frame: &Frame| frame.status == Status::Interrupted || policy.is_old(frame.opened_at);
        let memories = episodic.memories.iter();
        memories.map(|(_, memory)| (memory.recent.len() as u64, memory.recent.iter().any(is_due))).collect::<Vec<_>>()
    });
    let recent = recent.await?;
    let sleepy = core.writer.visit(move |store| {
        let is_sleepy = |&id: &BeastId| {
            let (blocks, (recent, is_due)) =
                (store.blocks(id), recent.get(usize::from(id)).copied().unwrap_or_default());
            is_due
                || blocks.first().is_some_and(|block| policy.has_old(block))
                || blocks.iter().any(|block| block.interrupted > 0)
                || recent + store.frame_count(id) > policy.keep_frames
        };
        Ok((0..store.lexicon().beasts.count()).map(BeastId).filter(is_sleepy).collect())
    });
    drop(core);
    Ok(sleepy.await?)
}

async fn sleep_beast(engine: &Engine, id: BeastId, policy: Policy) -> Result<Tally, ApiError> {
    let mut tally = Tally::default();
    while nap(engine, id, policy, &mut tally).await? {}
    Ok(tally)
}

/// Returns whether it found anything to do.
async fn nap(engine: &Engine, id: BeastId, policy: Policy, tally: &mut Tally) -> Result<bool, ApiError> {
    let mut core = engine.core.lock().await;
    let (mut beast, world) = (core.check_out(id).await?, core.world.clone());
    let stored = core.writer.visit(move |store| Ok(store.frame_count(id))).await?;
    // Each nap saves the whole beast, so a large one must get more done in each.
    let pages = || Pages::of(&core.writer, id).longer_by(beast.attention.pairs.len() / 16 + stored as usize / 2048);
    let mut page = pages().next_of(|block| block.interrupted > 0).await?;
    // Folding waits until the interrupted frames are gone, so that they do not count as kept.
    let (may_fold, mut excess) = (page.is_none(), 0);
    if may_fold && (policy.cutoff.is_some() || policy.keep_frames < u64::MAX) {
        excess = (stored + beast.memory.recent.len() as u64).saturating_sub(policy.keep_frames);
        page = pages().next().await?;
    }
    let mut rewrites = Vec::new();
    for packed in page.unwrap_or_default() {
        let mut frames = packed.frames()?;
        if may_fold {
            // Only from the start of the log: the rules are a fold over it, in order.
            let is_old = |(index, frame): &(u64, &Frame)| *index < excess || policy.is_old(frame.opened_at);
            let old = (0..).zip(&frames).take_while(is_old).count();
            beast.memory.fold_away(world.genome(id), &world.lexicon, &frames[..old]);
            frames = frames.split_off(old);
            (excess, tally.folded) = (excess.saturating_sub(old as u64), tally.folded + old as u64);
        } else {
            frames.retain(|frame| frame.status != Status::Interrupted);
            tally.pruned += u64::from(packed.block.interrupted);
        }
        let is_last = may_fold && !frames.is_empty();
        if frames.len() < packed.block.count as usize {
            rewrites.push((packed.block.id, frames));
        }
        if is_last {
            break;
        }
    }
    if rewrites.is_empty() {
        return Ok(false);
    }
    let safe = core.replace(vec![Save { id, beast, frames: Shelving::Rewrite(rewrites) }]).await?;
    drop(core);
    safe.await?;
    Ok(true)
}
