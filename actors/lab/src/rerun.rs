//! Runs a finished experiment again from its folder, and compares.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::experiment::{CODE, PACKAGES, PLAN, RESULTS};
use crate::lab::{Progress, Trials};
use crate::{Lab, Plan, Results, SeedResult, Settings, analyse, files};

/// What an experiment's folder says was run, and what came of it.
pub struct Recorded {
    folder: PathBuf,
    pub plan: Plan,
    pub code: String,
    pub results: Results,
    packages: String,
}

#[derive(Debug, Serialize)]
pub struct Rerun {
    /// Empty when every number, and the verdict, came out the same to the last bit.
    pub differences: Vec<String>,
    /// How today's interpreter and packages differ from the recorded ones.
    pub environment_changes: Vec<String>,
}

impl Recorded {
    pub fn read(folder: &Path) -> Result<Self> {
        let read = || {
            anyhow::Ok(Self {
                folder: folder.into(),
                plan: files::read_json(&folder.join(PLAN))?,
                code: files::read_text(&folder.join(CODE))?,
                results: files::read_json(&folder.join(RESULTS))?,
                packages: files::read_text(&folder.join(PACKAGES))?,
            })
        };
        read().with_context(|| format!("{} is not the folder of a finished experiment", folder.display()))
    }

    /// A lab with the very packages that the folder names. They are installed outside the sandbox, so this is for
    /// folders that the user trusts.
    pub async fn own_lab(&self, settings: &Settings, cache: &Path, progress: Progress<'_>) -> Result<Lab> {
        let plain = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
        };
        for line in self.packages.lines() {
            let pinned = line.split_once("==").is_some_and(|(name, version)| plain(name) && plain(version));
            ensure!(pinned, "{PACKAGES} may hold only name==version lines, not {line:?}");
        }
        Lab::with_packages(settings, &self.packages, cache, progress).await
    }

    /// Leaves the folder as it is.
    pub async fn rerun(&self, lab: &Lab, progress: Progress<'_>) -> Result<Rerun> {
        let runs = tempfile::tempdir()?;
        let Trials { seeds, repeat } = lab.trials(&self.plan, &self.code, &self.folder, runs.path(), progress).await?;

        let mut differences = Vec::new();
        for (seed, measured) in self.plan.verdict_seeds().zip(&seeds) {
            let (now, then) = (SeedResult::new(seed, measured), self.results.seeds.get(seed as usize));
            if Some(&now) != then {
                let pair =
                    |result: &SeedResult| format!("baseline {}, treatment {}", result.baseline, result.treatment);
                differences.push(format!(
                    "seed {seed}: {} now; {} recorded",
                    pair(&now),
                    then.map_or("none".into(), pair)
                ));
            }
        }
        match repeat.map(|repeat| analyse(&seeds, &repeat, self.plan.min_effect)) {
            Err(failure) => differences.push(failure),
            Ok(now)
                if (now.verdict, &now.estimate) != (self.results.analysis.verdict, &self.results.analysis.estimate) =>
            {
                differences
                    .push(format!("the analysis is not the recorded one; it is now {}: {}", now.verdict, now.reason));
            }
            Ok(_) => {}
        }

        let installed = lab.packages()?;
        let missing = self.packages.lines().filter(|line| !installed.lines().any(|package| package == *line));
        let mut environment_changes: Vec<_> = missing.map(|package| format!("{package} is not installed")).collect();
        if lab.python.version != self.results.python {
            environment_changes.push(format!("Python is {}, and was {}", lab.python.version, self.results.python));
        }
        Ok(Rerun { differences, environment_changes })
    }
}
