//! Publishes what the engines have made safe, and sends actions again until the broker has them.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use async_nats::header::NATS_MESSAGE_ID;
use async_nats::{HeaderMap, Message, Subject, Subscriber};
use bytes::{BufMut, Bytes, BytesMut};
use futures::StreamExt;
use neuler_brain::view::Named;
use neuler_brain::{ActionKey, EventKind};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::Bus;
use super::refusals::Rejection;
use crate::engine::{Delivery, Ticket};

const CONFIRM_PATIENCE: Duration = Duration::from_secs(5);
const CHECK_EVERY: Duration = Duration::from_millis(200);
/// After this many tries the action stream is given up on, so that its failure does not stop the actions.
const TRIES_WITH_STREAM: u32 = 3;

/// Sees each delivery before it goes out.
pub trait Preview {
    fn preview(&self, delivery: &Delivery) -> impl Future<Output = ()> + Send;
}

/// One commit's actions.
struct Unconfirmed {
    number: u64,
    seq: u64,
    ticket: Ticket,
    actions: Vec<(Subject, ActionKey, Bytes)>,
    /// When they were last sent, and on which connection.
    sent: Option<(Instant, u64)>,
    tries: u32,
    is_confirmed: bool,
}

pub struct Publisher {
    bus: Bus,
    inbox: String,
    confirmations: Subscriber,
    unconfirmed: VecDeque<Unconfirmed>,
    numbered: u64,
    buffer: BytesMut,
}

impl Publisher {
    pub async fn new(bus: Bus) -> Result<Self> {
        let inbox = bus.client.new_inbox();
        let confirmations = bus.client.subscribe(format!("{inbox}.*")).await?;
        Ok(Self { bus, inbox, confirmations, unconfirmed: VecDeque::new(), numbered: 0, buffer: BytesMut::new() })
    }

    pub async fn run(mut self, mut deliveries: mpsc::UnboundedReceiver<Delivery>, previewer: impl Preview) {
        let mut check_at = Instant::now();
        loop {
            tokio::select! {
                biased;
                Some(confirmation) = self.confirmations.next() => self.confirm(&confirmation),
                () = sleep_until(check_at), if !self.unconfirmed.is_empty() => {
                    check_at = Instant::now() + CHECK_EVERY;
                    self.send_overdue().await;
                }
                delivery = deliveries.recv() => {
                    let Some(delivery) = delivery else { return };
                    if self.unconfirmed.is_empty() {
                        check_at = Instant::now() + CHECK_EVERY;
                    }
                    if delivery.ticket.is_valid() {
                        previewer.preview(&delivery).await;
                        self.publish(delivery).await;
                    }
                }
            }
        }
    }

    async fn publish(&mut self, Delivery { seq, world, events, replies, pulse, ticket }: Delivery) {
        let (lexicon, subjects) = (&*world.lexicon, self.bus.subjects.clone());
        let (mut actions, mut others) = (Vec::new(), Vec::new());
        for event in &events {
            let subject = subjects.of_beast(event.kind.name(), lexicon.beasts.name(event.beast));
            let body = self.render(&Named(lexicon, event));
            match &event.kind {
                EventKind::Action(action) => actions.push((subject, action.key, body)),
                _ => others.push((subject, body)),
            }
        }
        others.extend(replies.into_iter().map(|(subject, receipt)| (subject, self.render(&Named(lexicon, &receipt)))));
        if let Some(pulse) = pulse {
            if pulse.dropped > 0 {
                others.push((
                    subjects.of("rejected").into(),
                    self.render(&Rejection::overload(pulse.pulse, pulse.dropped)),
                ));
            }
            others.push((subjects.of("pulse").into(), self.render(&pulse)));
        }
        if !actions.is_empty() {
            // Actions keep their order, so these wait behind any that must be sent again.
            let connection = self.connection();
            let may_send = self.unconfirmed.back().is_none_or(|last| last.sent.is_some_and(|(_, on)| on == connection));
            self.numbered += 1;
            let number = self.numbered;
            self.unconfirmed.push_back(Unconfirmed {
                number,
                seq,
                ticket,
                actions,
                sent: None,
                tries: 0,
                is_confirmed: false,
            });
            if may_send && self.bus.is_connected() {
                self.send(self.unconfirmed.len() - 1).await;
            }
        }
        // Only actions are worth keeping for a broker that is away.
        if self.bus.is_connected() {
            for (subject, body) in others {
                report(self.bus.client.publish(subject, body).await);
            }
        }
    }

    /// The stream's acknowledgement of the last action confirms them all. With no stream, an echo through the broker does.
    async fn send(&mut self, index: usize) {
        let (connection, client) = (self.connection(), &self.bus.client);
        let batch = &mut self.unconfirmed[index];
        batch.tries = if batch.sent.is_some_and(|(_, on)| on == connection) { batch.tries + 1 } else { 1 };
        let (receipt, keeps) = (format!("{}.{}", self.inbox, batch.number), self.bus.keeps_actions.load(Relaxed));
        let mut is_acknowledged = keeps && batch.tries <= TRIES_WITH_STREAM;
        if keeps && !is_acknowledged {
            tracing::warn!("the action stream does not acknowledge, so it may lack some actions");
        }
        let actions = if batch.tries <= TRIES_WITH_STREAM { &batch.actions[..] } else { &[] };
        for (position, (subject, key, body)) in (1..).zip(actions) {
            let (subject, body) = (subject.clone(), body.clone());
            if !keeps {
                report(client.publish(subject, body).await);
                continue;
            }
            let mut headers = HeaderMap::new();
            headers.insert(NATS_MESSAGE_ID, key.to_string());
            if position < actions.len() {
                report(client.publish_with_headers(subject, headers, body).await);
            } else {
                is_acknowledged &=
                    report(client.publish_with_reply_and_headers(subject, receipt.clone(), headers, body).await);
            }
        }
        if !is_acknowledged {
            report(client.publish(receipt, Bytes::new()).await);
        }
        batch.sent = Some((Instant::now(), connection));
    }

    async fn send_overdue(&mut self) {
        for index in 0..self.unconfirmed.len() {
            let (batch, connection) = (&self.unconfirmed[index], self.connection());
            let is_overdue = batch.sent.is_none_or(|(at, on)| on != connection || at.elapsed() >= CONFIRM_PATIENCE);
            if !batch.is_confirmed && is_overdue && batch.ticket.is_valid() && self.bus.is_connected() {
                self.send(index).await;
            }
        }
        self.release();
    }

    fn confirm(&mut self, confirmation: &Message) {
        let connection = self.connection();
        let number = confirmation.subject.rsplit('.').next().and_then(|number| number.parse::<u64>().ok());
        let index = number.zip(self.unconfirmed.front()).and_then(|(number, first)| number.checked_sub(first.number));
        let is_refusal = confirmation.status.is_some() || confirmation.payload.starts_with(br#"{"error""#);
        if let Some(batch) = index.and_then(|index| self.unconfirmed.get_mut(index as usize)).filter(|_| !is_refusal) {
            batch.is_confirmed |= batch.sent.is_some_and(|(_, on)| on == connection);
        }
        self.release();
    }

    fn release(&mut self) {
        while self.unconfirmed.front().is_some_and(|batch| batch.is_confirmed || !batch.ticket.is_valid()) {
            if let Some(batch) = self.unconfirmed.pop_front().filter(|batch| batch.is_confirmed) {
                batch.ticket.confirm(batch.seq);
            }
        }
    }

    fn connection(&self) -> u64 {
        self.bus.client.statistics().connects.load(Relaxed)
    }

    /// Many bodies share one allocation.
    fn render(&mut self, value: &impl Serialize) -> Bytes {
        if self.buffer.capacity() < 1024 {
            self.buffer = BytesMut::with_capacity(32 << 10);
        }
        serde_json::to_writer((&mut self.buffer).writer(), value).expect("events always serialise");
        self.buffer.split().freeze()
    }
}

fn report(published: Result<(), async_nats::PublishError>) -> bool {
    published.inspect_err(|error| tracing::error!(%error, "cannot publish an event")).is_ok()
}
