//! Crossref, the registry that says which paper a DOI names and whether it was retracted.

use anyhow::Result;
use serde_json::Value;

use super::{
    items, owned,
    service::{Call, Service, Terms},
};
use crate::librarian::{Paper, terms, versions};

pub static TERMS: Terms =
    Terms { name: "Crossref", url: "https://api.crossref.org", requests_per_second: 4.0, key: None };

pub struct Crossref {
    pub service: Service,
    pub email: Option<String>,
}

impl Crossref {
    /// Nothing for a DOI of another registry, such as arXiv's, which does not make it false.
    pub async fn by_doi(&mut self, doi: &str) -> Option<Paper> {
        let parse = |body: &[u8]| Ok(paper(&serde_json::from_slice::<Value>(body)?["message"]));
        let registered = self.service.call(self.polite(Call::get(&["works", doi], [])), parse).await??;
        self.service.report.papers += 1;
        Some(registered)
    }

    /// The search returns loose matches, so only the very same title by one of the same authors is believed.
    pub async fn by_title(&mut self, wanted: &Paper) -> Option<Paper> {
        let title = versions::plain_title(&wanted.title);
        let query =
            [("query.title", title.clone()), ("query.author", wanted.authors.first()?.clone()), ("rows", "3".into())];
        let parse = |body: &[u8]| -> Result<Vec<Paper>> {
            Ok(items(&serde_json::from_slice::<Value>(body)?["message"]["items"]).filter_map(paper).collect())
        };
        let found = self.service.call(self.polite(Call { slow: true, ..Call::get(&["works"], query) }), parse).await?;
        let first_author = terms::surname(&wanted.authors[0]);
        let by_same_author = |paper: &Paper| paper.authors.iter().any(|name| terms::surname(name) == first_author);
        found.into_iter().find(|paper| versions::plain_title(&paper.title) == title && by_same_author(paper))
    }

    fn polite(&self, mut call: Call) -> Call {
        call.query.extend(self.email.clone().map(|email| ("mailto", email)));
        call
    }
}

fn paper(work: &Value) -> Option<Paper> {
    let name = |author: &Value| {
        ["given", "family"].iter().filter_map(|part| author[part].as_str()).collect::<Vec<_>>().join(" ")
    };
    let withdraws = |notice: &Value| matches!(notice["type"].as_str(), Some("retraction" | "withdrawal" | "removal"));
    Paper {
        id: owned(&work["DOI"])?,
        doi: owned(&work["DOI"]),
        title: owned(&work["title"][0])?,
        r#abstract: owned(&work["abstract"]).unwrap_or_default(),
        authors: items(&work["author"]).map(name).collect(),
        retracted: items(&work["updated-by"]).any(withdraws),
        ..Paper::default()
    }
    .tidied()
}
