//! Sentence embeddings, computed in this process and cached by text.

mod bert;
mod cache;
mod linear;
mod tokenizer;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use self::{
    bert::{Bert, Config, MAX_TOKENS},
    cache::Cache,
};
use crate::{files, http, run::Run, settings::variable};

const MODEL_FILES: [&str; 3] = ["config.json", "vocab.txt", "model.safetensors"];
const MAX_MODEL_BYTES: usize = 1 << 30;
/// Texts embedded between two writes to the cache: all that a kill can lose.
const BATCH: usize = 128;
const PROGRESS_EVERY: Duration = Duration::from_secs(3);

pub struct Embedder {
    folder: PathBuf,
    cache: Cache,
}

impl Embedder {
    /// Finds the model that the settings name, and downloads it on first use.
    pub async fn open(run: &Run) -> Result<Option<Self>> {
        let settings = &run.services.settings.librarian;
        let name = &settings.embedding_model;
        if name == "none" {
            return Ok(None);
        }
        let mut folder = PathBuf::from(name);
        if !folder.is_dir() {
            files::check_relative(name).context("it is neither a folder nor a model's name")?;
            folder = settings.cache()?.join("models").join(name);
            download(run, name, &folder).await?;
        }
        let weights = folder.join("model.safetensors").metadata().context("it has no model.safetensors")?;
        let edition = files::digest(format!("{name} {} {:?} {MAX_TOKENS}", weights.len(), weights.modified()?));
        let path = settings.cache()?.join("embeddings").join(edition);
        Ok(Some(Self { cache: Cache { path, dimensions: Config::read(&folder)?.hidden_size }, folder }))
    }

    /// A unit vector for each text. The model is loaded only for texts that the cache lacks.
    pub fn embed(&self, run: &Run, texts: &[String], abandoned: &dyn Fn() -> bool) -> Result<Vec<Vec<f32>>> {
        let keys: Vec<cache::Key> = texts.par_iter().map(|text| cache::key(text)).collect();
        let mut known = self.cache.read(&keys.iter().copied().collect());
        let missing: Vec<_> = keys.iter().zip(texts).filter(|(key, _)| !known.contains_key(*key)).collect();
        if !missing.is_empty() {
            let (bert, mut reported) = (Bert::load(&self.folder)?, Instant::now());
            for (number, batch) in missing.chunks(BATCH).enumerate() {
                ensure!(!abandoned(), "the search was stopped");
                if reported.elapsed() > PROGRESS_EVERY {
                    run.progress(format!("librarian: embedded {} of {} new papers", number * BATCH, missing.len()));
                    reported = Instant::now();
                }
                let embedded: Vec<_> =
                    batch.par_iter().map(|&(key, text)| (*key, cache::to_bytes(&bert.embed(text)))).collect();
                if let Err(error) = self.cache.append(&embedded)
                    && number == 0
                {
                    run.progress(format!("librarian: embeddings will not be kept: {error:#}"));
                }
                known.extend(embedded);
            }
        }
        Ok(keys.iter().map(|key| cache::to_unit_vector(&known[key])).collect())
    }
}

async fn download(run: &Run, name: &str, folder: &Path) -> Result<()> {
    let hub = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    for file in MODEL_FILES.into_iter().filter(|file| !folder.join(file).exists()) {
        run.progress(format!("librarian: downloading {file} of {name}, once"));
        let url = format!("{}/{name}/resolve/main/{file}", hub.trim_end_matches('/'));
        let content = http::download(&url, MAX_MODEL_BYTES).await.with_context(|| format!("cannot download {file}"))?;
        // A captive portal answers 200 too, and its page must not be kept as the model.
        ensure!(
            !content.trim_ascii_start().starts_with(b"<!") && !content.starts_with(b"<html"),
            "{file} came as a web page"
        );
        let path = folder.join(file);
        tokio::task::spawn_blocking(move || files::write_atomically(&path, &content)).await??;
    }
    Ok(())
}
