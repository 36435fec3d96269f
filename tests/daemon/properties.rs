//! Seeded properties of the brain.

use std::sync::Arc;

use fastrand::Rng;
use neuler::intake::Stimulus;
use neuler::limits::Limits;
use neuler_brain::view::Named;
use neuler_brain::{ActionKey, Brain, Clock, GenomeSource, Message, Round, Setup, World};
use serde_json::{Value, json};

use crate::support::{of_kind, random};

pub const LIMITS: Limits = Limits { beasts: 1000, stimuli: 1000 };

pub fn setup(genome: &str, test_mode: bool) -> Setup {
    Setup { default: GenomeSource { name: "genome.toml".into(), text: genome.into() }, mapped: Vec::new(), test_mode }
}

pub fn message(line: &Value, world: &World) -> Message {
    let body = random::body(line);
    Stimulus::parse(body.as_bytes()).unwrap().into_message(line["beast"].as_str().unwrap(), world, LIMITS).unwrap()
}

pub fn round(pulse: u64, messages: Vec<Message>) -> Round {
    Round::new(Clock { pulse, ..Clock::default() }, messages)
}

/// The events, when no round holds more than `size` messages and no run more than `size` rounds.
pub async fn events(setup: Setup, input: &[Value], end: u64, mut size: impl FnMut() -> usize) -> Vec<Value> {
    let world = Arc::new(World::new(setup, Arc::default(), 0).unwrap());
    let mut rounds = Vec::new();
    for same_pulse in input.chunk_by(|a, b| a["pulse"] == b["pulse"]) {
        for lines in same_pulse.chunks(size()) {
            rounds.push(round(
                lines[0]["pulse"].as_u64().unwrap(),
                lines.iter().map(|line| message(line, &world)).collect(),
            ));
        }
    }
    rounds.push(round(end, Vec::new()));
    let (mut brain, mut events) = (Brain::start(world.clone(), 0).await.unwrap(), Vec::new());
    for rounds in rounds.chunks(size()) {
        let output = brain.run(rounds, true).await.unwrap();
        events.extend(output.events.iter().map(|event| json!(Named(&world.lexicon, event))));
    }
    events
}

#[tokio::test]
async fn batch_size_never_changes_the_result() {
    let mut sources = std::collections::BTreeSet::new();
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let (setup, input) = (setup(&random::genome(&mut random), seed % 4 == 0), random::input(&mut random, 600, 3));
        let singly = events(setup.clone(), &input, 5000, || 1).await;
        assert_eq!(events(setup.clone(), &input, 5000, || usize::MAX).await, singly, "seed {seed}");
        assert_eq!(events(setup, &input, 5000, || random.usize(1..9)).await, singly, "seed {seed}");
        for action in of_kind(&singly, "action") {
            let id = action["id"].as_str().unwrap();
            assert_eq!(id.parse::<ActionKey>().unwrap().to_string(), id);
            sources.insert(action["source"].to_string());
        }
    }
    assert_eq!(sources.len(), 4, "the inputs reach every source of action");
}

#[tokio::test]
async fn drift_in_closed_form_equals_drift_pulse_by_pulse() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let genome = random::genome(&mut random) + "[stimuli.tick]\nsalience = 0\nimpact = { v0 = 0 }\n";
        let mut gauges: Vec<_> = (0..12).map(|_| (random.u64(1..1500), random.u32(..2), random.u32(..101))).collect();
        gauges.sort_unstable();
        let gauge =
            |&(pulse, vital, value)| json!({ "pulse": pulse, "beast": "b", "vitals": { format!("v{vital}"): value } });
        let tick = |pulse| json!({ "pulse": pulse, "beast": "b", "stimuli": ["tick"] });
        let lazy: Vec<_> = std::iter::once(tick(0)).chain(gauges.iter().map(gauge)).collect();
        let mut eager: Vec<_> = (1..=2000).map(tick).chain(lazy.clone()).collect();
        eager.sort_by_key(|line| line["pulse"].as_u64());
        let run = async |input| events(setup(&genome, false), input, 2000, || 64).await;
        assert_eq!(run(&lazy).await, run(&eager).await, "seed {seed}");
    }
}
