//! The research commands, run as a user runs them, against loopback stand-ins for every outside service.

#[path = "../support/mod.rs"]
mod daemons;
mod fuzz;
mod jobs;
mod literature;
mod studies;
mod support;
