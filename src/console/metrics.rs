//! `/healthz` and `/metrics`. They hold no names, so they need no token, and they speak only of this daemon.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde_json::json;

use super::{Json, Site};
use crate::daemon::health::{self, Census};
use crate::engine::Engine;

pub async fn health(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let (fleet, broker) = (&site.daemon.fleet, site.daemon.bus.is_connected());
    let (beats, pulse) = (health::pulse_beats(fleet), health::pulse(fleet));
    let body = json!({ "ok": beats, "pulse": pulse, "broker_connected": broker });
    (if beats { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(body.to_string().into()))
}

pub async fn prometheus(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let (fleet, bus) = (&site.daemon.fleet, &site.daemon.bus);
    let (engines, census) = (fleet.held(), Census::take(fleet).await);
    let sum = |count: fn(&Engine) -> u64| Some(engines.iter().map(|engine| count(engine)).sum::<u64>() as f64);
    let counted = |count: fn(&Census) -> u64| census.as_ref().map(|census| count(census) as f64);
    let lag = engines.iter().map(|engine| engine.counters.lag_ms() / 1000.0).reduce(f64::max);
    let readings = [
        ("healthy", "1 while the pulse beats", Some(health::pulse_beats(fleet).into())),
        ("broker_connected", "1 while the broker is connected", Some(bus.is_connected().into())),
        ("partitions", "Partitions that this daemon holds", Some(engines.len() as f64)),
        ("pulse", "The number of the last pulse", Some(health::pulse(fleet) as f64)),
        ("pulse_lag_seconds", "How late the last pulse was stored", lag),
        ("queued", "Stimuli that wait for the brain", sum(|engine| engine.queued() as u64)),
        ("beasts", "Living beasts", counted(|census| census.beasts)),
        ("waiting_frames", "Frames that wait for a reply", counted(|census| census.waiting)),
        ("delayed_reflexes", "Reflexes that attention holds back", counted(|census| census.delayed)),
        ("stimuli_total", "Stimuli stored", sum(|engine| engine.counters.stimuli.total())),
        ("actions_total", "Actions fired", sum(|engine| engine.counters.actions.total())),
        ("frames_total", "Frames made", sum(|engine| engine.counters.frames.total())),
        ("rejected_total", "Messages refused as bad", sum(|engine| engine.counters.rejected.total())),
        ("dropped_total", "Messages refused for want of room", sum(|engine| engine.counters.dropped.total())),
        ("rebuilds_total", "Times the brain was rebuilt from the store", counted(|census| census.rebuilds)),
    ];
    let lines = readings.into_iter().filter_map(|(name, help, value): (_, _, Option<f64>)| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        Some(format!("# HELP neuler_{name} {help}.\n# TYPE neuler_{name} {kind}\nneuler_{name} {}\n", value?))
    });
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], lines.collect::<String>())
}
