//! Calls about the engine as a whole.

use std::io::BufWriter;

use neuler_brain::orientation::Orientation;
use neuler_brain::perception::Perception;
use neuler_brain::reflexes::Reflexes;
use serde_json::json;

use super::{Answer, ApiError, json};
use crate::engine::Engine;
use crate::fleet::Fleet;
use crate::store::{backup, codec};

pub async fn status(engine: &Engine) -> Answer {
    let (core, counters) = (engine.core.lock().await, &engine.counters);
    json(&json!({
        "version": env!("CARGO_PKG_VERSION"),
        "format": codec::FORMAT,
        "pulse": core.brain.pulse(),
        "pulse_ms": engine.period().map(|period| period.as_millis() as u64),
        "last_pulse_at": counters.last_pulse(),
        "lag_ms": counters.lag_ms(),
        "test_mode": core.world.setup.test_mode,
        "beasts": core.brain.visit(|perception: &mut Perception| perception.born).await?,
        "waiting": core.brain.visit(|orientation: &mut Orientation| orientation.waiting).await?,
        "delayed": core.brain.visit(|reflexes: &mut Reflexes| reflexes.held).await?,
        "queued": engine.queued(),
        "stimuli": counters.stimuli.total(),
        "actions": counters.actions.total(),
        "frames": counters.frames.total(),
        "rejected": counters.rejected.total(),
        "dropped": counters.dropped.total(),
        "rebuilds": core.rebuilds,
    }))
}

/// Reads the genomes again. If one is bad, the old ones stay in force.
pub async fn reload(fleet: &Fleet, engine: &Engine) -> Answer {
    let setup = fleet.reread_setup().map_err(|error| ApiError::bad(format!("{error:#}")))?;
    let changed = setup != engine.world().setup;
    engine.adopt(setup).await?;
    json(&json!({ "changed": changed }))
}

/// Writes into the data folder only, so that a caller cannot name a path.
pub async fn backup(fleet: &Fleet, engine: &Engine) -> Answer {
    if engine.partition.is_some() {
        return Err(ApiError::bad("a cluster's memory is in JetStream: back it up with `nats account backup`"));
    }
    let file = tempfile::Builder::new().prefix("backup-").suffix(".neuler").tempfile_in(&fleet.settings.data)?;
    let entry = backup::write(&engine.writer, &mut BufWriter::new(file.as_file())).await?;
    let (file, path) = file.keep().map_err(|error| error.error)?;
    tokio::fs::File::from_std(file).sync_all().await?;
    json(&json!({ "file": path.file_name().map(|name| name.to_string_lossy()), "entry": entry }))
}
