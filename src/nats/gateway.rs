//! Takes stimuli from the core subject to the engines.

use std::sync::Arc;

use anyhow::Result;
use async_nats::{Message, Subscriber};
use futures::{FutureExt, StreamExt};
use neuler_brain::World;
use tokio::sync::oneshot;

use super::Bus;
use super::refusals::{Refusals, Sent};
use crate::engine::{Engine, Envelope, Sender};
use crate::fleet::{Fleet, partition_of};

/// Messages parsed between two turns of the other tasks.
const CHUNK: usize = 1024;

pub struct Gateway {
    pub fleet: Arc<Fleet>,
    pub bus: Bus,
    pub refusals: Refusals,
}

/// What one chunk has for one engine.
struct Lane {
    engine: Arc<Engine>,
    world: Arc<World>,
    envelopes: Vec<Envelope>,
}

impl Gateway {
    /// In a cluster every daemon hears every stimulus and keeps its own, which keeps each beast's order.
    pub async fn subscribe(&self) -> Result<Subscriber> {
        Ok(self.bus.client.subscribe(self.bus.subjects.of("stimulus.>")).await?)
    }

    /// After `stop`, it takes in what the broker has already sent, and returns.
    pub async fn run(self, mut stimuli: Subscriber, stop: oneshot::Receiver<()>) {
        let (mut stop, mut chunk) = (stop.fuse(), Vec::new());
        loop {
            tokio::select! {
                biased;
                _ = &mut stop => drop(stimuli.drain().await),
                first = stimuli.next() => {
                    let Some(first) = first else { return };
                    let waiting = std::iter::from_fn(|| tokio::task::unconstrained(stimuli.next()).now_or_never().flatten());
                    chunk.extend(std::iter::once(first).chain(waiting).take(CHUNK));
                    let is_full = chunk.len() == CHUNK;
                    self.take_in(&mut chunk);
                    if is_full {
                        tokio::task::yield_now().await;
                    }
                }
            }
        }
    }

    fn take_in(&self, chunk: &mut Vec<Message>) {
        let (engines, subjects) = (self.fleet.engines(), &self.bus.subjects);
        let mut lanes: Vec<Option<Lane>> = engines.iter().map(|_| None).collect();
        let expected = chunk.len() / engines.len() + 1;
        for Message { subject, reply, payload, .. } in chunk.drain(..) {
            let beast = subjects.beast_in("stimulus", &subject);
            let partition = partition_of(beast.as_deref().unwrap_or_default(), engines.len());
            let Some(engine) = &engines[partition] else { continue };
            let lane = lanes[partition].get_or_insert_with(|| Lane {
                engine: engine.clone(),
                world: engine.world(),
                envelopes: Vec::with_capacity(expected),
            });
            let reply = reply.filter(|reply| subjects.is_safe_for_replies(reply));
            let sent = Sent { beast: beast.as_deref(), body: &payload, subject: Some(&subject), reply: reply.as_ref() };
            if let Ok(message) = self.refusals.screen(engine, &lane.world, sent) {
                lane.envelopes.push(Envelope { message, sender: reply.map_or(Sender::Nobody, Sender::Subject) });
            }
        }
        for Lane { engine, envelopes, .. } in lanes.into_iter().flatten() {
            engine.counters.dropped.add(self.bus.overflow.take_news());
            for refused in engine.submit(envelopes) {
                if let Sender::Subject(reply) = refused.sender {
                    self.refusals.overload(engine.pulse(), reply);
                }
            }
        }
    }
}
