//! The daemon's subjects and commands.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Broker, Home, ask, column, eventually, listen, next, next_where, random, try_ask};
use crate::trainer::dog;

#[tokio::test]
async fn a_stimulus_gives_a_receipt_an_action_and_a_frame() {
    let (broker, home) = (Broker::start(), dog("or_well_known = 2\nresponse_waiting_period = 9000"));
    let (_daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "10ms"]), broker.client().await);
    let (mut actions, mut frames) =
        (listen(&client, "neuler.action.rex").await, listen(&client, "neuler.frame.*").await);
    let (mut situations, mut pulses) =
        (listen(&client, "neuler.situation.rex").await, listen(&client, "neuler.pulse").await);

    let receipt = ask(&client, "neuler.stimulus.rex", " call, ").await;
    let action = next(&mut actions).await;
    assert_eq!(json!([receipt["role"], receipt["action"], receipt["id"]]), json!(["unfamiliar", "bark", action["id"]]));
    assert_eq!(next(&mut situations).await["node"], json!({ "state": "normal", "contexts": [] }));
    next_where(&mut pulses, |pulse| pulse["stimuli"] == 1 && pulse["actions"] == 1 && pulse["lag_ms"].is_f64()).await;

    let receipt = ask(&client, "neuler.stimulus.rex", json!({ "stimuli": ["call"], "data": { "from": "hall" } })).await;
    let action = next(&mut actions).await;
    assert_eq!(json!([receipt["role"], receipt["due_pulse"]]), json!(["attended", action["pulse"]]));
    assert_eq!(json!([action["delayed"], action["frame"], action["data"]]), json!([true, 1, { "from": "hall" }]));
    assert_eq!(ask(&client, "neuler.stimulus.rex", "praise").await["role"], "reply");
    let changes = [next(&mut frames).await, next(&mut frames).await, next(&mut frames).await];
    assert_eq!(
        (column(&changes, "status"), column(&changes, "action")),
        (json!(["open", "open", "answered"]), json!([null, "bark", "bark"]))
    );
    assert!(changes[2]["closed_at"].is_string());

    let stream = async_nats::jetstream::new(client.clone()).get_stream("NEULER_ACTIONS").await.unwrap();
    assert_eq!(stream.get_raw_message(2).await.unwrap().headers.get("Nats-Msg-Id").unwrap().as_str(), action["id"]);
    assert_eq!(ask(&client, "$SRV.PING", "").await["name"], "neuler");
    assert_eq!(home.rows(&["frames"]).len(), 1, "read through the daemon");
}

#[tokio::test]
async fn the_live_daemon_agrees_with_replay() {
    let mut random = Rng::with_seed(5);
    let genome = random::genome(&mut random);
    let (broker, home, again) =
        (Broker::without_jetstream(), Home::new().with_genome(&genome), Home::new().with_genome(&genome));
    let (daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "2ms"]), broker.client().await);
    assert!(
        daemon.log().contains("JetStream is not available, so neuler.queue.* and the stream NEULER_ACTIONS are off")
    );
    let mut input = random::input(&mut random, 800, 4);
    for line in &mut input {
        let subject = format!("neuler.stimulus.{}", line["beast"].as_str().unwrap());
        line["pulse"] = ask(&client, &subject, random::body(line)).await["pulse"].clone();
    }
    let is_quiet = |status: Value| status["waiting"] == 0 && status["delayed"] == 0;
    eventually("quiet", async || is_quiet(ask(&client, "neuler.api.status", "").await).then_some(())).await;
    again.replay(&input);
    let timeless = |home: &Home| {
        let mut frames = home.rows(&["frames"]);
        frames.iter_mut().for_each(|frame| frame.as_object_mut().unwrap().retain(|key, _| !key.ends_with("_at")));
        frames
    };
    assert!(timeless(&home).len() > 50);
    assert_eq!(timeless(&home), timeless(&again));
}

#[tokio::test]
async fn a_bad_message_is_rejected_with_its_cause() {
    let (broker, home) = (Broker::start(), Home::new().set("NEULER_NATS__PREFIX", "my.home"));
    let (_daemon, client) = (home.serve(&["--nats", &broker.url()]), broker.client().await);
    let mut rejected = listen(&client, "my.home.rejected").await;
    let cases = [
        ("rex", r#"{"stimulus":["food"]}"#.to_owned(), "did you mean `stimuli`?"),
        ("rex", r#"{"vitals":{"enrgy":1}}"#.into(), "did you mean `energy`?"),
        ("rex", r#"["food"]"#.into(), "expected an object"),
        ("rex", "x".repeat((256 << 10) + 1), "over the limit of 262144 bytes"),
        ("rex", format!(r#"{{"stimuli":{}"#, "[".repeat(100_000)), "invalid type"),
        ("web.example", "food".into(), "%2E"),
    ];
    for (beast, body, cause) in cases {
        assert!(
            try_ask(&client, &format!("my.home.stimulus.{beast}"), body).await.unwrap_err().contains(cause),
            "{cause}"
        );
        assert!(next(&mut rejected).await["cause"].as_str().unwrap().contains(cause));
    }
    client.publish("my.home.queue.rex", "{".into()).await.unwrap();
    assert_eq!(next(&mut rejected).await["subject"], "my.home.queue.rex");
    let status = home.json(&["status"]);
    assert_eq!(json!([status["rejected"], status["beasts"]]), json!([7, 0]));
}

#[tokio::test]
async fn a_reply_subject_cannot_make_the_daemon_publish_for_the_sender() {
    let (broker, home) = (Broker::start(), dog(""));
    let (_daemon, client) = (home.serve(&["--nats", &broker.url()]), broker.client().await);
    let mut actions = listen(&client, "neuler.action.*").await;
    client.publish_with_reply("neuler.stimulus.rex", "neuler.action.max", "leaf".into()).await.unwrap();
    ask(&client, "neuler.stimulus.rex", "leaf").await;
    ask(&client, "neuler.stimulus.rex", "call").await;
    assert_eq!(next(&mut actions).await["event"], "action");
}

#[tokio::test]
async fn under_overload_every_stimulus_is_applied_or_counted() {
    let (broker, home) = (Broker::without_jetstream(), dog(""));
    let (_daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "20ms"]), broker.client().await);
    let (sent, body) = (400_000, bytes::Bytes::from("call"));
    let mut rejected = listen(&client, "neuler.rejected").await;
    for index in 0..sent {
        client.publish(format!("neuler.stimulus.b{}", index % 5000), body.clone()).await.unwrap();
    }
    let counted = async || {
        let status = ask(&client, "neuler.api.status", "").await;
        let [applied, dropped] = ["stimuli", "dropped"].map(|key| status[key].as_u64().unwrap());
        (applied + dropped == sent).then_some(dropped)
    };
    let mut unreported = eventually("every stimulus", counted).await;
    while unreported > 0 {
        unreported -= next(&mut rejected).await["count"].as_u64().unwrap();
    }
}

#[tokio::test]
async fn sigterm_answers_what_was_accepted() {
    let (broker, home) = (Broker::start(), dog("or_well_known = 100000"));
    let (mut daemon, client) = (home.serve(&["--nats", &broker.url()]), broker.client().await);
    let (mut receipts, mut actions) = (listen(&client, "mine").await, listen(&client, "neuler.action.rex").await);
    for _ in 0..20_000 {
        client.publish_with_reply("neuler.stimulus.rex", "mine", "call".into()).await.unwrap();
    }
    listen(&client, "all.have.reached.the.broker").await;
    daemon.stop();
    for _ in 0..20_000 {
        assert_eq!(next(&mut receipts).await["id"], next(&mut actions).await["id"]);
    }
    let _daemon = home.serve(&["--nats", &broker.url()]);
    assert_eq!(
        ask(&client, "neuler.stimulus.rex", "call").await["id"],
        next(&mut actions).await["id"],
        "nothing is sent twice"
    );
}

#[tokio::test]
async fn sighup_reloads_a_good_genome_and_keeps_the_old_for_a_bad_one() {
    let (broker, home) = (Broker::start(), dog("or_well_known = 100"));
    let (mut daemon, client) = (home.serve(&["--nats", &broker.url()]), broker.client().await);
    let action = async || ask(&client, "neuler.stimulus.rex", "call").await["action"].clone();
    let genome = std::fs::read_to_string(home.path("genome.toml")).unwrap();
    assert_eq!(action().await, "bark");
    home.write("genome.toml", genome.replace("action = \"bark\"", "action = \"howl\""));
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("unknown action `howl`");
    assert_eq!(action().await, "bark");
    home.write("genome.toml", genome.replace("action = \"bark\"", "action = \"bite\""));
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("reloaded the genome");
    assert_eq!(action().await, "bite");
    assert_eq!(home.json(&["beast", "rex"])["tree"][0]["stimuli"][0]["samples"], 3);
}

#[tokio::test]
async fn with_no_url_it_runs_its_own_broker_which_dies_with_it() {
    let home = Home::new();
    let mut daemon = home.serve(&["--pulse", "20ms"]);
    let url = daemon.ready["nats"].as_str().unwrap().to_owned();
    let token = std::fs::read_to_string(home.path("data/nats/token")).unwrap();
    for file in ["data/nats/token", "data/nats/nats.conf", "data/daemon.json"] {
        assert_eq!(home.path(file).metadata().unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
    assert!(
        url.starts_with("nats://127.0.0.1:")
            && async_nats::connect(&url).await.is_err()
            && !daemon.log().contains(&token)
    );

    let name = "Шарик the 2.nd";
    let mut watch = home.start(&["watch", name, "--json"]);
    watch.wait_for_log("Watching");
    home.json(&["test-mode", name, "on"]);
    assert_eq!(column(&home.rows(&["send", name, "call"]), "event"), json!(["stored", "action"]));
    let mut watched = BufReader::new(watch.child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(watched.any(|line| line.contains("frame_begun") && line.contains(name)));
    assert!(home.error(&["serve"]).contains("another neuler process is using this folder"));

    daemon.kill();
    eventually("the broker's end", async || TcpStream::connect(&url["nats://".len()..]).err()).await;
    assert!(home.error(&["send", "rex", "call"]).contains("no daemon is running"));
    assert_eq!(home.serve(&[]).ready["nats"], url, "clients find it where it was");
}

#[tokio::test]
async fn bodies_larger_than_the_brokers_limit_go_in_parts() {
    let mut random = Rng::with_seed(2);
    let (broker, home) = (Broker::with("max_payload: 4096"), Home::new().with_genome(&random::genome(&mut random)));
    home.replay(&random::input(&mut random, 3000, 1));
    let frames = home.rows(&["frames"]);
    let _daemon = home.serve(&["--nats", &broker.url(), "--pulse", "1h"]);
    assert_eq!(home.rows(&["frames"]), frames);
    assert!(home.json(&["export", "b0", "b0.beast"])["bytes"].as_u64().unwrap() > 8192);
    assert_eq!(home.json(&["import", "b0.beast", "--beast", "twin"])["frames"], frames.len());
}

#[tokio::test]
async fn an_action_starts_research_and_the_review_is_the_reply() {
    let broker = Broker::start();
    let home = Home::new().set("NEULER_GENOME", "lab").set("NEULER_JOBS__SCOUT__CORPUS", "library.jsonl");
    let home = home.with_research_offline();
    home.write(
        "data/research/inputs/library.jsonl",
        json!({ "id": "p1", "title": "Operator splitting", "abstract": "Splitting helps." }).to_string(),
    );
    let (_daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "20ms"]), broker.client().await);
    let (mut actions, mut frames) =
        (listen(&client, "neuler.action.ada").await, listen(&client, "neuler.frame.ada").await);
    let mut escalations = listen(&client, "neuler.research.escalation").await;

    let data = json!({ "topic": "operator splitting", "budget": { "cost_usd": 1000 } });
    ask(&client, "neuler.stimulus.ada", json!({ "stimuli": ["question"], "data": data })).await;
    assert_eq!(next(&mut actions).await["action"], "survey_literature");
    let session = next(&mut escalations).await["session_id"].clone();
    let action = next(&mut actions).await;
    assert_eq!(json!([action["action"], action["data"]["session_id"]]), json!(["ask_for_review", session]));
    assert_eq!(ask(&client, "neuler.research.show", json!({ "session_id": session })).await["budget"]["cost_usd"], 0.5);

    home.text(&["session", "review", session.as_str().unwrap(), "--accept"]);
    let frame = next_where(&mut frames, |frame| frame["response"] == json!(["review_accepted"])).await;
    assert_eq!(json!([frame["frame"], frame["action"], frame["outcome"]]), json!([1, "survey_literature", 4.0]));
}
