//! The brain and the store in step: whatever the brain does is committed before anyone hears of it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use neuler_brain::episodic::Episodic;
use neuler_brain::perception::Perception;
use neuler_brain::{Beast, BeastId, Brain, Clock, Event, EventKind, Output, Round, Setup, World};
use tokio::sync::oneshot;

use super::unsaved::Unsaved;
use super::{EngineError, Outbox, recovery};
use crate::store::{Commit, Progress, QueueMark, Save, Shelving, Store, Writer};

/// Beasts in one commit when many are saved at once.
const SAVED_AT_ONCE: usize = 128;
/// Such commits that may wait for the disk, and so share a sync.
const SAVES_PENDING: usize = 8;
/// Tries at one batch, each with actors rebuilt from the store.
const ATTEMPTS: u32 = 3;
/// What an entry costs recovery beside its messages, counted in messages.
const ENTRY_WORK: u64 = 20;
const DATA_BYTES_PER_WORK: usize = 100;

pub struct Core {
    pub brain: Brain,
    pub world: Arc<World>,
    pub writer: Writer,
    pub rebuilds: u64,
    outbox: Arc<Outbox>,
    unsaved: Unsaved,
    seq: u64,
    progress: Progress,
    /// The last entry that may hold actions.
    acted_seq: u64,
}

#[derive(Default)]
pub struct Step {
    pub rounds: Vec<Round>,
    pub queue: Option<QueueMark>,
    pub audience: Audience,
    /// Commit even if no beast changed.
    pub insist: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Audience {
    #[default]
    Nobody,
    /// Events are made, but actions are not kept to be sent again.
    Terminal,
    Broker,
}

impl Core {
    pub async fn open(store: Store) -> Result<Self, EngineError> {
        let head = store.head().clone();
        let world = Arc::new(World::new(store.setup().clone(), store.lexicon().clone(), head.origin)?);
        let mut core = Self {
            brain: Brain::start(world.clone(), 0).await?,
            world,
            writer: Writer::start(store)?,
            rebuilds: 0,
            outbox: Arc::new(Outbox::new(head.progress.sent)),
            unsaved: Unsaved::default(),
            seq: head.seq,
            progress: head.progress,
            acted_seq: head.seq,
        };
        core.rebuild().await?;
        core.acted_seq = recovery::unsent(&core.writer, head.progress.sent).await?.last().map_or(0, |(seq, _)| *seq);
        Ok(core)
    }

    /// Fresh actors, filled from the store.
    async fn rebuild(&mut self) -> Result<(), EngineError> {
        self.unsaved = recovery::recover(&mut self.brain, &self.world, &self.writer).await?;
        Ok(())
    }

    pub fn outbox(&self) -> &Arc<Outbox> {
        &self.outbox
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Runs the rounds. `then` gets the entry's number and the output once they are safe.
    pub async fn step(
        &mut self,
        step: Step,
        then: impl FnOnce(u64, Output) + Send + 'static,
    ) -> Result<(), EngineError> {
        let start = self.brain.pulse();
        let mut attempt = 1;
        let (output, saves) = loop {
            match self.think(&step, start).await {
                Err(EngineError::Brain(_)) if attempt < ATTEMPTS => {
                    tracing::warn!("rebuilding the brain from the store");
                    (attempt, self.rebuilds) = (attempt + 1, self.rebuilds + 1);
                    self.rebuild().await?;
                }
                thought => break thought?,
            }
        };
        let is_needed = step.insist || step.queue.is_some() || !output.touched.is_empty() || !saves.is_empty();
        let commit = is_needed.then(|| {
            let actions = output.events.iter().filter_map(|event| match &event.kind {
                EventKind::Action(action) if step.audience == Audience::Broker => Some(action.clone()),
                _ => None,
            });
            self.progress.queue = step.queue.unwrap_or(self.progress.queue);
            self.number(Commit { start, rounds: step.rounds, actions: actions.collect(), saves, ..Commit::default() })
        });
        let seq = self.seq;
        self.writer.commit(commit, move || then(seq, output));
        Ok(())
    }

    async fn think(&mut self, step: &Step, start: u64) -> Result<(Output, Vec<Save>), EngineError> {
        // A rebuilt brain is at the last stored pulse, and idle ones may have passed since.
        self.brain.advance_idly(start);
        let output = self.brain.run(&step.rounds, step.audience != Audience::Nobody).await?;
        if output.touched.is_empty() && !step.insist {
            return Ok((output, Vec::new()));
        }
        self.unsaved.note(self.seq + 1, &output.touched, work_beside_messages(&step.rounds));
        let messages = output.touched.len() - step.rounds.iter().map(|round| round.interrupted.len()).sum::<usize>();
        let overdue = self.unsaved.take_overdue(messages);
        Ok((output, self.saves_of(&overdue).await?))
    }

    async fn saves_of(&mut self, ids: &[BeastId]) -> Result<Vec<Save>, EngineError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        ids.iter().for_each(|&id| self.unsaved.mark_saved(id));
        let frames = self.brain.take_final_frames(ids).await?;
        let beasts = ids.iter().zip(self.brain.copy(ids).await?).zip(frames);
        Ok(beasts.map(|((&id, beast), frames)| Save { id, beast, frames: Shelving::Append(frames) }).collect())
    }

    /// Gives a commit its place in the log.
    fn number(&mut self, commit: Commit) -> Commit {
        self.seq += 1;
        if !commit.actions.is_empty() {
            self.acted_seq = self.seq;
        }
        let sent = self.outbox.sent.load(Relaxed);
        self.progress.sent = if sent >= self.acted_seq { self.seq } else { sent.max(self.progress.sent) };
        self.progress.pulse = self.brain.pulse();
        self.progress.replay_from = self.unsaved.oldest_seq().unwrap_or(self.seq + 1);
        Commit { progress: self.progress, ..commit }
    }

    /// Whether all that the brain holds is on disk, and so may be shown.
    pub fn is_safe(&self) -> bool {
        self.writer.is_idle()
    }

    /// Whether actions have reached the broker that a restart would still send again.
    pub fn has_unrecorded_sends(&self) -> bool {
        self.progress.sent < self.outbox.sent.load(Relaxed).min(self.acted_seq)
    }

    /// Commits something other than input. The future ends when it is safe, and need not be awaited under a lock.
    fn commit(&mut self, commit: Commit) -> impl Future<Output = Result<(), EngineError>> + use<> {
        let commit = self.number(Commit { start: self.brain.pulse(), ..commit });
        let (sender, receiver) = oneshot::channel();
        self.writer.commit(Some(commit), || sender.send(()).unwrap_or(()));
        let safe = self.writer.answer(receiver);
        async { Ok(safe.await?) }
    }

    /// Saves a beast, so that all its final frames are in blocks, and returns a copy to change and `replace`.
    pub async fn check_out(&mut self, id: BeastId) -> Result<Beast, EngineError> {
        let was_saved = !self.unsaved.holds(id);
        let mut saves = self.saves_of(&[id]).await?;
        if was_saved && matches!(&saves[0].frames, Shelving::Append(frames) if frames.is_empty()) {
            return Ok(saves.remove(0).beast);
        }
        let beast = saves[0].beast.clone();
        drop(self.commit(Commit { saves, ..Commit::default() }));
        Ok(beast)
    }

    /// Puts changed beasts into the brain and the store together.
    pub async fn replace(
        &mut self,
        saves: Vec<Save>,
    ) -> Result<impl Future<Output = Result<(), EngineError>> + use<>, EngineError> {
        self.brain.put(saves.iter().map(|save| (save.id, save.beast.clone())).collect()).await?;
        saves.iter().for_each(|save| self.unsaved.mark_saved(save.id));
        Ok(self.commit(Commit { saves, ..Commit::default() }))
    }

    /// Marks the frames that were open when the store was last used, and returns their events.
    pub async fn interrupt(&mut self) -> Result<Vec<Event>, EngineError> {
        let waiting = self.brain.visit(|episodic: &mut Episodic| {
            episodic.memories.iter().filter(|(_, memory)| memory.open_frame().is_some()).map(|(id, _)| id).collect()
        });
        let clock = Clock { pulse: self.brain.pulse(), ..Clock::default() };
        let rounds = vec![Round { clock, interrupted: waiting.await?, messages: Vec::new() }];
        let (sender, safe) = oneshot::channel();
        let step = Step { rounds, audience: Audience::Terminal, ..Step::default() };
        self.step(step, move |_, output| drop(sender.send(output.events))).await?;
        Ok(self.writer.answer(safe).await?)
    }

    /// Moves every beast to these genomes. Their memory stays.
    pub async fn adopt(&mut self, setup: Setup) -> Result<(), EngineError> {
        if setup == self.world.setup && self.seq > 0 {
            return Ok(());
        }
        let world = Arc::new(World::new(setup.clone(), self.world.lexicon.clone(), self.world.origin)?);
        let born = self.brain.visit(|perception: &mut Perception| perception.living()).await?;
        let (old, now) = (self.world.clone(), self.brain.pulse());
        // The log must never be replayed under another genome, so everything is saved first.
        let mut pending = VecDeque::new();
        for ids in born.chunks(SAVED_AT_ONCE) {
            let mut saves = self.saves_of(ids).await?;
            saves.iter_mut().for_each(|save| save.beast.settle(old.genome(save.id), now));
            keep_pace(&mut pending, self.replace(saves).await?).await?;
        }
        self.save_all().await?;
        self.commit(Commit { setup: Some(setup), ..Commit::default() }).await?;
        self.world = world;
        self.rebuild().await
    }

    /// Leaves nothing for the next start to replay.
    pub async fn save_all(&mut self) -> Result<(), EngineError> {
        let mut pending = VecDeque::new();
        loop {
            // Small commits, so that the brain copies the next beasts while the store writes these.
            let ids = self.unsaved.take_any(SAVED_AT_ONCE);
            let saves = self.saves_of(&ids).await?;
            let safe = self.commit(Commit { saves, tidy: ids.is_empty(), ..Commit::default() });
            if ids.is_empty() {
                return safe.await;
            }
            keep_pace(&mut pending, safe).await?;
        }
    }

    pub async fn close(&mut self) -> Result<(), EngineError> {
        self.save_all().await?;
        Ok(self.writer.close().await?)
    }
}

async fn keep_pace<F>(pending: &mut VecDeque<F>, commit: F) -> Result<(), EngineError>
where
    F: Future<Output = Result<(), EngineError>>,
{
    pending.push_back(commit);
    if pending.len() > SAVES_PENDING
        && let Some(oldest) = pending.pop_front()
    {
        oldest.await?;
    }
    Ok(())
}

pub(super) fn work_beside_messages(rounds: &[Round]) -> u64 {
    let messages = rounds.iter().flat_map(|round| &round.messages);
    let bytes: usize =
        messages.map(|message| message.data.as_deref().map_or(0, str::len) + 12 * message.vitals.len()).sum();
    // Each round is a trip through the actors.
    ENTRY_WORK + 4 * rounds.len() as u64 + (bytes / DATA_BYTES_PER_WORK) as u64
}
