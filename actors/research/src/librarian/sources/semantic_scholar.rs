//! Semantic Scholar. Without a key it is often too busy to answer, so nothing depends on it.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    Index, items, owned, plain_words,
    service::{Call, KeyTerms, Service, Terms},
};
use crate::librarian::Paper;

pub static TERMS: Terms = Terms {
    name: "Semantic Scholar",
    url: "https://api.semanticscholar.org/graph/v1",
    requests_per_second: 1.0,
    key: Some(KeyTerms {
        variable: "SEMANTIC_SCHOLAR_API_KEY",
        header: "x-api-key",
        prefix: "",
        requests_per_second: 1.0,
    }),
};

const FIELDS: &str = "corpusId,externalIds,title,abstract,year,venue,authors,citationCount,openAccessPdf";
const PAGE: usize = 100;
const REFERENCE_PAGES: usize = 2;
const IDS_A_CALL: usize = 500;

pub struct SemanticScholar {
    pub service: Service,
    pub until_year: Option<i32>,
}

/// The name by which the service knows a paper from any source.
pub fn id_of(paper: &Paper) -> Option<String> {
    let by_doi =
        paper.doi.as_ref().filter(|_| !paper.is_preprint() || paper.arxiv_id.is_none()).map(|doi| format!("DOI:{doi}"));
    paper
        .corpus_id
        .map(|id| format!("CorpusId:{id}"))
        .or(by_doi)
        .or(paper.arxiv_id.as_ref().map(|id| format!("ARXIV:{id}")))
}

impl Index for SemanticScholar {
    async fn search(&mut self, words: &str) -> Vec<Paper> {
        // Hyphenated terms match nothing here; plain words have none.
        let words = plain_words(words);
        self.service.report.queries.push(words.clone());
        let mut call =
            Call::get(&["paper", "search"], [("query", words), ("limit", PAGE.to_string()), ("fields", FIELDS.into())]);
        call.query.extend(self.until_year.map(|year| ("year", format!("-{year}"))));
        self.page(call, None).await.0
    }
}

impl SemanticScholar {
    pub async fn references(&mut self, id: &str) -> Vec<Paper> {
        self.linked(id, "references", "citedPaper", REFERENCE_PAGES).await
    }

    pub async fn citing(&mut self, id: &str) -> Vec<Paper> {
        self.linked(id, "citations", "citingPaper", 1).await
    }

    /// An entry for each id in turn, or none at all if the service does not answer.
    pub async fn by_ids(&mut self, ids: &[String]) -> Vec<Option<Paper>> {
        let ids = &ids[..ids.len().min(IDS_A_CALL)];
        let call =
            Call { body: Some(json!({"ids": ids})), ..Call::get(&["paper", "batch"], [("fields", FIELDS.into())]) };
        let parse = |body: &[u8]| Ok(serde_json::from_slice::<Vec<Value>>(body)?.iter().map(paper).collect());
        self.service.call(call, parse).await.unwrap_or_default()
    }

    async fn linked(&mut self, id: &str, direction: &str, field: &str, pages: usize) -> Vec<Paper> {
        let (mut papers, mut next) = (Vec::new(), Some(0));
        for _ in 0..pages {
            let Some(offset) = next else { break };
            let query = [("offset", offset.to_string()), ("limit", PAGE.to_string()), ("fields", FIELDS.into())];
            let path: Vec<&str> = ["paper"].into_iter().chain(id.split('/')).chain([direction]).collect();
            let found;
            (found, next) = self.page(Call::get(&path, query), Some(field)).await;
            papers.extend(found);
        }
        papers
    }

    /// `data` is missing when nothing was found, and null when a publisher withholds it.
    async fn page(&mut self, call: Call, field: Option<&str>) -> (Vec<Paper>, Option<u64>) {
        let parse = |body: &[u8]| -> Result<_> {
            let reply: Value = serde_json::from_slice(body)?;
            reply.as_object().context("it is not an object")?;
            let papers = items(&reply["data"]).filter_map(|row| paper(field.map_or(row, |field| &row[field])));
            Ok((papers.collect::<Vec<_>>(), reply["next"].as_u64()))
        };
        let page = self.service.call(call, parse).await.unwrap_or_default();
        self.service.report.papers += page.0.len();
        page
    }
}

/// A row with no `paperId` is a scrap of a reference list, not a paper.
fn paper(row: &Value) -> Option<Paper> {
    Paper {
        id: format!("S2:{}", row["paperId"].as_str()?),
        title: owned(&row["title"]).unwrap_or_default(),
        doi: owned(&row["externalIds"]["DOI"]),
        r#abstract: owned(&row["abstract"]).unwrap_or_default(),
        year: row["year"].as_i64().and_then(|year| year.try_into().ok()),
        authors: items(&row["authors"]).filter_map(|author| owned(&author["name"])).collect(),
        venue: owned(&row["venue"]),
        citations: row["citationCount"].as_u64(),
        arxiv_id: owned(&row["externalIds"]["ArXiv"]),
        corpus_id: row["corpusId"].as_u64(),
        pdf_urls: owned(&row["openAccessPdf"]["url"]).into_iter().collect(),
        ..Paper::default()
    }
    .tidied()
}
