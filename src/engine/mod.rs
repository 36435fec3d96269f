//! One brain with its store: a whole daemon on one machine, or one partition of a cluster.

mod core;
mod driver;
mod inbox;
mod lease;
mod outbox;
mod recovery;
mod unsaved;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::time::Duration;

pub use inbox::{Envelope, Sender};
pub use lease::Lease;
use neuler_brain::genome::GenomeMistakes;
use neuler_brain::{BrainFailure, Event, EventKind, Message, Pulse, Setup, World};
pub use outbox::{Delivery, Outbox, PulseEvent, Ticket};
use tokio::sync::{mpsc, watch};

pub use self::core::{Audience, Core, Step};
use self::inbox::Inbox;
use crate::counters::Counters;
use crate::store::{QueueMark, Store, StoreError, Writer};

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Brain(#[from] BrainFailure),
    #[error(transparent)]
    Genome(#[from] GenomeMistakes),
}

pub struct Engine {
    /// Fair, so that questions and batches take turns.
    pub core: tokio::sync::Mutex<Core>,
    pub writer: Writer,
    pub counters: Counters,
    pub partition: Option<usize>,
    world: RwLock<Arc<World>>,
    pulse: AtomicU64,
    /// Set once the engine runs.
    period: OnceLock<Duration>,
    inbox: Mutex<Inbox>,
    outbox: Arc<Outbox>,
    deliveries: mpsc::UnboundedSender<Delivery>,
    /// Batches that are not yet safe.
    in_flight: AtomicUsize,
    stored_mark: watch::Sender<QueueMark>,
}

impl Engine {
    /// Recovers the store. Actions that may not have been sent are the first deliveries.
    pub async fn open(
        store: Store,
        tenure: Option<(usize, Arc<Lease>)>,
        deliveries: mpsc::UnboundedSender<Delivery>,
    ) -> Result<Arc<Self>, EngineError> {
        let core = Core::open(store).await?;
        let partition = tenure.map(|(partition, lease)| {
            core.outbox().lease.get_or_init(|| lease);
            partition
        });
        let (progress, mut inbox) = (core.progress(), Inbox::default());
        inbox.admitted = progress.queue;
        let engine = Self {
            writer: core.writer.clone(),
            counters: Counters::default(),
            partition,
            world: RwLock::new(core.world.clone()),
            pulse: progress.pulse.into(),
            period: OnceLock::new(),
            inbox: Mutex::new(inbox),
            outbox: core.outbox().clone(),
            deliveries,
            in_flight: 0.into(),
            stored_mark: watch::Sender::new(progress.queue),
            core: core.into(),
        };
        for (seq, actions) in recovery::unsent(&engine.writer, progress.sent).await? {
            let events = actions.into_iter().map(|action| Event {
                beast: action.key.beast,
                pulse: action.key.pulse,
                kind: EventKind::Action(action),
            });
            engine.deliver(engine.delivery(seq, events.collect()));
        }
        Ok(Arc::new(engine))
    }

    pub fn world(&self) -> Arc<World> {
        self.world.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn pulse(&self) -> Pulse {
        self.pulse.load(Relaxed)
    }

    pub fn period(&self) -> Option<Duration> {
        self.period.get().copied()
    }

    /// False once another daemon may hold the partition.
    pub fn may_act(&self) -> bool {
        self.outbox.may_act()
    }

    pub fn stored_mark(&self) -> QueueMark {
        *self.stored_mark.borrow()
    }

    pub fn queued(&self) -> usize {
        self.inbox().len()
    }

    pub async fn adopt(&self, setup: Setup) -> Result<(), EngineError> {
        let mut core = self.core.lock().await;
        core.adopt(setup).await?;
        *self.world.write().unwrap_or_else(PoisonError::into_inner) = core.world.clone();
        Ok(())
    }

    /// Ends the frames that were open when the store was last used.
    pub async fn interrupt(&self) -> Result<(), EngineError> {
        self.announce(self.core.lock().await.interrupt().await?);
        Ok(())
    }

    /// Publishes events, other than actions, about something that is already safe.
    pub fn announce(&self, events: Vec<Event>) {
        self.deliver(self.delivery(0, events));
    }

    /// Returns those for which there is no room.
    pub fn submit(&self, envelopes: Vec<Envelope>) -> Vec<Envelope> {
        let (mut inbox, mut refused) = (self.inbox(), Vec::new());
        for envelope in envelopes {
            if inbox.has_room() { inbox.push(envelope) } else { refused.push(envelope) }
        }
        drop(inbox);
        self.counters.dropped.add(refused.len() as u64);
        self.outbox.bell.notify_one();
        refused
    }

    /// Takes messages of the JetStream queue, in its order, and skips those already applied.
    /// The caller sends one chunk at a time, so these need no room of their own.
    pub fn enqueue(&self, messages: Vec<(QueueMark, Message)>) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let mut inbox = self.inbox();
        let is_closed = inbox.is_closed;
        for (mark, message) in messages {
            if !is_closed && !inbox.admitted.covers(mark) {
                // A new leader's clock may be behind the old one's.
                let mark = QueueMark { published_ns: mark.published_ns.max(inbox.admitted.published_ns), ..mark };
                inbox.admitted = mark;
                inbox.push(Envelope { message, sender: Sender::Queue(mark) });
            }
        }
        let (last, mut stored, writer) = (inbox.admitted, self.stored_mark.subscribe(), self.writer.clone());
        drop(inbox);
        self.outbox.bell.notify_one();
        async move {
            tokio::select! {
                biased;
                () = std::future::ready(()), if is_closed => Err(StoreError::Closed),
                Ok(_) = stored.wait_for(|stored| stored.covers(last)) => Ok(()),
                failure = writer.ended() => Err(failure),
            }
        }
    }

    /// Refuses new messages. `run` finishes the accepted ones and returns.
    pub fn stop(&self) {
        self.inbox().is_closed = true;
        self.outbox.bell.notify_one();
    }

    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn delivery(&self, seq: u64, events: Vec<Event>) -> Delivery {
        let ticket = self.outbox.ticket(&events);
        Delivery { seq, world: self.world(), events, replies: Vec::new(), pulse: None, ticket }
    }

    fn deliver(&self, delivery: Delivery) {
        if !delivery.events.is_empty() || !delivery.replies.is_empty() || delivery.pulse.is_some() {
            self.deliveries.send(delivery).ok();
        }
    }
}
