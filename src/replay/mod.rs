//! Recorded input through the same actors, on a virtual clock.

mod lines;
mod rows;
pub mod source;
mod table;
mod timeline;

use std::sync::Arc;

use anyhow::{Context, Result};
use neuler_brain::{Brain, Clock, Event, Pulse, Round, Setup, World};
use tokio::sync::{Semaphore, mpsc};

use self::source::Source;
use crate::engine::{Audience, Core, Step};
use crate::limits::Limits;
use crate::nats::refusals::Rejection;
use crate::store::Store;

/// Chunks read ahead of the brain, and commits ahead of the disk.
const AHEAD: usize = 8;
/// Without a store, finished frames are thrown away after this many.
const FRAMES_KEPT: u64 = 100_000;

/// Input that is handled in one go.
#[derive(Default)]
pub struct Chunk {
    pub rounds: Vec<Round>,
    pub rejections: Vec<Rejection>,
    /// The chunk ends with a line that asks for this pulse to be answered.
    pub answer: Option<Pulse>,
    /// From 0 to 1, where known.
    pub progress: Option<f64>,
}

/// The output of one chunk. With a store, it is already safe.
pub struct Played {
    pub events: Vec<Event>,
    pub rejections: Vec<Rejection>,
    pub answer: Option<Pulse>,
    pub progress: Option<f64>,
    pub stimuli: u64,
    pub actions: u64,
    pub frames: u64,
}

/// Takes each chunk's output, and says whether to go on.
pub type Show = Arc<dyn Fn(Played) -> bool + Send + Sync>;

pub enum Player {
    Stored(Box<Core>),
    Fleeting { brain: Brain, world: Arc<World>, frames: u64 },
}

impl Player {
    pub async fn start(setup: Setup, store: Option<Store>) -> Result<Self> {
        let Some(store) = store else {
            let world = Arc::new(World::new(setup, Arc::default(), 0)?);
            return Ok(Self::Fleeting { brain: Brain::start(world.clone(), 0).await?, world, frames: 0 });
        };
        let mut core = Core::open(store).await?;
        core.interrupt().await?;
        core.adopt(setup).await?;
        Ok(Self::Stored(Box::new(core)))
    }

    pub fn brain(&self) -> &Brain {
        match self {
            Self::Stored(core) => &core.brain,
            Self::Fleeting { brain, .. } => brain,
        }
    }

    pub fn world(&self) -> &Arc<World> {
        match self {
            Self::Stored(core) => &core.world,
            Self::Fleeting { world, .. } => world,
        }
    }

    /// Plays the whole source, then runs on until nothing waits and nothing is delayed.
    pub async fn play(&mut self, source: Source, limits: Limits, emits: bool, show: Show) -> Result<()> {
        let (sender, mut chunks) = mpsc::channel(AHEAD);
        let (world, start) = (self.world().clone(), self.brain().pulse());
        // A plain thread, as one that waits on standard input must not keep the process from ending.
        let reader = std::thread::spawn(move || {
            source.read(&world, limits, start, &mut |chunk| sender.blocking_send(chunk).is_ok())
        });
        let (room, mut clock) = (Arc::new(Semaphore::new(AHEAD)), Clock { pulse: start, ..Clock::default() });
        while let Some(chunk) = chunks.recv().await {
            clock = chunk.rounds.last().map_or(clock, |round| round.clock);
            self.play_chunk(chunk, emits, &room, &show).await?;
            if room.is_closed() {
                return Ok(());
            }
        }
        while !room.is_closed()
            && self.brain().is_waiting().await?
            && let Some(due) = self.brain().next_due()
        {
            let rounds = vec![Round::new(clock.at(due), Vec::new())];
            self.play_chunk(Chunk { rounds, ..Chunk::default() }, emits, &room, &show).await?;
        }
        if let Self::Stored(core) = self {
            core.save_all().await?;
        }
        reader.join().ok().context("reading the input failed")?
    }

    async fn play_chunk(
        &mut self,
        Chunk { rounds, rejections, answer, progress }: Chunk,
        emits: bool,
        room: &Arc<Semaphore>,
        show: &Show,
    ) -> Result<()> {
        let stimuli = rounds.iter().map(|round| round.messages.len() as u64).sum();
        let (Ok(permit), show) = (room.clone().acquire_owned().await, show.clone()) else { return Ok(()) };
        let conclude = move |_, neuler_brain::Output { events, actions, frames, .. }| {
            if !show(Played { events, rejections, answer, progress, stimuli, actions, frames }) {
                permit.semaphore().close();
            }
        };
        match self {
            Self::Stored(core) => {
                core.writer.check()?;
                let audience = if emits { Audience::Terminal } else { Audience::Nobody };
                core.step(Step { rounds, audience, ..Step::default() }, conclude).await?;
            }
            Self::Fleeting { brain, world, frames } => {
                let output = brain.run(&rounds, emits).await?;
                *frames += output.frames;
                conclude(0, output);
                let beasts = world.lexicon.beasts.count();
                if *frames > FRAMES_KEPT + u64::from(beasts) {
                    *frames = 0;
                    brain.take_final_frames(&(0..beasts).map(Into::into).collect::<Vec<_>>()).await?;
                }
            }
        }
        Ok(())
    }

    pub async fn close(self) -> Result<()> {
        if let Self::Stored(core) = self {
            core.writer.close().await?;
        }
        Ok(())
    }
}
