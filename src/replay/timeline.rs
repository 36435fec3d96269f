//! Events with times: gathered whole, sorted, then cut into pulses. A mistake anywhere means that nothing is played.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, bail};
use neuler_brain::{Clock, Message, Pulse, Round, World};

use super::Chunk;
use super::source::{CHUNK, Columns, Sink};
use crate::intake::Stimulus;
use crate::limits::Limits;
use crate::times::{self, DateOrder, Moment, TimeUnit};

/// The beast of a file that names none.
const LONE_BEAST: &str = "beast";

/// The names under which each column is found, with the flag that overrides them.
pub(super) struct Wanted<'c> {
    pub flag: &'static str,
    pub given: Option<&'c str>,
    usual: &'static [&'static str],
}

impl Columns {
    /// The time, the stimulus and the beast.
    pub(super) fn wanted(&self) -> [Wanted<'_>; 3] {
        [
            Wanted {
                flag: "--time-column",
                given: self.time_column.as_deref(),
                usual: &["time", "timestamp", "datetime", "date", "pulse"],
            },
            Wanted {
                flag: "--stimulus-column",
                given: self.stimulus_column.as_deref(),
                usual: &["stimulus", "stimuli", "event", "activity"],
            },
            Wanted { flag: "--beast-column", given: self.beast_column.as_deref(), usual: &["beast"] },
        ]
    }
}

impl Wanted<'_> {
    /// The places of the best name among `headers`.
    pub fn find(&self, headers: &[impl AsRef<str>]) -> Vec<usize> {
        let places = |same: &dyn Fn(&str) -> bool| {
            (0..headers.len()).filter(|&at| same(headers[at].as_ref())).collect::<Vec<_>>()
        };
        let names = self.given.as_ref().map_or(self.usual, std::slice::from_ref);
        let found = names
            .iter()
            .flat_map(|name| [places(&|header| header == *name), places(&|header| same_name(header, name))]);
        found.into_iter().find(|places| !places.is_empty()).unwrap_or_default()
    }

    pub fn missing(&self, headers: &[impl AsRef<str>]) -> String {
        let name = self.given.unwrap_or(self.usual[0]);
        let fix = neuler_brain::hint::instead_of(name, headers.iter().map(AsRef::as_ref));
        format!("there is no column `{name}` ({} names another); {fix}", self.flag)
    }
}

/// Letter case, spaces and punctuation do not count.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(a).next().is_some() && letters(a).eq(letters(b))
}

/// `Rex` beside `rex` may be a slip or a second beast.
fn check_spelling(known: &mut HashMap<String, String>, name: &str) -> Result<(), String> {
    match known.entry(name.trim().to_lowercase()).or_insert_with(|| name.into()) {
        first if first == name => Ok(()),
        first => Err(format!(
            "{name:?} and {first:?} differ only in case or spaces; make them the same, or give --exact-names"
        )),
    }
}

pub(super) struct Timeline<'a> {
    pub world: &'a World,
    limits: Limits,
    unit: Option<TimeUnit>,
    order: Option<DateOrder>,
    /// The times are pulse numbers.
    pub counts_pulses: bool,
    /// Of beasts and of stimuli: the first spelling of each name. Absent when names count as they are written.
    spellings: Option<[HashMap<String, String>; 2]>,
    events: Vec<(Moment, Message)>,
    /// The first date that reads only day first, only month first, and both ways, each with its line.
    witnesses: [Option<(u64, String)>; 3],
}

impl<'a> Timeline<'a> {
    pub fn new(world: &'a World, limits: Limits, columns: &Columns) -> Self {
        let (unit, order) = (columns.time_unit, columns.date_order);
        let declared = world.genomes().flat_map(|genome| genome.stimuli.keys().chain(genome.reflexes.keys()));
        let declared =
            declared.flat_map(|&image| world.lexicon.stimuli(image)).map(|name| (name.to_lowercase(), name.into()));
        let spellings = (!columns.exact_names).then(|| [HashMap::new(), declared.collect()]);
        Self {
            world,
            limits,
            unit,
            order,
            counts_pulses: false,
            spellings,
            events: Vec::new(),
            witnesses: Default::default(),
        }
    }

    pub fn add(&mut self, line: u64, time: &str, beast: Option<&str>, stimulus: Stimulus) -> Result<(), String> {
        let moment = match time.trim() {
            "" => return Err("the time is empty".into()),
            pulse if self.counts_pulses => Moment::Exact(
                pulse.parse::<u32>().map_err(|_| format!("the pulse {pulse:.60?} is not a whole number"))?.into(),
            ),
            time => times::parse(time, self.unit)?,
        };
        if let Some([beasts, stimuli]) = &mut self.spellings {
            beast.into_iter().try_for_each(|name| check_spelling(beasts, name))?;
            stimulus.stimuli.iter().flatten().try_for_each(|name| check_spelling(stimuli, &name.0))?;
        }
        let witness = match moment {
            Moment::Either { dmy: Some(_), mdy: None } => Some(0),
            Moment::Either { dmy: None, mdy: Some(_) } => Some(1),
            Moment::Either { dmy, mdy } if dmy != mdy => Some(2),
            _ => None,
        };
        if let Some(witness) = witness {
            self.witnesses[witness].get_or_insert_with(|| (line, time.into()));
        }
        self.events.push((moment, stimulus.into_message(beast.unwrap_or(LONE_BEAST), self.world, self.limits)?));
        Ok(())
    }

    fn date_order(&self) -> Result<DateOrder> {
        match (self.order, &self.witnesses) {
            (Some(DateOrder::Mdy), [Some((line, time)), ..]) | (Some(DateOrder::Dmy), [_, Some((line, time)), _]) => {
                bail!("line {line}: {time:?} does not fit --date-order")
            }
            (Some(order), _) => Ok(order),
            (None, [Some((line, time)), Some((other_line, other)), _]) => {
                bail!("line {line} has the day first ({time:?}), but line {other_line} has the month first ({other:?})")
            }
            (None, [None, None, Some((line, time))]) => {
                bail!("line {line}: {time:?} can be read day first or month first; give --date-order dmy or mdy")
            }
            (None, [_, Some(_), _]) => Ok(DateOrder::Mdy),
            (None, _) => Ok(DateOrder::Dmy),
        }
    }

    /// The first event is at the pulse `start`. Events with the same time keep the file's order.
    pub fn play(mut self, start: Pulse, period: Duration, sink: Sink) -> Result<()> {
        let order = self.date_order()?;
        let time_of = |moment: &Moment| match *moment {
            Moment::Exact(time) => time,
            Moment::Either { dmy, mdy } => if order == DateOrder::Dmy { dmy } else { mdy }.unwrap_or_default(),
        };
        self.events.sort_by_key(|(moment, _)| time_of(moment));
        let (first, total) = (self.events.first().map_or(0, |(moment, _)| time_of(moment)), self.events.len());
        let period_ms = period.as_millis() as u32;
        let mut chunk = Chunk::default();
        for (done, (moment, message)) in (1..).zip(self.events) {
            let time = time_of(&moment);
            let clock = match self.counts_pulses {
                true => Clock { pulse: start + time as u64, ..Clock::default() },
                false => {
                    Clock { pulse: start + time.abs_diff(first) / u64::from(period_ms), time: Some(time), period_ms }
                }
            };
            match chunk.rounds.last_mut() {
                Some(round) if round.clock == clock => round.messages.push(message),
                _ => chunk.rounds.push(Round::new(clock, vec![message])),
            }
            chunk.progress = Some(done as f64 / total as f64);
            if (done % CHUNK == 0 || done == total) && !sink(std::mem::take(&mut chunk)) {
                break;
            }
        }
        Ok(())
    }
}
