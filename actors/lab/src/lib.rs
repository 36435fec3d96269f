//! Experiments, run in a sandbox.
