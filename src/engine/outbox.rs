//! What the engine hands to the publisher, and what it hears back.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use neuler_brain::{Event, EventKind, Pulse, Receipt, World};
use serde::Serialize;
use tokio::sync::Notify;

use super::Lease;
use crate::limits::OUTBOX_BYTES;

/// About what an event takes in memory, beside its data.
const EVENT_BYTES: usize = 256;

/// The effects of one commit, which is already safe.
pub struct Delivery {
    pub seq: u64,
    pub world: Arc<World>,
    pub events: Vec<Event>,
    pub replies: Vec<(async_nats::Subject, Receipt)>,
    pub pulse: Option<PulseEvent>,
    pub ticket: Ticket,
}

#[derive(Clone, Serialize)]
#[serde(tag = "event", rename = "pulse")]
pub struct PulseEvent {
    pub pulse: Pulse,
    pub time: Timestamp,
    /// From when the pulse was due until its effects were safe.
    pub lag_ms: f64,
    pub stimuli: u64,
    pub actions: u64,
    pub frames: u64,
    pub rejected: u64,
    pub dropped: u64,
    pub queued: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<usize>,
}

pub struct Outbox {
    /// The broker has the actions of every entry up to this one.
    pub sent: AtomicU64,
    bytes: AtomicUsize,
    /// Only in a cluster.
    pub(super) lease: OnceLock<Arc<Lease>>,
    /// Rung whenever the engine may have something new to do.
    pub(super) bell: Notify,
}

impl Outbox {
    pub(super) fn new(sent: u64) -> Self {
        Self { sent: sent.into(), bytes: 0.into(), lease: OnceLock::new(), bell: Notify::new() }
    }

    pub(super) fn may_act(&self) -> bool {
        self.lease.get().is_none_or(|lease| lease.is_valid())
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes.load(Relaxed) >= OUTBOX_BYTES
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.load(Relaxed) == 0
    }

    pub(super) fn ticket(self: &Arc<Self>, events: &[Event]) -> Ticket {
        let data = |event: &Event| match &event.kind {
            EventKind::Action(action) => action.data.as_deref().map_or(0, str::len),
            _ => 0,
        };
        let bytes = events.iter().map(|event| EVENT_BYTES + data(event)).sum();
        self.bytes.fetch_add(bytes, Relaxed);
        Ticket { outbox: self.clone(), bytes }
    }
}

/// Holds room in the outbox until a delivery is done with.
pub struct Ticket {
    outbox: Arc<Outbox>,
    bytes: usize,
}

impl Ticket {
    /// False once another daemon may hold the partition. It will send what this one has not.
    pub fn is_valid(&self) -> bool {
        self.outbox.may_act()
    }

    /// Call it in the order of the entries.
    pub fn confirm(self, seq: u64) {
        self.outbox.sent.fetch_max(seq, Relaxed);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.outbox.bytes.fetch_sub(self.bytes, Relaxed);
            self.outbox.bell.notify_one();
        }
    }
}
