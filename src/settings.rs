//! Settings: built-in defaults, then a file, then `NEULER_*` variables, then flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use config::{Config, Environment, File, FileFormat};
use neuler_brain::genome::ResearchKind;
use neuler_brain::{GenomeSource, Setup, World, hint};
use serde::Deserialize;

use crate::api::sleep::Retention;
use crate::files;
use crate::limits::Limits;
use crate::nats::Address;

const DEFAULTS: &str = include_str!("../config/default.toml");
const BUILT_IN_GENOMES: [(&str, &str); 3] = [
    ("pet", include_str!("../config/genomes/pet.toml")),
    ("oncall", include_str!("../config/genomes/oncall.toml")),
    ("lab", include_str!("../config/genomes/lab.toml")),
];
/// Top-level keys that have no line in the defaults.
const OPTIONAL_KEYS: [&str; 3] = ["data", "jobs", "research"];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(default = "default_data")]
    pub data: PathBuf,
    pub genome: String,
    #[serde(default)]
    pub genomes: Vec<Mapping>,
    #[serde(with = "humantime_serde")]
    pub pulse: Duration,
    pub test_mode: bool,
    pub nats: Nats,
    pub broker: Broker,
    pub console: crate::console::ConsoleSettings,
    pub cluster: Cluster,
    pub limits: Limits,
    pub sleep: Sleep,
    pub log: Log,
    #[serde(default)]
    pub jobs: Jobs,
    #[serde(default)]
    pub research: neuler_research::Settings,
    #[serde(skip)]
    pub sources: Sources,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    pub beasts: Vec<String>,
    pub genome: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nats {
    pub url: Option<String>,
    pub prefix: String,
    pub queue_bytes: i64,
    pub actions_bytes: i64,
    #[serde(with = "humantime_serde")]
    pub actions_age: Duration,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Broker {
    pub command: String,
    pub port: u16,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    pub enabled: bool,
    pub partitions: usize,
    pub replicas: Option<usize>,
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
    pub snapshot_bytes: u64,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sleep {
    #[serde(with = "humantime_serde")]
    pub every: Duration,
    #[serde(default, with = "humantime_serde")]
    keep_for: Option<Duration>,
    keep_frames: Option<u64>,
}

impl Sleep {
    pub fn retention(&self) -> Retention {
        Retention { keep_for: self.keep_for, keep_frames: self.keep_frames }
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub level: String,
    pub json: bool,
}

/// The budget and the options of the research jobs that beasts start.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Jobs {
    pub budget: neuler_research::Budget,
    scout: JobOptions,
    hypothesize: JobOptions,
    run: JobOptions,
    research: JobOptions,
}

type JobOptions = serde_json::Map<String, serde_json::Value>;

impl Jobs {
    pub fn for_kind(&self, kind: ResearchKind) -> JobOptions {
        match kind {
            ResearchKind::Scout => self.scout.clone(),
            ResearchKind::Hypothesize => self.hypothesize.clone(),
            ResearchKind::Run => self.run.clone(),
            ResearchKind::Research => self.research.clone(),
        }
    }
}

/// What the command line says about settings. Kept, so that a reload reads the same places.
#[derive(Clone, Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    pub flags: Vec<(&'static str, String)>,
}

impl Sources {
    pub fn flag(&mut self, key: &'static str, value: Option<impl ToString>) {
        self.flags.extend(value.map(|value| (key, value.to_string())));
    }

    pub fn has_flag(&self, key: &str) -> bool {
        self.flags.iter().any(|(flagged, _)| *flagged == key)
    }

    pub fn load(&self) -> Result<Settings> {
        let usual = || Some(dirs::config_dir()?.join("neuler/neuler.toml")).filter(|file| file.exists());
        let file = self.file.clone().or_else(usual);
        let place = file.as_ref().map_or("the settings".into(), |file| format!("{} or a variable", file.display()));
        let explain = |error| anyhow!("a mistake in {place}: {:.500}", hint::explain(&without_quotation(&error)));

        let defaults = Config::builder().add_source(File::from_str(DEFAULTS, FileFormat::Toml)).build()?;
        let mut config = Config::builder().add_source(defaults.clone());
        if let Some(file) = &file {
            config = config.add_source(File::from_str(&files::read_text(file)?, FileFormat::Toml));
        }
        let from_file = config.build_cloned().map_err(explain)?;
        config = config.add_source(variables(&defaults)?);
        for (key, value) in &self.flags {
            config = config.set_override(*key, value.as_str())?;
        }
        let mut settings: Settings = config.build().and_then(Config::try_deserialize).map_err(explain)?;
        settings.sources = Sources { file: file.clone(), flags: self.flags.clone() };
        if let Some(folder) = file.as_deref().and_then(Path::parent) {
            settings.resolve_paths(folder, &from_file);
        }
        settings.nats.url = settings.nats.url.filter(|url| !url.is_empty());
        settings.check()?;
        Ok(settings)
    }
}

/// The parser quotes the line with the mistake, which may hold a password.
fn without_quotation(error: &config::ConfigError) -> String {
    let is_quotation = |line: &str| line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with('|');
    error.to_string().lines().filter(|line| !is_quotation(line)).collect::<Vec<_>>().join(": ")
}

/// Other `NEULER_*` variables, such as an experiment's seed, are not settings.
fn variables(defaults: &Config) -> Result<Environment> {
    let keys: config::Map<String, config::Value> = defaults.clone().try_deserialize()?;
    let mut found = config::Map::new();
    found.extend(std::env::var("NATS_URL").ok().map(|url| ("nats__url".to_owned(), url)));
    for (name, value) in std::env::vars_os() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
        let Some(key) = name.strip_prefix("NEULER_").map(str::to_lowercase) else { continue };
        let key = if key == "nats" || key == "nats_url" { "nats__url".into() } else { key };
        let top = key.split("__").next().unwrap_or_default();
        if keys.contains_key(top) || OPTIONAL_KEYS.contains(&top) || top != key {
            found.insert(key, value.into());
        }
    }
    Ok(Environment::default().separator("__").source(Some(found)))
}

fn default_data() -> PathBuf {
    dirs::data_dir().unwrap_or_default().join("neuler")
}

impl Settings {
    /// Paths in a file are relative to that file.
    fn resolve_paths(&mut self, folder: &Path, from_file: &Config) {
        let resolve = |genome: &mut String| {
            if built_in(genome).is_none() {
                *genome = folder.join(&*genome).display().to_string();
            }
        };
        let is_from_file = |key, value: &str| from_file.get_string(key).is_ok_and(|written| written == value);
        if is_from_file("genome", &self.genome) && !self.sources.has_flag("genome") {
            resolve(&mut self.genome);
        }
        self.genomes.iter_mut().for_each(|mapping| resolve(&mut mapping.genome));
        if is_from_file("data", &self.data.to_string_lossy()) && !self.sources.has_flag("data") {
            self.data = folder.join(&self.data);
        }
    }

    fn check(&self) -> Result<()> {
        let pulses = Duration::from_millis(1)..=Duration::from_secs(30 * 24 * 3600);
        ensure!(pulses.contains(&self.pulse), "the pulse must lie between 1ms and 30d");
        let is_token =
            |token: &str| !token.is_empty() && token.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        ensure!(
            self.nats.prefix.split('.').all(is_token),
            "nats.prefix may hold only letters, digits, -, _ and dots between them"
        );
        ensure!(self.nats.queue_bytes > 0 && self.nats.actions_bytes > 0, "the streams' sizes must be above 0");
        ensure!((1..=1024).contains(&self.cluster.partitions), "cluster.partitions must lie between 1 and 1024");
        ensure!(self.cluster.lease >= Duration::from_secs(1), "cluster.lease must be 1s or more");
        Ok(())
    }

    pub fn address(&self) -> Address {
        Address { url: self.nats.url.clone().unwrap_or_default(), token: None, prefix: self.nats.prefix.clone() }
    }

    /// Reads and checks the genomes.
    pub fn setup(&self) -> Result<Setup> {
        let mapped = self.genomes.iter().map(|mapping| Ok((mapping.beasts.clone(), genome(&mapping.genome)?)));
        let setup =
            Setup { default: genome(&self.genome)?, mapped: mapped.collect::<Result<_>>()?, test_mode: self.test_mode };
        World::new(setup.clone(), Default::default(), 0)?;
        Ok(setup)
    }
}

pub fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN_GENOMES.iter().find(|(built_in, _)| *built_in == name).map(|(_, text)| *text)
}

fn genome(name: &str) -> Result<GenomeSource> {
    let text = match built_in(name) {
        Some(text) => text.into(),
        None => files::read_text(Path::new(name)).context("a genome is a file, or one of pet, oncall and lab")?,
    };
    Ok(GenomeSource { name: name.into(), text })
}
