//! Load on a loopback broker, and the bare echo that the daemon is measured against.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use async_nats::Subject;
use bytes::Bytes;
use futures::StreamExt;

use crate::support::{Broker, Home, PATIENCE, Running, listen};

pub const BEASTS: usize = 1000;
pub const BODY: &str = r#"{"stimuli":["call"],"data":0}"#;
/// Unanswered stimuli in flight.
pub const WINDOW: usize = 20_000;

/// Every pair counts as settled from the start, so each stimulus gets its action at once.
pub fn settled() -> Home {
    let genome = "or_well_known = 0\nhabituation = 0\nrecheck = 0\n[actions.come]\n[[reflexes]]\nstimuli = [\"call\"]\naction = \"come\"";
    Home::new().with_genome(genome)
}

/// This program again, in another role and another process, as the daemon is.
pub fn peer(role: &str, broker: &Broker) -> Running {
    let mut peer = Running::start(Command::new(std::env::current_exe().unwrap()).args([role, &broker.url()]));
    peer.wait_for_log("ready");
    peer
}

pub async fn echo(url: &str) {
    let client = async_nats::connect(url).await.unwrap();
    let mut stimuli = listen(&client, "neuler.stimulus.*").await;
    eprintln!("ready");
    while let Some(message) = stimuli.next().await {
        let subject = message.reply.unwrap_or_else(|| message.subject.replacen("stimulus", "action", 1).into());
        client.publish(subject, message.payload).await.unwrap();
    }
}

pub fn subjects(kind: &str, beasts: usize) -> Vec<Subject> {
    (0..beasts).map(|beast| format!("neuler.{kind}.b{beast}").into()).collect()
}

/// Stimuli answered a second, with a window of them in flight.
pub async fn answered_rate(broker: &Broker, beasts: usize, body: &str, count: usize) -> f64 {
    let (client, subjects, body) = (broker.client().await, subjects("stimulus", beasts), Bytes::from(body.to_owned()));
    let (mut actions, window) = (listen(&client, "neuler.action.*").await, WINDOW.min((8 << 20) / body.len()));
    let began = Instant::now();
    let run = async {
        for index in 0..count + window {
            if index < count {
                client.publish(subjects[index % beasts].clone(), body.clone()).await.unwrap();
            }
            if index >= window {
                actions.next().await.unwrap();
            }
        }
    };
    tokio::time::timeout(3 * PATIENCE, run).await.expect("every stimulus is answered");
    count as f64 / began.elapsed().as_secs_f64()
}

/// Publishes at a steady rate whether or not anybody keeps up, and returns how many. A plain socket leaves the cores
/// to the broker and the daemon.
pub fn pour(port: u16, rate: f64, lasting: Duration, mut message: impl FnMut(u64, &mut Vec<u8>)) -> u64 {
    let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.write_all(b"CONNECT {\"verbose\":false}\r\n").unwrap();
    let (began, mut sent, mut buffer) = (Instant::now(), 0, Vec::new());
    let pause = Duration::from_micros(if rate > 20_000.0 { 1000 } else { 50 });
    while began.elapsed() < lasting {
        let due = ((began.elapsed().as_secs_f64() * rate) as u64).min(sent + 20_000);
        buffer.clear();
        (sent..due).for_each(|index| message(index, &mut buffer));
        socket.write_all(&buffer).unwrap();
        if due - sent < 20_000 {
            std::thread::sleep(pause);
        }
        sent = due;
    }
    // Closing with unread input would throw away what the broker has not yet read.
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    std::io::copy(&mut socket, &mut std::io::sink()).ok();
    sent
}

pub fn publish(out: &mut Vec<u8>, beast: u64, body: &str) {
    write!(out, "PUB neuler.stimulus.b{beast} {}\r\n{body}\r\n", body.len()).unwrap();
}
