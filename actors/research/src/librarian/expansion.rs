//! New keyword queries, learned from the papers that rank best so far.

use foldhash::HashMap;

use super::{rank::scores::best_first, ranker::Ranked, terms};

const LEADING_PAPERS: usize = 150;
const CANDIDATE_WORDS: usize = 60;
/// Every query has one of these, which keeps it on the topic in an index of all science.
const CENTRAL_WORDS: usize = 10;
/// What a paper still counts for once a query finds it, so that the next query turns to other papers.
const ALREADY_FOUND: f32 = 0.5;

/// Pairs of words that many of the best papers hold and few of the others do. `asked` are earlier queries.
pub fn queries(ranked: &Ranked, best: &[usize], asked: &[String], count: usize) -> Vec<String> {
    let (papers, keywords) = (&ranked.collection.papers, &ranked.collection.keywords);
    let leading = &best[..best.len().min(LEADING_PAPERS).min(best.len() / 4 + 10)];
    let mut weights = vec![0.0; papers.len()];
    leading
        .iter()
        .enumerate()
        .for_each(|(rank, &paper)| weights[paper] = 1.0 - rank as f32 / (2 * leading.len()) as f32);
    let worth = |holders: &[usize], weights: &[f32]| {
        let found: f32 = holders.iter().map(|&paper| weights[paper]).sum();
        found * (found / (holders.len() + 5) as f32).sqrt()
    };

    // Titles name subjects, where abstracts also use the words of any paper.
    let mut spellings: HashMap<String, (String, usize)> = HashMap::default();
    let words = leading.iter().flat_map(|&paper| terms::content_words(&papers[paper].title));
    for word in words.filter(|word| terms::names_a_subject(word)) {
        spellings.entry(terms::stem(&word)).or_insert((word, 0)).1 += 1;
    }
    let repeated = spellings.into_iter().filter(|(_, (_, papers))| *papers > leading.len() / 60);
    let mut words: Vec<(String, Vec<usize>)> =
        repeated.map(|(stem, (word, _))| (word, keywords.papers_with_all(&[stem]).collect())).collect();
    words.sort_by(|a, b| worth(&b.1, &weights).total_cmp(&worth(&a.1, &weights)).then_with(|| a.0.cmp(&b.0)));
    words.truncate(CANDIDATE_WORDS);

    let mut pairs: Vec<(String, Vec<usize>)> = Vec::new();
    for (index, (first, with_first)) in words.iter().enumerate().take(CENTRAL_WORDS) {
        for (second, with_second) in &words[index + 1..] {
            let both = with_first.iter().copied().filter(|paper| with_second.binary_search(paper).is_ok());
            pairs.push((format!("{first} {second}"), both.collect()));
        }
    }

    let mut chosen: Vec<String> = Vec::new();
    let note_as_asked = |query: &str, weights: &mut [f32], pairs: &mut Vec<(String, Vec<usize>)>| {
        let stems = terms::stems(query);
        let found: Vec<usize> = keywords.papers_with_all(&stems).collect();
        found.iter().for_each(|&paper| weights[paper] *= ALREADY_FOUND);
        // A query that finds next to nothing but what this one did is the same query in other words.
        pairs.retain(|(_, holders)| {
            holders.iter().filter(|paper| found.binary_search(paper).is_ok()).count() * 10 < holders.len() * 8
        });
    };
    asked.iter().for_each(|query| note_as_asked(query, &mut weights, &mut pairs));
    while chosen.len() < count && !pairs.is_empty() {
        let worths: Vec<f32> = pairs.iter().map(|(_, holders)| worth(holders, &weights)).collect();
        let query = pairs[best_first(&worths)[0]].0.clone();
        note_as_asked(&query, &mut weights, &mut pairs);
        chosen.push(query);
    }
    chosen
}
