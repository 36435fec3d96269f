//! One search from end to end: candidates, ranking, judgement, and the list.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Found, Hit, Librarian, Paper, Search, Searched, advice,
    gather::{self, Harvest},
    library,
    query::Query,
    rank::marks::{self, Mark},
    ranker::{Ranked, Ranker},
    terms, verify,
};
use crate::{agent::Agent, files, run::Run};

/// A model's judgement counts for less than the user's own.
const TRUST_IN_MODEL: f32 = 0.5;
/// In a longer list, what happens at its very end matters less than who makes the first pages.
const DEEPEST_BORDERLINE: usize = 100;
const BORDERLINE_REACH: usize = 30;
/// A score this far below the best is shown as 0.37.
const SCORE_SCALE: f32 = 5.0;
const EXPLAINED_PAPERS: usize = 1500;

pub async fn find(run: &Run, search: &Search) -> Result<Found> {
    let mut notes = Vec::new();
    let with_model = search.use_model && run.has_model();
    // Read first, so that nothing is paid for when the file is bad.
    let library = match &search.scope.corpus {
        Some(name) => Some(read_library(run, name).await?),
        None => None,
    };
    let mut query = Query::new(&search.query);
    if with_model {
        match advice::rewrite(run, &search.query).await? {
            Ok(rewrites) => query.rewrites = rewrites,
            Err(problem) => notes.push(format!("The query was not rewritten: {problem}")),
        }
    }
    let mut ranker = Ranker::new(run, query).await;

    // Marks change only the last stages, so the steps before them are the same in every round of marking.
    let unmarked = Search { relevant: Vec::new(), irrelevant: Vec::new(), ..search.clone() };
    let Harvest { papers, mut searched } = match library {
        Some(mut library) => {
            library.searched[0].queries = ranker.query.texts().cloned().collect();
            library
        }
        None => harvest_once(run, "gather", &unmarked, gather::gather(run, search, &mut ranker)).await?,
    };
    let mut ranked = ranker.rank(papers, search.scope.until_year).await?;

    let mut judged = advice::Judged::default();
    if with_model {
        let borderline = borderline(&ranked, search.max_papers);
        judged = run.step(Librarian::NAME, "judge", &unmarked, advice::judge(run, &search.query, &borderline)).await?;
        notes.extend(judged.problem.iter().map(|problem| format!("Not every borderline paper was judged: {problem}")));
    }
    if search.scope.corpus.is_none() && !search.relevant.is_empty() {
        let more = harvest_once(run, "follow marks", search, gather::follow_marks(run, search, &ranked)).await?;
        for (report, more) in searched.iter_mut().zip(more.searched) {
            (report.papers, report.problem) = (report.papers + more.papers, report.problem.take().or(more.problem));
        }
        ranked = ranker.rank([ranked.collection.papers, more.papers].concat(), search.scope.until_year).await?;
    }
    if run.services.settings.librarian.explain {
        run.write_artifact("signals.json", explanation(&ranked)).await?;
    }

    let candidates = ranked.collection.papers.len();
    let (own, judgements, query) = (search.clone(), judged.papers.len(), ranker.query);
    let papers = run.services.compute.run(move |_| list(&ranked, &own, &query, &judged.papers)).await?;
    notes.extend(ranker.problem);
    let mut found = Found { papers, candidates, judged: judgements, searched, checked: Vec::new(), notes };
    if search.scope.corpus.is_none() && search.snowball {
        run.progress("librarian: checking DOIs and retractions");
        verify::verify(&run.services.settings.librarian, &mut found).await?;
    }
    Ok(found)
}

async fn read_library(run: &Run, name: &str) -> Result<Harvest> {
    let file = run.input(name).await?;
    let papers = run.services.compute.run(move |_| library::read(&file)).await?;
    Ok(Harvest {
        searched: vec![Searched { source: name.into(), papers: papers.len(), ..Searched::default() }],
        papers,
    })
}

/// A step whose thousands of records go in a file of their own, so that the session stays quick to save.
async fn harvest_once(
    run: &Run,
    name: &str,
    search: &Search,
    work: impl Future<Output = Result<Harvest>>,
) -> Result<Harvest> {
    #[derive(Serialize, Deserialize)]
    struct Saved {
        file: String,
        searched: Vec<Searched>,
    }
    let save = async {
        let Harvest { papers, searched } = work.await?;
        let file = format!("candidates/{}.json", files::digest(serde_json::to_vec(&(name, search))?));
        let path = run.folder.join(&file);
        tokio::task::spawn_blocking(move || files::write_atomically(&path, &serde_json::to_vec(&papers)?)).await??;
        Ok(Saved { file, searched })
    };
    let Saved { file, searched } = run.step(Librarian::NAME, name, search, save).await?;
    files::check_relative(&file)?;
    let path = run.folder.join(&file);
    let read = run.services.compute.run(move |_| Ok(serde_json::from_slice(&std::fs::read(path)?)?));
    Ok(Harvest { papers: read.await.with_context(|| format!("cannot read the session's {file}"))?, searched })
}

/// The papers on either side of the end of the list.
fn borderline(ranked: &Ranked, max_papers: usize) -> Vec<&Paper> {
    let cut = max_papers.min(DEEPEST_BORDERLINE);
    let within_reach: Vec<usize> = ranked.best().take(cut + BORDERLINE_REACH.min(2 * cut)).collect();
    let first = within_reach.len().saturating_sub(2 * BORDERLINE_REACH);
    within_reach[first..].iter().map(|&index| &ranked.collection.papers[index]).collect()
}

fn list(ranked: &Ranked, search: &Search, query: &Query, judged: &[(String, bool)]) -> Result<Vec<Hit>> {
    let Ranked { collection, ranking } = ranked;
    let find_all = |ids: &[String]| -> Result<Vec<usize>> {
        ids.iter()
            .map(|id| collection.links.find(id).with_context(|| format!("the marked paper {id} was not retrieved")))
            .collect()
    };
    let (relevant, irrelevant) = (find_all(&search.relevant)?, find_all(&search.irrelevant)?);
    let unmarked = |paper: &usize| !relevant.contains(paper) && !irrelevant.contains(paper);
    let by_user = relevant.iter().chain(&irrelevant).map(|&paper| Mark {
        paper,
        relevant: relevant.contains(&paper),
        trust: 1.0,
    });
    let by_model = judged.iter().filter_map(|(id, relevant)| {
        Some(Mark { paper: collection.links.find(id).filter(unmarked)?, relevant: *relevant, trust: TRUST_IN_MODEL })
    });
    let scores = if search.snowball { &ranking.scores } else { &ranking.text_scores };
    let scores = marks::corrected(collection, scores, &by_user.chain(by_model).collect::<Vec<_>>());

    let others: Vec<usize> = ranking.best_by(&scores).filter(unmarked).take(search.max_papers).collect();
    let best = others.first().map_or(0.0, |&paper| scores[paper]);
    let mut marked: Vec<usize> = relevant.clone();
    marked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]).then(a.cmp(&b)));
    marked.dedup();
    // The user's own papers come first and take no place from new ones.
    let listed = [marked, others].concat();

    let stems: Vec<String> = query.words().iter().map(|word| terms::stem(word)).collect();
    let rounded = |value: f32| (f64::from(value) * 1e4).round() / 1e4;
    let hit = |&index: &usize| {
        let cited = collection.links.references[index].iter().filter(|cited| listed.contains(cited));
        Hit {
            paper: Paper {
                references: cited.map(|&cited| collection.papers[cited].id.clone()).collect(),
                ..collection.papers[index].clone()
            },
            score: if relevant.contains(&index) { 1.0 } else { rounded(((scores[index] - best) / SCORE_SCALE).exp()) },
            word_match: rounded(collection.keywords.share_held(index, &stems)),
            similarity: ranking.similarity.as_ref().map(|similarity| rounded(similarity[index])),
        }
    };
    Ok(listed.iter().map(hit).collect())
}

fn explanation(ranked: &Ranked) -> String {
    let signals = &ranked.ranking.signals;
    let row = |index: usize| {
        let values: Vec<f32> = signals.iter().map(|(_, values)| values[index]).collect();
        json!({"id": ranked.collection.papers[index].id, "signals": values})
    };
    let names: Vec<&String> = signals.iter().map(|(name, _)| name).collect();
    json!({"names": names, "papers": ranked.best().take(EXPLAINED_PAPERS).map(row).collect::<Vec<_>>()}).to_string()
}
