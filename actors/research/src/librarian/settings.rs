//! The `[research.librarian]` table.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LibrarianSettings {
    /// A BERT sentence model on Hugging Face, a folder that holds one, or `none`.
    pub embedding_model: String,
    /// Where models, embeddings and replies are kept; by default the user's cache folder.
    pub cache_dir: Option<PathBuf>,
    /// How long a service's reply is reused.
    pub cache_days: f64,
    /// A contact address for Crossref, and for Unpaywall, which is not used without one.
    pub email: Option<String>,
    /// Hosts on a private network that PDFs may come from, such as an institution's own repository.
    pub private_pdf_hosts: String,
    /// Save the ranker's signals for the best papers as `signals.json`.
    pub explain: bool,
    pub openalex: ServiceSettings,
    pub semantic_scholar: ServiceSettings,
    pub arxiv: ServiceSettings,
    pub crossref: ServiceSettings,
    pub unpaywall: ServiceSettings,
}

impl Default for LibrarianSettings {
    fn default() -> Self {
        Self {
            embedding_model: "sentence-transformers/all-MiniLM-L6-v2".into(),
            cache_dir: None,
            cache_days: 7.0,
            email: None,
            private_pdf_hosts: String::new(),
            explain: false,
            openalex: ServiceSettings::default(),
            semantic_scholar: ServiceSettings::default(),
            arxiv: ServiceSettings::default(),
            crossref: ServiceSettings::default(),
            unpaywall: ServiceSettings::default(),
        }
    }
}

impl LibrarianSettings {
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(self.cache_days >= 0.0, "research.librarian.cache_days must be 0 or more");
        Ok(())
    }

    pub fn reply_life(&self) -> Duration {
        Duration::try_from_secs_f64(self.cache_days * 86_400.0).unwrap_or(Duration::MAX)
    }

    pub fn cache(&self) -> Result<PathBuf> {
        let usual = || Some(dirs::cache_dir()?.join("neuler"));
        self.cache_dir.clone().or_else(usual).context("there is no cache folder; set research.librarian.cache_dir")
    }
}

/// What is left unset takes the service's own published value.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceSettings {
    pub enabled: bool,
    pub url: Option<String>,
    pub requests_per_second: Option<f64>,
}

impl Default for ServiceSettings {
    fn default() -> Self {
        Self { enabled: true, url: None, requests_per_second: None }
    }
}
