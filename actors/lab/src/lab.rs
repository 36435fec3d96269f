//! Runs a script on its seeds.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};

use crate::dataset::Transfer;
use crate::experiment::{self, seeds_for_rehearsal};
use crate::sandbox::{self, Run, Sandbox, Script};
use crate::{Analysis, Data, Dataset, Interpreter, Measurement, Plan, Results, SeedResult, Settings};
use crate::{analyse, files, python};

pub(crate) type Progress<'a> = &'a (dyn Fn(&str) + Sync);
/// A measurement, or why the script gave none.
type Outcome = Result<Measurement, String>;

/// A sandbox that is known to work, with the Python environment installed.
pub struct Lab {
    settings: Settings,
    cache: PathBuf,
    sandbox: Sandbox,
    pub(crate) python: Interpreter,
}

/// The verdict's seeds in order and then the repeat, up to the first that failed.
pub(crate) struct Trials {
    pub seeds: Vec<Measurement>,
    pub repeat: Result<Measurement, String>,
}

impl Lab {
    /// The environment and downloaded data sets are kept under `cache`.
    pub async fn open(settings: &Settings, cache: &Path, progress: Progress<'_>) -> Result<Self> {
        Self::with_packages(settings, &(python::PINNED.to_owned() + &settings.packages.join("\n")), cache, progress)
            .await
    }

    pub(crate) async fn with_packages(
        settings: &Settings,
        packages: &str,
        cache: &Path,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let python = Interpreter::find(&settings.python).await?;
        sandbox::check(settings, python.clone()).await?;
        let python = python.with(packages, cache, progress).await?;
        Ok(Self {
            settings: settings.clone(),
            cache: cache.into(),
            sandbox: Sandbox::new(settings, python.clone()),
            python,
        })
    }

    /// Every package that a script can import, as `name==version` lines.
    pub fn packages(&self) -> Result<String> {
        self.python.packages()
    }

    /// Copies the data set into the experiment's folder.
    pub async fn stage(&self, dataset: &Dataset, folder: &Path) -> Result<Data> {
        dataset.copy_into(folder, &self.settings, &self.cache).await
    }

    /// Like [`Lab::stage`], for a copy that is the caller's own and will not change: its files are shared, not copied.
    pub async fn adopt(&self, files: &Path, folder: &Path) -> Result<Data> {
        Data::stage(files.into(), folder, &self.settings, Transfer::Link).await
    }

    /// The staged data's file names, array shapes and first lines. Empty for synthetic data.
    pub async fn describe(&self, data: &Data, folder: &Path) -> Result<String> {
        const LONGEST: usize = 4000;
        let Some(files) = data.folder(folder) else { return Ok(String::new()) };
        let env = vec![("NEULER_DATASET", data.location())];
        let run = self
            .sandbox
            .run_own(Script {
                code: include_str!("../python/describe.py").into(),
                env,
                data: Some(files),
                ..Script::default()
            })
            .await;
        Ok(run.context("cannot look at the data set")?.output.chars().take(LONGEST).collect())
    }

    /// Tries a script on seeds that give no verdict, and returns what is wrong with it. The values it measured are
    /// not returned, so nobody can go on rewriting a script until they like them.
    pub async fn rehearse(&self, plan: &Plan, code: &str, folder: &Path, attempt: u32) -> Result<Option<String>> {
        let [first, second] = seeds_for_rehearsal(attempt);
        let measure = async |seed| anyhow::Ok(Measurement::of(&self.run_seed(plan, code, folder, seed).await?));
        let measured = match (measure(first).await?, self.workers(plan)?) {
            (Err(failure), _) => return Ok(Some(failure)),
            (once, 1) => (once, measure(first).await?, measure(second).await?),
            (once, _) => {
                tokio::try_join!(measure(first), measure(second)).map(|(again, other)| (once, again, other))?
            }
        };
        Ok(match measured {
            (Err(failure), _, _) | (_, Err(failure), _) | (_, _, Err(failure)) => Some(failure),
            // Two seeds of a sound script can tie by chance, so a tie counts only if the code never names its seed.
            (Ok(once), Ok(again), Ok(other)) if once == again && once == other && code.contains("NEULER_SEED") => None,
            (Ok(once), Ok(again), Ok(other)) => {
                let analysis = analyse(&[once, other], &again, plan.min_effect);
                (!analysis.valid).then_some(analysis.reason)
            }
        })
    }

    /// Runs every seed, the first one twice, and fills `folder`. Seeds that finished there before are not run again.
    pub async fn run(&self, plan: &Plan, code: &str, folder: &Path, progress: Progress<'_>) -> Result<Results> {
        experiment::record(folder, plan, code, &self.packages()?)?;
        let Trials { seeds, repeat } = self.trials(plan, code, folder, &folder.join("runs"), progress).await?;
        // Leaving out a seed that failed would let a script keep only the seeds that favour it.
        let analysis = match &repeat {
            Ok(repeat) => analyse(&seeds, repeat, plan.min_effect),
            Err(_) => Analysis::invalid("a seed failed, and no seed may be left out", None),
        };
        let mut results = Results {
            analysis,
            min_effect: plan.min_effect,
            seeds: plan.verdict_seeds().zip(&seeds).map(|(seed, measured)| SeedResult::new(seed, measured)).collect(),
            repeat: repeat.as_ref().ok().map(|measured| SeedResult::new(plan.verdict_seeds().start, measured)),
            failure: repeat.err(),
            python: self.python.version.clone(),
            plots: Vec::new(),
        };
        if results.analysis.estimate.is_some() {
            results.plots = self.plot(&results, folder).await?;
        }
        results.save(folder)?;
        Ok(results)
    }

    pub(crate) async fn trials(
        &self,
        plan: &Plan,
        code: &str,
        folder: &Path,
        runs: &Path,
        progress: Progress<'_>,
    ) -> Result<Trials> {
        Plan::check(plan.seeds, plan.min_effect)?;
        plan.data.check_unchanged(folder).await?;
        let named = plan.verdict_seeds().map(|seed| (seed, runs.join(format!("seed-{seed}"))));
        let trials: Vec<_> = named.chain([(plan.verdict_seeds().start, runs.join("repeat"))]).collect();
        let mut outcomes = stream::iter(trials)
            .map(|(seed, kept)| async move { anyhow::Ok((seed, self.trial(plan, code, folder, seed, &kept).await?)) })
            .buffered(self.workers(plan)?);

        let mut seeds = Vec::new();
        while let Some((seed, outcome)) = outcomes.try_next().await? {
            match outcome {
                Err(failure) => return Ok(Trials { seeds, repeat: Err(format!("seed {seed}: {failure}")) }),
                Ok(repeat) if seeds.len() == plan.seeds as usize => return Ok(Trials { seeds, repeat: Ok(repeat) }),
                Ok(measured) => seeds.push(measured),
            }
            progress(&format!("ran seed {} of {}", seeds.len(), plan.seeds));
        }
        unreachable!("the repeat comes last")
    }

    async fn trial(&self, plan: &Plan, code: &str, folder: &Path, seed: u32, kept: &Path) -> Result<Outcome> {
        let finished = kept.join("measurement.json");
        if finished.exists() {
            return Ok(Ok(files::read_json(&finished)?));
        }
        let run = self.run_seed(plan, code, folder, seed).await?;
        let kept = kept.to_owned();
        files::blocking(move || {
            files::remove_folder(&kept)?;
            files::write(&kept.join("output.txt"), &run.output)?;
            for (name, bytes) in &run.files {
                files::write(&kept.join("files").join(name), bytes)?;
            }
            let outcome = Measurement::of(&run);
            if let Ok(measured) = &outcome {
                files::write_json(&finished, measured)?;
            }
            Ok(outcome)
        })
        .await
    }

    async fn run_seed(&self, plan: &Plan, code: &str, folder: &Path, seed: u32) -> Result<Run> {
        let script = Script {
            code: code.into(),
            env: vec![("NEULER_SEED", seed.to_string()), ("NEULER_DATASET", plan.data.location())],
            data: plan.data.folder(folder),
            gpu: plan.compute.uses_gpu()?,
            limits: self.settings.limits,
            ..Script::default()
        };
        self.sandbox.run(script).await
    }

    /// Seeds that share a GPU would compete for its memory.
    fn workers(&self, plan: &Plan) -> Result<usize> {
        Ok(if plan.compute.uses_gpu()? { 1 } else { self.settings.parallel.max(1) })
    }

    async fn plot(&self, results: &Results, folder: &Path) -> Result<Vec<PathBuf>> {
        let (code, input) = (include_str!("../python/plot.py").into(), serde_json::to_string(results)?);
        let run =
            self.sandbox.run_own(Script { code, input, ..Script::default() }).await.context("cannot draw the plots")?;
        let save = |(name, image): (&PathBuf, _)| {
            let plot = Path::new("plots").join(name);
            files::write(&folder.join(&plot), image).map(|()| plot)
        };
        run.files.iter().map(save).collect()
    }
}
