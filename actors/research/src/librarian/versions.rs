//! One entry for each work, however many sources list it and whether as a preprint or in a journal.

use foldhash::{HashMap, HashSet};

use super::{Paper, terms};

/// The longest that a preprint is taken to wait for its journal.
const YEARS_APART: u32 = 4;
/// Shorter titles, such as "Editorial", are shared by unrelated papers.
const DISTINCT_TITLE_WORDS: usize = 3;
/// Bounds the comparisons when very many records share a title.
const MAX_NAMESAKES: usize = 20;

/// Keeps the order of first appearance. The published version gives the entry its id.
pub fn merge(papers: Vec<Paper>) -> Vec<Paper> {
    let mut works: Vec<Option<Paper>> = Vec::with_capacity(papers.len());
    let mut merged_into: Vec<usize> = Vec::with_capacity(papers.len());
    let mut by_key: HashMap<String, Vec<usize>> = HashMap::default();
    for paper in papers {
        let arxiv_id = paper.arxiv_id.iter().map(|id| format!("arXiv:{id}"));
        let ids: Vec<String> = paper.ids().map(str::to_owned).chain(arxiv_id).collect();
        let titles = title_keys(&paper.title);
        let mut own = works.len();
        works.push(Some(paper));
        merged_into.push(own);
        for (key, by_id) in ids.into_iter().map(|id| (id, true)).chain(titles.into_iter().map(|title| (title, false))) {
            let earlier = by_key.entry(key).or_default();
            for &other in earlier.iter().rev().take(MAX_NAMESAKES) {
                let mut other = other;
                while merged_into[other] != other {
                    other = merged_into[other];
                }
                let (first, second) = (own.min(other), own.max(other));
                if let (Some(a), Some(b)) = (&works[first], &works[second])
                    && first != second
                    && (by_id || are_versions(a, b))
                {
                    works[first] = works[first].take().zip(works[second].take()).map(|(a, b)| combine(a, b));
                    (merged_into[second], own) = (first, first);
                }
            }
            earlier.push(own);
        }
    }
    let grown: HashSet<usize> =
        (0..).zip(merged_into).filter(|(own, into)| own != into).map(|(_, into)| into).collect();
    grown.into_iter().for_each(|work| works[work].iter_mut().for_each(drop_repeats));
    works.into_iter().flatten().collect()
}

/// Whether two titles name one work, allowing for a subtitle that one of them lacks.
pub fn same_title(a: &str, b: &str) -> bool {
    let (a, b) = (plain_title(a), plain_title(b));
    !a.is_empty() && !b.is_empty() && (a.contains(&b) || b.contains(&a) || strsim::sorensen_dice(&a, &b) > 0.85)
}

pub fn plain_title(title: &str) -> String {
    terms::words(&terms::fold(title)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The title, and the title without a leading name such as "ChemCrow:", which journals often drop.
fn title_keys(title: &str) -> Vec<String> {
    let unnamed = title.split_once(':').filter(|(name, _)| name.split_whitespace().count() <= 2).map(|(_, rest)| rest);
    let keys = [title].into_iter().chain(unnamed).map(plain_title);
    keys.filter(|key| key.split(' ').count() >= DISTINCT_TITLE_WORDS).map(|key| format!("title {key}")).collect()
}

/// For papers whose titles agree. Two published papers stay two: a conference paper and its journal sequel are both cited.
fn are_versions(a: &Paper, b: &Paper) -> bool {
    let published = |paper: &Paper| paper.doi.is_some() && !paper.is_preprint();
    let surnames = |paper: &Paper| paper.authors.iter().filter_map(|name| terms::surname(name)).collect::<HashSet<_>>();
    let years_apart = a.year.zip(b.year).map_or(0, |(a, b)| a.abs_diff(b));
    let either_is_preprint = a.is_preprint() || b.is_preprint();
    !(published(a) && published(b))
        && years_apart <= if either_is_preprint { YEARS_APART } else { 0 }
        && !surnames(a).is_disjoint(&surnames(b))
}

fn combine(first: Paper, second: Paper) -> Paper {
    let (mut kept, other) =
        if first.is_preprint() && !second.is_preprint() { (second, first) } else { (first, second) };
    fill(&mut kept, other);
    kept
}

/// Fills what a paper lacks from another record of it.
pub fn absorb(kept: &mut Paper, other: Paper) {
    fill(kept, other);
    drop_repeats(kept);
}

/// Leaves repeats in the lists: dropping them at each of many merges would take quadratic time.
fn fill(kept: &mut Paper, other: Paper) {
    let names: Vec<String> = other.ids().map(str::to_owned).collect();
    for (own, others) in [(&mut kept.title, other.title), (&mut kept.r#abstract, other.r#abstract)] {
        if own.is_empty() {
            *own = others;
        }
    }
    if kept.authors.is_empty() {
        kept.authors = other.authors;
    }
    kept.doi = kept.doi.take().or(other.doi);
    kept.year = kept.year.or(other.year);
    kept.venue = kept.venue.take().or(other.venue);
    kept.citations = kept.citations.max(other.citations);
    kept.retracted |= other.retracted;
    kept.arxiv_id = kept.arxiv_id.take().or(other.arxiv_id);
    kept.corpus_id = kept.corpus_id.or(other.corpus_id);
    kept.other_ids.extend(names.into_iter().filter(|name| *name != kept.id && Some(name) != kept.doi.as_ref()));
    kept.pdf_urls.extend(other.pdf_urls);
    kept.references.extend(other.references);
}

fn drop_repeats(paper: &mut Paper) {
    for list in [&mut paper.other_ids, &mut paper.pdf_urls, &mut paper.references] {
        let mut seen = HashSet::default();
        list.retain(|item| seen.insert(item.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_loses_no_id_and_leaves_none_shared() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let paper = |_| Paper {
                id: format!("W{}", random.u8(..25)),
                doi: random
                    .bool()
                    .then(|| format!("{}{}", random.choice(["10.1/", "10.2139/"]).unwrap(), random.u8(..12))),
                title: format!("On the subject {}", random.u8(..6)),
                authors: vec![format!("Author {}", random.char('a'..'d'))],
                year: Some(random.i32(2000..2008)),
                ..Paper::default()
            };
            let papers: Vec<Paper> = (0..20).map(paper).collect();
            let works = merge(papers.clone());
            for id in papers.iter().flat_map(Paper::ids) {
                assert_eq!(works.iter().filter(|work| work.answers_to(id)).count(), 1, "seed {seed}, {id}");
            }
        }
    }
}
