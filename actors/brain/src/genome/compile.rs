//! Checks a genome file and fills in its defaults.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use foldhash::HashMap;

use super::file::{self, ContextFile, Count, GenomeFile, Interval, Name, Number, ReflexFile, VitalFile};
use super::{
    ActionTraits, Combination, Conditioning, Context, Genome, GenomeMistakes, Impact, Reflex, Stimulus, Vital,
};
use crate::lexicon::{ActionId, ImageId, Lexicon, check_name};
use crate::world::GenomeSource;
use crate::{LARGEST_NUMBER, hint};

const ANY: RangeInclusive<f64> = -LARGEST_NUMBER..=LARGEST_NUMBER;
const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=LARGEST_NUMBER;
const SHARE: RangeInclusive<f64> = 0.0..=1.0;
/// Below this, a step could vanish in rounding and the vital would never move.
const SMALLEST_DRIFT: f64 = 1e-9;
const MOST_MISTAKES: usize = 20;

impl Genome {
    pub fn parse(source: &GenomeSource, lexicon: &Lexicon) -> Result<Self, GenomeMistakes> {
        let line_starts = source.text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let mut compiler = Compiler { lexicon, line_starts, vitals: Vec::new(), mistakes: Vec::new() };
        match toml::from_str(&source.text) {
            Ok(file) => {
                let genome = compiler.genome(&source.name, &file);
                if compiler.mistakes.is_empty() {
                    return Ok(genome);
                }
            }
            Err(error) => compiler.mistake(error.span().unwrap_or_default(), || hint::explain(error.message())),
        }
        compiler.mistakes.sort();
        Err(GenomeMistakes { file: source.name.clone(), mistakes: compiler.mistakes })
    }
}

struct Compiler<'a> {
    lexicon: &'a Lexicon,
    line_starts: Vec<usize>,
    /// Sorted, as `Genome::vitals` is.
    vitals: Vec<String>,
    mistakes: Vec<(usize, String)>,
}

impl Compiler<'_> {
    fn genome(&mut self, name: &str, file: &GenomeFile) -> Genome {
        self.vitals = file.vitals.keys().map(|name| name.get_ref().clone()).collect();
        let conditioning = &file.conditioning;
        let mut genome = Genome {
            name: name.into(),
            response_waiting_period: self.count("response_waiting_period", &file.response_waiting_period, 15, 2),
            or_block_pulses: self.count("or_block_pulses", &file.or_block_pulses, 2, 1),
            or_well_known: self.count("or_well_known", &file.or_well_known, 3, 0),
            habituation: self.count("habituation", &file.habituation, 5, 0) as u32,
            recheck: self.count("recheck", &file.recheck, 50, 0),
            good_pulses: self.count("good_pulses", &file.good_pulses, 50, 0),
            chain_window: self.count("chain_window", &file.chain_window, 60, 0),
            tolerance: self.number("tolerance", &file.tolerance, 0.5, NOT_NEGATIVE),
            conditioning: Conditioning {
                window: self.count("window", &conditioning.window, 5, 0),
                rate: self.number("rate", &conditioning.rate, 0.2, SHARE),
                extinction: self.number("extinction", &conditioning.extinction, 0.05, SHARE),
                threshold: self.number("threshold", &conditioning.threshold, 0.6, NOT_NEGATIVE),
            },
            vitals: file.vitals.iter().map(|(name, vital)| self.vital(name, vital)).collect(),
            contexts: self.contexts(&file.contexts),
            stimuli: self.stimuli(file),
            actions: self.actions(file),
            namesakes: file.actions.keys().map(|name| (self.image(name), self.action(name))).collect(),
            reflexes: HashMap::default(),
            drives: Vec::new(),
            starts_research: file.actions.values().any(|action| action.research.is_some()),
            combinations: HashMap::default(),
            aspiration: 0.0,
        };
        genome.aspiration = genome.stimuli.values().map(|stimulus| stimulus.valence).fold(0.0, f64::max) / 2.0;
        if genome.or_block_pulses >= genome.response_waiting_period {
            let given = file.or_block_pulses.as_ref().or(file.response_waiting_period.as_ref());
            let (block, wait) = (genome.or_block_pulses, genome.response_waiting_period);
            self.mistake(given.map(|value| value.span()).unwrap_or_default(), || {
                format!("`or_block_pulses` ({block}) must be below `response_waiting_period` ({wait})")
            });
        }
        for reflex in &file.reflexes {
            self.add_reflex(&mut genome, file, reflex);
        }
        for rivals in genome.reflexes.values_mut() {
            rivals.sort_by_key(|reflex| Reverse(reflex.conditions()));
        }
        genome
    }

    fn vital(&mut self, name: &Name, file: &VitalFile) -> Vital {
        let range = self.interval("range", &file.range, [0.0, 100.0], ANY);
        let within = range[0]..=range[1];
        let norm = self.interval("norm", &file.norm, range, within.clone());
        let best = self.number("best", &file.best, norm[0].midpoint(norm[1]), within.clone());
        let drift = self.number("drift", &file.drift, 0.0, ANY);
        if let Some(given) = file.drift.as_ref().filter(|_| drift != 0.0 && drift.abs() < SMALLEST_DRIFT) {
            self.mistake(given.span(), || format!("`drift` must be 0 or at least {SMALLEST_DRIFT:e} in size"));
        }
        Vital {
            id: self.lexicon.vitals.intern(self.name(name)),
            range,
            norm,
            best,
            start: self.number("start", &file.start, best, within),
            weight: self.number("weight", &file.weight, 1.0, NOT_NEGATIVE),
            drift,
        }
    }

    fn contexts(&mut self, files: &BTreeMap<Name, ContextFile>) -> Vec<Context> {
        let mut weighted = Vec::new();
        for (name, file) in files {
            let context = Context {
                name: self.name(name).into(),
                low: file.low.iter().filter_map(|vital| self.vital_index(vital)).collect(),
                high: file.high.iter().filter_map(|vital| self.vital_index(vital)).collect(),
                states: file.state.clone(),
                // Opposing a context that does not exist is harmless, unless it is a slip for one that does.
                opposes: file.opposes.iter().map(|other| self.opposed(other, files)).collect(),
            };
            weighted.push((self.number("weight", &file.weight, 1.0, ANY), context));
        }
        weighted.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        weighted.into_iter().map(|(_, context)| context).collect()
    }

    fn opposed(&mut self, name: &Name, declared: &BTreeMap<Name, ContextFile>) -> String {
        let is_near = |other: &Name| strsim::normalized_damerau_levenshtein(other.get_ref(), name.get_ref()) >= 0.6;
        if declared.keys().any(is_near) {
            self.require("context", "contexts", name, declared);
        }
        name.get_ref().clone()
    }

    fn stimuli(&mut self, file: &GenomeFile) -> HashMap<ImageId, Stimulus> {
        let entries = file.stimuli.iter().map(|(name, file)| {
            let stimulus = Stimulus {
                salience: self.number("salience", &file.salience, 1.0, NOT_NEGATIVE),
                valence: self.number("valence", &file.valence, 0.0, ANY),
                impact: self.impact(&file.impact),
            };
            (self.image(name), stimulus)
        });
        entries.collect()
    }

    fn actions(&mut self, file: &GenomeFile) -> HashMap<ActionId, ActionTraits> {
        let entries = file.actions.iter().map(|(name, file)| {
            let impact = self.impact(&file.impact);
            (self.action(name), ActionTraits { impact, learnable: file.learnable, research: file.research })
        });
        entries.collect()
    }

    fn add_reflex(&mut self, genome: &mut Genome, whole: &GenomeFile, file: &ReflexFile) {
        let mut reflex = Reflex {
            line: self.line(&file.action.span()),
            state: file.state,
            contexts: Vec::new(),
            candidates: Vec::new(),
        };
        for context in &file.contexts {
            self.require("context", "contexts", context, &whole.contexts);
            push_new(&mut reflex.contexts, context.get_ref().clone());
        }
        for action in std::iter::once(&file.action).chain(&file.alternatives) {
            self.require("action", "actions", action, &whole.actions);
            push_new(&mut reflex.candidates, self.action(action));
        }
        let mut members = Vec::new();
        for name in &file.stimuli {
            push_new(&mut members, self.image(name));
        }
        let Some(&first) = members.first() else {
            return genome.drives.push(reflex);
        };
        let names: Vec<_> = file.stimuli.iter().map(Name::get_ref).collect();
        let image = self.lexicon.images.intern(&Lexicon::image_name(&names));
        if members.len() > 1 && !genome.reflexes.contains_key(&image) {
            genome.combinations.entry(first).or_default().push(Combination { image, members });
        }
        genome.reflexes.entry(image).or_default().push(reflex);
    }

    fn impact(&mut self, file: &file::Impact) -> Impact {
        let amounts = file.iter().filter_map(|(vital, amount)| {
            Some((self.vital_index(vital)?, self.number(vital.get_ref(), &Some(amount.clone()), 0.0, ANY)))
        });
        amounts.collect()
    }

    fn vital_index(&mut self, name: &Name) -> Option<usize> {
        let index = self.vitals.binary_search(name.get_ref()).ok();
        if index.is_none() {
            let known = self.vitals.clone();
            self.undeclared("vital", "vitals", name, known.iter().map(String::as_str));
        }
        index
    }

    fn require<T>(&mut self, kind: &str, table: &str, name: &Name, declared: &BTreeMap<Name, T>) {
        if !declared.contains_key(name) {
            self.undeclared(kind, table, name, declared.keys().map(|name| name.get_ref().as_str()));
        }
    }

    fn undeclared<'k>(&mut self, kind: &str, table: &str, name: &Name, known: impl Iterator<Item = &'k str>) {
        self.mistake(name.span(), || {
            let fix = hint::instead_of(name.get_ref(), known);
            format!("unknown {kind} `{name}`; {fix} (a new one is declared as [{table}.{name}])")
        });
    }

    fn image(&mut self, name: &Name) -> ImageId {
        self.lexicon.images.intern(self.name(name))
    }

    fn action(&self, name: &Name) -> ActionId {
        self.lexicon.actions.intern(name.get_ref())
    }

    fn name<'n>(&mut self, name: &'n Name) -> &'n str {
        if let Err(cause) = check_name(name.get_ref()) {
            self.mistake(name.span(), || cause);
        }
        name.get_ref()
    }

    fn count(&mut self, key: &str, given: &Count, default: u32, least: u32) -> u64 {
        if let Some(given) = given.as_ref().filter(|given| *given.get_ref() < least) {
            self.mistake(given.span(), || format!("`{key}` must be {least} or more"));
        }
        given.as_ref().map_or(default, |given| *given.get_ref()).into()
    }

    fn number(&mut self, key: &str, given: &Number, default: f64, allowed: RangeInclusive<f64>) -> f64 {
        match given {
            Some(given) if allowed.contains(given.get_ref()) => return *given.get_ref(),
            Some(given) => self.mistake(given.span(), || format!("`{key}` must lie {}", between(&allowed))),
            None => {}
        }
        default
    }

    fn interval(&mut self, key: &str, given: &Interval, default: [f64; 2], allowed: RangeInclusive<f64>) -> [f64; 2] {
        let Some(given) = given else { return default };
        match given.get_ref()[..] {
            [low, high] if low <= high && allowed.contains(&low) && allowed.contains(&high) => return [low, high],
            _ => self.mistake(given.span(), || format!("`{key}` must be [low, high], {}", between(&allowed))),
        }
        default
    }

    fn line(&self, span: &Range<usize>) -> usize {
        self.line_starts.partition_point(|&start| start <= span.start) + 1
    }

    fn mistake(&mut self, span: Range<usize>, text: impl FnOnce() -> String) {
        if self.mistakes.len() < MOST_MISTAKES {
            self.mistakes.push((self.line(&span), text()));
        }
    }
}

fn between(allowed: &RangeInclusive<f64>) -> String {
    let spell = |bound: &f64| if bound.abs() < 1e9 { bound.to_string() } else { format!("{bound:e}") };
    format!("between {} and {}", spell(allowed.start()), spell(allowed.end()))
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
