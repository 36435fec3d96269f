//! Plays a scenario to a newborn beast, through the same actors as the daemon, on a virtual clock.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use neuler_brain::perception::Perception;
use neuler_brain::view::Named;
use neuler_brain::{BeastId, Brain, Choice, Clock, EventKind, Message, Node, Pulse, Round, Setup, World, hint};
use serde_json::{Value, json};

use super::{Expected, Fault, Scenario, Step};
use crate::intake::Stimulus;
use crate::limits::Limits;

const BEAST: &str = "beast";
/// A failure shows this many of the events that led to it.
const EVENTS_KEPT: usize = 12;
/// Vitals drift by sums of fractions, so equal means this close.
const PRECISION: f64 = 1e-6;

pub struct Failure {
    pub fault: Fault,
    pub events: Vec<Value>,
}

struct Trial {
    brain: Brain,
    world: Arc<World>,
    limits: Limits,
    beast: BeastId,
    /// Since the last step that sent or waited.
    actions: Vec<Choice>,
    events: Vec<Value>,
}

pub async fn play(scenario: &Scenario, setup: Setup, limits: Limits) -> Result<Option<Failure>> {
    let world = Arc::new(World::new(setup, Arc::default(), 0)?);
    let (brain, beast) = (Brain::start(world.clone(), 0).await?, world.lexicon.beasts.intern(BEAST));
    let mut trial = Trial { brain, world, limits, beast, actions: Vec::new(), events: Vec::new() };
    // An empty message, by which the beast is born.
    trial.send("").await?;
    for line in &scenario.steps {
        if let Err(cause) = trial.take(&line.step).await {
            let fault = Fault { line: line.number, cause: cause.to_string() };
            return Ok(Some(Failure { fault, events: trial.events }));
        }
    }
    Ok(None)
}

impl Trial {
    async fn take(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Send(body) => self.send(body).await,
            Step::Wait(pulses) => {
                self.actions.clear();
                self.run(self.brain.pulse() + pulses, Vec::new()).await.map(drop)
            }
            Step::Reply { to_it, action, otherwise } => {
                self.check_action(action)?;
                let did_it = self.actions.iter().any(|&choice| self.words(choice).0 == action);
                match if did_it { Some(to_it) } else { otherwise.as_ref() } {
                    Some(body) => self.send(body).await,
                    None => Ok(()),
                }
            }
            Step::Expect(expected) => self.expect(expected),
            Step::CheckNode(wanted) => {
                let beast = self.beast;
                let node = self.brain.visit(move |perception: &mut Perception| perception.bodies[beast].node).await?;
                let path = node.map(|node| Node::of(&self.world.lexicon, node).path()).unwrap_or_default();
                let is_wanted = Node::find(&self.world.lexicon, wanted).map_err(|cause| anyhow!(cause))? == node;
                ensure!(is_wanted, "expected the node {wanted}, but it is {path}");
                Ok(())
            }
            Step::CheckVital { name, sign, value } => {
                let actual = self.vital(name).await?;
                let relation = match actual - value {
                    gap if gap.abs() <= PRECISION => '=',
                    gap if gap < 0.0 => '<',
                    _ => '>',
                };
                let shown = (actual * 1e6).round() / 1e6;
                ensure!(sign.contains(relation), "expected {name} {sign} {value}, but it is {shown}");
                Ok(())
            }
        }
    }

    /// Waits for a reflex that attention holds back, as `neuler send` does.
    async fn send(&mut self, body: &str) -> Result<()> {
        let message =
            Stimulus::parse(body.as_bytes()).and_then(|sent| sent.into_message(BEAST, &self.world, self.limits));
        let message = Message { wants_receipt: true, ..message.map_err(|cause| anyhow!(cause))? };
        self.actions.clear();
        if let Some(due) = self.run(self.brain.pulse(), vec![message]).await? {
            self.run(due, Vec::new()).await?;
        }
        Ok(())
    }

    /// Returns the pulse at which a message's reflex is due, if it was held back.
    async fn run(&mut self, pulse: Pulse, messages: Vec<Message>) -> Result<Option<Pulse>> {
        let output = self.brain.run(&[Round::new(Clock { pulse, ..Clock::default() }, messages)], true).await?;
        for event in &output.events {
            if let EventKind::Action(action) = &event.kind {
                self.actions.push(action.key.choice);
            }
        }
        let latest = &output.events[output.events.len().saturating_sub(EVENTS_KEPT)..];
        self.events.extend(latest.iter().map(|event| json!(Named(&self.world.lexicon, event))));
        self.events.drain(..self.events.len().saturating_sub(EVENTS_KEPT));
        Ok(output.receipts.first().and_then(|receipt| receipt.due))
    }

    fn expect(&self, expected: &[Expected]) -> Result<()> {
        expected.iter().try_for_each(|expected| self.check_action(&expected.action))?;
        let done: Vec<_> = self.actions.iter().map(|&choice| self.words(choice)).collect();
        let fits = |(expected, (action, source)): (&Expected, &(&str, String))| {
            expected.action == *action && expected.source.as_ref().is_none_or(|expected| expected == source)
        };
        if expected.len() == done.len() && expected.iter().zip(&done).all(fits) {
            return Ok(());
        }
        let wanted = listed(expected.iter().map(|expected| (&*expected.action, expected.source.as_deref())));
        bail!(
            "expected {wanted}, but it did {}",
            listed(done.iter().map(|(action, source)| (*action, Some(&**source))))
        )
    }

    /// The action and its source.
    fn words(&self, choice: Choice) -> (&str, String) {
        (self.world.lexicon.actions.name(choice.action), json!(choice.source).as_str().unwrap_or_default().into())
    }

    fn check_action(&self, name: &str) -> Result<()> {
        let actions = &self.world.lexicon.actions;
        let fix = || hint::instead_of(name, actions.iter().map(|(_, name)| name));
        ensure!(actions.find(name).is_some(), "the genome has no action `{name:.64}`; {}", fix());
        Ok(())
    }

    async fn vital(&self, name: &str) -> Result<f64> {
        let (beast, names) = (self.beast, &self.world.lexicon.vitals);
        let body = self.brain.visit(move |perception: &mut Perception| perception.bodies[beast].clone()).await?;
        let vitals = body.vitals(self.world.genome(beast), self.brain.pulse());
        let fix = || hint::instead_of(name, names.iter().map(|(_, name)| name));
        let found = vitals.into_iter().find(|&(id, _)| names.name(id) == name);
        found.map(|(_, value)| value).ok_or_else(|| anyhow!("the genome has no vital `{name:.64}`; {}", fix()))
    }
}

fn listed<'a>(actions: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> String {
    let words = actions.map(|(action, source)| source.map_or(action.into(), |source| format!("{action} ({source})")));
    Some(words.collect::<Vec<_>>().join(", ")).filter(|words| !words.is_empty()).unwrap_or("nothing".into())
}
