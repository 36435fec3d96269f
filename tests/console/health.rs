//! Health, metrics and systemd.

use std::os::unix::net::UnixDatagram;

use neuler::settings::Sources;
use tokio::task::block_in_place;

use crate::http::Http;
use crate::support::{Broker, Home, PATIENCE, eventually};

#[test]
fn metrics_count_what_happened() {
    let home = Home::new();
    let daemon = home.serve(&["--pulse", "1h"]);
    let operator = Http::operator(&daemon);
    for (beast, body) in [("rex", "call"), ("max", "call"), ("max", "scold"), ("max", "[")] {
        operator.post(&format!("/stimulus/{beast}"), body);
    }
    let metrics = Http::stranger(&daemon).get("/metrics").body;
    let wanted =
        ["healthy 1", "beasts 2", "waiting_frames 1", "delayed_reflexes 2", "stimuli_total 3", "rejected_total 1"];
    for line in wanted {
        assert!(metrics.lines().any(|found| found == format!("neuler_{line}")), "no {line} in {metrics}");
    }
    assert!(
        metrics.contains("# TYPE neuler_stimuli_total counter\n") && metrics.contains("# TYPE neuler_beasts gauge\n")
    );
}

/// In this process, as only from inside can the brain be held still while the rest runs on.
#[tokio::test(flavor = "multi_thread")]
async fn health_fails_while_the_brain_hangs() {
    let (home, broker) = (Home::new(), Broker::start());
    home.write("neuler.toml", "data = 'data'\npulse = '20ms'\n[console]\nport = 0");
    let sources = Sources { file: Some(home.path("neuler.toml")), flags: vec![("nats.url", broker.url())] };
    let (ready, started) = tokio::sync::oneshot::channel();
    let serving = neuler::daemon::serve(sources.load().unwrap(), |daemon, _| {
        ready.send((daemon.fleet.held().remove(0), neuler::console::start(daemon).unwrap())).ok();
    });
    let checks = async {
        let (engine, url) = started.await.unwrap();
        let get = |path| block_in_place(|| Http::at(&url).get(path));
        assert_eq!(get("/healthz").json()["broker_connected"], true);

        let hung = engine.core.lock().await;
        eventually("ill health", async || (get("/healthz").status == 503).then_some(())).await;
        let metrics = get("/metrics").body;
        assert!(metrics.contains("neuler_healthy 0\n") && !metrics.contains("neuler_beasts"), "{metrics}");
        drop(hung);
        eventually("good health", async || (get("/healthz").status == 200).then_some(())).await;
    };
    tokio::select! {
        ended = serving => panic!("the daemon ended: {ended:?}"),
        () = checks => {}
    }
}

#[test]
fn systemd_hears_of_start_life_and_stop() {
    let home = Home::new();
    let systemd = UnixDatagram::bind(home.path("notify")).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let socket = home.path("notify").display().to_string();
    let home = home.set("NOTIFY_SOCKET", socket).set("WATCHDOG_USEC", 150_000);
    let mut daemon = home.start(&["serve", "--json"]);
    let mut messages = std::iter::repeat_with(|| {
        let mut message = [0; 256];
        let length = systemd.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length]).trim().to_owned()
    });
    assert_eq!(messages.next().unwrap(), "READY=1");
    home.text(&["send", "rex", "--vital", "fun=90"]);
    assert!(messages.by_ref().take(1000).any(|message| message.starts_with("STATUS=") && message.contains("1 beasts")));
    assert_eq!(messages.by_ref().take(6).filter(|message| message == "WATCHDOG=1").count(), 3);
    daemon.signal(rustix::process::Signal::TERM);
    assert!(messages.take(1000).any(|message| message == "STOPPING=1"));
    assert!(daemon.wait().success());
}
