//! Forgetting, editing, sleep, export and import.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Home, column, of_kind, random};
use crate::trainer::{Trainer, dog};

fn trained() -> Home {
    let home = dog("");
    Trainer::new(&home).drill("call", "come", 12);
    home
}

fn next_action(home: &Home) -> Value {
    Trainer::new(home).cue("call")["action"].clone()
}

fn experienced(seed: u64) -> (Home, Rng) {
    let mut random = Rng::with_seed(seed);
    let home = Home::new().with_genome(&random::genome(&mut random).replace("habituation = ", "habituation = 9"));
    home.replay(&random::input(&mut random, 1500, 1));
    (home, random)
}

fn without_ids(mut frames: Vec<Value>) -> Vec<Value> {
    frames.iter_mut().for_each(|frame| frame.as_object_mut().unwrap().retain(|key, _| !key.ends_with("_id")));
    frames
}

#[test]
fn a_forgotten_rule_has_no_more_influence() {
    let home = trained();
    assert_eq!(home.json(&["forget", "--beast", "rex", "--stimulus", "call"])["frames_deleted"], 7);
    assert_eq!(home.json(&["rules"]), json!({ "rules": [], "teacher_rules": [], "links": [], "more": false }));
    assert_eq!(next_action(&home), "bark");
}

#[test]
fn forgotten_frames_leave_the_order_and_the_other_rules() {
    let home = trained();
    home.json(&["forget", "--beast", "rex", "--frame", "1", "--frame", "4"]);
    assert_eq!(column(&home.rows(&["frames"]), "frame"), json!([2, 3, 5, 6, 7]));
    let rules = home.json(&["rules"]);
    assert_eq!(column(rules["rules"].as_array().unwrap(), "frames"), json!([1, 4]));
}

#[test]
fn a_forgotten_beast_starts_afresh_but_reuses_no_number() {
    let home = trained();
    assert!(home.error(&["forget", "--beast", "rex"]).contains("say what to forget"));
    home.json(&["forget", "--beast", "rex", "--all"]);
    assert_eq!((home.rows(&["frames"]).len(), &home.json(&["beasts"])["total"]), (0, &json!(0)));
    assert_eq!(Trainer::new(&home).drill("call", "bark", 3)["source"], "genetic");
    assert!(home.json(&["frames"])["frame"].as_u64().unwrap() > 7);
}

#[test]
fn an_edited_frame_keeps_its_place_and_teaches_anew() {
    let home = dog("");
    Trainer::new(&home).drill("call", "come", 3);
    let edited = home
        .json(&["edit", "--beast", "rex", "--frame", "1", "--action", "come", "--reply", "praise", "--effect", "4"]);
    assert_eq!(json!([edited["frame"], edited["response"], edited["outcome"]]), json!([1, ["praise"], 4.0]));
    assert_eq!(home.rows(&["frames"]), [edited]);
    assert_eq!(next_action(&home), "come");
    assert!(
        home.error(&["edit", "--beast", "rex", "--frame", "1", "--action", "cone"]).contains("did you mean `come`")
    );
    assert!(home.error(&["edit", "--beast", "rex", "--frame", "99", "--effect", "1"]).contains("no complete frame 99"));
}

#[test]
fn rules_rebuilt_from_the_log_equal_those_learned_live() {
    for seed in 0..6 {
        let (home, _) = experienced(seed);
        let (rules, frames) = (home.json(&["rules"]), home.rows(&["frames"]));
        let rebuild = || assert_eq!(home.json(&["forget", "--beast", "b0", "--frame", "999999"])["frames_deleted"], 0);
        rebuild();
        assert_eq!(home.json(&["rules"]), rules, "seed {seed}");

        assert_eq!(home.json(&["sleep"]), json!({ "pruned": 0, "folded": 0 }), "nothing is deleted by default");
        assert_eq!(home.json(&["sleep", "--keep-frames", "150"])["folded"], frames.len() - 150);
        assert_eq!(home.rows(&["frames"]), frames[frames.len() - 150..]);
        rebuild();
        assert_eq!(home.json(&["rules"]), rules, "seed {seed}, after sleep");
    }
}

#[test]
fn sleep_keeps_frames_by_age_and_a_folded_rule_can_be_forgotten() {
    let home = dog("or_well_known = 1");
    let now = jiff::Timestamp::now();
    let lines = [(72, "call"), (72, "scold"), (1, "call"), (1, "praise")].map(|(hours, name)| {
        let time = now - jiff::SignedDuration::from_secs(hours * 3600 - if name == "call" { 0 } else { 5 });
        json!({ "time": time, "beast": "rex", "stimuli": [name] })
    });
    home.replay(&lines);
    assert_eq!(home.json(&["sleep", "--keep-for", "2d"])["folded"], 1);
    assert_eq!(column(&home.rows(&["frames"]), "frame"), json!([2]));
    let actions = || column(home.json(&["rules"])["rules"].as_array().unwrap(), "action");
    assert_eq!(actions(), json!(["bark", "sit"]));
    home.json(&["forget", "--beast", "rex", "--action", "bark"]);
    assert_eq!(actions(), json!(["sit"]));
}

#[test]
fn an_imported_beast_has_the_same_frames_rules_and_future() {
    for seed in 10..14 {
        let (home, mut random) = experienced(seed);
        let other = Home::new().with_genome(&std::fs::read_to_string(home.path("genome.toml")).unwrap());
        other.replay(&[json!({ "pulse": 7, "beast": "native", "stimuli": ["other", "names", "first"] })]);
        home.json(&["export", "b0", "b0.beast"]);
        assert!(home.error(&["export", "b0", "b0.beast"]).contains("exists"));
        let file = home.path("b0.beast").display().to_string();
        other.json(&["import", &file]);
        assert!(other.error(&["import", &file]).contains("exists"));

        let frames = |home: &Home| without_ids(home.rows(&["frames", "--beast", "b0"]));
        assert_eq!(frames(&other), frames(&home), "seed {seed}");
        assert_eq!(other.json(&["rules", "--beast", "b0"])["rules"], home.json(&["rules"])["rules"]);
        assert_eq!(other.json(&["beast", "b0"])["vitals"], home.json(&["beast", "b0"])["vitals"]);
        // What is tied to the old clock does not travel, so the original makes the same trip.
        home.json(&["import", &file, "--replace"]);
        let mut future = random::input(&mut random, 300, 1);
        future[0]["pulse"] = 0.into();
        let actions = |home: &Home| {
            let actions = of_kind(&home.replay(&future), "action").into_iter();
            column(&actions.filter(|action| action["beast"] == "b0").collect::<Vec<_>>(), "action")
        };
        assert_eq!(actions(&other), actions(&home), "seed {seed}");
    }
}

#[test]
fn a_damaged_export_is_refused() {
    let home = trained();
    home.json(&["export", "rex", "rex.beast"]);
    let bytes = std::fs::read(home.path("rex.beast")).unwrap();
    home.write("cut.beast", &bytes[..bytes.len() - 9]);
    assert!(home.error(&["import", "cut.beast", "--beast", "max"]).contains("damaged or cut short"));
    assert!(home.error(&["import", "genome.toml"]).contains("not a file made by `neuler export`"));
}

#[test]
fn csv_keeps_names_as_text() {
    let home = Home::new().with_genome("or_well_known = 1\n[stimuli.'@pain']\nvalence = -2");
    home.replay(&["=1+1", "@pain"].map(|name| json!({ "beast": "a,\"b\"", "stimuli": [name] })));
    let csv = home.text(&["frames", "--csv"]);
    assert_eq!(csv.lines().nth(1).unwrap(), r#""a,""b""",1,answered,0,0,,,normal,,'=1+1,,'@pain,false,0.0,-2.0,-2.0"#);
}

#[test]
fn an_experiment_can_study_a_beasts_own_frames() {
    // The Python environment is shared with the research tests, and installing it needs this machine's settings.
    let inherited = std::env::vars().filter(|(name, _)| {
        name.starts_with("PIP_") || name.starts_with("SSL_") || name.to_lowercase().ends_with("_proxy")
    });
    let home = inherited.fold(trained().with_research_offline(), |home, (name, value)| home.set(&name, value));
    let home = home.set("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    let script = "import csv, json, os, random\n\
                  rows = list(csv.DictReader(open(os.environ['NEULER_DATASET'])))\n\
                  sample = random.Random(int(os.environ['NEULER_SEED'])).choices(rows, k=200)\n\
                  def mean(wanted):\n    \
                      outcomes = [float(row['outcome']) for row in sample if wanted(row)]\n    \
                      return sum(outcomes) / len(outcomes)\n\
                  json.dump({'metric': 'outcome', 'higher_is_better': True, 'baseline': mean(lambda row: True),\n    \
                      'treatment': mean(lambda row: row['action'] == 'come')}, open('results.json', 'w'))\n";
    home.write("study.py", script);
    let run = |beast| {
        ["run", "--hypothesis", "coming pays", "--code", "study.py", "--seeds", "4", "--json", "--dataset", beast]
    };
    let output: Value = serde_json::from_str(&home.text(&run("frames:rex"))).unwrap();
    assert_eq!(output["result"]["verdict"], "confirmed");
    assert!(home.error(&run("frames:max")).contains("no beast `max`"));
}
