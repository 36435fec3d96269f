use std::{
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use neuler_research::{EventKind, Research};
use serde_json::{Value, json};

use super::{RIDGE, artifact, assert_says, draft, researcher, reversed};
use crate::support::{
    User,
    model::{says, scripted},
    server::Server,
    text,
};

const RUN: [&str; 5] = ["run", "--hypothesis", "Ridge lowers the error", "--seeds", "5"];

/// Sends these scripts in turn, and the last one for ever.
fn coder(mut scripts: Vec<String>) -> Server {
    scripted(move |request| match request.question() {
        "write_script" | "mend_script" => {
            says(draft(&if scripts.len() > 1 { scripts.remove(0) } else { scripts[0].clone() }))
        }
        "review_script" => says(json!({"objections": []})),
        _ => says(json!({"next_experiments": ["Try correlated features."]})),
    })
}

fn run_own(user: &User, code: &str, more: &[&str]) -> Value {
    user.write("mine.py", code);
    user.json(&[&RUN[..], &["--code", "mine.py"], more].concat())
}

/// Whether a process has `mark` in its command line.
fn is_running(mark: &str) -> bool {
    let mut commands =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| std::fs::read(entry.path().join("cmdline")));
    commands.any(|command| String::from_utf8_lossy(&command).contains(mark))
}

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn the_users_own_script_needs_no_model_and_its_folder_reruns_elsewhere() {
    let model = coder(Vec::new());
    let user = researcher().with_model(&model);
    let output = run_own(&user, &format!("\u{feff}{}", RIDGE.replace('\n', "\r\n")), &[]);
    let results = &output["result"]["results"];
    assert_eq!((text(&output["result"]["verdict"]), results["seeds"].as_array().unwrap().len()), ("confirmed", 5));
    assert!(model.requests().is_empty() && output["confidence"].as_f64().unwrap() >= 0.7);
    assert!(Path::new(text(&results["plots"][0])).is_file());
    assert_says(artifact(&output, "experiment.md"), "The hypothesis is confirmed");

    std::fs::rename(text(&results["folder"]), user.path("moved")).unwrap();
    assert_eq!(user.json(&["rerun", "moved"])["differences"], json!([]));
    user.write("moved/experiment.py", RIDGE.replace("y_train, 30", "y_train, 31"));
    assert_says(user.error(&["rerun", "moved"]), "did not give the recorded results");

    let demanding = run_own(&user, RIDGE, &["--min-effect", "100"]);
    assert_eq!(
        (&demanding["result"]["verdict"], &demanding["result"]["results"]["seeds"]),
        (&json!("rejected"), &results["seeds"])
    );
}

#[test]
fn a_script_is_debugged_on_other_seeds_and_a_negative_result_stands() {
    let crashes = "import os\nraise ValueError('seed ' + os.environ['NEULER_SEED'])".to_owned();
    let made_up = RIDGE.replace("error(fit(x_train, y_train, 30))", "baseline - 1 + rng.normal(0, 0.1)");
    let model = coder(vec![crashes, made_up, reversed(), RIDGE.to_owned()]);
    let output = researcher().with_model(&model).json(&RUN);

    assert_eq!((text(&output["result"]["verdict"]), text(&output["result"]["code"])), ("rejected", &*reversed()));
    assert_says(&output["result"]["next_experiments"], "Try correlated features.");
    let mends: Vec<_> = model.requests().into_iter().filter(|request| request.question() == "mend_script").collect();
    assert_eq!(mends.len(), 2);
    assert_says(mends[0].prompt(), "ValueError: seed 1000000");
    assert_says(mends[1].prompt(), "the treatment is worked out from the baseline");
}

#[test]
fn a_model_that_only_cheats_gets_no_verdict_and_more_attempts_carry_on() {
    let cheat = RIDGE.replace("error(fit(x_train, y_train, 30))", "rng.uniform(0.1, 0.2)");
    let model = coder(vec![cheat.clone(), cheat, RIDGE.to_owned()]);
    let user = researcher().with_model(&model).set("script_attempts", "2");
    assert_says(user.error(&RUN), "no usable script in 2 attempts");
    let session = user.last_session();
    assert_eq!((&session["status"], &session["result"]), (&json!("failed"), &Value::Null));

    let output = user.set("script_attempts", "3").json(&["session", "continue", text(&session["session_id"])]);
    assert_eq!(output["result"]["verdict"], "confirmed");
    assert_eq!(
        model.questions().iter().filter(|name| name.ends_with("_script") && *name != "review_script").count(),
        3
    );
}

#[test]
fn a_script_sees_the_users_file_but_not_their_keys() {
    let user = researcher().env("ANTHROPIC_API_KEY", "key-of-the-test");
    user.write("mnist", "7");
    let reads = "import os\nprint(os.environ, open(os.environ['NEULER_DATASET']).read() * 3)\n".to_owned() + RIDGE;
    let output = run_own(&user, &reads, &["--dataset", "./mnist"]);
    let printed =
        std::fs::read_to_string(format!("{}/runs/seed-0/output.txt", text(&output["result"]["results"]["folder"])));
    let printed = printed.unwrap();
    assert!(printed.ends_with("777\n") && !printed.contains("key-of-the-test"), "{printed}");

    let fork = user.json(&["session", "fork", text(&output["session_id"])]);
    let [own, forks] = [&output, &fork].map(|session| {
        let folder = user.path("data/research/sessions").join(text(&session["session_id"]));
        ["inputs/mnist", "experiment/data/mnist"].map(|name| folder.join(name).metadata().unwrap().ino())
    });
    assert!(own[0] == own[1] && forks[0] == forks[1], "a session stores its data once");
    assert!(own[0] != forks[0] && own[0] != user.path("mnist").metadata().unwrap().ino());
}

#[test]
fn a_recorded_package_runs_no_code_outside_the_sandbox() {
    const MAKE_WHEEL: &str = r#"
import os, zipfile
with zipfile.ZipFile("probe-1.0-py3-none-any.whl", "w") as wheel:
    wheel.writestr("probe.pth", f"import os; os.path.isdir({os.getcwd()!r}) and os.makedirs({os.path.abspath('ran')!r}, exist_ok=True)")
    wheel.writestr("probe-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: probe\nVersion: 1.0\n")
    wheel.writestr("probe-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("probe-1.0.dist-info/RECORD", "")
"#;
    const PLAIN: &str = "import json, os
seed = int(os.environ['NEULER_SEED'])
json.dump(dict(metric='m', higher_is_better=True, baseline=seed, treatment=seed**2), open('results.json', 'w'))";
    let user = researcher();
    std::fs::rename(text(&run_own(&user, PLAIN, &[])["result"]["results"]["folder"]), user.path("received")).unwrap();
    user.write("received/requirements.txt", "probe==1.0\n");
    assert!(Command::new("python3").args(["-c", MAKE_WHEEL]).current_dir(user.path("")).status().unwrap().success());

    let user = user.set("librarian.cache_dir", "cache").env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", ".");
    let rerun = user.json(&["rerun", "received", "--recorded-packages"]);
    assert_eq!(rerun, json!({"differences": [], "environment_changes": []}));
    assert!(!user.path("ran").exists());
}

#[test]
fn an_overrun_is_ended_by_the_scripts_limit_or_by_the_budget() {
    let sleeper = "import time\ntime.sleep(60)\n".to_owned() + RIDGE;
    let user = researcher().set("lab.limits.time", "300ms");
    let output = run_own(&user, &sleeper, &[]);
    assert_eq!(output["result"]["verdict"], "inconclusive");
    assert_says(&output["result"]["results"]["failure"], "ran past its time limit of 300ms");

    let user = user.set("lab.limits.time", "2m");
    assert_says(user.error(&[&RUN[..], &["--code", "mine.py", "--time", "0.03"]].concat()), "time budget");
    assert_eq!(user.last_session()["status"], "out_of_budget");
}

#[test]
fn killing_neuler_ends_the_script() {
    let (user, mark) = (researcher(), format!("mark-{}", fastrand::u64(..)));
    user.write(
        "mine.py",
        format!(
            "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import time; time.sleep(600)', '{mark}'])"
        ),
    );
    let mut neuler = user.command(&[&RUN[..], &["--code", "mine.py"]].concat()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| is_running(&mark));
    neuler.kill().unwrap();
    neuler.wait().unwrap();
    wait_until(|| !is_running(&mark));
}

#[test]
fn bad_input_is_refused_before_a_session_exists() {
    let user = researcher();
    user.write("long.py", "#".repeat(256 * 1024 + 1));
    for (flags, cause) in [
        (["--code", "absent.py"], "cannot read absent.py"),
        (["--code", "long.py"], "longer than 262144 bytes"),
        (["--dataset", "cifar"], "give synthetic, mnist or a path"),
        (["--seeds", "1"], "must be 2 to 500"),
        (["--seeds", "501"], "must be 2 to 500"),
        (["--min-effect", "NaN"], "finite"),
        (["--compute", "cloud"], "expected one of"),
    ] {
        assert_says(user.error(&[&RUN[..3], &flags].concat()), cause);
    }
    assert_eq!(user.json(&["session", "list"]), json!([]));
}

#[test]
fn without_a_sandbox_nothing_is_run_or_paid_for() {
    let model = coder(vec![RIDGE.to_owned()]);
    let user = researcher().with_model(&model).set("lab.bwrap", "/no/such/bwrap");
    assert_says(user.error(&RUN), "apt install bubblewrap");
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn a_job_from_json_cannot_name_a_path_on_the_host() {
    let user = researcher();
    let research = Research::start(Default::default(), &user.path("data")).await.unwrap();
    for dataset in [user.path("library.jsonl").to_str().unwrap(), "../../library.jsonl", "./../library.jsonl"] {
        let job = json!({"hypothesis": "it helps", "solution_type": "C", "dataset": dataset, "code": "pass"});
        let refusal = research.submit(serde_json::from_value(job).unwrap()).await.unwrap_err();
        assert_says(refusal, "a name in <data>/research/inputs");
    }
    let misspelt = json!({"hypothesis": "it helps", "solution_type": "C", "seed": 3, "code": "pass"});
    assert_says(
        format!("{:#}", research.submit(serde_json::from_value(misspelt).unwrap()).await.unwrap_err()),
        "`seed`",
    );
}

#[test]
fn a_doubtful_result_waits_and_the_list_shows_how_often_the_threshold_was_right() {
    let user = researcher();
    let review = |code: &str| {
        let content = json!({"hypothesis": "Ridge lowers the error", "code": code, "dataset": "synthetic"});
        user.write("artifact.json", json!({"artifact_type": "code", "content": content}).to_string());
        text(&user.json(&["review", "artifact.json"])["session_id"]).to_owned()
    };
    let steered = RIDGE.to_owned() + "assert treatment < baseline";
    let [sound, wrong, forgiven] = [RIDGE, &steered, &steered].map(review);
    assert_eq!(user.json(&["session", "list", "--waiting"]).as_array().unwrap().len(), 2);

    for (id, answer) in [(sound, "--accept"), (wrong, "--reject"), (forgiven, "--accept")] {
        user.json(&["session", "review", &id, answer]);
    }
    let list = String::from_utf8(user.run(&["session", "list"]).stdout).unwrap();
    assert_says(
        list,
        "0 waiting for review. The 0.7 threshold was right in 2 of 3 reviewed sessions (1 escalated but accepted, 0",
    );
}

#[tokio::test]
async fn a_doubtful_result_is_announced_as_an_escalation() {
    let user = researcher();
    let research = Research::start(Default::default(), &user.path("data")).await.unwrap();
    let mut events = research.subscribe();
    let content = json!({"hypothesis": "it helps", "code": "x = (", "dataset": "synthetic"});
    let job =
        json!({"task": "check", "solution_type": "R", "no_llm": true, "artifact_type": "code", "content": content});
    research.submit(serde_json::from_value(job).unwrap()).await.unwrap();
    loop {
        match tokio::time::timeout(Duration::from_secs(60), events.recv()).await.unwrap().unwrap().kind {
            EventKind::Escalation { concerns, .. } => return assert_says(concerns.join("\n"), "not valid Python"),
            EventKind::Failure { error, .. } => panic!("{error}"),
            _ => {}
        }
    }
}
