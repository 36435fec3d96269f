//! Every ceiling on input, in one place. `docs/protocol.md` lists them for users.

use serde::Deserialize;

/// Leaves room for the action that carries the message's data within NATS's default of 1 MiB.
pub const MESSAGE_BYTES: usize = 256 << 10;
pub const NAMES_PER_MESSAGE: usize = 256;

/// About half a second of work.
pub const INBOX_MESSAGES: usize = 256 << 10;
pub const INBOX_BYTES: usize = 64 << 20;
/// Events that the broker has not yet taken. Past it, the inbox is no longer emptied.
pub const OUTBOX_BYTES: usize = 16 << 20;

/// Frames or beasts in one answer.
pub const PAGE_ROWS: usize = 10_000;
/// A request to the API, such as a beast to import.
pub const REQUEST_BYTES: usize = 512 << 20;
/// It fits a request in base64.
pub const BEAST_FILE_BYTES: u64 = 380 << 20;

/// Any other call over HTTP.
pub const HTTP_CALL_BYTES: usize = 1 << 20;
/// Calls over HTTP that are answered at once. More wait their turn.
pub const HTTP_CALLS: usize = 32;
/// Open event streams, one for each console in view.
pub const HTTP_STREAMS: usize = 64;

/// The ceilings that depend on the machine, and so are settings.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub beasts: u32,
    pub stimuli: u32,
}
