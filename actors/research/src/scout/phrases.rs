//! The phrases that set one group of papers apart.

use foldhash::HashMap;

use crate::librarian::{Paper, terms};

/// Lets "real world graphs" beat "world graphs" when they mostly come together.
const LONGER_PHRASE: f32 = 1.3;

/// The phrases of two and three words in each paper, by their stems.
pub struct Phrases {
    of_paper: Vec<HashMap<String, Use>>,
}

struct Use {
    wording: String,
    weight: f32,
}

impl Phrases {
    pub fn new<'a>(papers: impl IntoIterator<Item = &'a Paper>) -> Self {
        let mut stems: HashMap<String, String> = HashMap::default();
        let mut stem = |word: &str| match stems.get(word) {
            Some(stem) => stem.clone(),
            None => stems.entry(word.to_owned()).or_insert(terms::stem(word)).clone(),
        };
        let phrases = |paper: &Paper| {
            let mut found = HashMap::default();
            for (text, weight) in [(&paper.title, 2.0), (&paper.r#abstract, 1.0)] {
                for clause in terms::fold(text).split(['.', ',', ':', ';', '(', ')', '?']) {
                    let words: Vec<&str> = terms::words(clause).collect();
                    let runs = words.split(|word| !terms::names_a_subject(word));
                    for phrase in runs.flat_map(|run| run.windows(2).chain(run.windows(3))) {
                        let key = phrase.iter().map(|word| stem(word)).collect::<Vec<_>>().join(" ");
                        let weight = weight * if phrase.len() == 3 { LONGER_PHRASE } else { 1.0 };
                        found.entry(key).or_insert_with(|| Use { wording: phrase.join(" "), weight });
                    }
                }
            }
            found
        };
        Self { of_paper: papers.into_iter().map(phrases).collect() }
    }

    /// Phrases that at least two papers of `group` use, from the most typical of it down.
    pub fn typical_of(&self, group: &[usize]) -> Vec<String> {
        let mut inside: HashMap<&str, (&str, f32, usize)> = HashMap::default();
        for (key, used) in group.iter().flat_map(|&paper| &self.of_paper[paper]) {
            let (_, weight, papers) = inside.entry(key).or_insert((&used.wording, 0.0, 0));
            (*weight, *papers) = (*weight + used.weight, *papers + 1);
        }
        let score = |(key, (wording, weight, papers)): (&str, (&str, f32, usize))| {
            let everywhere = self.of_paper.iter().filter(|phrases| phrases.contains_key(key)).count();
            (weight * (papers as f32 / (everywhere + 2) as f32).sqrt(), wording.to_owned())
        };
        let mut scored: Vec<_> = inside.into_iter().filter(|(_, (_, _, papers))| *papers > 1).map(score).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        scored.into_iter().map(|(_, wording)| wording).collect()
    }
}
