//! `kill -9`, for real.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_nats::jetstream::{self, consumer::pull::OrderedConfig, message::PublishMessage};
use fastrand::Rng;
use futures::StreamExt;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Broker, ask, column, eventually, listen, next, next_where, number_from, try_ask};
use crate::trainer::dog;

#[tokio::test]
async fn an_open_frame_is_interrupted_and_its_held_reflex_still_fires() {
    let (broker, home) = (Broker::start(), dog("or_well_known = 1"));
    let (mut daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "1h"]), broker.client().await);
    let (mut actions, mut frames) =
        (listen(&client, "neuler.action.rex").await, listen(&client, "neuler.frame.rex").await);
    ask(&client, "neuler.stimulus.rex", "call").await;
    daemon.kill();

    let _daemon = home.serve(&["--nats", &broker.url(), "--pulse", "10ms"]);
    let action = next(&mut actions).await;
    assert_eq!(json!([action["pulse"], action["frame"]]), json!([2, 1]), "time spent down is not lived");
    let frame = next_where(&mut frames, |frame| frame["action"] == "bark").await;
    assert_eq!(json!([frame["status"], frame["effect"], frame["early_reply"]]), json!(["interrupted", null, false]));
    assert_eq!(ask(&client, "neuler.stimulus.rex", "praise").await["role"], "attended", "nothing waits on it");
    assert_eq!(home.json(&["sleep"])["pruned"], 1);
    assert!(!column(&home.rows(&["frames"]), "frame").as_array().unwrap().contains(&json!(1)));
}

#[tokio::test]
async fn an_action_that_was_stored_but_not_sent_is_sent_at_the_next_start() {
    let (mut broker, home) =
        (Broker::start(), dog("or_well_known = 1\nor_block_pulses = 30\nresponse_waiting_period = 9000"));
    let mut daemon = home.serve(&["--nats", &broker.url(), "--pulse", "10ms"]);
    ask(&broker.client().await, "neuler.stimulus.rex", json!({ "stimuli": ["call"], "data": "kept" })).await;
    broker.process.signal(Signal::STOP);
    tokio::time::sleep(Duration::from_secs(1)).await;
    daemon.kill();
    broker.restart();
    assert_eq!(home.json(&["frames"])["status"], "interrupted", "a command in between does not lose it");

    let client = broker.client().await;
    let mut actions = listen(&client, "neuler.action.rex").await;
    let _daemon = home.serve(&["--nats", &broker.url(), "--pulse", "10ms"]);
    assert_eq!(next(&mut actions).await["data"], "kept");
}

/// Sends numbered stimuli until told to stop, and returns the numbers that were acknowledged.
async fn load(client: async_nats::Client, beast: String, stop: Arc<AtomicBool>) -> Vec<u64> {
    let (jetstream, mut acknowledged) = (jetstream::new(client.clone()), Vec::new());
    for number in (0..5_000_000).take_while(|_| !stop.load(Relaxed)) {
        let body = json!({ "stimuli": ["call"], "data": number }).to_string();
        let send = async {
            if beast.starts_with("core") {
                return try_ask(&client, &format!("neuler.stimulus.{beast}"), body).await.is_ok();
            }
            let message = PublishMessage::build().payload(body.into());
            async { jetstream.send_publish(format!("neuler.queue.{beast}"), message).await?.await }.await.is_ok()
        };
        match tokio::time::timeout(Duration::from_millis(300), send).await {
            Ok(true) => acknowledged.push(number),
            _ => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
    acknowledged
}

/// `NEULER_TEST_KILLS=200` makes a long run of it.
#[tokio::test(flavor = "multi_thread")]
async fn kills_under_load_lose_nothing_acknowledged_and_apply_nothing_twice() {
    let (mut broker, home) =
        (Broker::start(), dog("or_well_known = 4000000000").set("NEULER_NATS__ACTIONS_BYTES", 4u64 << 30));
    let (url, mut random, stop) = (broker.url(), Rng::with_seed(1), Arc::new(AtomicBool::new(false)));
    let (mut daemon, client) = (home.serve(&["--nats", &url, "--pulse", "5ms"]), broker.client().await);
    let beasts = ["core0", "core1", "core2", "queue0"];
    let senders = beasts.map(|beast| tokio::spawn(load(client.clone(), beast.into(), stop.clone())));
    for kill in 1..=number_from("NEULER_TEST_KILLS", 8) {
        tokio::time::sleep(Duration::from_millis(random.u64(20..450))).await;
        if kill % 4 == 0 {
            broker.restart();
            tokio::time::sleep(Duration::from_millis(random.u64(..300))).await;
        }
        daemon.kill();
        daemon = home.serve(&["--nats", &url, "--pulse", "5ms"]);
    }
    stop.store(true, Relaxed);
    let acknowledged = futures::future::try_join_all(senders).await.unwrap();
    let jetstream = jetstream::new(broker.client().await);
    let queue = jetstream.get_stream("NEULER_QUEUE").await.unwrap();
    eventually("an empty queue", async || (queue.get_info().await.ok()?.state.messages == 0).then_some(())).await;
    daemon.stop();

    let stream = jetstream.get_stream("NEULER_ACTIONS").await.unwrap();
    let count = stream.cached_info().state.messages as usize;
    let mut messages =
        stream.create_consumer(OrderedConfig::default()).await.unwrap().messages().await.unwrap().take(count);
    let mut ids = BTreeMap::new();
    while let Some(message) = messages.next().await {
        let action: Value = serde_json::from_slice(&message.unwrap().payload).unwrap();
        let first = ids.entry((action["beast"].as_str().unwrap().to_owned(), action["data"].as_u64().unwrap()));
        assert_eq!(*first.or_insert_with(|| action["id"].clone()), action["id"], "a stimulus was applied twice");
    }
    for (beast, numbers) in beasts.iter().zip(&acknowledged) {
        assert!(numbers.len() > 20, "{beast} was under load");
        let lost: Vec<_> = numbers.iter().filter(|&&number| !ids.contains_key(&(beast.to_string(), number))).collect();
        assert!(lost.is_empty(), "{beast} lost {lost:?}");
        let applied = ids.keys().filter(|(name, _)| name == beast).count();
        assert_eq!(home.json(&["beast", beast])["tree"][0]["stimuli"][0]["samples"], applied);
    }
    println!("{} stimuli acknowledged", acknowledged.iter().map(Vec::len).sum::<usize>());
}
