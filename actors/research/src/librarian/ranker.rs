//! Embeds and ranks a set of papers for one query, off the async threads.

use std::sync::Arc;

use anyhow::Result;

use super::{
    Paper,
    embed::Embedder,
    query::Query,
    rank::{Collection, Ranking},
    versions,
};
use crate::run::Run;

pub struct Ranker {
    run: Run,
    pub query: Query,
    embedder: Option<Arc<Embedder>>,
    /// Why there are no embeddings although a model is set.
    pub problem: Option<String>,
}

pub struct Ranked {
    pub collection: Collection,
    pub ranking: Ranking,
}

impl Ranked {
    pub fn best(&self) -> impl Iterator<Item = usize> {
        self.ranking.best_by(&self.ranking.scores)
    }
}

impl Ranker {
    /// Without its embedding model, as on a first run with no network, it ranks by words and citations.
    pub async fn new(run: &Run, query: Query) -> Self {
        let mut ranker = Self { run: run.clone(), query, embedder: None, problem: None };
        match Embedder::open(run).await {
            Ok(embedder) => ranker.embedder = embedder.map(Arc::new),
            Err(error) => ranker.do_without_embeddings(&error),
        }
        ranker
    }

    /// Leaves out papers after `until_year`, and merges versions.
    pub async fn rank(&mut self, mut papers: Vec<Paper>, until_year: Option<i32>) -> Result<Ranked> {
        let (run, query, embedder) = (self.run.clone(), self.query.clone(), self.embedder.clone());
        let work = self.run.services.compute.run(move |abandoned| {
            papers.retain(|paper| paper.year.zip(until_year).is_none_or(|(year, last)| year <= last));
            let papers = versions::merge(papers);
            let embed = |embedder: Arc<Embedder>| {
                let texts: Vec<String> = papers.iter().map(Paper::text).chain(query.texts().cloned()).collect();
                embedder.embed(&run, &texts, abandoned)
            };
            let (mut embeddings, failure) = match embedder.filter(|_| !papers.is_empty()).map(embed).transpose() {
                Ok(embeddings) => (embeddings, None),
                Err(error) => (None, Some(error)),
            };
            let meaning = embeddings.as_mut().map(|all| query.meaning(&all.split_off(papers.len())));
            let collection = Collection::new(papers, embeddings);
            Ok((Ranked { ranking: collection.rank(&query, meaning.as_deref()), collection }, failure))
        });
        let (ranked, failure) = work.await?;
        if let Some(error) = failure {
            self.do_without_embeddings(&error);
        }
        Ok(ranked)
    }

    fn do_without_embeddings(&mut self, error: &anyhow::Error) {
        let name = &self.run.services.settings.librarian.embedding_model;
        let problem =
            format!("Papers were ranked without embeddings, because the model {name} cannot be used: {error:#}");
        self.run.progress(&problem);
        (self.embedder, self.problem) = (None, Some(problem));
    }
}
