//! The live loop: it beats the pulse and feeds the brain from the inbox.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jiff::Timestamp;
use neuler_brain::{Clock, Output, Round};
use tokio::time::{Instant, interval_at, sleep_until, timeout};

use super::{Audience, Engine, EngineError, PulseEvent, Sender, Step};
use crate::store::QueueMark;

/// A due pulse waits for at most one batch, which takes about a millisecond.
const BATCH_MESSAGES: usize = 2048;
const BATCH_BYTES: usize = 1 << 20;
/// With less than this waiting, the next batch waits for the disk, and grows meanwhile.
const BACKLOG: usize = 512;
const MOST_IN_FLIGHT: usize = 3;
/// Idle pulses are stored no more often than this. It is just under the default pulse, so each of those is.
const IDLE_COMMITS: Duration = Duration::from_millis(900);
/// A crash sends again the actions of about this long.
const RECORD_SENDS_AFTER: Duration = Duration::from_millis(50);
/// How long a stop waits for the broker. What it has not taken by then is sent at the next start.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Batch {
    round: Round,
    /// One for each message that wants a receipt.
    senders: Vec<Sender>,
    queue: Option<QueueMark>,
    pulse_due: Option<Instant>,
}

impl Engine {
    /// Runs until `stop`, or until the store fails.
    pub async fn run(self: Arc<Self>, period: Duration) -> Result<(), EngineError> {
        self.period.get_or_init(|| period);
        self.counters.note_pulse(Duration::ZERO);
        let result = tokio::select! {
            result = self.beat(period) => result,
            failure = self.writer.ended() => Err(failure.into()),
        };
        self.stop();
        result?;
        self.writer.visit(|_| Ok(())).await?;
        let sent = async {
            while !self.outbox.is_empty() {
                self.outbox.bell.notified().await;
            }
        };
        timeout(STOP_PATIENCE, sent).await.ok();
        self.core.lock().await.close().await
    }

    async fn beat(self: &Arc<Self>, period: Duration) -> Result<(), EngineError> {
        let mut pulses = interval_at(Instant::now() + period, period);
        let (mut last_commit, mut record_sends_at) = (Instant::now(), None);
        loop {
            let (pulse_due, mut insist) = tokio::select! {
                biased;
                due = pulses.tick() => (Some(due), last_commit.elapsed() >= IDLE_COMMITS),
                () = self.outbox.bell.notified() => (None, false),
                () = sleep_until(record_sends_at.unwrap_or(last_commit)), if record_sends_at.is_some() => (None, true),
            };
            let mut core = self.core.lock().await;
            insist &= pulse_due.is_some() || core.has_unrecorded_sends();
            let (mut batch, is_done) = self.next_batch();
            let has_messages = !batch.round.messages.is_empty();
            if has_messages || insist || pulse_due.is_some() {
                let pulse = self.pulse() + u64::from(pulse_due.is_some());
                let time = Some(Timestamp::now().as_millisecond());
                batch.round.clock = Clock { pulse, time, period_ms: period.as_millis() as u32 };
                batch.pulse_due = pulse_due;
                let (count, round) = (batch.round.messages.len() as u64, std::mem::take(&mut batch.round));
                let step = Step { rounds: vec![round], queue: batch.queue, audience: Audience::Broker, insist };
                let engine = self.clone();
                self.in_flight.fetch_add(1, Relaxed);
                core.step(step, move |seq, output| engine.conclude(seq, pulse, count, batch, output)).await?;
                self.pulse.store(pulse, Relaxed);
                if has_messages || insist {
                    last_commit = Instant::now();
                }
            }
            record_sends_at = core.has_unrecorded_sends().then(|| last_commit + RECORD_SENDS_AFTER);
            if is_done {
                return Ok(());
            }
        }
    }

    /// Also says whether the engine has stopped and this is its last batch.
    fn next_batch(&self) -> (Batch, bool) {
        let (mut batch, mut inbox) = (Batch::default(), self.inbox());
        let in_flight = self.in_flight.load(Relaxed);
        let disk_is_ready = in_flight == 0 || (in_flight < MOST_IN_FLIGHT && inbox.len() >= BACKLOG);
        if disk_is_ready && (inbox.is_closed || !self.outbox.is_full()) {
            batch.round.messages.reserve(inbox.len().min(BATCH_MESSAGES));
            for envelope in inbox.take(BATCH_MESSAGES, BATCH_BYTES) {
                batch.round.messages.push(envelope.message);
                match envelope.sender {
                    Sender::Nobody => {}
                    Sender::Queue(mark) => batch.queue = Some(mark),
                    sender => batch.senders.push(sender),
                }
            }
            if inbox.len() >= BACKLOG {
                self.outbox.bell.notify_one();
            }
        }
        (batch, inbox.is_closed && inbox.len() == 0)
    }

    /// Runs on the store's thread, once the batch is safe.
    fn conclude(&self, seq: u64, pulse: u64, stimuli: u64, batch: Batch, output: Output) {
        self.counters.stimuli.add(stimuli);
        self.counters.actions.add(output.actions);
        self.counters.frames.add(output.frames);
        let mut delivery = self.delivery(seq, output.events);
        for (sender, receipt) in batch.senders.into_iter().zip(output.receipts) {
            match sender {
                Sender::Subject(subject) => delivery.replies.push((subject, receipt)),
                Sender::Local(sender) => drop(sender.send(receipt)),
                Sender::Nobody | Sender::Queue(_) => {}
            }
        }
        delivery.pulse = batch.pulse_due.map(|due| self.report(pulse, due.elapsed()));
        self.deliver(delivery);
        if let Some(mark) = batch.queue {
            self.stored_mark.send_replace(mark);
        }
        self.in_flight.fetch_sub(1, Relaxed);
        self.outbox.bell.notify_one();
    }

    fn report(&self, pulse: u64, lag: Duration) -> PulseEvent {
        let counters = &self.counters;
        counters.note_pulse(lag);
        PulseEvent {
            pulse,
            time: Timestamp::now(),
            lag_ms: lag.as_micros() as f64 / 1000.0,
            stimuli: counters.stimuli.take_news(),
            actions: counters.actions.take_news(),
            frames: counters.frames.take_news(),
            rejected: counters.rejected.take_news(),
            dropped: counters.dropped.take_news(),
            queued: self.queued(),
            partition: self.partition,
        }
    }
}
