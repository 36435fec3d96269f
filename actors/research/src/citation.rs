//! A citation, and the one check of whether it is true.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{librarian::Paper, text};

/// Fewer words than this would be found in almost any abstract.
pub const SHORTEST_QUOTE: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    pub paper_id: String,
    /// Words copied exactly from the paper's title or abstract.
    pub quote: String,
}

pub enum Miscitation {
    NotRetrieved,
    Misquoted,
    /// The words are there, but too few to be evidence.
    TooShort,
}

impl Citation {
    /// The paper that is truly cited, among those that were retrieved.
    pub fn check<'a>(&self, retrieved: impl IntoIterator<Item = &'a Paper>) -> Result<&'a Paper, Miscitation> {
        let Self { paper_id, quote } = self;
        let paper = retrieved.into_iter().find(|paper| paper.id == *paper_id).ok_or(Miscitation::NotRetrieved)?;
        let stands_in = |source: &String| source == quote || text::is_quoted_from(quote, source);
        if !stands_in(&paper.title) && !stands_in(&paper.r#abstract) {
            Err(Miscitation::Misquoted)
        } else if quote.split_whitespace().count() < SHORTEST_QUOTE && !text::is_quoted_from(&paper.title, quote) {
            Err(Miscitation::TooShort)
        } else {
            Ok(paper)
        }
    }
}
