//! The named fields that every library format is read into, and how they make a paper.

use crate::{
    files,
    librarian::paper::{MAX_AUTHORS, MAX_TITLE_CHARS, Paper, YEARS, arxiv_id_in},
    prose::pattern,
    text::clip,
};

/// A name is kept beside each of its values, and none that is of use is as long as this.
pub const LONGEST_NAME: usize = 60;

const TITLE: [&str; 5] = ["title", "ti", "t1", "articletitle", "documenttitle"];
const ID: [&str; 5] = ["id", "key", "citationkey", "paperid", "eid"];
const ABSTRACT: [&str; 5] = ["abstract", "abstractnote", "ab", "n2", "summary"];
const YEAR: [&str; 8] = ["year", "publicationyear", "py", "y1", "date", "publicationdate", "da", "issued"];
const AUTHORS: [&str; 4] = ["authors", "author", "au", "a1"];
const VENUE: [&str; 10] = [
    "venue",
    "journal",
    "journaltitle",
    "booktitle",
    "publicationtitle",
    "sourcetitle",
    "containertitle",
    "t2",
    "jf",
    "jo",
];

#[derive(Default)]
pub struct Record(Vec<(String, String)>);

/// `Abstract Note`, `abstract_note` and `abstractNote` are one name.
fn plain_name(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

pub fn names_the_title(name: &str) -> bool {
    TITLE.contains(&plain_name(name).as_str())
}

impl Record {
    pub fn add(&mut self, name: &str, value: &str) {
        if !value.trim().is_empty() {
            self.0.push((plain_name(name), value.trim().to_owned()));
        }
    }

    /// Adds a wrapped line to the last value.
    pub fn extend_last(&mut self, more: &str) {
        if let Some((_, value)) = self.0.last_mut() {
            value.extend([" ", more]);
        }
    }

    /// What a volume hands down to the papers in it.
    pub fn bequest(&self) -> Self {
        let mut bequest = Self::default();
        bequest.add("year", &self.all(&YEAR).find_map(year_in).map_or(String::new(), |year| year.to_string()));
        bequest.add("venue", clip(self.first(&VENUE).or(self.first(&TITLE)).unwrap_or_default(), MAX_TITLE_CHARS));
        self.list(&AUTHORS).take(MAX_AUTHORS).for_each(|name| bequest.add("authors", clip(name, MAX_TITLE_CHARS)));
        bequest
    }

    pub fn inherit(&mut self, bequest: &Self) {
        for names in [&YEAR[..], &VENUE, &AUTHORS] {
            if self.first(names).is_none() {
                bequest.all(names).for_each(|value| self.add(names[0], value));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn paper(&self) -> Option<Paper> {
        let owned = |names| self.first(names).map(str::to_owned);
        let mut paper = Paper {
            title: owned(&TITLE).unwrap_or_default(),
            r#abstract: owned(&ABSTRACT).unwrap_or_default(),
            doi: owned(&["doi", "do"]),
            year: self.all(&YEAR).find_map(year_in),
            authors: self.list(&AUTHORS).map(given_name_first).collect(),
            venue: owned(&VENUE),
            citations: self.first(&["citations", "citedbycount", "citedby"]).and_then(|count| count.parse().ok()),
            retracted: self
                .all(&["retracted", "isretracted"])
                .any(|flag| ["true", "yes", "1"].contains(&&*flag.to_lowercase())),
            arxiv_id: owned(&["arxivid"]).or_else(|| self.all(&["url", "ur"]).find_map(arxiv_id_in)),
            corpus_id: self.first(&["corpusid"]).and_then(|id| id.parse().ok()),
            pdf_urls: self.all(&["pdfurls", "pdfurl"]).map(str::to_owned).collect(),
            references: self.list(&["references", "referencedworks"]).map(str::to_owned).collect(),
            ..Paper::default()
        }
        .tidied()?;
        let by_content = || files::digest(format!("{} {:?}", paper.text(), paper.year))[..10].to_owned();
        paper.id = owned(&ID).or(paper.doi.clone()).unwrap_or_else(by_content);
        Some(paper)
    }

    fn all(&self, names: &[&str]) -> impl Iterator<Item = &str> {
        let named = |name| self.0.iter().filter(move |(field, _)| field == name).map(|(_, value)| value.as_str());
        names.iter().flat_map(named)
    }

    fn first(&self, names: &[&str]) -> Option<&str> {
        self.all(names).next()
    }

    /// A list comes as a repeated field, or in one field with `; ` between its items. Some DOIs hold a bare `;`.
    fn list(&self, names: &[&str]) -> impl Iterator<Item = &str> {
        let between = pattern!(r";\s");
        let name = names.iter().position(|name| self.first(&[name]).is_some()).unwrap_or(0);
        self.all(&names[name..=name]).flat_map(|value| between.split(value)).map(str::trim)
    }
}

fn year_in(date: &str) -> Option<i32> {
    let numbers = date.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| matches!(digits.len(), 4 | 8));
    numbers.filter_map(|digits| digits[..4].parse().ok()).find(|year| YEARS.contains(year))
}

fn given_name_first(name: &str) -> String {
    match name.split(',').collect::<Vec<_>>()[..] {
        [family, given] if !matches!(given.trim(), "Jr." | "Jr" | "II" | "III") => format!("{given} {family}"),
        _ => name.to_owned(),
    }
}
