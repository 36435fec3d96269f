//! Everything that speaks NATS.

pub mod broker;
mod connect;
pub mod gateway;
mod parts;
pub mod publisher;
pub mod queue;
pub mod refusals;
pub mod service;
pub mod streams;
mod subjects;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_nats::Client;
pub use connect::{Address, Patience};
pub use subjects::Subjects;
use tokio::sync::watch;

use crate::counters::Counter;

/// A connection, and the subjects on it.
#[derive(Clone)]
pub struct Bus {
    pub client: Client,
    pub subjects: Subjects,
    /// Changes whenever the connection is made anew.
    pub reconnects: watch::Receiver<()>,
    /// Whether the action stream exists, and so acknowledges.
    pub keeps_actions: Arc<AtomicBool>,
    /// Set when losing the broker is no longer worth a warning.
    pub is_closing: Arc<AtomicBool>,
    /// Messages that arrived faster than they could even be refused.
    pub overflow: Arc<Counter>,
}

impl Bus {
    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    /// Returns once the broker has all that was sent before. The client's own flush reaches only the socket.
    pub async fn round_trip(&self) -> anyhow::Result<()> {
        use futures::StreamExt;
        let inbox = self.client.new_inbox();
        let mut echo = self.client.subscribe(inbox.clone()).await?;
        self.client.publish(inbox, Default::default()).await?;
        echo.next().await;
        Ok(())
    }
}
