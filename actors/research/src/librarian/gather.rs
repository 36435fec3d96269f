//! Collecting candidates from the public indexes: search, then rounds of following citations and the field's own words.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{
    Paper, Search, Searched, expansion,
    query::Query,
    rank::{keywords::Keywords, scores::best_first},
    ranker::{Ranked, Ranker},
    sources::{Index, Sources, openalex, semantic_scholar, service},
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
/// A query's next page is fetched when this share of its last one ranks among the leading papers.
const RICH_PAGE: f32 = 0.15;
const LEADING_PAPERS: usize = 200;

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
            _ => Self { rounds: 4, searches: 24, seeds: 60, references: 300 },
        }
    }
}

/// A query with more pages.
struct Unfinished {
    words: String,
    next: openalex::Cursor,
    last_page: Vec<String>,
}

struct Gatherer {
    sources: Sources,
    effort: Effort,
    asked: Vec<String>,
    unfinished: Vec<Unfinished>,
    examples: HashSet<String>,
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
        let ranked = ranker.rank(papers, search.scope.until_year).await?;
        let best: Vec<usize> = ranked.best().collect();
        let mut new = gatherer.follow(&ranked, &best).await;
        // The first round has too few papers to tell the field's words from common ones.
        let share =
            if round == 1 { 0 } else { (gatherer.effort.searches - gatherer.searches).div_ceil(rounds + 1 - round) };
        let last_search = gatherer.searches + share;
        new.extend(gatherer.search_for_more_like(&ranked, &best, &ranker.query, share.div_ceil(6)).await);
        new.extend(gatherer.turn_rich_pages(&ranked, &best, share / 3).await);
        let (asked, count) = (gatherer.asked.clone(), last_search - gatherer.searches);
        let expand = run.services.compute.run(move |_| Ok((expansion::queries(&ranked, &best, &asked, count), ranked)));
        let (queries, ranked) = expand.await?;
        new.extend(gatherer.search_openalex(queries, count).await);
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
            sources: Sources::new(&run.services.settings.librarian, search.scope.until_year)?,
            effort: Effort::of(search),
            asked: Vec::new(),
            unfinished: Vec::new(),
            examples: HashSet::default(),
            searches: 0,
            fetched: HashSet::default(),
            followed: HashSet::default(),
        })
    }

    async fn first_searches(&mut self, query: &Query) -> Vec<Paper> {
        if query.words().is_empty() {
            return Vec::new();
        }
        let mut by_meaning = Vec::new();
        if let Some(source) = &mut self.sources.openalex {
            by_meaning = source.search_by_meaning(&query.subject, &format!("{} (by meaning)", query.subject)).await;
            self.searches += 1;
        }
        let usage = Keywords::new(&by_meaning);
        let queries: Vec<String> = query
            .texts()
            .map(|text| most_used(terms::content_words(text), MAX_QUERY_WORDS, &usage).join(" "))
            .collect();
        let pairs = query.words().windows(2).map(|pair| pair.join(" ")).collect();
        let pairs = most_used(pairs, self.effort.searches.div_ceil(6), &usage);
        let first_few = &queries[..queries.len().min(self.effort.rounds.max(1))];

        // Lent out, so that the three services are asked side by side.
        let (mut semantic_scholar, mut arxiv) = (self.sources.semantic_scholar.take(), self.sources.arxiv.take());
        let (first, second, third) = tokio::join!(
            async {
                let mut papers = self.search_openalex(queries.clone(), self.effort.searches.div_ceil(3)).await;
                if papers.len() < THIN_HARVEST {
                    papers.extend(self.search_openalex(pairs, usize::MAX).await);
                }
                papers
            },
            ask_each(semantic_scholar.as_mut(), first_few),
            ask_each(arxiv.as_mut(), first_few),
        );
        (self.sources.semantic_scholar, self.sources.arxiv) = (semantic_scholar, arxiv);
        [by_meaning, first, second, third].concat()
    }

    /// Asks up to `count` of the queries.
    async fn search_openalex(&mut self, queries: Vec<String>, count: usize) -> Vec<Paper> {
        let (mut papers, last) = (Vec::new(), self.searches.saturating_add(count).min(self.effort.searches));
        for words in queries {
            if self.searches < last && !self.asked.contains(&words) {
                self.asked.push(words.clone());
                papers.extend(self.search_page(words, None).await);
            }
        }
        papers
    }

    /// Goes deeper into the queries that have yielded best.
    async fn turn_rich_pages(&mut self, ranked: &Ranked, best: &[usize], count: usize) -> Vec<Paper> {
        let leading = &best[..best.len().min(LEADING_PAPERS)];
        let richness = |query: &Unfinished| {
            let leads = |id: &&String| ranked.collection.links.find(id).is_some_and(|paper| leading.contains(&paper));
            query.last_page.iter().filter(leads).count() as f32 / query.last_page.len() as f32
        };
        self.unfinished.sort_by(|a, b| richness(b).total_cmp(&richness(a)));
        let rich = self.unfinished.iter().take(count).take_while(|query| richness(query) >= RICH_PAGE).count();
        let mut papers = Vec::new();
        for Unfinished { words, next, .. } in self.unfinished.drain(..rich).collect::<Vec<_>>() {
            papers.extend(self.search_page(words, Some(next)).await);
        }
        papers
    }

    async fn search_page(&mut self, words: String, cursor: Option<openalex::Cursor>) -> Vec<Paper> {
        let Some(source) = &mut self.sources.openalex else { return Vec::new() };
        self.searches += 1;
        let page = source.search(&words, cursor).await;
        let last_page = page.papers.iter().map(|paper| paper.id.clone()).collect();
        self.unfinished.extend(page.next.map(|next| Unfinished { words, next, last_page }));
        page.papers
    }

    /// Searches by meaning from good papers with few links, whose like no citation leads to.
    async fn search_for_more_like(
        &mut self,
        ranked: &Ranked,
        best: &[usize],
        query: &Query,
        count: usize,
    ) -> Vec<Paper> {
        let Some(source) = &mut self.sources.openalex else { return Vec::new() };
        let mut examples = best[..best.len().min(2 * self.effort.seeds)].to_vec();
        examples.sort_by_key(|&paper| ranked.collection.links.degree(paper));
        let unused = examples
            .into_iter()
            .map(|paper| &ranked.collection.papers[paper])
            .filter(|paper| self.examples.insert(paper.id.clone()));
        let mut papers = Vec::new();
        for example in unused.take(count) {
            self.searches += 1;
            let text = format!("{} {}", crate::text::clip(&query.subject, 200), example.text());
            papers.extend(source.search_by_meaning(&text, &format!("more like {}", example.id)).await);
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

async fn ask_each(source: Option<&mut impl Index>, queries: &[String]) -> Vec<Paper> {
    let Some(source) = source else { return Vec::new() };
    let mut papers = Vec::new();
    for words in queries {
        papers.extend(source.search(words).await);
    }
    papers
}

/// The words or phrases that most of the papers found so far hold, in their first order.
fn most_used(phrases: Vec<String>, count: usize, usage: &Keywords) -> Vec<String> {
    let holders = |phrase: &String| usage.papers_with_all(&terms::stems(phrase)).count() as f32;
    let mut kept = best_first(&phrases.iter().map(holders).collect::<Vec<_>>());
    kept.truncate(count);
    kept.sort_unstable();
    kept.into_iter().map(|index| phrases[index].clone()).collect()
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
