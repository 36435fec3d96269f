//! A paper, whatever source it came from.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{prose::pattern, text};

const ARXIV_DOI_PREFIX: &str = "10.48550/arxiv.";
/// arXiv, Research Square, SSRN, Preprints.org, OSF, PsyArXiv, SocArXiv, ChemRxiv, TechRxiv, Authorea and openRxiv.
const PREPRINT_DOI_PREFIXES: [&str; 11] = [
    ARXIV_DOI_PREFIX,
    "10.21203/",
    "10.2139/",
    "10.20944/",
    "10.31219/",
    "10.31234/",
    "10.31235/",
    "10.26434/",
    "10.36227/",
    "10.22541/",
    "10.64898/",
];
pub(super) const MAX_TITLE_CHARS: usize = 1000;
const MAX_ABSTRACT_CHARS: usize = 10_000;
pub(super) const YEARS: Range<i32> = 1000..3000;
pub(super) const MAX_AUTHORS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Paper {
    pub id: String,
    pub title: String,
    /// In lower case, without the resolver's address.
    pub doi: Option<String>,
    /// Empty when the source has none.
    pub r#abstract: String,
    pub year: Option<i32>,
    pub authors: Vec<String>,
    pub venue: Option<String>,
    /// How often it is cited, by the source's count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub citations: Option<u64>,
    pub retracted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arxiv_id: Option<String>,
    /// Semantic Scholar's CorpusId.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corpus_id: Option<u64>,
    /// The ids and DOIs of the versions merged into this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_ids: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pdf_urls: Vec<String>,
    /// Ids or DOIs of the papers that it cites. A result keeps those that are in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<String>,
}

impl Paper {
    /// Title and abstract: all that is searched, and all that can be quoted.
    pub fn text(&self) -> String {
        format!("{}. {}", self.title, self.r#abstract)
    }

    /// Every name that it answers to.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        [&self.id].into_iter().chain(&self.doi).chain(&self.other_ids).map(String::as_str)
    }

    pub fn answers_to(&self, name: &str) -> bool {
        let doi = plain_doi(name);
        self.ids().any(|id| id == name || doi.as_deref() == Some(id))
    }

    pub fn is_preprint(&self) -> bool {
        // bioRxiv and medRxiv share 10.1101 with journals, whose suffixes start with a letter.
        let at_biorxiv =
            |doi: &str| doi.strip_prefix("10.1101/").is_some_and(|rest| rest.starts_with(char::is_numeric));
        match &self.doi {
            Some(doi) => at_biorxiv(doi) || PREPRINT_DOI_PREFIXES.iter().any(|prefix| doi.starts_with(prefix)),
            None => self.arxiv_id.is_some(),
        }
    }

    /// Brings fields as a source gave them into one plain form of bounded size.
    /// Nothing is left of a record with no text to search, such as an attachment or a table's footer.
    pub(super) fn tidied(mut self) -> Option<Self> {
        self.title = plain(&self.title, MAX_TITLE_CHARS);
        self.r#abstract = plain(&self.r#abstract, MAX_ABSTRACT_CHARS);
        self.venue = self.venue.map(|venue| plain(&venue, MAX_TITLE_CHARS)).filter(|venue| !venue.is_empty());
        let authors = self.authors.iter().map(|author| plain(author, MAX_TITLE_CHARS));
        self.authors = authors.filter(|author| !author.is_empty()).take(MAX_AUTHORS).collect();
        self.year = self.year.filter(|year| YEARS.contains(year));
        self.doi = self.doi.as_deref().and_then(plain_doi);
        let from_doi = self.doi.as_ref().and_then(|doi| doi.strip_prefix(ARXIV_DOI_PREFIX));
        self.arxiv_id = self.arxiv_id.or(from_doi.map(str::to_owned));
        self.pdf_urls.retain(|url| !url.is_empty());
        self.pdf_urls.dedup();
        // Publishers mark a retracted paper in its title, which is all that a library file has to go by.
        self.retracted |= ["retracted:", "retracted article:", "[retracted]", "withdrawn:"]
            .iter()
            .any(|mark| self.title.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark)));
        (!self.title.is_empty() || !self.r#abstract.is_empty()).then_some(self)
    }
}

/// `10.1000/xyz` from any of the ways in which a DOI is written.
pub fn plain_doi(written: &str) -> Option<String> {
    let (before, doi) = written.split_at(written.find("10.")?);
    let introduced = before.trim().is_empty() || before.to_lowercase().contains("doi");
    (introduced && doi.contains('/')).then(|| text::one_line(doi).to_lowercase().replace("%2f", "/"))
}

/// The id in an arXiv address, without its version.
pub fn arxiv_id_in(url: &str) -> Option<String> {
    let (_, id) = url.split_once("arxiv.org/abs/")?;
    let unversioned = id.rsplit_once('v').filter(|(_, version)| version.parse::<u32>().is_ok());
    Some(unversioned.map_or(id, |(id, _)| id).to_owned())
}

/// Drops the formatting tags that publishers leave in their metadata, but not the `<` of `p < 0.05`.
fn plain(marked_up: &str, max_chars: usize) -> String {
    let tag =
        pattern!(r"</?(?:(?:jats|mml):[a-z-]+|i|b|em|strong|sub|sup|scp|span|p|br|h[1-6])(?: [a-z:-]+=[^<>]*)? ?/?>");
    let spaced_blocks = marked_up.replace("p><", "p> <").replace("title><", "title> <");
    let untagged = tag.replace_all(&spaced_blocks, "");
    text::one_line(text::clip(&html_escape::decode_html_entities(&untagged), max_chars))
}
