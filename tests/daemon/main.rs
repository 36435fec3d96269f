//! The beasts, the store and the daemon, through the binary and a real nats-server.

mod broker;
mod cluster;
mod correction;
mod crashes;
mod damage;
mod files;
mod genomes;
mod learning;
mod live;
mod mangled;
mod oversize;
mod properties;
mod recall;
mod replay;
mod simulation;
mod storage;
#[path = "../support/mod.rs"]
mod support;
mod trainer;
