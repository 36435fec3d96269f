//! The public indexes. What they send is untrusted: any field may be missing, null or too long.

pub mod arxiv;
pub mod crossref;
pub mod openalex;
pub mod semantic_scholar;
pub mod service;

use anyhow::Result;
use serde_json::Value;

use self::{arxiv::Arxiv, openalex::OpenAlex, semantic_scholar::SemanticScholar, service::Service};
use super::{LibrarianSettings, Paper, Searched, terms};

/// Short enough for every service's limit on a query and on a URL, in any script.
const MAX_QUERY_BYTES: usize = 1000;

/// An index that is asked only the first queries.
pub trait Index {
    fn search(&mut self, words: &str) -> impl Future<Output = Vec<Paper>> + Send;
}

/// The indexes that are searched, each unless it is turned off.
pub struct Sources {
    pub openalex: Option<OpenAlex>,
    pub semantic_scholar: Option<SemanticScholar>,
    pub arxiv: Option<Arxiv>,
}

impl Sources {
    pub fn new(settings: &LibrarianSettings, until_year: Option<i32>) -> Result<Self> {
        Ok(Self {
            openalex: Service::new(&openalex::TERMS, &settings.openalex, settings)?
                .map(|service| OpenAlex { service, until_year }),
            semantic_scholar: Service::new(&semantic_scholar::TERMS, &settings.semantic_scholar, settings)?
                .map(|service| SemanticScholar { service, until_year }),
            arxiv: Service::new(&arxiv::TERMS, &settings.arxiv, settings)?.map(|service| Arxiv { service, until_year }),
        })
    }

    pub fn reports(self) -> Vec<Searched> {
        let services = [
            self.openalex.map(|source| source.service),
            self.semantic_scholar.map(|source| source.service),
            self.arxiv.map(|source| source.service),
        ];
        let reports: Vec<Searched> = services.into_iter().flatten().map(|service| service.report).collect();
        if reports.is_empty() {
            let problem = Some("all are turned off in the settings, and no library was given".into());
            return vec![Searched { source: "The public indexes".into(), problem, ..Searched::default() }];
        }
        reports
    }
}

/// Lower-case letters, digits and spaces, which no service reads as an operator or a wildcard.
fn plain_words(text: &str) -> String {
    let lower = text.to_lowercase();
    let mut room = MAX_QUERY_BYTES;
    let fits = |word: &&str| room.checked_sub(word.len() + 1).map(|left| room = left).is_some();
    terms::words(&lower).filter(|word| !word.is_empty()).take_while(fits).collect::<Vec<_>>().join(" ")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn owned(text: &Value) -> Option<String> {
    text.as_str().map(str::to_owned)
}
