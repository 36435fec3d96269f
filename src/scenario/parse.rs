//! Reads a scenario file: one verb and its words on each line.

use std::sync::Arc;

use neuler_brain::hint;
use serde_json::{Map, json};

use super::{Expected, Fault, Line, Scenario, Step, Suite};

const VERBS: [&str; 10] = ["genome", "scenario", "send", "set", "wait", "reply", "expect", "check", "repeat", "end"];
const SOURCES: [&str; 4] = ["genetic", "conditioned", "learned", "drive"];
/// The longer signs come first, as they hold the shorter.
const SIGNS: [&str; 5] = ["<=", ">=", "<", ">", "="];
/// In one file, with each `repeat` written out.
const MOST_STEPS: usize = 1_000_000;
const LONGEST_WAIT: u64 = 1_000_000_000;

#[derive(Default)]
struct Reader {
    genome: Option<String>,
    scenarios: Vec<Scenario>,
    repeats: Vec<Repeat>,
    steps: usize,
}

struct Repeat {
    line: usize,
    times: u64,
    first_step: usize,
}

pub fn parse(text: &str) -> Result<Suite, Fault> {
    let mut reader = Reader::default();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let line = without_comment(line).trim();
        let (verb, words) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let verb = verb.trim_end_matches(':').to_lowercase();
        if verb == "scenario" {
            reader.check_last()?;
        }
        if !line.is_empty() {
            reader.read(number, &verb, words.trim()).map_err(|cause| Fault { line: number, cause })?;
        }
    }
    reader.check_last()?;
    match reader.scenarios.is_empty() {
        true => Err(Fault { line: 1, cause: "the file has no scenario; begin one with `scenario TITLE`".into() }),
        false => Ok(Suite { genome: reader.genome, scenarios: reader.scenarios }),
    }
}

/// A `#` starts a comment at the start of a line, or between two spaces. A JSON body has none.
fn without_comment(line: &str) -> &str {
    let is_space = |next: Option<char>| next.is_none_or(char::is_whitespace);
    let starts_comment = |&at: &usize| {
        let (before, after) = (&line[..at], &line[at + 1..]);
        let stands_alone = is_space(before.chars().next_back()) && is_space(after.chars().next());
        before.trim().is_empty() || (stands_alone && !before.contains('{'))
    };
    line.match_indices('#').map(|(at, _)| at).find(starts_comment).map_or(line, |at| &line[..at])
}

impl Reader {
    fn read(&mut self, line: usize, verb: &str, words: &str) -> Result<(), String> {
        if !VERBS.contains(&verb) {
            return Err(format!("a line cannot start with `{verb:.64}`; {}", hint::instead_of(verb, VERBS)));
        } else if words.is_empty() != (verb == "end") {
            return Err(format!("`{verb}` {}", if words.is_empty() { "needs words after it" } else { "stands alone" }));
        }
        match (verb, self.scenarios.last_mut()) {
            ("genome", None) if self.genome.is_none() => self.genome = Some(words.into()),
            ("genome", _) => return Err("a file names its genome once, before the first scenario".into()),
            ("scenario", _) => self.scenarios.push(Scenario { title: words.into(), line, steps: Vec::new() }),
            (_, None) => return Err("steps belong to a scenario; begin one with `scenario TITLE`".into()),
            ("repeat", Some(Scenario { steps, .. })) => {
                let times = count(words, "times", MOST_STEPS as u64)?;
                self.repeats.push(Repeat { line, times, first_step: steps.len() });
            }
            ("end", Some(Scenario { steps, .. })) => {
                let Repeat { times, first_step, .. } = self.repeats.pop().ok_or("this `end` has no `repeat`")?;
                let once = first_step..steps.len();
                self.steps += once.len() * (times as usize - 1);
                if self.steps > MOST_STEPS {
                    return Err(format!("written out, the file is over the limit of {MOST_STEPS} steps"));
                }
                (1..times).take_while(|_| !once.is_empty()).for_each(|_| steps.extend_from_within(once.clone()));
            }
            (_, Some(Scenario { steps, .. })) => {
                self.steps += 1;
                steps.push(Arc::new(Line { number: line, step: step(verb, words)? }));
            }
        }
        Ok(())
    }

    fn check_last(&self) -> Result<(), Fault> {
        let checks =
            |line: &Arc<Line>| matches!(line.step, Step::Expect(_) | Step::CheckNode(_) | Step::CheckVital { .. });
        let (line, cause) = match (self.repeats.last(), self.scenarios.last()) {
            (Some(repeat), _) => (repeat.line, "this `repeat` has no `end`"),
            (_, Some(scenario)) if !scenario.steps.iter().any(checks) => {
                (scenario.line, "this scenario cannot fail; give it an `expect` or a `check`")
            }
            _ => return Ok(()),
        };
        Err(Fault { line, cause: cause.into() })
    }
}

fn step(verb: &str, words: &str) -> Result<Step, String> {
    Ok(match verb {
        "send" => Step::Send(words.into()),
        "set" => {
            let gauge = |gauge: &str| {
                let (name, value) = gauge.rsplit_once('=').ok_or("write it as in `set energy = 20.5, fun = 80`")?;
                Ok((name.trim().to_owned(), number(value)?.into()))
            };
            let vitals = words.split(',').map(gauge).collect::<Result<Map<_, _>, String>>()?;
            Step::Send(json!({ "vitals": vitals }).to_string())
        }
        "wait" => Step::Wait(count(words, "pulses", LONGEST_WAIT)?),
        "reply" => {
            let (to_it, rest) = words.split_once(" if ").ok_or("write it as in `reply praise if sit else scold`")?;
            let (action, otherwise) = rest.split_once(" else ").map_or((rest, None), |(yes, no)| (yes, Some(no)));
            Step::Reply { to_it: to_it.into(), action: action.trim().into(), otherwise: otherwise.map(Into::into) }
        }
        "expect" if words == "nothing" => Step::Expect(Vec::new()),
        "expect" => Step::Expect(words.split(',').map(expected).collect()),
        _ => {
            let split = |sign| words.split_once(sign).map(|(name, value)| (name.trim(), sign, value.trim()));
            match SIGNS.into_iter().find_map(split).ok_or("write it as in `check energy > 40` or `check node = bad`")? {
                ("node", "=", path) if number(path).is_err() => Step::CheckNode(path.into()),
                (name, sign, value) => Step::CheckVital { name: name.into(), sign, value: number(value)? },
            }
        }
    })
}

/// `sit`, or `sit (learned)`.
fn expected(words: &str) -> Expected {
    let sourced = words.trim().strip_suffix(')').and_then(|words| words.rsplit_once('('));
    match sourced.filter(|(_, source)| SOURCES.contains(source)) {
        Some((action, source)) => Expected { action: action.trim().into(), source: Some(source.into()) },
        None => Expected { action: words.trim().into(), source: None },
    }
}

/// `20`, or `20 pulses`.
fn count(words: &str, unit: &str, most: u64) -> Result<u64, String> {
    let digits = words.trim_end_matches('s').strip_suffix(unit.trim_end_matches('s')).unwrap_or(words).trim();
    let count = digits.parse().ok().filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| format!("`{words:.64}` is not a number of {unit} from 1 to {most}"))
}

fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("`{:.64}` is not a number such as 20.5", text.trim()))
}
