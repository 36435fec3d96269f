//! The HTTP side of a daemon: the web console, the API, the stimulus webhook, health and metrics.

mod calls;
mod events;
mod guard;
mod keys;
mod markdown;
mod metrics;
mod page;
mod sessions;
mod webhook;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use bytes::Bytes;
pub use keys::Files;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use self::keys::Keys;
use crate::api::ApiError;
use crate::daemon::Daemon;
use crate::limits::{HTTP_CALLS, HTTP_STREAMS};

/// The `[console]` table.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConsoleSettings {
    pub enabled: bool,
    pub address: IpAddr,
    pub port: u16,
    #[serde(default)]
    pub hosts: Vec<String>,
}

/// What every request can reach.
struct Site {
    daemon: Daemon,
    keys: Keys,
    calls: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

/// Returns the console's address, which holds no secret. A console that cannot start does not stop the daemon.
pub fn start(daemon: &Daemon) -> Option<String> {
    let started = daemon.fleet.settings.console.enabled.then(|| listen(daemon));
    started?.inspect_err(|error| tracing::error!("the console is off: {error:#}")).ok()
}

fn listen(daemon: &Daemon) -> Result<String> {
    let (settings, files) = (&daemon.fleet.settings.console, Files::of(&daemon.fleet.settings.data));
    let keys = files.keys().context("cannot keep its tokens")?;
    let listener = bind(settings, files.last_address()).context(format!("cannot listen on {}", settings.address))?;
    let mut address = listener.local_addr()?;
    if ![0, address.port()].contains(&settings.port) {
        tracing::warn!("port {} is taken, so the console is on port {}", settings.port, address.port());
    }
    if !address.ip().is_loopback() {
        tracing::warn!(%address, "the console listens beyond loopback, and its tokens travel unencrypted");
    }
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    files.note_address(address)?;

    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
    let (calls, streams) = (Semaphore::new(HTTP_CALLS).into(), Semaphore::new(HTTP_STREAMS).into());
    let routes = routes(Arc::new(Site { daemon: daemon.clone(), keys, calls, streams }));
    tokio::spawn(axum::serve(listener, routes.into_make_service()).into_future());
    Ok(format!("http://{address}"))
}

/// The wanted port, or else the one from last time, so that an open page finds the daemon again, or else any.
fn bind(settings: &ConsoleSettings, last: Option<SocketAddr>) -> io::Result<TcpListener> {
    let ports = [Some(settings.port).filter(|&port| port > 0), last.map(|last| last.port()), Some(0)];
    let choices: Vec<_> = ports.into_iter().flatten().map(|port| SocketAddr::new(settings.address, port)).collect();
    TcpListener::bind(&choices[..])
}

fn routes(site: Arc<Site>) -> Router {
    Router::new()
        .route("/api/{call}", post(calls::beasts))
        .route("/research/{call}", post(calls::research))
        .route("/sessions/{id}/files/{*path}", get(sessions::file))
        .route("/sessions/{id}/pages/{*path}", get(sessions::page))
        .route("/events", get(events::stream))
        .route_layer(from_fn_with_state(site.clone(), guard::operator_only))
        .route("/stimulus/{beast}", post(webhook::message))
        .route("/stimulus/{beast}/{names}", post(webhook::foreign))
        .route("/healthz", get(metrics::health))
        .route("/metrics", get(metrics::prometheus))
        .route("/", get(page::index))
        .route("/page/{name}", get(page::asset))
        .method_not_allowed_fallback(async || ApiError {
            code: 405,
            message: "calls and stimuli are sent with POST, and the rest is read with GET".into(),
        })
        .fallback(async || ApiError::missing("there is nothing at this path"))
        .layer(from_fn_with_state(site.clone(), guard::own_site_only))
        .with_state(site)
}

/// A body that is JSON already.
struct Json(Bytes);

impl IntoResponse for Json {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], self.0).into_response()
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(json!({ "error": self.message }).to_string().into())).into_response()
    }
}
