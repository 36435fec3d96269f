//! Seeded damage to all that the agents read. `NEULER_FUZZ_SEEDS` makes the runs longer.

use std::{
    fs::File,
    panic::catch_unwind,
    process::Stdio,
    time::{Duration, Instant},
};

use fastrand::Rng;
use neuler_research::librarian::library;
use serde_json::{Value, json};

use crate::{
    daemons::{PATIENCE, number_from},
    literature::{self, SCOUT, SCOUT_ONLINE, libraries, sources},
    studies::{self, cycle},
    support::{
        User, model,
        server::{Reply, Server},
        text,
    },
};

#[rustfmt::skip]
const SCRAPS: [&str; 40] = [
    "{", "}", "[", "]", "\"", "“", "\\", ",", ";", "\n", "\r", "\t", " ", "\0", "@", "#", "$", "%", "=", ".", "-", " and ", "é",
    "İ", "分", "\u{301}", "\u{feff}", "[@", "{{", "}}", "<i>", "&#x110000;", "1e999", "٣", "10.1/", "ER  - ", "</think>",
    ", crossref = {KEY1}", "@string{mar = mar}", "arxiv.org/abs/",
];

fn seeds(times: u64) -> std::ops::Range<u64> {
    0..times * number_from("NEULER_FUZZ_SEEDS", 10)
}

fn damaged_bytes(sound: &str, random: &mut Rng) -> Vec<u8> {
    let mut bytes = sound.as_bytes().to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let span = start..bytes.len().min(start + random.usize(..12));
        let scrap = SCRAPS[random.usize(..SCRAPS.len())];
        match random.u8(..10) {
            0 => drop(bytes.splice(span, [random.u8(..)])),
            1 => drop(bytes.splice(span.clone(), bytes[span].repeat(random.usize(..300)))),
            2 => drop(bytes.splice(start..start, scrap.repeat(random.usize(..300)).bytes())),
            3 | 4 => drop(bytes.drain(span)),
            _ => drop(bytes.splice(start..start, scrap.bytes())),
        }
    }
    bytes
}

fn damaged_text(sound: &str, random: &mut Rng) -> String {
    String::from_utf8_lossy(&damaged_bytes(sound, random)).into_owned()
}

/// Keeps it JSON, and mostly of the same types, so that the damage gets past the parser.
fn damage(value: &mut Value, random: &mut Rng) {
    let goes_deeper = random.u8(..12) > 0;
    match value {
        Value::Object(fields) if goes_deeper && !fields.is_empty() => {
            let field = random.usize(..fields.len());
            damage(fields.values_mut().nth(field).unwrap(), random);
        }
        Value::Array(items) if goes_deeper && !items.is_empty() => damage(random.choice(items).unwrap(), random),
        Value::String(text) if goes_deeper => *text = damaged_text(text, random),
        Value::Number(_) if goes_deeper => {
            *value = random
                .choice([json!(0), json!(-1), json!(i32::MAX), json!(i32::MIN), json!(u64::MAX), json!(-1e308)])
                .unwrap();
        }
        _ => *value = random.choice([json!(null), json!(""), json!([]), json!({}), json!([value, value])]).unwrap(),
    }
}

fn damaged_json(mut value: Value, random: &mut Rng) -> String {
    if random.u8(..5) == 0 {
        return damaged_text(&value.to_string(), random);
    }
    (0..random.u8(1..4)).for_each(|_| damage(&mut value, random));
    value.to_string()
}

/// Whether the command succeeded. It may fail, but not by a crash or a hang.
fn survives(user: &User, arguments: &[&str], seed: u64) -> bool {
    let errors = File::create(user.path("errors")).unwrap();
    let mut neuler = user.command(arguments).stdout(Stdio::null()).stderr(errors).spawn().unwrap();
    let deadline = Instant::now() + PATIENCE;
    while neuler.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    neuler.kill().unwrap();
    let (status, said) = (neuler.wait().unwrap(), std::fs::read_to_string(user.path("errors")).unwrap());
    assert!(matches!(status.code(), Some(0 | 1)) && !said.contains("panicked"), "seed {seed}, {status}: {said}");
    status.success()
}

#[test]
fn library_files() {
    let (user, mut read) = (User::new(), 0);
    for seed in seeds(100) {
        let (name, sound) = libraries::FORMATS[seed as usize % libraries::FORMATS.len()];
        user.write(name, damaged_bytes(sound, &mut Rng::with_seed(seed)));
        let path = user.path(name);
        let papers = catch_unwind(|| library::read(&path)).unwrap_or_else(|_| panic!("seed {seed}"));
        for paper in papers.iter().flatten() {
            assert!(!paper.id.is_empty() && !paper.text().contains(char::is_control), "seed {seed}: {paper:?}");
            read += 1;
        }
    }
    assert!(read > 0);
}

#[test]
fn topics_and_the_papers_that_are_ranked() {
    for seed in seeds(1) {
        let mut random = Rng::with_seed(seed);
        let mut papers = literature::papers();
        for paper in &mut papers {
            damage(&mut paper[random.choice(["title", "abstract", "year", "doi", "authors"]).unwrap()], &mut random);
        }
        let topic =
            format!("--topic={}", damaged_text("A survey of operator splitting: why?", &mut random).replace('\0', ""));
        assert!(
            survives(&literature::user_with(&papers), &["scout", &topic, "--corpus", "papers.jsonl"], seed),
            "seed {seed}"
        );
    }
}

#[test]
fn replies_of_a_model() {
    for seed in seeds(1) {
        let mut random = Rng::with_seed(seed);
        let model = model::scripted(move |request| {
            let sound = match request.question() {
                "propose_hypotheses" | "revise_hypotheses" => {
                    studies::proposals(&[studies::sound_proposal(cycle::STATEMENT)])
                }
                "rate_hypothesis" => studies::rating(7),
                question => literature::sound_answer(question),
            };
            model::says(damaged_json(sound, &mut random))
        });
        assert!(
            survives(&literature::user().with_model(&model), &SCOUT, seed),
            "seed {seed}: the Scout needs no model"
        );
        let hypothesize = ["hypothesize", "--gap", studies::GAP, "--corpus", "library.jsonl"];
        survives(&studies::researcher().with_model(&model), &hypothesize, seed);
    }
}

#[test]
fn replies_of_the_services() {
    for seed in seeds(1) {
        let mut random = Rng::with_seed(seed);
        let server = Server::start(move |request| {
            let mut work = literature::work(random.u32(1..9), "Operator splitting", &[1, 2, 50]);
            work["abstract_inverted_index"] = json!({"We": [0], "split": [1, 2]});
            let row = json!({"paperId": "a", "title": "Operator splitting", "year": 2020, "externalIds": {"DOI": "10.1000/w1"}});
            let sound = match request.path.as_str() {
                "/api/query" => {
                    return Reply::new(
                        200,
                        damaged_bytes(&format!("<feed>{}</feed>", sources::ARXIV_ENTRY), &mut random),
                    )
                    .header("retry-after", "0");
                }
                "/works" => json!({"meta": {"count": 150, "next_cursor": "more"}, "results": [work]}),
                "/paper/batch" => json!([row, null]),
                "/paper/search" => json!({"data": [row]}),
                path if path.starts_with("/paper") => {
                    json!({"next": 100, "data": [{"citedPaper": row, "citingPaper": row}]})
                }
                _ => json!({"message": {"DOI": "10.1000/w1", "title": ["Operator splitting"]}}),
            };
            Reply::new(200, damaged_json(sound, &mut random)).header("retry-after", "0")
        });
        let services = ["openalex", "semantic_scholar", "arxiv", "crossref"];
        let user = services.iter().fold(User::new(), |user, name| literature::with_service(user, name, &server));
        assert!(survives(&user, &SCOUT_ONLINE, seed), "seed {seed}: a bad service costs only its own papers");
    }
}

#[test]
fn papers_under_review() {
    let estimate = json!({"metric_name": "error", "higher_is_better": false, "baseline": 2, "treatment": 1,
        "improvement": 1, "interval": [0.5, 1.5], "spread": 0.1});
    let results = json!({"verdict": "confirmed", "reason": "", "valid": true, "estimate": estimate, "min_effect": 0,
        "seeds": [], "python": "3", "plots": []});
    let papers = [json!({"id": "shrinkage", "abstract": "The benefit vanishes as the sample grows."})];
    let study = json!({"hypothesis": cycle::STATEMENT, "dataset": "synthetic", "code": studies::RIDGE, "results": results, "papers": papers});
    let draft = cycle::paper(
        "Error fell 30% from {{baseline}}, as Doe et al. (2020) said: \"it is very much so\" [@shrinkage].",
    );
    let user = User::new();
    let reviewed = seeds(1).filter(|&seed| {
        let content = damaged_json(json!({"draft": draft, "study": study}), &mut Rng::with_seed(seed));
        user.write("paper.json", format!(r#"{{"artifact_type": "paper", "content": {content}}}"#));
        survives(&user, &["review", "paper.json"], seed)
    });
    assert!(reviewed.count() > 0);
}

#[test]
fn session_files() {
    let user = literature::user();
    user.json(&SCOUT);
    let mut session = user.last_session();
    session["status"] = json!("in_progress");
    let id = text(&session["session_id"]);
    for seed in seeds(1) {
        let file = format!("data/research/sessions/{id}/session.json");
        user.write(&file, damaged_json(session.clone(), &mut Rng::with_seed(seed)));
        assert!(survives(&user, &["session", "list"], seed), "seed {seed}: one damaged file hides no other");
        survives(&user, &["session", "show", id], seed);
        survives(&user, &["session", "continue", id], seed);
    }
}
