//! Neuler's daemon and command line. `docs/architecture.md` is the map.

pub mod api;
pub mod cli;
pub mod cluster;
pub mod console;
pub mod counters;
pub mod daemon;
pub mod engine;
pub mod files;
pub mod fleet;
pub mod intake;
pub mod limits;
pub mod nats;
pub mod replay;
pub mod scenario;
pub mod settings;
pub mod store;
pub mod times;
