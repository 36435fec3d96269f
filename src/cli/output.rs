//! Standard output, for people or for programs.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

/// Whoever reads the output has seen enough, as `head` does. The command ends, and it is no failure.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct OutputClosed;

impl Output {
    /// Prints the JSON as one line, or else what `readable` makes of it.
    pub fn show(self, json: &[u8], readable: impl FnOnce(&Value) -> String) -> Result<()> {
        if self.json { print(&one_line(json)) } else { print(&readable(&serde_json::from_slice(json)?)) }
    }
}

/// In JSON, a line break can only be white space.
pub fn one_line(json: &[u8]) -> String {
    String::from_utf8_lossy(json).replace(['\n', '\r'], " ")
}

pub fn print(text: &str) -> Result<()> {
    write(format!("{text}\n").as_bytes())
}

pub fn write(bytes: &[u8]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(OutputClosed.into()),
        written => Ok(written?),
    }
}
