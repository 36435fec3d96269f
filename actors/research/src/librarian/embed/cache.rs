//! One model's embeddings on disk: fixed-size records of a text's digest and a byte for each dimension.

use std::{
    fs::{self, File},
    io::{BufReader, Read, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

/// About a million papers. Every search reads the whole file, so past this it starts afresh.
const MAX_BYTES: u64 = 400 << 20;

pub type Key = [u8; 16];

pub fn key(text: &str) -> Key {
    *Sha256::digest(text).first_chunk().expect("a digest has 32 bytes")
}

pub fn to_bytes(embedding: &[f32]) -> Vec<u8> {
    let largest = embedding.iter().fold(f32::EPSILON, |largest, value| largest.max(value.abs()));
    embedding.iter().map(|value| (value / largest * 127.0).round() as i8 as u8).collect()
}

pub fn to_unit_vector(bytes: &[u8]) -> Vec<f32> {
    let values = bytes.iter().map(|&byte| f32::from(byte as i8));
    let length = values.clone().map(|value| value * value).sum::<f32>().sqrt().max(1.0);
    values.map(|value| value / length).collect()
}

pub struct Cache {
    pub path: PathBuf,
    pub dimensions: usize,
}

impl Cache {
    pub fn read(&self, wanted: &HashSet<Key>) -> HashMap<Key, Vec<u8>> {
        let mut found = HashMap::default();
        let Ok(file) = File::open(&self.path) else { return found };
        let (mut file, mut key, mut bytes) =
            (BufReader::with_capacity(1 << 20, file), Key::default(), vec![0; self.dimensions]);
        while file.read_exact(&mut key).and_then(|()| file.read_exact(&mut bytes)).is_ok() {
            if wanted.contains(&key) {
                found.insert(key, bytes.clone());
            }
        }
        found
    }

    pub fn append(&self, embeddings: &[(Key, Vec<u8>)]) -> Result<()> {
        let append = || -> Result<()> {
            fs::create_dir_all(self.path.parent().context("it has no folder")?)?;
            let mut file = File::options().create(true).append(true).open(&self.path)?;
            file.lock()?;
            // A writer that was killed may have left part of a record.
            let (length, record) = (file.metadata()?.len(), (size_of::<Key>() + self.dimensions) as u64);
            file.set_len(if length > MAX_BYTES { 0 } else { length - length % record })?;
            let records: Vec<u8> =
                embeddings.iter().flat_map(|(key, bytes)| key.iter().chain(bytes)).copied().collect();
            Ok(file.write_all(&records)?)
        };
        append().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
