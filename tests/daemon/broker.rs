//! Credentials, TLS, the queue, and a broker that comes and goes.

use std::process::Command;

use async_nats::jetstream::{self, message::PublishMessage};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Broker, Home, ask, eventually, listen, next, try_ask};
use crate::trainer::dog;

#[test]
fn credentials_come_from_the_usual_variables_and_are_never_written() {
    let by_token = Broker::with("authorization { token: \"s3cret\" }");
    let by_password = Broker::with("authorization { user: ada, password: \"s3cret\" }");
    let in_url = |broker: &Broker, user: &str| broker.url().replace("//", &format!("//{user}@"));
    let cases = [
        vec![("NATS_URL", by_token.url()), ("NATS_TOKEN", "s3cret".into())],
        vec![("NATS_URL", in_url(&by_token, "s3cret"))],
        vec![("NATS_URL", by_password.url()), ("NATS_USER", "ada".into()), ("NATS_PASSWORD", "s3cret".into())],
        vec![("NATS_URL", in_url(&by_password, "ada:s3cret"))],
    ];
    for variables in cases {
        let home = variables
            .into_iter()
            .fold(dog("").set("NEULER_LOG__LEVEL", "trace"), |home, (name, value)| home.set(name, value));
        let mut daemon = home.serve(&[]);
        assert_eq!(home.json(&["send", "rex", "call"])["action"], "bark");
        let card = std::fs::read_to_string(home.path("data/daemon.json")).unwrap();
        daemon.stop();
        assert!(!format!("{card}{}{}", daemon.log(), daemon.ready).contains("s3cret"));
    }
    let home = Home::new();
    home.write("neuler.toml", "[nats]\nurl = \"nats://ada:s3cret@localhost");
    let error = home.error(&["serve", "--config", "neuler.toml"]);
    assert!(error.contains("line 2") && !error.contains("s3cret"), "{error}");
    assert!(dog("").error(&["serve", "--nats", &by_token.url()]).contains("refused the credentials"));
}

/// Signed claims about a key, as a NATS operator issues them.
fn jwt(issuer: &KeyPair, subject: &KeyPair, nats: Value) -> String {
    let claims = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "nats": nats });
    let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn a_seed_file_and_a_credentials_file_both_sign_in() {
    let (operator, account, user) = (KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_user());
    let (seed, unlimited) = (user.seed().unwrap(), json!({ "subs": -1, "conn": -1, "data": -1, "payload": -1 }));
    let operator_jwt = jwt(&operator, &operator, json!({ "type": "operator", "version": 2 }));
    let account_jwt = jwt(&operator, &account, json!({ "type": "account", "version": 2, "limits": unlimited }));
    let user_jwt = jwt(&account, &user, json!({ "type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1 }));
    let block = |name: &str, text: &str| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n");
    let preload = format!("{}: {account_jwt:?}", account.public_key());
    let cases = [
        ("NATS_NKEY", format!("{seed}\n"), format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key())),
        (
            "NATS_CREDS",
            block("NATS USER JWT", &user_jwt) + &block("USER NKEY SEED", &seed),
            format!("operator: {operator_jwt:?}\nresolver: MEMORY\nresolver_preload {{ {preload} }}"),
        ),
    ];
    for (variable, file, config) in cases {
        let broker = Broker::with(&config);
        let home = dog("").set("NATS_URL", broker.url()).set("NEULER_LOG__LEVEL", "trace");
        assert!(home.error(&["serve"]).contains("refused the credentials"), "{variable}");
        let home = home.set(variable, "secret");
        home.write("secret", file);
        let daemon = home.serve(&[]);
        assert_eq!(home.json(&["send", "rex", "call"])["action"], "bark");
        assert!(!daemon.log().contains(&seed));
    }
}

#[test]
fn tls_checks_the_server_and_shows_the_clients_certificate() {
    let home = dog("");
    let openssl = |name: &str, arguments: &str| {
        let made = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {arguments}"
        );
        assert!(
            Command::new("openssl")
                .args(made.split_whitespace())
                .current_dir(home.path(""))
                .output()
                .unwrap()
                .status
                .success()
        );
    };
    openssl("ca", "");
    openssl("host", "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1");
    let [ca, cert, key] = ["ca.pem", "host.pem", "host.key"].map(|file| home.path(file).display().to_string());
    let broker =
        Broker::with(&format!("tls {{ ca_file: {ca:?}, cert_file: {cert:?}, key_file: {key:?}, verify: true }}"));
    let home = home.set("NATS_URL", broker.url().replace("nats:", "tls:"));
    assert!(home.error(&["serve"]).contains("certificate"));
    let home = home.set("NATS_CA", ca).set("NATS_CERT", cert).set("NATS_KEY", key);
    let _daemon = home.serve(&[]);
    assert_eq!(home.json(&["send", "rex", "call"])["action"], "bark");
}

#[tokio::test]
async fn the_queue_waits_for_the_daemon_drops_repeats_and_refuses_when_full() {
    let (broker, home) = (Broker::start(), dog("or_well_known = 100000").set("NEULER_NATS__QUEUE_BYTES", 20_000));
    home.serve(&["--nats", &broker.url()]).stop();
    let client = broker.client().await;
    let (jetstream, mut actions) = (jetstream::new(client.clone()), listen(&client, "neuler.action.rex").await);
    let enqueue = async |number: u32| {
        let message = PublishMessage::build()
            .message_id(number.to_string())
            .payload(json!({ "stimuli": ["call"], "data": number }).to_string().into());
        jetstream.send_publish("neuler.queue.rex", message).await.unwrap().await
    };
    assert!(!enqueue(0).await.unwrap().duplicate && enqueue(0).await.unwrap().duplicate);
    let mut accepted = 1;
    while enqueue(accepted).await.is_ok() {
        accepted += 1;
        assert!(accepted < 1000, "the queue is bounded");
    }

    let _daemon = home.serve(&["--nats", &broker.url()]);
    for number in 0..accepted {
        assert_eq!(next(&mut actions).await["data"], number);
    }
    eventually("room in the queue", async || enqueue(9999).await.ok()).await;
    assert_eq!(next(&mut actions).await["data"], 9999);
}

#[tokio::test]
async fn it_waits_for_a_broker_and_outlives_its_restart() {
    let (mut broker, home) =
        (Broker::start(), dog("or_well_known = 1\nor_block_pulses = 50\nresponse_waiting_period = 9000"));
    broker.process.kill();
    let mut daemon = home.start(&["serve", "--nats", &broker.url(), "--pulse", "10ms"]);
    daemon.wait_for_log("waiting for the broker");
    broker.restart();
    daemon.wait_for_log("serving");
    let receipt = ask(&broker.client().await, "neuler.stimulus.rex", "call").await;

    // The held reflex falls due while the broker is away.
    broker.process.kill();
    tokio::time::sleep(std::time::Duration::from_millis(700)).await;
    broker.restart();
    let client = broker.client().await;
    let jetstream = jetstream::new(client.clone());
    let stream = jetstream.get_stream("NEULER_ACTIONS").await.unwrap();
    let action = eventually("the action", async || stream.get_raw_message(1).await.ok()).await;
    assert_eq!(serde_json::from_slice::<Value>(&action.payload).unwrap()["pulse"], receipt["due_pulse"]);

    let mut frames = listen(&client, "neuler.frame.rex").await;
    jetstream.publish("neuler.queue.rex", "praise".into()).await.unwrap().await.unwrap();
    assert_eq!(next(&mut frames).await["status"], "answered");
    assert!(try_ask(&client, "neuler.api.status", "").await.is_ok());
}

#[tokio::test]
async fn a_queue_that_starts_again_from_one_is_not_taken_for_old_messages() {
    let home = dog("or_well_known = 100");
    for round in 1..=2 {
        let broker = Broker::start();
        let (mut daemon, client) = (home.serve(&["--nats", &broker.url()]), broker.client().await);
        let mut actions = listen(&client, "neuler.action.rex").await;
        home.json(&["send", "rex", "call", "--queue", "--with", &round.to_string()]);
        assert_eq!(next(&mut actions).await["data"], round);
        daemon.stop();
    }
}

#[tokio::test]
async fn its_own_broker_is_started_again_when_it_dies() {
    let home = Home::new();
    let mut daemon = home.serve(&[]);
    let tasks = std::fs::read_dir(format!("/proc/{}/task", daemon.child.id())).unwrap();
    let children: String =
        tasks.filter_map(|task| std::fs::read_to_string(task.unwrap().path().join("children")).ok()).collect();
    let child = rustix::process::Pid::from_raw(children.trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(child, Signal::KILL).unwrap();
    daemon.wait_for_log("starting it again");
    eventually("an answer", async || home.run(&["status"]).status.success().then_some(())).await;
}
