//! Drives one beast in a closed loop, as a program would.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Home, of_kind};

pub const FEELINGS: &str = "[stimuli.praise]\nvalence = 4\n[stimuli.scold]\nvalence = -4\n";

pub struct Trainer {
    child: Child,
    output: BufReader<ChildStdout>,
    pulse: u64,
}

impl Trainer {
    /// What is learned stays in the home's data folder.
    pub fn new(home: &Home) -> Self {
        let mut command = home.command(&["replay", "-", "--json", "--data", "data"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child, pulse: 0 }
    }

    /// Sends the line to rex, lets `wait` pulses pass, and returns the events.
    pub fn send(&mut self, mut line: Value, wait: u64) -> Vec<Value> {
        (line["pulse"], line["beast"]) = (self.pulse.into(), "rex".into());
        self.pulse += wait;
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}\n{}", json!({ "pulse": self.pulse })).unwrap();
        let events = self.output.by_ref().lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        events.take_while(|event| event["event"] != "pulse").collect()
    }

    /// The action that follows, or null.
    pub fn cue(&mut self, name: &str) -> Value {
        of_kind(&self.send(json!({ "stimuli": [name] }), 4), "action").pop().unwrap_or_default()
    }

    pub fn reply(&mut self, name: &str) {
        self.send(json!({ "stimuli": [name] }), 16);
    }

    pub fn rest(&mut self, pulses: u64) -> Vec<Value> {
        self.send(json!({ "stimuli": [] }), pulses)
    }

    /// Praises `right` and scolds the rest. Returns the last action.
    pub fn drill(&mut self, cue: &str, right: &str, rounds: usize) -> Value {
        let round = |_| {
            let action = self.cue(cue);
            self.reply(if action["action"] == right { "praise" } else { "scold" });
            action
        };
        (0..rounds).map(round).fold(Value::Null, |_, action| action)
    }
}

impl Drop for Trainer {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        std::io::copy(&mut self.output, &mut std::io::sink()).unwrap();
        self.child.wait().unwrap();
    }
}

/// `call` has the reflex `bark`, and may learn `sit` or `come`.
pub fn dog(settings: &str) -> Home {
    Home::new().with_genome(&format!(
        "{settings}\n{FEELINGS}[actions.bark]\n[actions.sit]\nlearnable = true\n[actions.come]\n[actions.bite]\n\
         [[reflexes]]\nstimuli = [\"call\"]\naction = \"bark\"\nalternatives = [\"sit\", \"come\"]\n"
    ))
}
