//! The one place that knows the byte format: a checksum over lz4 over bincode.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;

/// Raise it, and add a migration, whenever any stored type changes.
pub const FORMAT: u32 = 2;

/// Stops a bad length from being believed.
pub const LARGEST_VALUE: usize = 1 << 31;
const BINCODE: Configuration<LittleEndian, Varint, Limit<LARGEST_VALUE>> = bincode::config::standard().with_limit();
/// lz4 cannot pack tighter than this.
const BEST_RATIO: usize = 256;

/// `place` goes into the checksum, so that a value found under the wrong key is caught too.
pub fn seal(place: &[u8], value: &impl Serialize) -> Vec<u8> {
    let plain = bincode::serde::encode_to_vec(value, BINCODE).expect("stored types always encode");
    let mut sealed = lz4_flex::compress_prepend_size(&plain);
    sealed.extend(checksum_of(place, &sealed).to_le_bytes());
    sealed
}

/// Decodes as much as `T` needs, so a record's first fields can be read alone.
pub fn open<T: DeserializeOwned>(place: &[u8], sealed: &[u8]) -> Result<T, StoreError> {
    let packed = verify(place, sealed)?;
    let (size, packed) = lz4_flex::block::uncompressed_size(packed).map_err(StoreError::damaged)?;
    let plain = lz4_flex::decompress(packed, size.min(packed.len() * BEST_RATIO)).map_err(StoreError::damaged)?;
    Ok(bincode::serde::decode_from_slice(&plain, BINCODE).map_err(StoreError::damaged)?.0)
}

pub fn verify<'a>(place: &[u8], sealed: &'a [u8]) -> Result<&'a [u8], StoreError> {
    match sealed.split_last_chunk() {
        Some((packed, stored)) if u32::from_le_bytes(*stored) == checksum_of(place, packed) => Ok(packed),
        _ => Err(StoreError::damaged("a record fails its checksum")),
    }
}

pub fn checksum(sealed: &[u8]) -> u32 {
    sealed.last_chunk().map_or(0, |stored| u32::from_le_bytes(*stored))
}

fn checksum_of(place: &[u8], packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(place);
    hasher.update(packed);
    hasher.finalize()
}
