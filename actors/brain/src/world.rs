//! What every organ reads and none changes: the names, and which genome each beast is built from.

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::genome::{Genome, GenomeMistakes};
use crate::lexicon::{BeastId, Lexicon};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GenomeSource {
    /// The file, for messages.
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub default: GenomeSource,
    /// Patterns of beast names, with `*` and `?`. The first match wins.
    pub mapped: Vec<(Vec<String>, GenomeSource)>,
    pub test_mode: bool,
}

pub struct World {
    pub lexicon: Arc<Lexicon>,
    pub setup: Setup,
    /// Goes into every action id.
    pub origin: u32,
    default: Genome,
    mapped: Vec<(Vec<WildMatch>, Genome)>,
    /// Each beast's index in `mapped`, past the end for the default.
    assigned: Mutex<Vec<u32>>,
}

impl World {
    pub fn new(setup: Setup, lexicon: Arc<Lexicon>, origin: u32) -> Result<Self, GenomeMistakes> {
        let default = Genome::parse(&setup.default, &lexicon)?;
        let mut mapped = Vec::new();
        for (patterns, source) in &setup.mapped {
            let patterns = patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
            mapped.push((patterns, Genome::parse(source, &lexicon)?));
        }
        Ok(Self { lexicon, setup, origin, default, mapped, assigned: Mutex::default() })
    }

    pub fn genome(&self, beast: BeastId) -> &Genome {
        if self.mapped.is_empty() { &self.default } else { self.assigned_genome(beast) }
    }

    #[inline(never)]
    fn assigned_genome(&self, beast: BeastId) -> &Genome {
        let mut assigned = self.assigned.lock().unwrap_or_else(PoisonError::into_inner);
        for next in assigned.len() as u32..=beast.0 {
            assigned.push(self.index_for(self.lexicon.beasts.name(BeastId(next))) as u32);
        }
        self.genome_at(assigned[usize::from(beast)] as usize)
    }

    pub fn genome_for(&self, beast: &str) -> &Genome {
        self.genome_at(self.index_for(beast))
    }

    pub fn genomes(&self) -> impl Iterator<Item = &Genome> {
        std::iter::once(&self.default).chain(self.mapped.iter().map(|(_, genome)| genome))
    }

    fn index_for(&self, beast: &str) -> usize {
        self.mapped.iter().take_while(|(patterns, _)| !patterns.iter().any(|pattern| pattern.matches(beast))).count()
    }

    fn genome_at(&self, index: usize) -> &Genome {
        self.mapped.get(index).map_or(&self.default, |(_, genome)| genome)
    }
}
