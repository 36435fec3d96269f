//! A piece of a record, as one sled value. It says what it is a piece of, so salvage can find it without sled's help.

use super::records::Key;

/// A sled leaf holds up to 17 values, and one past 128 KB goes to a side file that sled never syncs.
pub const PART_BYTES: usize = 6000;
pub const MAGIC: [u8; 4] = *b"\xf5nlr";

pub struct Part<'a> {
    pub key: Key,
    /// The whole record's checksum, which tells its versions apart.
    pub version: u32,
    pub index: u32,
    pub bytes: &'a [u8],
}

impl<'a> Part<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let [version, index, length] = [self.version, self.index, self.bytes.len() as u32].map(u32::to_le_bytes);
        let mut value = [&MAGIC[..], &self.key.0, &version, &index, &length, self.bytes, &[0; 4]].concat();
        let end = value.len() - 4;
        let checksum = crc32fast::hash(&value[..end]);
        value[end..].copy_from_slice(&checksum.to_le_bytes());
        value
    }

    /// Unchecked.
    pub fn key_of(value: &[u8]) -> Option<Key> {
        value.strip_prefix(&MAGIC)?.first_chunk().map(|key| Key(*key))
    }

    /// The sound part that `value` starts with.
    pub fn decode(value: &'a [u8]) -> Option<Self> {
        let (key, mut rest) = value.strip_prefix(&MAGIC)?.split_first_chunk()?;
        let mut number = || Some(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?));
        let (version, index, length) = (number()?, number()?, number()? as usize);
        let (bytes, rest) = rest.split_at_checked(length).filter(|_| length <= PART_BYTES)?;
        let is_sound = crc32fast::hash(&value[..value.len() - rest.len()]).to_le_bytes() == *rest.first_chunk()?;
        is_sound.then_some(Self { key: Key(*key), version, index, bytes })
    }
}
