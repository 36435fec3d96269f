//! Collecting candidates from the public indexes: search, then rounds of following citations and the field's own phrases.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{
    Paper, Search, Searched,
    phrases::Phrases,
    query::Query,
    ranker::{Ranked, Ranker},
    sources::{Sources, openalex, semantic_scholar, service},
    terms,
};
use crate::run::Run;

/// Every word of a query is required, so a longer one finds nothing.
const MAX_QUERY_WORDS: usize = 6;
/// With fewer papers than this from the whole topic, pairs of its words are tried.
const THIN_HARVEST: usize = 30;
/// What cites a paper this famous is about anything at all.
const TOO_CITED_TO_FOLLOW: u64 = 1500;
const SEEDS_A_CALL: usize = 15;
const CITING_PAGES: usize = 2;
/// Semantic Scholar gives one paper's links a second.
const SLOW_SEEDS: usize = 3;
/// The papers against which the best ones' phrases are told apart.
const PHRASE_BACKGROUND: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Harvest {
    pub papers: Vec<Paper>,
    pub searched: Vec<Searched>,
}

/// How much is fetched. An OpenAlex search costs ten times a list of citations, and a day without a key buys 100.
struct Effort {
    rounds: usize,
    /// For the whole search, counting the first ones.
    searches: usize,
    /// For each round.
    seeds: usize,
    references: usize,
}

impl Effort {
    fn of(search: &Search) -> Self {
        match search.max_papers {
            _ if !search.snowball => Self { rounds: 0, searches: 3, seeds: 0, references: 0 },
            ..=20 => Self { rounds: 2, searches: 7, seeds: 15, references: 100 },
            21..=100 => Self { rounds: 3, searches: 12, seeds: 30, references: 200 },
            _ => Self { rounds: 4, searches: 20, seeds: 60, references: 300 },
        }
    }
}

struct Gatherer {
    sources: Sources,
    effort: Effort,
    /// Queries by their sorted stems, and ids whose records or citers were asked for.
    asked: HashSet<String>,
    searches: usize,
    fetched: HashSet<String>,
    followed: HashSet<String>,
}

pub async fn gather(run: &Run, search: &Search, ranker: &mut Ranker) -> Result<Harvest> {
    let settings = run.services.settings.librarian.clone();
    tokio::task::spawn_blocking(move || service::forget_old_replies(&settings)).await??;
    let mut gatherer = Gatherer::new(run, search)?;
    let mut papers = gatherer.first_searches(&ranker.query).await;
    let rounds = gatherer.effort.rounds;
    for round in 1..=rounds {
        run.progress(format!(
            "librarian: {} records so far; following citations, round {round} of {rounds}",
            papers.len()
        ));
        let ranked = ranker.rank(papers, search.until_year).await?;
        let best: Vec<usize> = ranked.best().collect();
        let mut new = gatherer.follow(&ranked, &best).await;
        // The first round has too few papers to tell the field's phrases from common ones.
        let share =
            if round == 1 { 0 } else { (gatherer.effort.searches - gatherer.searches).div_ceil(rounds + 1 - round) };
        let (queries, ranked) =
            run.services.compute.run(move |_| Ok((further_queries(&ranked, &best), ranked))).await?;
        new.extend(gatherer.search_openalex(queries, share).await);
        papers = ranked.collection.papers;
        papers.extend(new);
    }
    Ok(Harvest { papers, searched: gatherer.sources.reports() })
}

/// One more round, from the papers that the user marked relevant.
pub async fn follow_marks(run: &Run, search: &Search, ranked: &Ranked) -> Result<Harvest> {
    let mut gatherer = Gatherer::new(run, search)?;
    let marked: Vec<usize> = search.relevant.iter().rev().filter_map(|id| ranked.collection.links.find(id)).collect();
    let papers = gatherer.follow(ranked, &marked).await;
    Ok(Harvest { papers, searched: gatherer.sources.reports() })
}

impl Gatherer {
    fn new(run: &Run, search: &Search) -> Result<Self> {
        Ok(Self {
            sources: Sources::new(&run.services.settings.librarian, search.until_year)?,
            effort: Effort::of(search),
            asked: HashSet::default(),
            searches: 0,
            fetched: HashSet::default(),
            followed: HashSet::default(),
        })
    }

    async fn first_searches(&mut self, query: &Query) -> Vec<Paper> {
        let words = query.words();
        if words.is_empty() {
            return Vec::new();
        }
        let shortened =
            |text: &String| terms::content_words(text).into_iter().take(MAX_QUERY_WORDS).collect::<Vec<_>>().join(" ");
        let queries: Vec<String> = query.texts().map(shortened).collect();
        let first_few = &queries[..queries.len().min(self.effort.rounds.max(1))];

        // Lent out, so that the three services are asked side by side.
        let (mut semantic_scholar, mut arxiv) = (self.sources.semantic_scholar.take(), self.sources.arxiv.take());
        let from_semantic_scholar = async {
            let mut papers = Vec::new();
            for words in first_few {
                let Some(source) = &mut semantic_scholar else { break };
                papers.extend(source.search(words).await);
            }
            papers
        };
        let from_arxiv = async {
            let mut papers = Vec::new();
            for words in first_few {
                let Some(source) = &mut arxiv else { break };
                papers.extend(source.search(words).await);
            }
            papers
        };
        let from_openalex = async {
            let Some(source) = &mut self.sources.openalex else { return Vec::new() };
            let by_meaning = source.search_by_meaning(&query.subject).await;
            self.searches += 1;
            let share = (self.effort.searches / 2).max(2);
            let mut papers = self.search_openalex(queries.clone(), share).await;
            if papers.len() < THIN_HARVEST {
                let pairs = words.windows(2).map(|pair| pair.join(" ")).collect();
                papers.extend(self.search_openalex(pairs, self.effort.searches / 3).await);
            }
            [by_meaning, papers].concat()
        };
        let (first, second, third) = tokio::join!(from_openalex, from_semantic_scholar, from_arxiv);
        (self.sources.semantic_scholar, self.sources.arxiv) = (semantic_scholar, arxiv);
        [first, second, third].concat()
    }

    /// Asks up to `count` of the queries that were not asked before.
    async fn search_openalex(&mut self, queries: Vec<String>, count: usize) -> Vec<Paper> {
        let (mut papers, last) = (Vec::new(), (self.searches + count).min(self.effort.searches));
        for words in queries {
            let Some(source) = self.sources.openalex.as_mut().filter(|_| self.searches < last) else { break };
            let mut stems = terms::stems(&words);
            stems.sort();
            stems.dedup();
            if self.asked.insert(stems.join(" ")) {
                self.searches += 1;
                papers.extend(source.search(&words).await);
            }
        }
        papers
    }

    /// Fetches what the best papers cite and what cites them.
    async fn follow(&mut self, ranked: &Ranked, best: &[usize]) -> Vec<Paper> {
        let best = best.iter().map(|&index| &ranked.collection.papers[index]).filter(|paper| !paper.retracted);
        let seeds: Vec<&Paper> =
            best.clone().filter(|paper| self.followed.insert(paper.id.clone())).take(self.effort.seeds).collect();
        let voters: Vec<&Paper> = best.take(self.followed.len() * 2).collect();
        let mut papers = self.follow_in_openalex(ranked, &seeds, &voters).await;
        let linked: HashSet<&String> =
            papers.iter().filter(|paper| !paper.references.is_empty()).flat_map(|paper| &paper.doi).collect();
        let unlinked =
            |seed: &&Paper| seed.references.is_empty() && !seed.doi.as_ref().is_some_and(|doi| linked.contains(doi));
        let unlinked: Vec<&Paper> = seeds.into_iter().filter(unlinked).take(SLOW_SEEDS).collect();
        papers.extend(self.follow_in_semantic_scholar(&unlinked).await);
        papers
    }

    /// The references fetched are those that most of the `voters` cite.
    async fn follow_in_openalex(&mut self, ranked: &Ranked, seeds: &[&Paper], voters: &[&Paper]) -> Vec<Paper> {
        let Some(source) = &mut self.sources.openalex else { return Vec::new() };
        let from_elsewhere = seeds.iter().filter(|paper| openalex::ids(paper).next().is_none());
        let dois: Vec<&str> = from_elsewhere.filter_map(|paper| paper.doi.as_deref()).collect();
        let resolved = source.by_dois(&dois).await;

        let is_new = |id: &str| ranked.collection.links.find(id).is_none() && !self.fetched.contains(id);
        let mut wanted = most_cited(voters.iter().copied().chain(&resolved), is_new);
        wanted.truncate(self.effort.references);
        let mut papers = source.by_ids(&wanted).await;
        self.fetched.extend(wanted.into_iter().map(str::to_owned));

        let modest =
            seeds.iter().copied().chain(&resolved).filter(|paper| paper.citations.unwrap_or(0) < TOO_CITED_TO_FOLLOW);
        let ids: Vec<&str> = modest.flat_map(openalex::ids).collect();
        for ids in ids.chunks(SEEDS_A_CALL) {
            papers.extend(source.citing(ids, CITING_PAGES).await);
        }
        papers.extend(resolved);
        papers
    }

    async fn follow_in_semantic_scholar(&mut self, seeds: &[&Paper]) -> Vec<Paper> {
        let mut papers = Vec::new();
        for &seed in seeds {
            let Some((source, id)) = self.sources.semantic_scholar.as_mut().zip(semantic_scholar::id_of(seed)) else {
                continue;
            };
            let references = source.references(&id).await;
            // A second record of the seed carries its links, and is merged into the first.
            papers
                .push(Paper { references: references.iter().map(|paper| paper.id.clone()).collect(), ..seed.clone() });
            papers.extend(references);
            let citing = source.citing(&id).await.into_iter();
            papers.extend(citing.map(|paper| Paper { references: vec![seed.id.clone()], ..paper }));
        }
        papers
    }
}

/// The OpenAlex ids that these papers cite, by how many of them do, the first papers counting most.
fn most_cited<'a>(best_first: impl Iterator<Item = &'a Paper>, is_new: impl Fn(&str) -> bool) -> Vec<&'a str> {
    let mut votes: HashMap<&str, f32> = HashMap::default();
    for (rank, paper) in best_first.enumerate() {
        for id in paper.references.iter().filter(|id| openalex::is_id(id) && is_new(id)) {
            *votes.entry(id).or_default() += 1.0 / (rank + 20) as f32;
        }
    }
    let mut ids: Vec<&str> = votes.keys().copied().collect();
    ids.sort_by(|a, b| votes[b].total_cmp(&votes[a]).then(a.cmp(b)));
    ids
}

/// Phrases that the best papers use and the other candidates do not.
fn further_queries(ranked: &Ranked, best: &[usize]) -> Vec<String> {
    let phrases = Phrases::new(best.iter().take(PHRASE_BACKGROUND).map(|&index| &ranked.collection.papers[index]));
    let leading = (best.len() / 4).clamp(best.len().min(10), 60);
    phrases.typical_of(&(0..leading).collect::<Vec<_>>())
}
