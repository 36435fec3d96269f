//! The calls of the NATS service, over HTTP.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use bytes::Bytes;
use neuler_brain::hint;

use super::{Json, Site, guard};
use crate::api::{self, Answer, ApiError};
use crate::daemon::research;
use crate::limits::{HTTP_CALL_BYTES, REQUEST_BYTES};

pub async fn beasts(State(site): State<Arc<Site>>, Path(call): Path<String>, body: Body) -> Result<Json, ApiError> {
    let (call, fleet) = (known(&call, &api::CALLS)?, site.daemon.fleet.clone());
    let limit = if call == "import" { REQUEST_BYTES } else { HTTP_CALL_BYTES };
    answer(&site, body, limit, move |body| async move { api::call(&fleet, call, body).await }).await
}

pub async fn research(State(site): State<Arc<Site>>, Path(call): Path<String>, body: Body) -> Result<Json, ApiError> {
    let (call, laboratory) = (known(&call, &research::CALLS)?, site.daemon.laboratory.clone());
    answer(&site, body, HTTP_CALL_BYTES, move |body| async move { laboratory.call(call, body).await }).await
}

fn known(call: &str, calls: &[&'static str]) -> Result<&'static str, ApiError> {
    calls.iter().copied().find(|known| *known == call).ok_or_else(|| {
        ApiError::missing(format!("there is no call `{call:.64}`; {}", hint::instead_of(call, calls.iter().copied())))
    })
}

async fn answer<F>(site: &Site, body: Body, limit: usize, call: impl FnOnce(Bytes) -> F) -> Result<Json, ApiError>
where
    F: Future<Output = Answer> + Send + 'static,
{
    let work = call(guard::read_body(body, limit).await?);
    let turn = site.calls.clone().acquire_owned().await;
    // A task of its own, so that a caller who hangs up leaves nothing half done.
    let task = tokio::spawn(async move {
        let _turn = turn;
        work.await
    });
    task.await.map_err(ApiError::failed)?.map(Json)
}
