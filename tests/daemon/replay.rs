use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Home, column, of_kind, rows};
use crate::trainer::dog;

fn assert_agree(scenario: &Path, file: &str, mut actual: Vec<Value>) {
    let expected = rows(&std::fs::read_to_string(scenario.join(file)).unwrap());
    actual.sort_by_key(|row| row["beast"].to_string());
    assert_eq!(actual.len(), expected.len(), "{scenario:?}, {file}");
    for (expected, actual) in expected.iter().zip(&actual) {
        for (key, value) in expected.as_object().unwrap() {
            let is_near = value.as_f64().zip(actual[key].as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-6);
            assert!(is_near || actual[key] == *value, "{scenario:?}, {key}: want {expected}, got {actual}");
        }
    }
}

#[test]
fn the_scenarios_give_their_actions_and_frames() {
    let scenarios: Vec<_> =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios")).unwrap().collect();
    assert!(scenarios.len() >= 14);
    for scenario in scenarios {
        let scenario = scenario.unwrap().path();
        let read = |file| std::fs::read_to_string(scenario.join(file)).unwrap();
        let home =
            Home::new().with_genome(&read("genome.toml")).set("NEULER_TEST_MODE", scenario.extension().is_some());
        assert_agree(&scenario, "actions.jsonl", of_kind(&home.replay(&rows(&read("input.jsonl"))), "action"));
        assert_agree(&scenario, "frames.jsonl", home.rows(&["frames"]));
    }
}

#[test]
fn test_mode_narrates_in_words() {
    let home = dog("or_well_known = 2\n[stimuli.hum]\nsalience = 0").set("NEULER_TEST_MODE", true);
    let lines = [(0, "hum"), (1, "call"), (2, "call"), (6, "praise"), (7, "leaf"), (8, "leaf")];
    let mut lines = lines.map(|(pulse, name)| json!({ "pulse": pulse, "beast": "rex", "stimuli": [name] })).to_vec();
    lines.push(json!({ "pulse": 9, "beast": "rex", "stimuli": [] }));
    let traces = of_kind(&home.replay(&lines), "trace");
    let reasons = [
        "no_winner",
        "weak_experience",
        "frame_begun",
        "action_recorded",
        "reply_recorded",
        "weak_experience",
        "frame_begun",
        "no_reaction",
    ];
    assert_eq!(column(&traces, "reason"), json!(reasons));
    assert_eq!(traces[1]["text"], "No frame: weak experience of call, 1 of the 2 samples needed.");
    assert_eq!(traces[3]["text"], "call led to bark, recorded in frame 1.");
}

#[test]
fn bad_lines_are_named_and_the_others_are_played() {
    let home = dog("");
    let long = format!(r#"{{"beast":"rex","data":"{}"}}"#, "x".repeat(1 << 20));
    let lines = [
        r#"{"pulse":5,"beast":"rex","stimuli":["call"],"data":{"big":12345678901234567890123,"b":1.50}}"#,
        r#"{"pulse":4,"beast":"rex"}"#,
        "",
        r#"{"pulse":6,"beast":"rex","stimulus":["call"]}"#,
        r#"{"pulse":6,"stimuli":["call"]}"#,
        &long,
        "{oops",
        r#"{"pulse":7,"beast":"rex","stimuli":["call"]}"#,
    ];
    home.write("log.jsonl", lines.join("\r\n"));
    let output = home.run(&["replay", "log.jsonl", "--json"]);
    let (text, errors) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(column(&of_kind(&rows(&text), "rejected"), "line"), json!([2, 4, 5, 6, 7]));
    assert_eq!(column(&of_kind(&rows(&text), "action"), "pulse"), json!([5, 7]));
    assert!(text.contains(r#""data":{"big":12345678901234567890123,"b":1.50}"#), "data is untouched");
    for cause in [
        "line 2: pulse 4 comes after pulse 5",
        "did you mean `stimuli`?",
        "no `beast`",
        "over the limit",
        "line 7: bad JSON",
    ] {
        assert!(errors.contains(cause), "{cause}: {errors}");
    }
    assert!(!home.path("data").exists(), "nothing is kept without the flag");
}

#[test]
fn each_limit_refuses_just_past_it() {
    let home = Home::new().set("NEULER_LIMITS__BEASTS", 2).set("NEULER_LIMITS__STIMULI", 257).with_genome("");
    let names = |count| (0..count).map(|index| format!("s{index}")).collect::<Vec<_>>();
    let cases = [
        (json!({ "beast": "a", "stimuli": names(257) }), "over the limit of 256"),
        (json!({ "beast": "a", "stimuli": names(256) }), ""),
        (json!({ "beast": "a", "stimuli": ["x".repeat(201)] }), "over the limit of 200"),
        (json!({ "beast": "a", "stimuli": ["x".repeat(200)] }), ""),
        (json!({ "beast": "never born", "stimuli": ["one more"] }), "limits.stimuli"),
        (json!({ "beast": "b", "stimuli": ["s1"] }), ""),
        (json!({ "beast": "c", "stimuli": ["s1"] }), "limits.beasts"),
        (json!({ "beast": "a", "stimuli": ["s1\ns2"] }), "control character"),
        (json!({ "beast": "a", "pulse": 2e15 }), "from 0 to 1e15"),
    ];
    home.write("log.jsonl", cases.iter().map(|(line, _)| format!("{line}\n")).collect::<String>());
    let errors = home.error(&["replay", "log.jsonl", "--quiet"]);
    for (number, (_, cause)) in (1..).zip(cases) {
        let line = errors.lines().find(|line| line.contains(&format!("line {number}:")));
        assert!(
            line.map_or(cause.is_empty(), |line| !cause.is_empty() && line.contains(cause)),
            "line {number}: {errors}"
        );
    }
}

#[test]
fn a_second_replay_goes_on_from_the_stored_pulse() {
    let home = dog("or_well_known = 1");
    let call = |pulse| home.replay(&[json!({ "pulse": pulse, "beast": "rex", "stimuli": ["call"] })]);
    let _ = (call(10), call(100), call(0));
    assert_eq!(column(&home.rows(&["frames"]), "opened_pulse"), json!([10, 100, 115]));
}
