//! The two JetStream streams that users see.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::jetstream::stream::{Config, DiscardPolicy, Stream};
use async_nats::jetstream::{self, Context as JetStream};

use super::Bus;
use crate::limits::MESSAGE_BYTES;
use crate::settings::Nats;

/// JetStream's own default.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(120);

impl Bus {
    pub fn jetstream(&self) -> JetStream {
        jetstream::ContextBuilder::new().timeout(Duration::from_secs(2)).build(self.client.clone())
    }

    /// Makes the streams that are missing, and returns the queue. One that exists keeps its operator's settings.
    pub async fn ensure_streams(&self, settings: &Nats, replicas: usize) -> Result<Stream> {
        let base = |name: &str, subjects: &str, max_bytes| Config {
            name: self.subjects.stream(name),
            subjects: vec![self.subjects.of(subjects)],
            max_bytes,
            num_replicas: replicas,
            ..Config::default()
        };
        let actions = Config {
            max_age: settings.actions_age,
            duplicate_window: DUPLICATE_WINDOW.min(settings.actions_age),
            ..base("ACTIONS", "action.>", settings.actions_bytes)
        };
        let made = self.ensure_stream(actions).await;
        // A cluster without a leader is only slow to answer, and its stream is still there.
        let timed_out = made.as_ref().is_err_and(|error| format!("{error:#}").contains("timed out"));
        if !timed_out {
            self.keeps_actions.store(made.is_ok(), Relaxed);
        }
        made?;
        let queue = Config {
            discard: DiscardPolicy::New,
            max_message_size: (MESSAGE_BYTES + 4096) as i32,
            ..base("QUEUE", "queue.>", settings.queue_bytes)
        };
        self.ensure_stream(queue).await
    }

    pub async fn ensure_stream(&self, config: Config) -> Result<Stream> {
        let name = config.name.clone();
        self.jetstream().get_or_create_stream(config).await.with_context(|| format!("cannot make the stream {name}"))
    }
}
