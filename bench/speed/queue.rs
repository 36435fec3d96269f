//! The JetStream queue, on one machine and in a cluster, beside bare publish, consume and acknowledge.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::{self, stream};
use bytes::Bytes;
use futures::StreamExt;

use crate::load::{BEASTS, BODY, peer, settled, subjects};
use crate::percentile;
use crate::support::{Broker, Daemon, Home, ask, eventually, listen};

const COUNT: usize = 200_000;
const UNACKNOWLEDGED: usize = 4000;

/// The bare consumer. It says when it has acknowledged the last message.
pub async fn drain(url: &str) {
    let client = async_nats::connect(url).await.unwrap();
    let config = stream::Config { name: "BARE".into(), subjects: vec!["neuler.queue.*".into()], ..Default::default() };
    let stream = jetstream::new(client.clone()).create_stream(config).await.unwrap();
    let config = pull::Config { durable_name: Some("bare".into()), max_ack_pending: 5000, ..Default::default() };
    let consumer = stream.create_consumer(config).await.unwrap();
    let mut messages = consumer.stream().max_messages_per_batch(4096).messages().await.unwrap();
    eprintln!("ready");
    for _ in 1..COUNT {
        messages.next().await.unwrap().unwrap().ack().await.unwrap();
    }
    messages.next().await.unwrap().unwrap().double_ack().await.unwrap();
    client.publish("neuler.action.last", Bytes::new()).await.unwrap();
    std::future::pending().await
}

/// From the first publication until the last message has been dealt with.
async fn rate(broker: &Broker, beasts: usize) -> f64 {
    let client = broker.client().await;
    let (jetstream, subjects, body) = (jetstream::new(client.clone()), subjects("queue", beasts), Bytes::from(BODY));
    let (mut last, mut acknowledgements) = (listen(&client, "neuler.action.last").await, VecDeque::new());
    let began = Instant::now();
    for index in 1..=COUNT {
        let subject = if index == COUNT { "neuler.queue.last".into() } else { subjects[index % beasts].clone() };
        acknowledgements.push_back(jetstream.publish(subject, body.clone()).await.unwrap());
        if acknowledgements.len() > UNACKNOWLEDGED {
            acknowledgements.pop_front().unwrap().await.unwrap();
        }
    }
    last.next().await.unwrap();
    COUNT as f64 / began.elapsed().as_secs_f64()
}

pub async fn throughput() {
    let mut rates = [const { Vec::new() }; 3];
    for _ in 0..3 {
        let broker = Broker::start();
        let consumer = peer("--drain", &broker);
        rates[0].push(rate(&broker, BEASTS).await);
        drop((consumer, broker));
        for (rates, flags) in rates[1..].iter_mut().zip([&[][..], &["--cluster"]]) {
            let (broker, home) = (Broker::start(), settled());
            let _daemon = home.serve(&[&["--nats", &broker.url()], flags].concat());
            rates.push(rate(&broker, BEASTS).await);
        }
    }
    let [bare, single, clustered] = rates.map(|mut rounds| percentile(&mut rounds, 50));
    println!("bare publish, consume and acknowledge: {bare:.0}/s");
    println!("one machine: {single:.0}/s, {:.0}%", 100.0 * single / bare);
    println!("one clustered daemon: {clustered:.0}/s, {:.0}%", 100.0 * clustered / bare);
}

/// How three daemons divide the work, and how long the loss of one stops its beasts.
pub async fn sharing() {
    let brokers = Broker::cluster();
    let url = brokers.iter().map(Broker::url).collect::<Vec<_>>().join(",");
    let homes = [(); 3].map(|()| settled().set("NATS_URL", &url));
    let mut daemons: Vec<Daemon> = homes.iter().map(|home| home.serve(&["--cluster"])).collect();
    eventually("an even share", async || shares(&homes[0], "serving").into_values().eq([4; 3]).then_some(())).await;
    println!("three daemons, three brokers, 100,000 beasts: {:.0}/s", rate(&brokers[0], 100_000).await);
    println!("stimuli applied by each: {:?}", shares(&homes[0], "stimuli").into_values().collect::<Vec<_>>());

    let client = brokers[0].client().await;
    let (jetstream, mut actions) = (jetstream::new(client.clone()), listen(&client, "neuler.action.*").await);
    for (how, victim) in [("a kill", 0), ("a planned stop", 1)] {
        eventually("an empty queue", async || {
            (ask(&client, "neuler.api.status", "").await["queued"] == 0).then_some(())
        })
        .await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        let began = Instant::now();
        if victim == 0 {
            daemons[victim].kill()
        } else {
            daemons[victim].stop()
        }
        for subject in subjects("queue", 100) {
            jetstream.publish(subject, r#"{"stimuli":["call"],"data":"probe"}"#.into()).await.unwrap().await.unwrap();
        }
        let probes = actions.by_ref().filter(|action| std::future::ready(action.payload.ends_with(br#""probe"}"#)));
        probes.take(100).count().await;
        println!("after {how}, every partition acts again in {:.2?}", began.elapsed());
    }
}

/// The sum of a field for each daemon.
fn shares(home: &Home, field: &str) -> BTreeMap<String, u64> {
    let mut shares = BTreeMap::new();
    for partition in home.json(&["cluster", "status"])["partitions"].as_array().unwrap() {
        *shares.entry(partition["holder"].to_string()).or_default() +=
            partition[field].as_u64().unwrap_or((partition[field] == true).into());
    }
    shares
}
