//! The console's two tokens and its address, kept in the data folder.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use subtle::ConstantTimeEq;

use crate::files;

pub struct Files {
    folder: PathBuf,
    /// Opens everything.
    pub token: PathBuf,
    /// Only sends stimuli.
    pub webhook_token: PathBuf,
}

pub(super) struct Keys {
    pub operator: Key,
    pub webhook: Key,
}

pub(super) struct Key(String);

impl Key {
    pub fn is(&self, offered: Option<&str>) -> bool {
        offered.is_some_and(|offered| offered.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}

impl Files {
    pub fn of(data: &Path) -> Self {
        let folder = std::path::absolute(data).unwrap_or(data.into()).join("console");
        Self { token: folder.join("token"), webhook_token: folder.join("webhook-token"), folder }
    }

    /// The token goes in the fragment, which a browser sends to no server.
    pub fn link(&self) -> Option<String> {
        let token = std::fs::read_to_string(&self.token).ok()?;
        let token = percent_encoding::utf8_percent_encode(token.trim(), percent_encoding::NON_ALPHANUMERIC);
        Some(format!("http://{}/#token={token}", self.last_address()?))
    }

    pub fn last_address(&self) -> Option<SocketAddr> {
        std::fs::read_to_string(self.folder.join("address")).ok()?.parse().ok()
    }

    pub(super) fn note_address(&self, address: SocketAddr) -> io::Result<()> {
        std::fs::write(self.folder.join("address"), address.to_string())
    }

    pub(super) fn keys(&self) -> io::Result<Keys> {
        std::fs::create_dir_all(&self.folder)?;
        Ok(Keys { operator: Key(files::token(&self.token)?), webhook: Key(files::token(&self.webhook_token)?) })
    }
}
