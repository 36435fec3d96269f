//! Each call of the API over NATS and over HTTP, on a small store and a large one.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::memory::{attentive, episodes, fill};
use crate::support::{Broker, ask};
use crate::{http, percentile};

const REPEATS: usize = 21;

fn calls(action: &Value, exported: &Value) -> [(&'static str, &'static str, Value); 14] {
    [
        ("status", "", json!({})),
        ("beasts", "", json!({})),
        ("beast", "", json!({ "beast": "b1" })),
        ("frames", "1,000 of them", json!({})),
        ("recall", "one stimulus", json!({ "beast": "b3", "stimulus": "cue1" })),
        ("recall", "nothing fits, all beasts", json!({ "min_effect": 9 })),
        ("rules", "one beast", json!({ "beast": "b3" })),
        ("expect", "", json!({ "beast": "b3", "stimulus": "cue1" })),
        ("why", "", json!({ "id": action["id"] })),
        ("forget", "", json!({ "beast": "b4", "stimulus": "cue2" })),
        ("edit", "", json!({ "beast": "b5", "frame": 2, "effect": 1 })),
        ("sleep", "", json!({})),
        ("export", "", json!({ "beast": "b6" })),
        ("import", "", json!({ "beast": "twin", "file": exported["file"], "replace": true })),
    ]
}

pub async fn all() {
    let mut rows = Vec::new();
    for (beasts, rounds) in [(10, 100), (1000, 1000)] {
        let (broker, home) = (Broker::without_jetstream(), attentive());
        fill(&home, |out| episodes(out, beasts, rounds));
        let (daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "100ms"]), broker.client().await);
        let action = home.rows(&["send", "b1", "cue1"]).remove(1);
        let exported = ask(&client, "neuler.api.export", r#"{"beast":"b6"}"#).await;
        for (row, (call, note, body)) in calls(&action, &exported).into_iter().enumerate() {
            let mut over_nats = Vec::new();
            for _ in 0..REPEATS {
                let began = Instant::now();
                let answer = client.request(format!("neuler.api.{call}"), body.to_string().into()).await.unwrap();
                over_nats.push(began.elapsed());
                assert!(answer.payload.starts_with(b"{"), "{call}: {answer:?}");
            }
            let over_http = http::repeat(&home, &daemon, &format!("/api/{call}"), &body.to_string(), REPEATS).await;
            if row == rows.len() {
                rows.push(format!("| `{call}` {note} |"));
            }
            rows[row].extend([over_nats, over_http].map(|mut times| cell(percentile(&mut times, 50))));
        }
    }
    println!("| ms | 1,000 frames: NATS | HTTP | 1,000,000 frames: NATS | HTTP |\n{}", rows.join("\n"));
}

fn cell(time: Duration) -> String {
    format!(" {:.2} |", time.as_secs_f64() * 1000.0)
}
