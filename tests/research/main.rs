//! The research commands, run as a user runs them, against loopback stand-ins for every outside service.

mod literature;
mod studies;
mod support;
