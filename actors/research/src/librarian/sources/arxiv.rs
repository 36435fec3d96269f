//! arXiv, for preprints that the indexes do not have yet.

use anyhow::{Result, ensure};
use roxmltree::{Document, Node};

use super::{
    Index, plain_words,
    service::{Call, Service, Terms},
};
use crate::librarian::{Paper, paper::arxiv_id_in};

pub static TERMS: Terms =
    Terms { name: "arXiv", url: "https://export.arxiv.org", requests_per_second: 1.0 / 3.0, key: None };

pub struct Arxiv {
    pub service: Service,
    pub until_year: Option<i32>,
}

impl Index for Arxiv {
    /// Finds preprints that hold every one of the words.
    async fn search(&mut self, words: &str) -> Vec<Paper> {
        let words = plain_words(words);
        let until = self.until_year.map(|year| format!("submittedDate:[199101010000 TO {year}12312359]"));
        let query: Vec<String> = words.split(' ').map(|word| format!("all:{word}")).chain(until).collect();
        self.service.report.queries.push(words);
        let query =
            [("search_query", query.join(" AND ")), ("max_results", "100".into()), ("sortBy", "relevance".into())];
        let papers = self.service.call(Call::get(&["api", "query"], query), feed).await.unwrap_or_default();
        self.service.report.papers += papers.len();
        papers
    }
}

fn feed(body: &[u8]) -> Result<Vec<Paper>> {
    let document = Document::parse(std::str::from_utf8(body)?)?;
    let feed = document.root_element();
    ensure!(feed.tag_name().name() == "feed", "it is not a feed");
    // The service sometimes sends an empty page of a search that has results; an error has it asked again.
    let promised = child_text(feed, "totalResults").is_some_and(|count| count.trim() != "0");
    ensure!(!promised || children(feed, "entry").next().is_some(), "it is an empty page");
    Ok(children(feed, "entry").filter_map(paper).collect())
}

/// An error comes as an entry too, whose id is no paper's address.
fn paper(entry: Node) -> Option<Paper> {
    let id = arxiv_id_in(child_text(entry, "id")?.trim())?;
    let journal_doi = child_text(entry, "doi").and_then(|dois| dois.split_whitespace().next().map(str::to_owned));
    Paper {
        id: format!("arXiv:{id}"),
        title: child_text(entry, "title")?,
        doi: journal_doi.or(Some(format!("10.48550/arxiv.{id}"))),
        r#abstract: child_text(entry, "summary").unwrap_or_default(),
        year: child_text(entry, "published").and_then(|date| date.trim().get(..4)?.parse().ok()),
        authors: children(entry, "author").filter_map(|author| child_text(author, "name")).collect(),
        venue: child_text(entry, "journal_ref").or(Some("arXiv".into())),
        arxiv_id: Some(id),
        ..Paper::default()
    }
    .tidied()
}

fn children<'a, 'input>(parent: Node<'a, 'input>, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

fn child_text(parent: Node, name: &'static str) -> Option<String> {
    children(parent, name).next()?.text().map(str::to_owned)
}
