//! Where papers are looked for, as JSON and as flags. Every solution that searches takes this.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{contracts::Job, files};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    /// A library among the session's input files, searched instead of the public indexes.
    pub corpus: Option<String>,
    pub until_year: Option<i32>,
}

impl Scope {
    pub fn check(&self) -> Result<()> {
        self.corpus.as_deref().map_or(Ok(()), files::check_relative)
    }
}

#[derive(Debug, Args)]
pub struct ScopeFlags {
    /// Search this library offline instead of the public indexes: .jsonl, .json, .bib, .ris or .csv, gzipped or not
    #[arg(long, value_name = "FILE")]
    corpus: Option<PathBuf>,
    /// Leave out papers published after this year
    #[arg(long, value_name = "YEAR")]
    until_year: Option<i32>,
}

impl ScopeFlags {
    /// Attaches the library to the job.
    pub fn scope(&self, job: &mut Job) -> Result<Scope> {
        let corpus = self.corpus.as_deref().map(|file| job.attach(file)).transpose()?;
        Ok(Scope { corpus, until_year: self.until_year })
    }
}
