//! Seeded mutations of everything that our own parsers read.

use std::sync::Arc;

use fastrand::Rng;
use neuler::intake::Stimulus;
use neuler::nats::Subjects;
use neuler::replay::Chunk;
use neuler::replay::source::{Columns, Source};
use neuler_brain::{ActionKey, Brain, World};

use crate::properties::{LIMITS, setup};
use crate::support::number_from;

const SCENARIO: &str = "genome pet\nscenario: it learns # in time\nrepeat 3 times\nsend call\nreply praise if sit else scold\n\
                        end\nset energy = 20.5, fun = 80\nwait 20 pulses\nexpect sit (learned), bark\ncheck energy <= 40\n";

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
#[tokio::test]
async fn mangled_input_is_read_or_refused_and_never_panics() {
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
        let world = world(&text(random, pet)).or_else(|_| world(pet)).map(Arc::new).unwrap();
        let bytes = Box::new(std::io::Cursor::new(mutate(random, files[seed as usize % files.len()])));
        let source = Source {
            name: String::new(),
            bytes,
            size: None,
            columns: Columns::default(),
            period: std::time::Duration::from_secs(1),
        };
        let mut rounds = Vec::new();
        let mut keep = |chunk: Chunk| {
            rounds.extend(chunk.rounds);
            true
        };
        accepted += u64::from(source.read(&world, LIMITS, 0, &mut keep).is_ok());
        let mut brain = Brain::start(world.clone(), 0).await.unwrap();
        assert!(brain.run(&rounds, true).await.is_ok(), "seed {seed}");

        neuler::scenario::parse(&text(random, SCENARIO)).ok();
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
