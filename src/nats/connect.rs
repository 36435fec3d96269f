//! Connects with the same variables as the `nats` command.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_nats::{ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::{Bus, Subjects};
use crate::counters::Counter;
use crate::files;

/// The gateway empties its subscription faster than the socket fills it. This only has to outlast a busy thread.
const SUBSCRIPTION_MESSAGES: usize = 256 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    /// One or more, separated by commas.
    pub url: String,
    /// Only for the daemon's own broker.
    pub token: Option<String>,
    pub prefix: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// A command fails at once.
    None,
    /// The daemon waits for a broker that is not up yet.
    Endless,
}

impl Address {
    /// Safe to show and to store.
    pub fn public_url(&self) -> String {
        let without_secret = |url: &str| match (url.split_once("://"), url.rsplit_once('@')) {
            (Some((scheme, _)), Some((_, host))) => format!("{scheme}://{host}"),
            (None, Some((_, host))) => host.into(),
            (_, None) => url.into(),
        };
        self.url.split(',').map(str::trim).map(without_secret).collect::<Vec<_>>().join(",")
    }

    pub async fn connect(&self, patience: Patience) -> Result<Bus> {
        let url = self.public_url();
        let servers: Vec<ServerAddr> = url
            .split(',')
            .map(str::parse)
            .collect::<Result<_, _>>()
            .with_context(|| format!("{url} is not a NATS URL"))?;
        let ((reconnected, mut reconnects), overflow) = (watch::channel(()), Arc::<Counter>::default());
        let (is_closing, mut has_warned) = (Arc::new(AtomicBool::new(patience == Patience::None)), false);
        let client = loop {
            let (reconnected, overflow, is_closing) = (reconnected.clone(), overflow.clone(), is_closing.clone());
            let options = self.credentials().await?.event_callback(move |event| {
                note(event, is_closing.load(Relaxed), &reconnected, &overflow);
                async {}
            });
            match options.connect(&servers[..]).await {
                Ok(client) => break client,
                Err(error)
                    if matches!(
                        error.kind(),
                        ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication
                    ) =>
                {
                    bail!(
                        "the broker at {url} refused the credentials; set NATS_TOKEN, NATS_USER and NATS_PASSWORD, or NATS_CREDS"
                    )
                }
                Err(error) if patience == Patience::None || error.to_string().contains("certificate") => {
                    bail!("cannot reach the broker at {url}: {error}")
                }
                Err(error) if !std::mem::replace(&mut has_warned, true) => {
                    tracing::warn!(%url, %error, "waiting for the broker")
                }
                Err(_) => {}
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        };
        reconnects.mark_unchanged();
        Ok(Bus {
            client,
            subjects: Subjects::new(&self.prefix),
            reconnects,
            keeps_actions: Arc::default(),
            is_closing,
            overflow,
        })
    }

    async fn credentials(&self) -> Result<ConnectOptions> {
        let mut options = ConnectOptions::new()
            .name(variable("NATS_CONNECTION_NAME").unwrap_or("neuler".into()))
            .subscription_capacity(SUBSCRIPTION_MESSAGES)
            .client_capacity(8192)
            .ping_interval(Duration::from_secs(10))
            .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.saturating_sub(1).min(10) as u64));
        if let Some(token) = &self.token {
            return Ok(options.token(token.clone()));
        }
        let (user, password) = self.user_in_url().unwrap_or_else(|| (variable("NATS_USER"), variable("NATS_PASSWORD")));
        options = match (user.or_else(|| variable("NATS_TOKEN")), password) {
            (Some(user), Some(password)) => options.user_and_password(user, password),
            (Some(token), None) => options.token(token),
            (None, _) => options,
        };
        if let Some(file) = variable("NATS_CREDS") {
            options =
                options.credentials_file(&file).await.with_context(|| format!("cannot use NATS_CREDS, {file}"))?;
        }
        if let Some(file) = variable("NATS_NKEY") {
            // The error must not repeat the value, in case it is the seed itself.
            let text = files::read_text(file.as_ref()).ok().context("NATS_NKEY must name a file that holds a seed")?;
            options =
                options.nkey(text.split_whitespace().find(|word| word.starts_with("SU")).unwrap_or_default().into());
        }
        if let Some(file) = variable("NATS_CA") {
            options = options.add_root_certificates(file.into()).require_tls(true);
        }
        match (variable("NATS_CERT"), variable("NATS_KEY")) {
            (Some(cert), Some(key)) => {
                options = options.add_client_certificate(cert.into(), key.into()).require_tls(true)
            }
            (None, None) => {}
            _ => bail!("NATS_CERT and NATS_KEY must be set together"),
        }
        if variable("NATS_TLSFIRST").is_some_and(|value| !["0", "false"].contains(&value.as_str())) {
            options = options.tls_first();
        }
        Ok(variable("NATS_INBOX_PREFIX").into_iter().fold(options, ConnectOptions::custom_inbox_prefix))
    }

    fn user_in_url(&self) -> Option<(Option<String>, Option<String>)> {
        let (before, _) = self.url.split(',').find_map(|url| url.trim().rsplit_once('@'))?;
        let user = before.split_once("://").map_or(before, |(_, user)| user);
        let mut parts = user.splitn(2, ':').map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        Some((parts.next(), parts.next()))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn note(event: Event, is_closing: bool, reconnected: &watch::Sender<()>, overflow: &Counter) {
    match event {
        Event::Connected => reconnected.send_replace(()),
        Event::SlowConsumer(_) => overflow.add(1),
        Event::Disconnected if !is_closing => tracing::warn!("lost the broker; reconnecting"),
        Event::ServerError(error) => tracing::warn!(%error, "the broker reported an error"),
        _ => {}
    }
}
