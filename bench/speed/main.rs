//! Times the daemon beside the bare broker and the bare disk. `bench/run.sh` runs it; arguments pick cases.

mod calls;
mod commands;
mod endurance;
mod http;
mod load;
mod memory;
mod messaging;
mod queue;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

const CASES: [&str; 11] =
    ["core", "latency", "http", "queue", "cluster", "beasts", "recall", "restart", "commands", "calls", "overload"];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let cases: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match cases[..] {
        ["--echo", url] => return load::echo(url).await,
        ["--drain", url] => return queue::drain(url).await,
        _ => {}
    }
    for case in if cases.is_empty() { &CASES[..] } else { &cases } {
        println!("\n## {case}");
        match *case {
            "core" => messaging::throughput().await,
            "latency" => messaging::latency().await,
            "http" => http::webhook().await,
            "queue" => queue::throughput().await,
            "cluster" => queue::sharing().await,
            "beasts" => memory::many_beasts().await,
            "recall" => memory::recall().await,
            "restart" => memory::restart().await,
            "commands" => commands::all(),
            "calls" => calls::all().await,
            "overload" => endurance::overload().await,
            "soak" => endurance::soak().await,
            _ => panic!("the cases are {CASES:?} and soak"),
        }
    }
}

pub fn percentile<T: Copy + PartialOrd>(samples: &mut [T], percent: usize) -> T {
    samples.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap());
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let began = Instant::now();
    (work(), began.elapsed())
}
