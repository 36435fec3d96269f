//! The API as a NATS service, which `nats service list` finds.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use async_nats::service::{Request, Service, ServiceExt, error};
use bytes::Bytes;
use futures::{StreamExt, stream};

use super::Bus;
use crate::api::Answer;

/// More requests wait in the subscription.
const ANSWERED_AT_ONCE: usize = 32;

pub async fn start(bus: &Bus) -> Result<Service> {
    let service = bus.client.service_builder().description("Beasts that react, remember and learn");
    service
        .start("neuler", env!("CARGO_PKG_VERSION"))
        .await
        .map_err(|error| anyhow!("cannot start the service: {error}"))
}

/// Adds an endpoint `<prefix>.<group>.<call>` for each call. The future answers them until the service stops.
pub async fn serve<A, F>(
    bus: &Bus,
    service: &Service,
    group: &str,
    calls: &[&'static str],
    answer: A,
) -> Result<impl Future<Output = ()> + use<A, F>>
where
    A: Fn(&'static str, Bytes) -> F + Send + Sync + 'static,
    F: Future<Output = Answer> + Send,
{
    let mut endpoints = Vec::new();
    for &call in calls {
        let endpoint = service.endpoint_builder().name(format!("{group}-{call}"));
        let endpoint =
            endpoint.add(bus.subjects.of(&format!("{group}.{call}"))).await.map_err(|error| anyhow!("{error}"))?;
        endpoints.push(endpoint.map(move |request| (call, request)));
    }
    let (bus, answer) = (bus.clone(), Arc::new(answer));
    Ok(stream::select_all(endpoints).for_each_concurrent(ANSWERED_AT_ONCE, move |(call, request)| {
        let (bus, answer) = (bus.clone(), answer.clone());
        // A task of its own, so that a call is never dropped half done.
        let task = tokio::spawn(async move {
            let answer = async { answer(call, bus.gather(&request.message).await?).await };
            respond(&bus, &request, answer.await).await;
        });
        async { drop(task.await) }
    }))
}

async fn respond(bus: &Bus, request: &Request, answer: Answer) {
    if !request.message.reply.as_deref().is_some_and(|reply| bus.subjects.is_safe_for_replies(reply)) {
        return;
    }
    let sent = match async { bus.offer(answer?).await }.await {
        Ok((headers, part)) => request.respond_with_headers(Ok(part), headers).await,
        Err(error) => request.respond(Err(error::Error { code: error.code.into(), status: error.one_line() })).await,
    };
    if let Err(error) = sent {
        tracing::warn!(%error, "cannot answer a request");
    }
}
