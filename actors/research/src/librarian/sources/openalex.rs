//! OpenAlex: search by words and by meaning, and both directions of citation.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    items, owned, plain_words,
    service::{Call, KeyTerms, Service, Terms},
};
use crate::librarian::{Paper, paper::arxiv_id_in};

pub static TERMS: Terms = Terms {
    name: "OpenAlex",
    url: "https://api.openalex.org",
    requests_per_second: 8.0,
    key: Some(KeyTerms {
        variable: "OPENALEX_API_KEY",
        header: "authorization",
        prefix: "Bearer ",
        requests_per_second: 25.0,
    }),
};

/// Both the size of a page and the most values in one filter.
const PAGE: usize = 100;
const SEMANTIC_PAGE: usize = 50;
/// Keeps a filter of DOIs inside the limit on a URL's length.
const DOIS_A_CALL: usize = 25;
const MAX_ABSTRACT_WORDS: usize = 2000;
const FIELDS: &str = "id,doi,title,publication_year,authorships,primary_location,best_oa_location,locations,cited_by_count,\
    referenced_works,abstract_inverted_index,is_retracted";

pub struct OpenAlex {
    pub service: Service,
    pub until_year: Option<i32>,
}

pub struct Page {
    pub papers: Vec<Paper>,
    pub next: Option<Cursor>,
}

pub struct Cursor {
    token: String,
    passed: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct Reply {
    papers: Vec<Paper>,
    count: usize,
    next_cursor: Option<String>,
}

/// A paper's OpenAlex ids; a merged one can have several.
pub fn ids(paper: &Paper) -> impl Iterator<Item = &str> {
    paper.ids().filter(|id| is_id(id))
}

pub fn is_id(id: &str) -> bool {
    id.strip_prefix('W').is_some_and(|number| number.parse::<u64>().is_ok())
}

impl OpenAlex {
    /// A page of the works that hold every one of the words; `cursor` is the `next` of the page before.
    pub async fn search(&mut self, words: &str, cursor: Option<Cursor>) -> Page {
        let words = plain_words(words);
        if cursor.is_none() {
            self.service.report.queries.push(words.clone());
        }
        self.list_page(&[("search", words)], None, cursor).await
    }

    pub async fn search_by_meaning(&mut self, text: &str, reported_as: &str) -> Vec<Paper> {
        let text = plain_words(text);
        self.service.report.queries.push(reported_as.into());
        let query = [("search.semantic", text), ("per_page", SEMANTIC_PAGE.to_string()), ("select", FIELDS.into())];
        let mut call = Call { slow: true, ..Call::get(&["works"], query) };
        call.query.extend(self.filter(None));
        self.reply(call).await.papers
    }

    pub async fn by_ids(&mut self, ids: &[&str]) -> Vec<Paper> {
        let mut papers = Vec::new();
        for ids in ids.chunks(PAGE) {
            papers.extend(self.list(&[], &format!("openalex:{}", ids.join("|")), 1).await);
        }
        papers
    }

    pub async fn by_dois(&mut self, dois: &[&str]) -> Vec<Paper> {
        // These characters would be read as part of the filter.
        let (alone, together): (Vec<&str>, Vec<&str>) = dois.iter().partition(|doi| doi.contains([',', '|', '+', ' ']));
        let mut papers = Vec::new();
        for dois in together.chunks(DOIS_A_CALL) {
            papers.extend(self.list(&[], &format!("doi:{}", dois.join("|")), 1).await);
        }
        for doi in alone {
            let call = Call::get(&["works", &format!("doi:{doi}")], [("select", FIELDS.into())]);
            papers.extend(self.service.call(call, |body| Ok(paper(&serde_json::from_slice(body)?))).await.flatten());
        }
        papers
    }

    /// Works that cite any of these, the most cited first.
    pub async fn citing(&mut self, ids: &[&str], pages: usize) -> Vec<Paper> {
        let filter = format!("cites:{}", ids[..ids.len().min(PAGE)].join("|"));
        self.list(&[("sort", "cited_by_count:desc".into())], &filter, pages).await
    }

    async fn list(&mut self, query: &[(&'static str, String)], filter: &str, pages: usize) -> Vec<Paper> {
        let mut page = self.list_page(query, Some(filter), None).await;
        let mut papers = page.papers;
        for _ in 1..pages {
            let Some(cursor) = page.next else { break };
            page = self.list_page(query, Some(filter), Some(cursor)).await;
            papers.extend(page.papers);
        }
        papers
    }

    async fn list_page(
        &mut self,
        query: &[(&'static str, String)],
        filter: Option<&str>,
        cursor: Option<Cursor>,
    ) -> Page {
        let Cursor { token, passed } = cursor.unwrap_or(Cursor { token: "*".into(), passed: 0 });
        let mut call =
            Call::get(&["works"], [("per_page", PAGE.to_string()), ("cursor", token), ("select", FIELDS.into())]);
        call.query.extend(query.iter().cloned().chain(self.filter(filter.map(str::to_owned))));
        let Reply { papers, count, next_cursor } = self.reply(call).await;
        // The last filled page may have a cursor too, which would cost a request for an empty one.
        let next = next_cursor.map(|token| Cursor { token, passed: passed + PAGE });
        Page { next: next.filter(|next| !papers.is_empty() && next.passed < count), papers }
    }

    /// The year is the one date filter that semantic search accepts too.
    fn filter(&self, filter: Option<String>) -> Option<(&'static str, String)> {
        let year = self.until_year.map(|year| format!("publication_year:<{}", year.saturating_add(1)));
        let filters: Vec<String> = filter.into_iter().chain(year).collect();
        (!filters.is_empty()).then(|| ("filter", filters.join(",")))
    }

    async fn reply(&mut self, call: Call) -> Reply {
        let reply = self.service.call(call, reply).await.unwrap_or_default();
        self.service.report.papers += reply.papers.len();
        reply
    }
}

fn reply(body: &[u8]) -> Result<Reply> {
    let reply: Value = serde_json::from_slice(body)?;
    Ok(Reply {
        papers: reply["results"].as_array().context("it has no results")?.iter().filter_map(paper).collect(),
        count: reply["meta"]["count"].as_u64().map_or(usize::MAX, |count| count as usize),
        next_cursor: owned(&reply["meta"]["next_cursor"]),
    })
}

fn paper(work: &Value) -> Option<Paper> {
    let short_id = |url: &Value| url.as_str()?.rsplit('/').next().filter(|id| is_id(id)).map(str::to_owned);
    let locations = || [&work["best_oa_location"]].into_iter().chain(items(&work["locations"]));
    Paper {
        id: short_id(&work["id"])?,
        title: owned(&work["title"]).unwrap_or_default(),
        doi: owned(&work["doi"]),
        r#abstract: uninverted(&work["abstract_inverted_index"]),
        year: work["publication_year"].as_i64().and_then(|year| year.try_into().ok()),
        authors: items(&work["authorships"]).filter_map(|role| owned(&role["author"]["display_name"])).collect(),
        venue: owned(&work["primary_location"]["source"]["display_name"]),
        citations: work["cited_by_count"].as_u64(),
        retracted: work["is_retracted"] == true,
        arxiv_id: locations().find_map(|location| arxiv_id_in(location["landing_page_url"].as_str()?)),
        pdf_urls: locations()
            .filter(|location| location["is_oa"] == true)
            .filter_map(|location| owned(&location["pdf_url"]))
            .collect(),
        references: items(&work["referenced_works"]).filter_map(short_id).collect(),
        ..Paper::default()
    }
    .tidied()
}

/// An abstract comes as each word with its positions.
fn uninverted(index: &Value) -> String {
    let words = index.as_object().into_iter().flatten();
    let mut placed: Vec<(u64, &str)> = words
        .flat_map(|(word, positions)| {
            items(positions).filter_map(move |position| Some((position.as_u64()?, word.as_str())))
        })
        .collect();
    placed.sort_unstable();
    placed
        .into_iter()
        .take(MAX_ABSTRACT_WORDS)
        .map(|(_, word)| crate::text::clip(word, 100))
        .collect::<Vec<_>>()
        .join(" ")
}
