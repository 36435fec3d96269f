//! Steady load at half of the peak, and at twice the peak.

use std::time::{Duration, Instant};

use futures::StreamExt;
use serde_json::Value;

use crate::load::{BEASTS, BODY, answered_rate, pour, publish, settled};
use crate::percentile;
use crate::support::{Broker, ask, eventually, listen, number_from};

pub async fn soak() {
    endure(0.5, Duration::from_secs(number_from("NEULER_BENCH_SECONDS", 1200))).await;
}

pub async fn overload() {
    endure(2.0, Duration::from_secs(20)).await;
}

/// The peak is the `core` case's: stimuli answered a second, measured just before.
async fn endure(share: f64, lasting: Duration) {
    let (broker, home) = (Broker::with("ping_interval: 1h"), settled());
    let (daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "100ms"]), broker.client().await);
    let warm_up = 1_000_000;
    let (rate, port) = (share * answered_rate(&broker, BEASTS, BODY, warm_up).await, broker.port);
    let mut pulses = listen(&client, "neuler.pulse").await;
    let mut lines = vec![Vec::new(); BEASTS];
    (0..).zip(&mut lines).for_each(|(beast, line)| publish(line, beast, BODY));
    let sender =
        std::thread::spawn(move || pour(port, rate, lasting, |index, out| out.extend(&lines[index as usize % BEASTS])));

    let (began, mut lags, mut sizes, mut reported) = (Instant::now(), Vec::new(), Vec::new(), 0);
    while !sender.is_finished() {
        let pulse: Value = serde_json::from_slice(&pulses.next().await.unwrap().payload).unwrap();
        lags.push(pulse["lag_ms"].as_f64().unwrap());
        reported += pulse["dropped"].as_u64().unwrap();
        if began.elapsed() > lasting * (sizes.len() as u32 + 1) / 10 {
            sizes.push(daemon.megabytes("VmRSS").round());
        }
    }
    let sent = sender.join().unwrap();
    let accounted = async || {
        let status = ask(&client, "neuler.api.status", "").await;
        let [applied, dropped] = ["stimuli", "dropped"].map(|key| status[key].as_u64().unwrap());
        (applied - warm_up as u64 + dropped == sent).then_some(dropped)
    };
    let dropped = eventually("every stimulus to be applied or counted", accounted).await;
    println!(
        "{:.0}/s for {lasting:?} (aimed at {rate:.0}/s): {sent} sent, {dropped} dropped and counted, {reported} of them in the pulses seen",
        sent as f64 / lasting.as_secs_f64()
    );
    println!("pulse lag p50 {:.1} ms, p99 {:.1} ms", percentile(&mut lags, 50), percentile(&mut lags, 99));
    println!(
        "MB at each tenth: {sizes:?}, at most {:.0}; store {:.0} MB",
        daemon.megabytes("VmHWM"),
        crate::memory::disk_bytes(&home) as f64 / 1e6
    );
}
