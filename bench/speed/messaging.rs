//! Core NATS: throughput and latency, beside a bare echo and a bare fdatasync.

use std::io::Write;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use futures::StreamExt;

use crate::load::{BEASTS, BODY, answered_rate, peer, pour, publish, settled};
use crate::support::{Broker, listen};
use crate::{percentile, timed};

const ROUNDS: usize = 5;
const BOTH_STORED: &str = "JetStream on, and storing the echo's answers too";

pub async fn throughput() {
    let large = format!(
        r#"{{"stimuli":["call"],"data":"{}"}}"#,
        std::iter::repeat_with(fastrand::alphanumeric).take(4096).collect::<String>()
    );
    let cases = [
        ("JetStream off", Broker::without_jetstream as fn() -> Broker, BEASTS, BODY, 1_000_000),
        ("JetStream off, 100,000 beasts", Broker::without_jetstream, 100_000, BODY, 1_500_000),
        ("JetStream off, 4 KB of data", Broker::without_jetstream, BEASTS, &large, 30_000),
        ("JetStream on", Broker::start, BEASTS, BODY, 200_000),
        (BOTH_STORED, Broker::start, BEASTS, BODY, 200_000),
    ];
    for (name, start, beasts, body, count) in cases {
        let (mut echoes, mut daemons, mut ratios) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..if name == "JetStream off" { ROUNDS } else { 3 } {
            let (broker, home) = (start(), settled());
            if name == BOTH_STORED {
                // It leaves its streams behind.
                home.serve(&["--nats", &broker.url()]).stop();
            }
            let echo = peer("--echo", &broker);
            let bare = answered_rate(&broker, beasts, body, count).await;
            drop(echo);
            let _daemon = home.serve(&["--nats", &broker.url()]);
            let ours = answered_rate(&broker, beasts, body, count).await;
            echoes.push(bare);
            daemons.push(ours);
            ratios.push(ours / bare);
        }
        let [bare, ours, ratio] = [echoes, daemons, ratios].map(|mut rounds| percentile(&mut rounds, 50));
        println!("{name}: echo {bare:.0}/s, daemon {ours:.0}/s, {:.0}%", 100.0 * ratio);
    }
}

pub async fn latency() {
    for _ in 0..3 {
        let (broker, home) = (Broker::without_jetstream(), settled());
        let echo = peer("--echo", &broker);
        let (bare, bare_request) = (at_ten_thousand_a_second(&broker).await, one_at_a_time(&broker).await);
        drop(echo);
        let sync = syncs(&home.path("synced"));
        let _daemon = home.serve(&["--nats", &broker.url()]);
        let (ours, request) = (at_ten_thousand_a_second(&broker).await, one_at_a_time(&broker).await);
        let ratio = ours[1].as_secs_f64() / (bare[1] + sync[1]).as_secs_f64();
        println!(
            "10,000/s, p50 and p99: echo {bare:.2?}, fdatasync {sync:.2?}, daemon {ours:.2?}; p99 is {ratio:.1} x their sum"
        );
        println!("one request at a time: echo {bare_request:.2?}, daemon {request:.2?}");
    }
}

fn p50_and_p99(mut samples: Vec<Duration>) -> [Duration; 2] {
    [50, 99].map(|percent| percentile(&mut samples, percent)).map(|time| Duration::from_micros(time.as_micros() as u64))
}

/// From the stimulus's publication to its action's arrival.
async fn at_ten_thousand_a_second(broker: &Broker) -> [Duration; 2] {
    let (mut actions, (stamp, stamps), port) =
        (listen(&broker.client().await, "neuler.action.*").await, mpsc::channel(), broker.port);
    let sender = std::thread::spawn(move || {
        pour(port, 10_000.0, Duration::from_millis(4200), |index, out| {
            stamp.send(Instant::now()).unwrap();
            publish(out, index % BEASTS as u64, BODY);
        })
    });
    let mut samples = Vec::new();
    for _ in 0..40_000 {
        actions.next().await.unwrap();
        samples.push(stamps.recv().unwrap().elapsed());
    }
    sender.join().unwrap();
    p50_and_p99(samples)
}

async fn one_at_a_time(broker: &Broker) -> [Duration; 2] {
    let (client, mut samples) = (broker.client().await, Vec::new());
    for _ in 0..1000 {
        let began = Instant::now();
        client.request("neuler.stimulus.b0", BODY.into()).await.unwrap();
        samples.push(began.elapsed());
    }
    p50_and_p99(samples)
}

/// Of a small append, on the disk that the store is on.
fn syncs(path: &std::path::Path) -> [Duration; 2] {
    let mut file = std::fs::File::create(path).unwrap();
    p50_and_p99(
        (0..3000).map(|_| timed(|| file.write_all(&[1; 512]).and_then(|()| file.sync_data()).unwrap()).1).collect(),
    )
}
