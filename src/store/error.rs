use std::io::{self, ErrorKind};

use super::codec::FORMAT;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another neuler process is using this folder; stop it, or choose another folder with --data")]
    InUse,
    #[error(
        "the store is damaged ({0}). It has been left as it was: restore a backup with `neuler restore`, \
         or save what is readable with `neuler doctor --salvage NEW_FOLDER`"
    )]
    Damaged(String),
    #[error(
        "the store has format {0} and this neuler reads up to format {FORMAT}; upgrade neuler. Nothing was changed"
    )]
    Newer(u32),
    #[error("the disk is full. Everything acknowledged is safe; free some space and start again")]
    DiskFull,
    #[error("the store cannot be used: {0}")]
    Unusable(String),
    #[error("the store is closed")]
    Closed,
}

impl StoreError {
    pub(crate) fn damaged(detail: impl ToString) -> Self {
        Self::Damaged(detail.to_string())
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => Self::DiskFull,
            ErrorKind::UnexpectedEof | ErrorKind::InvalidData => Self::damaged(error),
            _ => Self::Unusable(error.to_string()),
        }
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        match error {
            // sled rebuilds some errors from their text, which loses the kind.
            sled::Error::Io(error) if error.to_string().contains("No space left") => Self::DiskFull,
            sled::Error::Io(error) => error.into(),
            sled::Error::Corruption { .. } => Self::damaged("sled found a corrupt page"),
            other => Self::damaged(other),
        }
    }
}
