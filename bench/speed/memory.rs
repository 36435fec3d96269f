//! Many beasts and many frames: memory, idle cost, recall and restart.

use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use fastrand::Rng;
use neuler::api::filter::Filter;
use neuler::api::frames::find;
use neuler::engine::Engine;
use neuler::store::Folder;
use serde_json::json;

use crate::load::{pour, publish};
use crate::support::{Broker, Daemon, Home, ask, eventually};
use crate::{percentile, timed};

/// Replays what `write` writes into the home's store.
pub fn fill(home: &Home, write: impl FnOnce(&mut dyn Write)) -> Duration {
    let replay = || {
        let mut child =
            home.command(&["replay", "-", "--quiet", "--data", "data"]).stdin(Stdio::piped()).spawn().unwrap();
        write(&mut BufWriter::with_capacity(1 << 16, child.stdin.take().unwrap()));
        assert!(child.wait().unwrap().success());
    };
    timed(replay).1
}

/// Sixteen cues, each with a reflex and an alternative, which never settle.
pub fn attentive() -> Home {
    let reflex = |cue| format!("[[reflexes]]\nstimuli = [\"cue{cue}\"]\naction = \"a\"\nalternatives = [\"b\"]\n");
    let genome = "or_well_known = 1\nhabituation = 4000000000\n[stimuli.r0]\nvalence = 4\n[stimuli.r1]\nvalence = -4\n[actions.a]\n[actions.b]\n";
    Home::new().with_genome(&(genome.to_owned() + &(0..16).map(reflex).collect::<String>()))
}

pub fn episodes(out: &mut dyn Write, beasts: usize, rounds: usize) {
    let mut random = Rng::new();
    for round in 0..rounds {
        for (pulse, kind, kinds) in [(4 * round, "cue", 16), (4 * round + 3, "r", 2)] {
            for beast in 0..beasts {
                writeln!(out, r#"{{"pulse":{pulse},"beast":"b{beast}","stimuli":["{kind}{}"]}}"#, random.u32(..kinds))
                    .unwrap();
            }
        }
    }
}

fn cpu_seconds(daemon: &Daemon) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", daemon.child.id())).unwrap();
    let on_cpu = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
    };
    threads.filter_map(|thread| on_cpu(thread.ok()?)).sum::<f64>() / 1e9
}

pub fn disk_bytes(home: &Home) -> u64 {
    std::fs::read_dir(home.path("data/store")).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

/// Pets, whose vitals drift, each with a completed episode.
pub async fn many_beasts() {
    for beasts in [100_000, 1_000_000] {
        let (broker, home) = (Broker::without_jetstream(), Home::new().set("NEULER_GENOME", "pet"));
        let (mut daemon, client) = (home.serve(&["--nats", &broker.url()]), broker.client().await);
        // In waves that fit the inbox.
        let (wave, mut sent) = (100_000, 0);
        for (first, name) in (0..beasts).step_by(wave as usize).flat_map(|first| [(first, "call"), (first, "praise")]) {
            let body = |index, out: &mut Vec<u8>| {
                if index < wave {
                    publish(out, first + index, name)
                }
            };
            pour(broker.port, 200_000.0, Duration::from_millis(wave / 200 + 200), body);
            sent += wave;
            let is_done = |status: serde_json::Value| status["stimuli"] == sent && status["delayed"] == 0;
            eventually("every stimulus", async || is_done(ask(&client, "neuler.api.status", "").await).then_some(()))
                .await;
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
        let before = cpu_seconds(&daemon);
        tokio::time::sleep(Duration::from_secs(10)).await;
        let (idle, now, peak) =
            (10.0 * (cpu_seconds(&daemon) - before), daemon.megabytes("VmRSS"), daemon.megabytes("VmHWM"));
        println!("{beasts} beasts: {now:.0} MB, at most {peak:.0} MB; idle at {idle:.2}% of a core");
        daemon.kill();
        let (_daemon, took) = timed(|| home.serve(&["--nats", &broker.url()]));
        println!("serving again {took:.2?} after a kill");
    }
}

/// One beast with 64 nodes and 256 stimuli, as in the benchmark of Soar. Half of the pairs never occur.
pub async fn recall() {
    let gauges = |node: u32| [node % 4, node / 4 % 4, node / 16].into_iter().enumerate();
    let vital = |index| format!("[vitals.v{index}]\nnorm = [50, 100]\n[contexts.c{index:02}]\nlow = [\"v{index}\"]\n");
    let genome = "or_well_known = 1\nhabituation = 4000000000\n".to_owned() + &(0..12).map(vital).collect::<String>();
    let path = |node| {
        gauges(node).fold("bad".to_owned(), |path, (group, low)| format!("{path}/c{:02}", 4 * group as u32 + low))
    };
    let vitals = |node| {
        let values = gauges(node).flat_map(|(group, low)| {
            (0..4).map(move |at| (format!("v{}", 4 * group as u32 + at), json!(100 * u32::from(at != low))))
        });
        serde_json::Value::from_iter(values)
    };
    for frames in [1_000_000, 10_000_000] {
        let (home, mut random) = (Home::new().with_genome(&genome), Rng::with_seed(1));
        fill(&home, |out| {
            writeln!(out, "{0}\n{0}", json!({ "beast": "b", "stimuli": ["first"] })).unwrap();
            for pulse in 0..frames / 100 {
                let node = random.u32(..64);
                writeln!(out, "{}", json!({ "pulse": pulse, "beast": "b", "vitals": vitals(node) })).unwrap();
                for _ in 0..100 {
                    let (stimulus, reply) = (2 * random.u32(..128) + node % 2, random.u32(..21));
                    writeln!(out, "{{\"beast\":\"b\",\"stimuli\":[\"s{stimulus}\"]}}\n{{\"beast\":\"b\",\"stimuli\":[\"r{reply}\"]}}").unwrap();
                }
            }
        });
        let store = Folder::lock(&home.path("data"), Duration::ZERO).unwrap().open().unwrap();
        let engine = Engine::open(store, None, tokio::sync::mpsc::unbounded_channel().0).await.unwrap();
        let (mut hits, mut misses) = (Vec::new(), Vec::new());
        for _ in 0..20_000 {
            let (node, stimulus) = (random.u32(..64), random.u32(..256));
            let filter = Filter {
                beast: Some("b".into()),
                node: Some(path(node)),
                stimulus: vec![format!("s{stimulus}")],
                ..Filter::default()
            };
            let began = Instant::now();
            let found = find(&engine, &filter, 1).await.unwrap();
            if found.is_empty() { &mut misses } else { &mut hits }.push(began.elapsed());
            assert_eq!(found.len(), usize::from(stimulus % 2 == node % 2));
        }
        let [hit, miss] = [hits, misses].map(|mut samples| percentile(&mut samples, 50));
        let (began, rare) = (Instant::now(), Filter { reply: vec!["first".into()], ..Filter::default() });
        assert_eq!(find(&engine, &rare, 1).await.unwrap()[0].1.number, 1);
        println!("{frames} frames: hit {hit:.2?}, miss {miss:.2?}; a search of every frame {:.2?}", began.elapsed());
        engine.writer.close().await.unwrap();
    }
}

/// Ten million frames, and a log that is as long as it gets. The first kill hits the process that wrote them all.
pub async fn restart() {
    let (broker, home, beasts) = (Broker::without_jetstream(), attentive(), 10_000);
    let mut writer = home.command(&["replay", "-", "--quiet", "--data", "data"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = BufWriter::with_capacity(1 << 16, writer.stdin.take().unwrap());
    let ((), filled) = timed(|| episodes(&mut input, beasts, 1010));
    writer.kill().and_then(|()| writer.wait()).unwrap();
    drop(input);
    println!(
        "10,000,000 frames of {beasts} beasts written in {filled:.1?}, {:.0} bytes each",
        disk_bytes(&home) as f64 / 1e7
    );
    let (flags, client) = (["--nats", &broker.url(), "--pulse", "100ms"], broker.client().await);
    let restart = async || {
        let (began, daemon) = (Instant::now(), home.serve(&flags));
        ask(&client, "neuler.stimulus.b1", "cue1").await;
        println!("serving again {:.2?} after a kill, in at most {:.0} MB", began.elapsed(), daemon.megabytes("VmHWM"));
        daemon
    };
    let mut daemon = restart().await;
    assert!(ask(&client, "neuler.api.beast", r#"{"beast":"b9999"}"#).await["frames"].as_u64() >= Some(1000));
    for _ in 0..3 {
        let name = |index: u64| if (index / beasts as u64).is_multiple_of(2) { "cue1" } else { "r0" };
        pour(broker.port, 100_000.0, Duration::from_secs(10), |index, out| {
            publish(out, index % beasts as u64, name(index))
        });
        daemon.kill();
        daemon = restart().await;
    }
    let (_, took) = timed(|| home.json(&["backup", "all.backup"]));
    println!("a backup takes {took:.1?}, and the daemon at most {:.0} MB", daemon.megabytes("VmHWM"));
}
