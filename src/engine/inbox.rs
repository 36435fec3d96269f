//! The bounded queue of messages that wait for the brain.

use std::collections::VecDeque;

use neuler_brain::{Message, Receipt};
use tokio::sync::oneshot;

use crate::limits::{INBOX_BYTES, INBOX_MESSAGES};
use crate::store::QueueMark;

pub struct Envelope {
    pub message: Message,
    pub sender: Sender,
}

/// Who hears that the message is stored.
pub enum Sender {
    Nobody,
    /// A NATS request's reply subject.
    Subject(async_nats::Subject),
    Local(oneshot::Sender<Receipt>),
    Queue(QueueMark),
}

#[derive(Default)]
pub struct Inbox {
    envelopes: VecDeque<Envelope>,
    bytes: usize,
    /// The last message taken in from the JetStream queue.
    pub admitted: QueueMark,
    pub is_closed: bool,
}

impl Inbox {
    pub fn len(&self) -> usize {
        self.envelopes.len()
    }

    pub fn has_room(&self) -> bool {
        !self.is_closed && self.envelopes.len() < INBOX_MESSAGES && self.bytes < INBOX_BYTES
    }

    pub fn push(&mut self, mut envelope: Envelope) {
        envelope.message.wants_receipt = matches!(envelope.sender, Sender::Subject(_) | Sender::Local(_));
        self.bytes += size(&envelope.message);
        self.envelopes.push_back(envelope);
    }

    /// At least one envelope, if there is any.
    pub fn take(&mut self, most: usize, most_bytes: usize) -> impl Iterator<Item = Envelope> {
        let (mut count, mut bytes) = (0, 0);
        while count < most.min(self.envelopes.len()) && bytes < most_bytes {
            bytes += size(&self.envelopes[count].message);
            count += 1;
        }
        self.bytes -= bytes;
        self.envelopes.drain(..count)
    }
}

fn size(message: &Message) -> usize {
    message.data.as_deref().map_or(0, str::len) + size_of_val(&*message.vitals) + size_of_val(&*message.stimuli)
}
