use std::{os::unix::fs::MetadataExt, process::Stdio};

use neuler_research::{EventKind, Job, Research, Status};

use super::*;

const QUESTIONS: [&str; 4] = ["rewrite_query", "judge_papers", "survey", "check_survey"];

/// At these prices a scripted reply costs $0.003, and the reservation for one is about $0.17.
fn paying(user: User, model: &Server) -> User {
    user.with_model(model).set("model.main_price.input", "1").set("model.main_price.output", "20")
}

fn cost(session: &Value) -> f64 {
    (session["spent"]["cost_usd"].as_f64().unwrap() * 1e6).round() / 1e6
}

#[test]
fn a_fork_reuses_its_parents_steps_and_leaves_it_alone() {
    let model = model::scripted(sound_reply);
    let user = user().with_model(&model);
    let outcome = user.json(&SCOUT);
    let parent = user.last_session();
    assert_eq!(
        (&parent["status"], &parent["solution_type"], &parent["task"]),
        (&json!("completed"), &json!("A"), &json!(TOPIC))
    );

    let fork = user.json(&["session", "fork", &text(&outcome["session_id"])[..8]]);
    let forked = user.last_session();
    assert_eq!((&forked["status"], &forked["parent_session_id"]), (&json!("forked"), &outcome["session_id"]));
    assert_eq!(user.json(&["session", "continue", text(&fork["session_id"])])["result"], outcome["result"]);
    assert_eq!(model.questions(), QUESTIONS);
    assert_eq!(user.json(&["session", "show", text(&outcome["session_id"])]), parent);
}

/// A known failure of other systems: a failed run cannot be resumed.
#[test]
fn a_run_killed_at_any_question_continues_elsewhere_without_asking_the_earlier_ones_again() {
    for (answered, fatal) in QUESTIONS.into_iter().enumerate() {
        let mut first_time = true;
        let model = model::scripted(move |request| {
            if request.question() == fatal && std::mem::take(&mut first_time) {
                Reply::hang()
            } else {
                sound_reply(request)
            }
        });
        let user = paying(user(), &model);
        let mut scout = user.command(&SCOUT).stderr(Stdio::null()).spawn().unwrap();
        model.wait_for(|request| request.question() == fatal);
        let session = user.last_session();
        let id = text(&session["session_id"]);
        assert!(user.error(&["session", "continue", id]).contains("running already"));
        scout.kill().unwrap();
        scout.wait().unwrap();
        assert!(cost(&session) > 0.16, "the unanswered call counts as spent");

        let elsewhere = paying(User::new(), &model);
        std::fs::rename(user.path("data"), elsewhere.path("data")).unwrap();
        drop(user);
        assert_eq!(ids(&elsewhere.json(&["session", "continue", id])).len(), 9);
        assert_eq!(model.questions(), [&QUESTIONS[..=answered], &QUESTIONS[answered..]].concat());
    }
}

#[test]
fn no_call_is_made_that_the_budget_could_not_pay_for() {
    let model = model::scripted(sound_reply);
    let user = paying(user(), &model);
    assert!(user.error(&with(&SCOUT, &["--cost", "0.1"])).contains("larger --cost"));
    assert!(model.requests().is_empty());

    let id = text(&user.last_session()["session_id"]).to_owned();
    user.error(&["session", "continue", &id, "--cost", "0.169"]);
    let session = user.last_session();
    assert_eq!((&session["status"], cost(&session), model.requests().len()), (&json!("out_of_budget"), 0.003, 1));

    user.json(&["session", "continue", &id, "--cost", "1"]);
    assert_eq!(model.questions(), QUESTIONS);
    assert_eq!(cost(&user.last_session()), 0.012);
}

#[test]
fn the_time_budget_stops_a_model_that_hangs() {
    let user = user();
    let hanging = model::scripted(|_| Reply::hang());
    let user = user.with_model(&hanging);
    assert!(user.error(&with(&SCOUT, &["--time", "0.01"])).contains("larger --time"));
    let session = user.last_session();
    assert_eq!(session["status"], "out_of_budget");

    let working = model::scripted(sound_reply);
    user.with_model(&working).json(&["session", "continue", text(&session["session_id"]), "--time", "5"]);
}

#[test]
fn a_file_that_claims_less_than_no_time_is_continued() {
    let user = user();
    user.json(&SCOUT);
    let mut session = user.last_session();
    (session["status"], session["spent"]["time_min"]) = (json!("in_progress"), json!(-1e308));
    let id = text(&session["session_id"]);
    user.write(&format!("data/research/sessions/{id}/session.json"), session.to_string());
    assert_eq!(ids(&user.json(&["session", "continue", id])).len(), 9);
}

#[test]
fn bad_requests_are_refused_before_a_session_exists() {
    let user = user();
    assert!(user.error(&["scout", "--topic", " "]).contains("empty"));
    assert!(user.error(&with(&SCOUT, &["--cost=-1"])).contains("cost budget"));
    assert!(user.error(&with(&SCOUT, &["--time", "NaN"])).contains("time budget"));
    assert!(user.error(&["session", "show", "../../x"]).contains("no session"));
    assert_eq!(user.json(&["session", "list"]), json!([]));
}

#[test]
fn a_session_from_a_newer_version_is_not_touched() {
    let user = user();
    let outcome = user.json(&SCOUT);
    let id = text(&outcome["session_id"]);
    let (file, newer) = (format!("data/research/sessions/{id}/session.json"), json!({"version": 99}).to_string());
    user.write(&file, &newer);
    assert!(user.error(&["session", "continue", id]).contains("newer Neuler"));
    assert_eq!(std::fs::read_to_string(user.path(&file)).unwrap(), newer);
}

#[test]
fn a_daemon_keeps_its_daily_cap_across_sessions_and_restarts() {
    let (model, collector, user) = (model::scripted(sound_reply), Server::start(|_| Reply::new(200, "")), user());
    std::fs::create_dir_all(user.path("research/inputs")).unwrap();
    std::fs::rename(user.path("papers.jsonl"), user.path("research/inputs/papers.jsonl")).unwrap();
    let settings = json!({
        "daily_cost_usd": 0.2,
        "model": {"url": model.url, "main_price": {"input": 0, "output": 20}},
        "librarian": {"embedding_model": "none", "cache_dir": user.path("cache")},
        "trace": {"url": collector.url},
    });
    let job =
        |corpus| serde_json::from_value::<Job>(json!({"task": TOPIC, "solution_type": "A", "corpus": corpus})).unwrap();

    // A session costs $0.008, and a call needs $0.164 to be free: the fifth session runs out.
    let endings = (0..5).map(|_| {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let research =
                Research::start(serde_json::from_value(settings.clone()).unwrap(), &user.path("")).await.unwrap();
            assert!(research.submit(job("../papers.jsonl")).await.is_err(), "a job may name no path");
            let mut events = research.subscribe();
            let id = research.submit(job("papers.jsonl")).await.unwrap();
            loop {
                match events.recv().await.unwrap().kind {
                    EventKind::Step { index, name, .. } => {
                        assert_eq!(research.show(id).await.unwrap().steps[index].name, name)
                    }
                    EventKind::Result { status, .. } | EventKind::Failure { status, .. } => return status,
                    _ => {}
                }
            }
        })
    });
    assert_eq!(endings.collect::<Vec<_>>(), [&[Status::Completed; 4][..], &[Status::OutOfBudget]].concat());
    assert_eq!(model.requests().len(), 19);
}

#[test]
fn a_session_is_listed_however_its_file_is_laid_out_and_only_its_owner_can_enter() {
    let user = user();
    user.json(&SCOUT);
    let (listed, mut session) = (user.json(&["session", "list"]), user.last_session());
    let folder = format!("data/research/sessions/{}", text(&session["session_id"]));
    assert_eq!(user.path(&folder).metadata().unwrap().mode() & 0o077, 0);
    session.sort_all_objects();
    for layout in [format!("{session}"), format!("{session:#}")] {
        user.write(&format!("{folder}/session.json"), layout);
        assert_eq!(user.json(&["session", "list"]), listed);
    }
}
