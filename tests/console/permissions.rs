//! The example in `deploy/`, on a real broker.

use async_nats::{Client, ConnectOptions, Event};
use futures::StreamExt;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use crate::support::{Broker, Home, PATIENCE, ask, next};

struct User {
    client: Client,
    complaints: UnboundedReceiver<String>,
}

impl User {
    async fn connect(broker: &Broker, name: &str, inbox: &str) -> Self {
        let (complain, complaints) = unbounded_channel();
        let options = ConnectOptions::with_user_and_password(name.into(), name.into()).custom_inbox_prefix(inbox);
        let options = options.event_callback(move |event| {
            if let Event::ServerError(error) = event {
                complain.send(error.to_string().to_lowercase()).ok();
            }
            async {}
        });
        Self { client: options.connect(broker.url()).await.unwrap(), complaints }
    }

    async fn was_refused(&mut self, subject: &str) {
        let complaint = timeout(PATIENCE, self.complaints.recv()).await.expect(subject).unwrap();
        assert!(
            complaint.contains("permissions violation") && complaint.contains(&subject.to_lowercase()),
            "{complaint}"
        );
    }

    async fn cannot_publish(&mut self, subject: &'static str) {
        self.client.publish(subject, "{}".into()).await.unwrap();
        self.was_refused(subject).await;
    }
}

fn start() -> (Broker, Home) {
    let variables = "NEULER_DAEMON_PASSWORD: neuler\nNEULER_OPERATOR_PASSWORD: operator\n\
        NEULER_SENDER_PASSWORD: sender\nNEULER_EFFECTOR_PASSWORD: effector\n";
    let example = include_str!("../../deploy/nats-permissions.conf");
    let broker = Broker::with(&format!("{variables}{example}\njetstream {{ store_dir: . }}"));
    let home = Home::new().set("NATS_URL", broker.url()).set("NATS_USER", "neuler").set("NATS_PASSWORD", "neuler");
    (broker, home)
}

#[tokio::test(flavor = "multi_thread")]
async fn each_user_can_do_its_own_job_and_no_other() {
    let (broker, home) = start();
    let _daemon = home.serve(&["--pulse", "20ms"]);
    let mut sender = User::connect(&broker, "sender", "_SENDER").await;
    let mut effector = User::connect(&broker, "effector", "_INBOX").await;
    let mut operator = User::connect(&broker, "operator", "_INBOX").await;

    let mut actions = effector.client.subscribe("neuler.action.>").await.unwrap();
    effector.cannot_publish("neuler.stimulus.rex").await;
    assert_eq!(ask(&sender.client, "neuler.stimulus.rex", "call").await["action"], "bark");
    assert_eq!(next(&mut actions).await["beast"], "rex");
    assert_eq!(ask(&sender.client, "neuler.queue.max", "call").await["stream"], "NEULER_QUEUE");
    assert_eq!(next(&mut actions).await["beast"], "max");

    let closed =
        ["neuler.api.forget", "neuler.research.submit", "neuler.action.rex", "$JS.API.STREAM.DELETE.NEULER_QUEUE"];
    for subject in closed {
        sender.cannot_publish(subject).await;
    }
    for subject in ["_INBOX.>", "neuler.research.>", "neuler.frame.>"] {
        let _refused = sender.client.subscribe(subject).await.unwrap();
        sender.was_refused(subject).await;
    }
    assert_eq!(ask(&operator.client, "neuler.api.status", "").await["beasts"], 2);
    assert!(ask(&operator.client, "neuler.research.list", "").await["sessions"].is_array());
    operator.cannot_publish("neuler.action.rex").await;

    // Nor can a sender have the daemon publish for it, by naming a closed subject for the reply.
    let mut overheard = operator.client.subscribe("neuler.api.>").await.unwrap();
    operator.cannot_publish("neuler.pulse").await;
    sender.client.publish_with_reply("neuler.stimulus.rex", "neuler.api.sleep", "ball".into()).await.unwrap();
    ask(&sender.client, "neuler.stimulus.rex", "ball").await;
    ask(&operator.client, "neuler.api.status", "").await;
    assert_eq!(overheard.next().await.unwrap().subject.as_str(), "neuler.api.status");
}
