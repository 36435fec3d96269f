//! Live events for a page, as server-sent events. It is a sample: NATS has every event.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use serde::Deserialize;
use tokio::sync::mpsc;

use super::Site;
use crate::api::ApiError;
use crate::limits::HTTP_STREAMS;

/// Of each kind, this many events pass in a window. A page could not show more.
const PER_WINDOW: u32 = 20;
const WINDOW: Duration = Duration::from_millis(100);
/// Events that wait for a slow reader. Later ones are left out.
const BACKLOG: usize = 64;

#[derive(Deserialize)]
pub struct Watched {
    beast: Option<String>,
}

pub async fn stream(
    State(site): State<Arc<Site>>,
    Query(watched): Query<Watched>,
) -> Result<impl IntoResponse, ApiError> {
    let full = |_| ApiError::unavailable(format!("the limit of {HTTP_STREAMS} open event streams is reached"));
    let (place, bus) = (site.streams.clone().try_acquire_owned().map_err(full)?, &site.daemon.bus);
    let mut subjects = Vec::from(["pulse", "rejected", "research.event.*"].map(|rest| bus.subjects.of(rest).into()));
    if let Some(beast) = &watched.beast {
        neuler_brain::check_name(beast).map_err(|cause| ApiError::bad(format!("beast: {cause}")))?;
        subjects.extend(["action", "frame", "situation", "trace"].map(|kind| bus.subjects.of_beast(kind, beast)));
    }
    let mut sources = Vec::new();
    for subject in subjects {
        let subscription = bus.client.subscribe(subject).await.map_err(ApiError::unavailable)?;
        sources.push(sample(subscription.map(|message| message.payload)));
    }

    // The subscriptions share the daemon's connection, so they are emptied however slowly the page reads.
    let (sender, mut waiting) = mpsc::channel(BACKLOG);
    tokio::spawn(async move {
        let _place = place;
        let relay = stream::select_all(sources).for_each(async |body| drop(sender.try_send(body)));
        tokio::select! {
            () = relay => {}
            () = sender.closed() => {}
        }
    });
    let bodies = stream::iter([Bytes::from(r#"{"event":"watching"}"#)]);
    let events = bodies.chain(stream::poll_fn(move |context| waiting.poll_recv(context))).map(|body| {
        // In JSON, a line break can only be white space.
        Ok::<_, Infallible>(Event::default().data(String::from_utf8_lossy(&body).replace(['\n', '\r'], " ")))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

fn sample(bodies: impl Stream<Item = Bytes> + Unpin) -> impl Stream<Item = Bytes> + Unpin {
    let (mut began, mut count) = (Instant::now(), 0);
    bodies.filter(move |_| {
        if began.elapsed() >= WINDOW {
            (began, count) = (Instant::now(), 0);
        }
        count += 1;
        std::future::ready(count <= PER_WINDOW)
    })
}
