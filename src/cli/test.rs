//! `test`: a user's scenarios against their genome.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::output::{self, Output};
use super::text::{self, items, plain};
use crate::settings::{Settings, built_in};
use crate::{files, scenario};

#[derive(clap::Args)]
pub struct Test {
    /// Scenario files, or folders that hold *.scenarios
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A genome file, or pet, oncall or lab [default: the one that each file names]
    #[arg(long)]
    genome: Option<String>,
}

impl Test {
    pub async fn run(self, settings: &Settings, output: Output) -> Result<()> {
        let (mut played, mut failed) = (0, 0);
        for file in self.files()? {
            let name = file.display().to_string();
            let suite = scenario::parse(&files::read_text(&file)?).context(name.clone())?;
            let named = suite.genome.map(|genome| beside(&file, genome));
            let genome = self.genome.clone().or(named).unwrap_or(settings.genome.clone());
            let settings = Settings { genome, genomes: Vec::new(), test_mode: false, ..settings.clone() };
            let setup = settings.setup().context(name.clone())?;
            for scenario in &suite.scenarios {
                let failure = scenario::play(scenario, setup.clone(), settings.limits).await?;
                (played, failed) = (played + 1, failed + usize::from(failure.is_some()));
                let (fault, events) = failure.map(|failure| (failure.fault, failure.events)).unzip();
                let report = json!({
                    "file": name, "scenario": scenario.title, "ok": fault.is_none(), "fault": fault, "events": events,
                });
                output.show(report.to_string().as_bytes(), in_words)?;
            }
        }
        ensure!(failed == 0, "{failed} of {played} scenarios failed");
        if output.json { Ok(()) } else { output::print(&format!("{played} of {played} scenarios passed.")) }
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.paths {
            let Ok(entries) = std::fs::read_dir(path) else {
                files.push(path.clone());
                continue;
            };
            let mut found = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            found.retain(|file| file.extension().is_some_and(|extension| extension == "scenarios"));
            ensure!(!found.is_empty(), "{} holds no file that ends in .scenarios", path.display());
            found.sort();
            files.extend(found);
        }
        Ok(files)
    }
}

fn beside(file: &Path, genome: String) -> String {
    if built_in(&genome).is_some() { genome } else { file.with_file_name(genome).display().to_string() }
}

fn in_words(report: &Value) -> String {
    let (title, fault) = (plain(&report["scenario"]), &report["fault"]);
    if fault.is_null() {
        return format!("ok    {title}");
    }
    let events: String = items(&report["events"]).iter().map(|event| format!("\n    {}", text::event(event))).collect();
    let [file, line, cause] = [&report["file"], &fault["line"], &fault["cause"]].map(plain);
    format!("FAIL  {title}\n      {file}:{line}: {cause}{events}")
}
