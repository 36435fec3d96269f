//! The daemon as an operator meets it: HTTP, health, systemd, and the commands that look after it.

mod access;
mod calls;
mod commands;
mod health;
mod http;
mod permissions;
mod scenarios;
#[path = "../support/mod.rs"]
mod support;
