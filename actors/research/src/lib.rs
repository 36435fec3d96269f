//! The research agents.
