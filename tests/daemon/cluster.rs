//! Many daemons on one JetStream.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_nats::Client;
use async_nats::jetstream::{self, message::PublishMessage};
use fastrand::Rng;
use futures::StreamExt;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Broker, Daemon, Home, ask, eventually, listen, next, next_where, number_from, random, try_ask};
use crate::trainer::FEELINGS;

const BEASTS: usize = 12;
const HELD_PULSES: u64 = 2;

/// Every stimulus has a reflex, so the actions, with their data and pulses, are a record of the input.
fn genome() -> String {
    let reflex =
        |name| format!("[[reflexes]]\nstimuli = [\"{name}\"]\naction = \"a\"\nalternatives = [\"b\", \"c\"]\n");
    let reflexes = ["cue0", "cue1", "praise", "scold"].map(reflex).concat();
    format!(
        "{FEELINGS}[vitals.v]\nnorm = [30, 100]\ndrift = -0.25\n[actions.a]\n[actions.b]\nimpact = {{ v = 8 }}\n[actions.c]\n{reflexes}"
    )
}

struct Node {
    home: Home,
    daemon: Daemon,
}

fn home(url: &str) -> Home {
    let home = Home::new().with_genome(&genome()).set("NATS_URL", url).set("NEULER_PULSE", "50ms");
    home.set("NEULER_CLUSTER__PARTITIONS", 6).set("NEULER_CLUSTER__SNAPSHOT_BYTES", 300_000)
}

/// In a new folder each time, as after the loss of a disk.
fn node(url: &str) -> Node {
    let home = home(url);
    Node { daemon: home.serve(&["--cluster"]), home }
}

/// Waits until this many daemons share the partitions evenly, and all of them answer.
async fn balanced(home: &Home, daemons: usize) -> Value {
    let even = async || {
        let status: Value = serde_json::from_slice(&home.run(&["cluster", "status", "--json"]).stdout).ok()?;
        let mut shares = BTreeMap::new();
        for partition in status["partitions"].as_array()?.iter().filter(|partition| partition["serving"] == true) {
            *shares.entry(partition["holder"].to_string()).or_insert(0) += 1;
        }
        (Vec::from_iter(shares.into_values()) == vec![6 / daemons; daemons]).then_some(status)
    };
    eventually("an even share of partitions", even).await
}

fn start_load(client: &Client, stop: &Arc<AtomicBool>) -> tokio::task::JoinHandle<u64> {
    let (runtime, client, stop) = (tokio::runtime::Handle::current(), client.clone(), stop.clone());
    // On a thread of its own, as the test blocks while it runs commands.
    tokio::task::spawn_blocking(move || runtime.block_on(load(client, stop)))
}

/// Queues numbered stimuli, each until it is acknowledged. Returns how many.
async fn load(client: Client, stop: Arc<AtomicBool>) -> u64 {
    let jetstream = jetstream::ContextBuilder::new().timeout(Duration::from_millis(500)).build(client);
    let mut random = Rng::with_seed(1);
    for number in 0..1_000_000 {
        if stop.load(Relaxed) {
            return number;
        }
        let (beast, name) = (random.usize(..BEASTS), ["cue0", "cue1", "praise", "scold"][random.usize(..4)]);
        let body = json!({ "stimuli": [name], "data": number }).to_string();
        let message = PublishMessage::build().message_id(number.to_string()).payload(body.into());
        let send =
            async || jetstream.send_publish(format!("neuler.queue.b{beast}"), message.clone()).await.ok()?.await.ok();
        eventually("the queue to take a stimulus", send).await;
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    unreachable!("the test stops the load")
}

/// Checks that each stimulus was applied once, and that the frames are those of a replay on one machine.
async fn assert_equals_replay(client: &Client, reader: &Home, sent: u64) {
    let is_done = async || {
        let status = try_ask(client, "neuler.api.status", "").await.ok()?;
        let queue = jetstream::new(client.clone()).get_stream("NEULER_QUEUE").await.ok()?;
        (queue.cached_info().state.messages == 0 && status["waiting"] == 0 && status["delayed"] == 0).then_some(())
    };
    eventually("the queue to empty", is_done).await;
    let (mut actions, mut read) = (BTreeMap::new(), 0);
    let all_actions = async || {
        let stream = jetstream::new(client.clone()).get_stream("NEULER_ACTIONS").await.ok()?;
        let sequences = futures::stream::iter(read + 1..=stream.cached_info().state.last_sequence);
        let mut messages = sequences.map(|sequence| stream.get_raw_message(sequence)).buffered(64);
        while let Some(message) = messages.next().await {
            let action: Value = serde_json::from_slice(&message.ok()?.payload).unwrap();
            assert_eq!(
                *actions.entry(action["data"].as_u64().unwrap()).or_insert_with(|| action.clone()),
                action,
                "applied twice"
            );
            read += 1;
        }
        (actions.len() as u64 == sent).then_some(())
    };
    eventually("an action for every stimulus", all_actions).await;

    let line = |action: &Value| {
        let pulse = action["pulse"].as_u64().unwrap() - if action["delayed"] == true { HELD_PULSES } else { 0 };
        json!({ "pulse": pulse, "beast": action["beast"], "stimuli": action["stimulus"] })
    };
    let mut input: Vec<_> = actions.values().map(line).collect();
    input.sort_by_key(|line| line["pulse"].as_u64());
    let alone = Home::new().with_genome(&genome());
    alone.replay(&input);
    assert!(comparable(&alone).len() > 100);
    assert!(comparable(reader) == comparable(&alone), "the cluster's frames differ from a replay's");
}

fn comparable(home: &Home) -> Vec<Value> {
    let mut frames = home.rows(&["frames"]);
    frames.iter_mut().for_each(|frame| {
        frame.as_object_mut().unwrap().retain(|key, _| !key.ends_with("_id") && !key.ends_with("_at"))
    });
    frames.sort_by_key(|frame| frame["beast"].to_string());
    frames
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_two_of_three_daemons_loses_nothing_and_repeats_nothing() {
    let broker = Broker::start();
    let mut nodes = vec![node(&broker.url()), node(&broker.url()), node(&broker.url())];
    balanced(&nodes[0].home, 3).await;
    let (client, stop) = (broker.client().await, Arc::new(AtomicBool::new(false)));
    let sender = start_load(&client, &stop);
    for left in [2, 1] {
        tokio::time::sleep(Duration::from_secs(1)).await;
        nodes.remove(0).daemon.kill();
        balanced(&nodes[0].home, left).await;
    }
    stop.store(true, Relaxed);
    assert_equals_replay(&client, &nodes[0].home, sender.await.unwrap()).await;
    let stream = jetstream::new(client).get_stream("NEULER_PARTITION_0").await.unwrap();
    assert!(stream.cached_info().state.first_sequence > 1, "a snapshot has cut the stream");
}

/// `NEULER_TEST_FIRST_SEED` picks another order of faults.
#[tokio::test(flavor = "multi_thread")]
async fn faults_of_daemons_and_brokers_leave_the_frames_of_a_replay() {
    let (mut brokers, mut random) = (Broker::cluster(), Rng::with_seed(number_from("NEULER_TEST_FIRST_SEED", 0)));
    let url = brokers.iter().map(Broker::url).collect::<Vec<_>>().join(",");
    let (mut nodes, reader) = (vec![node(&url), node(&url), node(&url)], home(&url));
    balanced(&reader, 3).await;
    let (client, stop) = (brokers[0].client().await, Arc::new(AtomicBool::new(false)));
    let sender = start_load(&client, &stop);
    let mut faults = ["kill", "pause", "broker", "stop"];
    random.shuffle(&mut faults);
    for fault in faults {
        tokio::time::sleep(Duration::from_millis(random.u64(300..1500))).await;
        let (victim, began) = (random.usize(..3), Instant::now());
        match fault {
            "kill" => nodes[victim].daemon.kill(),
            "pause" => nodes[victim].daemon.signal(Signal::STOP),
            "stop" => nodes[victim].daemon.stop(),
            _ => {
                brokers[victim].process.kill();
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        }
        balanced(&reader, if fault == "broker" { 3 } else { 2 }).await;
        println!("{fault}: serving again after {:.1?}", began.elapsed());
        match fault {
            "pause" => nodes[victim].daemon.signal(Signal::CONT),
            "broker" => brokers[victim].restart(),
            _ => nodes[victim] = node(&url),
        }
        balanced(&reader, 3).await;
    }
    stop.store(true, Relaxed);
    assert_equals_replay(&client, &reader, sender.await.unwrap()).await;
}

#[tokio::test]
async fn a_daemon_that_was_paused_can_neither_store_nor_act() {
    let broker = Broker::start();
    let (mut first, client) = (node(&broker.url()), broker.client().await);
    let mut actions = listen(&client, "neuler.action.rex").await;
    first.daemon.signal(Signal::STOP);
    let second = node(&broker.url());
    balanced(&second.home, 1).await;
    // The paused daemon hears this too, and still has its engine when it wakes.
    let receipt = ask(&client, "neuler.stimulus.rex", json!({ "stimuli": ["cue0"], "data": 1 })).await;
    first.daemon.signal(Signal::CONT);
    first.daemon.wait_for_log("lost a partition");
    balanced(&first.home, 2).await;
    ask(&client, "neuler.stimulus.rex", json!({ "stimuli": ["cue0"], "data": 2 })).await;
    assert_eq!(next(&mut actions).await["id"], receipt["id"]);
    assert_eq!(next(&mut actions).await["data"], 2);
    assert_eq!(first.home.json(&["beast", "rex"])["actions"], 2);
    assert_eq!(second.home.json(&["why", receipt["id"].as_str().unwrap()])["beast"], "rex");
}

#[tokio::test]
async fn a_planned_stop_does_not_wait_for_the_lease_and_a_store_can_move_in() {
    let (broker, mut random) = (Broker::start(), Rng::with_seed(8));
    let single = Home::new().with_genome(&random::genome(&mut random));
    single.replay(&random::input(&mut random, 4000, 30));
    let homes = [(); 2].map(|()| home(&broker.url()).set("NEULER_CLUSTER__LEASE", "10m"));
    let mut daemons = homes.each_ref().map(|home| home.serve(&["--cluster"]));
    balanced(&homes[0], 2).await;

    assert_eq!(homes[0].json(&["cluster", "import", single.path("data").to_str().unwrap()])["beasts"], 30);
    assert_eq!(homes[1].json(&["beasts", "--limit", "3"])["beasts"][2]["beast"], "b10");
    assert_eq!(homes[1].rows(&["recall", "--stimulus", "s1", "--limit", "7"]).len(), 7);
    let console = daemons[1].ready["console"].as_str().unwrap().split('/').nth(2).unwrap().to_owned();
    let token = std::fs::read_to_string(homes[1].path("data/console/token")).unwrap();
    for beast in 0..6 {
        let request = format!(
            "POST /stimulus/new{beast} HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: 4\r\n\r\ncue0"
        );
        let mut socket = std::net::TcpStream::connect(&console).unwrap();
        std::io::Write::write_all(&mut socket, request.as_bytes()).unwrap();
        assert!(
            std::io::read_to_string(socket).unwrap().contains(r#""role":"unfamiliar""#),
            "any daemon's webhook serves any beast"
        );
    }
    daemons[0].stop();
    balanced(&homes[1], 1).await;
    assert!(comparable(&homes[1]) == comparable(&single));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_job_whose_worker_dies_goes_on_elsewhere_from_its_last_step() {
    use axum::{Json, Router, extract::State, routing::post};
    // A model that gives useless answers at once, except that it never answers its second question.
    type Asked = Arc<std::sync::Mutex<Vec<String>>>;
    let model = async |State(asked): State<Asked>, Json(request): Json<Value>| {
        let question = request["response_format"]["json_schema"]["name"].to_string();
        let count = asked.lock().map(|mut asked| (asked.push(question), asked.len()).1).unwrap();
        if count == 2 {
            std::future::pending::<()>().await;
        }
        let message = json!({ "content": json!({ "queries": ["splitting"] }).to_string() });
        Json(
            json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": { "prompt_tokens": 1, "completion_tokens": 1 } }),
        )
    };
    let (asked, listener) = (Asked::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let model_url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, Router::new().route("/v1/chat/completions", post(model)).with_state(asked.clone()))
            .into_future(),
    );

    let broker = Broker::start();
    let homes = [(); 3].map(|()| {
        let home = home(&broker.url())
            .set("NEULER_RESEARCH__MODEL__URL", &model_url)
            .set("NEULER_RESEARCH__MODEL__MAIN", "scripted");
        home.with_research_offline()
    });
    homes[0].write(
        "data/research/inputs/library.jsonl",
        json!({ "id": "p1", "title": "Operator splitting", "abstract": "Splitting helps." }).to_string(),
    );
    let (mut worker, client) = (homes[0].serve(&["--cluster"]), broker.client().await);
    let mut events = listen(&client, "neuler.research.event.*").await;
    let job = json!({ "solution_type": "A", "task": "operator splitting", "corpus": "library.jsonl" });
    let id = ask(&client, "neuler.research.submit", job).await["session_id"].clone();
    next_where(&mut events, |event| event["event"] == "step" && event["name"] == "rewrite_query").await;
    eventually("the second question", async || (asked.lock().unwrap().len() == 2).then_some(())).await;
    tokio::time::sleep(Duration::from_millis(500)).await;
    worker.kill();

    let _heir = homes[1].serve(&["--cluster"]);
    let ending = next_where(&mut events, |event| event["event"] == "result" || event["event"] == "failure").await;
    assert_eq!(json!([ending["event"], ending["session_id"]]), json!(["result", id]), "{ending}");
    assert_eq!(asked.lock().unwrap().iter().filter(|question| question.contains("rewrite_query")).count(), 1);
    let _reader = homes[2].serve(&["--cluster"]);
    let session: Value =
        serde_json::from_str(&homes[2].text(&["session", "show", id.as_str().unwrap(), "--json"])).unwrap();
    assert_eq!(session["result"]["papers"][0]["id"], "p1");
}
