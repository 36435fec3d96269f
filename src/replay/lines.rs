//! JSON Lines with pulses. They are played as they come, so a program can drive a beast in a closed loop.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::Result;
use neuler_brain::{Clock, LARGEST_NUMBER, Pulse, Round, World};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Chunk;
use super::source::{CHUNK, Sink, Text};
use crate::intake::{self, Name, NameList, Stimulus};
use crate::limits::Limits;
use crate::nats::refusals::Rejection;

const CHUNK_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a JSON object")]
struct Line<'a> {
    pulse: Option<f64>,
    #[serde(borrow)]
    beast: Option<Name<'a>>,
    #[serde(borrow)]
    stimuli: Option<NameList<'a>>,
    #[serde(borrow)]
    vitals: Option<BTreeMap<Name<'a>, f64>>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

pub(super) struct Player<'w> {
    world: &'w World,
    limits: Limits,
    now: Pulse,
    /// Added to each line's pulse. The first line decides it.
    offset: Option<Pulse>,
    chunk: Chunk,
    messages: usize,
}

pub(super) fn read(
    mut text: Text<impl Read>,
    mut line: Vec<u8>,
    size: Option<u64>,
    mut player: Player,
    sink: Sink,
) -> Result<()> {
    let (mut bytes_read, mut bytes_sent) = (0, 0);
    loop {
        bytes_read += line.len();
        if let Err(cause) = player.take(line.trim_ascii()) {
            let rejection = Rejection::of(player.now, None, cause, line.trim_ascii());
            player.chunk.rejections.push(Rejection { line: Some(text.lines_read), ..rejection });
        }
        let is_full = player.messages >= CHUNK || bytes_read - bytes_sent >= CHUNK_BYTES;
        let may_block = size.is_none() && text.reader.buffer().is_empty();
        if is_full || may_block || player.chunk.answer.is_some() {
            (bytes_sent, player.messages) = (bytes_read, 0);
            player.chunk.progress = size.map(|size| bytes_read as f64 / size as f64);
            if !sink(std::mem::take(&mut player.chunk)) {
                return Ok(());
            }
        }
        if !text.read_line(&mut line)? {
            sink(player.chunk);
            return Ok(());
        }
    }
}

impl<'w> Player<'w> {
    pub fn new(world: &'w World, limits: Limits, start: Pulse) -> Self {
        Self { world, limits, now: start, offset: None, chunk: Chunk::default(), messages: 0 }
    }

    fn take(&mut self, text: &[u8]) -> Result<(), String> {
        if text.is_empty() {
            return Ok(());
        }
        let Line { pulse, beast, stimuli, vitals, data } = intake::from_json(text)?;
        let pulse = pulse.map_or(Ok(self.now), |pulse| self.place(pulse))?;
        let message = match beast {
            Some(Name(beast)) => {
                Some(Stimulus { stimuli, vitals, data }.into_message(&beast, self.world, self.limits)?)
            }
            None if stimuli.is_none() && vitals.is_none() && data.is_none() => None,
            None => return Err("the line has no `beast`".into()),
        };
        self.now = pulse;
        self.chunk.answer = message.is_none().then_some(pulse);
        self.messages += 1;
        match self.chunk.rounds.last_mut() {
            Some(round) if round.clock.pulse == pulse => round.messages.extend(message),
            _ => self.chunk.rounds.push(Round::new(Clock { pulse, ..Clock::default() }, Vec::from_iter(message))),
        }
        Ok(())
    }

    /// Input that starts before the pulse that a store has reached is played from that pulse on.
    fn place(&mut self, pulse: f64) -> Result<Pulse, String> {
        if pulse.fract() != 0.0 || !(0.0..=LARGEST_NUMBER).contains(&pulse) {
            return Err("`pulse` must be a whole number from 0 to 1e15".into());
        }
        let pulse = pulse as Pulse;
        let offset = *self.offset.get_or_insert(if pulse < self.now { self.now } else { 0 });
        if pulse + offset < self.now {
            return Err(format!("pulse {pulse} comes after pulse {}; sort the lines by pulse", self.now - offset));
        }
        Ok(pulse + offset)
    }
}
