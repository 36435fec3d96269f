//! `top` and `doctor`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Broker, Home, free_port};

#[test]
fn top_shows_rates_and_queues() {
    let home = Home::new();
    assert!(home.error(&["top"]).contains("no daemon is running"));
    let _daemon = home.serve(&["--pulse", "1h"]);
    let mut top = home.start(&["top", "--json", "--every", "50ms"]);
    let lines = BufReader::new(top.child.stdout.take().unwrap()).lines();
    let mut readings = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(readings.next().unwrap()["per_second"]["stimuli"], 0.0);
    home.text(&["send", "rex", "call"]);
    let busy = readings.find(|reading| reading["stimuli"] == 1).unwrap();
    assert!(busy["per_second"]["stimuli"].as_f64().unwrap() > 0.0);
    assert_eq!(readings.next().unwrap()["per_second"]["stimuli"], 0.0);

    let screen = home.text(&["top", "-n", "1", "--every", "50ms"]);
    let row = |name| screen.lines().find(|line| line.starts_with(name)).unwrap().split_whitespace().collect::<Vec<_>>();
    assert_eq!((&row("stimuli")[1..3], row("delayed")[1]), (&["0.0", "1"][..], "1"));
}

/// One check's level and text. The command fails exactly when some check does.
fn doctor(home: &Home, check: &str) -> String {
    let output = home.run(&["doctor", check, "--json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(output.status.success(), checks.iter().all(|check| check["level"] != "fail"));
    let found = checks.iter().find(|found| found["check"] == check).unwrap();
    format!("{} {}", found["level"].as_str().unwrap(), found["text"].as_str().unwrap())
}

#[track_caller]
fn assert_finds(home: &Home, check: &str, start: &str) {
    let found = doctor(home, check);
    assert!(found.starts_with(start), "{check}: {found}");
}

#[test]
fn doctor_passes_a_sound_machine() {
    let home = Home::new();
    assert_finds(&home, "nats-server", "ok 2.");
    assert_finds(&home, "sandbox", "ok bubblewrap");
    let daemon = home.serve(&[]);
    assert_finds(&home, "jetstream", "ok on");
    assert_finds(&home, "console", &format!("ok {} answers", daemon.ready["console"].as_str().unwrap()));
    assert_finds(&home, "model", "warn none");
    let report = home.set("ANTHROPIC_API_KEY", "a-secret").text(&["doctor"]);
    assert!(report.contains("key in ANTHROPIC_API_KEY") && !report.contains("a-secret"), "{report}");
}

#[test]
fn doctor_names_what_is_missing() {
    assert_finds(&Home::new().set("NEULER_BROKER__COMMAND", "absent"), "nats-server", "fail absent is not installed");
    assert_finds(&Home::new().set("NEULER_RESEARCH__LAB__BWRAP", "absent"), "sandbox", "warn");
    assert_finds(&Home::new().set("NATS_URL", format!("127.0.0.1:{}", free_port())), "broker", "fail cannot reach");
    let broker = Broker::without_jetstream();
    assert_finds(&Home::new().set("NATS_URL", broker.url()), "jetstream", "warn off");

    let home = Home::new();
    home.write("old", "#!/bin/sh\necho 'nats-server: v2.9.2'");
    std::fs::set_permissions(home.path("old"), PermissionsExt::from_mode(0o755)).unwrap();
    let program = home.path("old").display().to_string();
    assert_finds(&home.set("NEULER_BROKER__COMMAND", program), "nats-server", "fail nats-server 2.9.2 is too old");
}
