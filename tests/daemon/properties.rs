//! Seeded properties of the brain, and of the parsers.

use std::sync::Arc;

use fastrand::Rng;
use neuler::intake::Stimulus;
use neuler::limits::Limits;
use neuler::nats::Subjects;
use neuler::replay::source::{Columns, Source};
use neuler_brain::view::Named;
use neuler_brain::{ActionKey, Brain, Clock, GenomeSource, Message, Round, Setup, World};
use serde_json::{Value, json};

use crate::support::{number_from, of_kind, random};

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

fn mutate(random: &mut Rng, sample: &str) -> Vec<u8> {
    const PIECES: [&str; 20] = [
        "\"",
        ",",
        ";",
        "\n",
        "{",
        "[",
        "]",
        "-",
        ":",
        ".",
        "%",
        "é",
        "\u{feff}",
        "1e999",
        "nan",
        "99999999999999999999",
        "0",
        " pm",
        "+14:00",
        "\\u0000",
    ];
    let mut bytes = sample.as_bytes().to_vec();
    for _ in 0..random.u32(1..4) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..4)).min(bytes.len());
        let piece =
            if random.u32(..4) == 0 { vec![random.u8(..)] } else { PIECES[random.usize(..PIECES.len())].into() };
        bytes.splice(start..end, piece.into_iter().filter(|_| !start.is_multiple_of(5)));
    }
    bytes
}

/// `NEULER_TEST_MUTATIONS=1000000` makes a long run of it.
#[test]
fn mangled_input_is_read_or_refused_and_never_panics() {
    let files = [
        "Log\n\ntime;beast;stimulus;energy\n31.03.2024 14:50:17,5;rex;\"a;b\";4,5\nMar 3rd, 2024 2:05 PM UTC+01:00;max;x;\n",
        "date,stimuli\n20240331T14:50Z,\"a,b\"\n13/02/24,c\n1700000000,d\n",
        "{\"time\":\"2024-03-31T14:50:17+02:00\",\"beast\":7,\"stimuli\":\"a\",\"vitals\":{\"energy\":1}}\n",
        "{\"pulse\":3,\"beast\":\"rex\",\"stimuli\":[\"a\"],\"vitals\":{\"energy\":3},\"data\":[1]}\n{\"pulse\":9}\n",
    ];
    let (pet, subjects) = (neuler::settings::built_in("pet").unwrap(), Subjects::new("neuler"));
    let (mut accepted, runs) = (0, number_from("NEULER_TEST_MUTATIONS", 3000));
    for seed in 0..runs {
        let random = &mut Rng::with_seed(seed);
        let text = |random: &mut Rng, sample| String::from_utf8_lossy(&mutate(random, sample)).into_owned();
        let world = |genome: &str| World::new(setup(genome, false), Arc::default(), 0);
        let world = world(&text(random, pet)).or_else(|_| world(pet)).unwrap();
        let bytes = Box::new(std::io::Cursor::new(mutate(random, files[seed as usize % files.len()])));
        let source = Source {
            name: String::new(),
            bytes,
            size: None,
            columns: Columns::default(),
            period: std::time::Duration::from_secs(1),
        };
        accepted += u64::from(source.read(&world, LIMITS, 0, &mut |_| true).is_ok());

        let body = mutate(random, r#"{"stimuli":["a","b"],"vitals":{"energy":3},"data":{"x":[1]}}"#);
        Stimulus::parse(&body).and_then(|stimulus| stimulus.into_message("rex", &world, LIMITS)).ok();
        text(random, "9f-0-1-2a-0-3-1-2-7").parse::<ActionKey>().ok();
        neuler::times::parse_bound(&text(random, "Sun, 31 Mar 2024 02:50:17 a.m. +0100")).ok();
        let name = text(random, "web 1.example>*");
        let subject = subjects.of_beast("action", &name);
        assert_eq!((subject.split('.').count(), subject.contains([' ', '*', '>', '\n'])), (3, false), "seed {seed}");
        assert_eq!(subjects.beast_in("action", &subject).unwrap(), name, "seed {seed}");
    }
    assert!(accepted > runs / 20 && accepted < runs, "{accepted} of {runs} were read");
}
