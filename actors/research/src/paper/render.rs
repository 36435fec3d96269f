//! Fills in a manuscript and prints it as Markdown.

use std::fmt::{Error, Write};

use neuler_lab::Verdict;
use regex::Captures;

use super::{Manuscript, Section};
use crate::{
    experiment::{self, report},
    librarian::Paper,
    prose::{self, CITATION, PLACEHOLDER, pattern},
    reviewer,
    text::markdown as plain,
};

const STRUCK: &str = "[A sentence was struck by the Reviewer.] ";

/// Sentences that the Reviewer finds false are never printed. The outcome is stated by code, whatever the model wrote.
pub fn markdown(manuscript: &Manuscript, concerns: &[String]) -> Result<String, Error> {
    let (study, mut cited, mut page) = (&manuscript.study, Vec::new(), String::new());
    let finding = plain(&report::finding(&study.results));
    for (section, draft) in manuscript.draft.sections() {
        let filled = fill(manuscript, section, draft, &mut cited);
        if section == Section::Title {
            let outcome = match study.results.analysis.verdict {
                Verdict::Confirmed => "",
                Verdict::Rejected => " (a negative result)",
                Verdict::Inconclusive => " (an inconclusive result)",
            };
            writeln!(page, "# {}{outcome}", plain(&filled))?;
            continue;
        }
        writeln!(page, "\n## {section:?}")?;
        if section == Section::Results {
            write!(page, "\n{finding}\n\n{}", report::evidence(&study.results)?)?;
        }
        pattern!(r"\n\s*\n").split(&filled).try_for_each(|paragraph| writeln!(page, "\n{}", plain(paragraph)))?;
        match section {
            Section::Abstract => writeln!(page, "\n{finding}")?,
            Section::Approach => writeln!(page, "\nThe hypothesis tested: {}", plain(&study.hypothesis))?,
            Section::Experiments => writeln!(
                page,
                "\nThe number of seeds was fixed beforehand, debugging used other seeds, and the verdict was computed \
                 from Student's paired interval. A language model wrote the script and this text. \
                 `neuler rerun {}` runs the experiment again.",
                experiment::FOLDER
            )?,
            Section::Conclusion => page += &prose::markdown_list("The Reviewer's reservations", concerns),
            _ => {}
        }
    }
    page += "\n## References\n\n";
    page += &references(manuscript, &cited);
    Ok(page)
}

/// Adds the ids that it meets to `cited`, whose order gives the references their numbers.
fn fill(manuscript: &Manuscript, section: Section, draft: &str, cited: &mut Vec<String>) -> String {
    let is_true = |sentence: &&str| reviewer::falsehoods(manuscript, section, sentence).is_empty();
    let kept: String =
        prose::sentences(draft).map(|sentence| Some(sentence).filter(is_true).unwrap_or(STRUCK)).collect();
    let mut number = |id: &str| {
        let at = cited.iter().position(|known| known == id).unwrap_or_else(|| {
            cited.push(id.to_owned());
            cited.len() - 1
        });
        (at + 1).to_string()
    };
    let numbered = CITATION.replace_all(&kept, |mark: &Captures| {
        format!("[{}]", prose::ids_in(&mark[1]).map(&mut number).collect::<Vec<_>>().join(", "))
    });
    let facts = manuscript.study.facts();
    PLACEHOLDER.replace_all(&numbered, |name: &Captures| facts.get(&name[1]).cloned().unwrap_or_default()).into_owned()
}

fn references(Manuscript { draft, study }: &Manuscript, cited: &[String]) -> String {
    let entry = |(number, id): (usize, &String)| {
        let paper = study.papers.iter().find(|paper| &paper.id == id)?;
        let quotes =
            draft.citations.iter().filter(|citation| &citation.paper_id == id && citation.check([paper]).is_ok());
        let quotes: String = quotes.map(|citation| format!(" \"{}\"", citation.quote)).collect();
        Some(format!("{number}. {}\n", plain(&format!("{} Cited for:{quotes}", reference(paper)))))
    };
    if cited.is_empty() { "No paper is cited.\n".into() } else { (1..).zip(cited).filter_map(entry).collect() }
}

/// A paper as a list of references names it, in plain text.
pub fn reference(paper: &Paper) -> String {
    let authors = match &paper.authors[..] {
        [first, _, _, _, ..] => format!("{first} et al"),
        few => few.join(", "),
    };
    let name = paper.doi.as_ref().map_or(paper.id.clone(), |doi| format!("doi:{doi}"));
    let year = paper.year.map(|year| year.to_string());
    let parts = [authors, paper.title.clone(), paper.venue.clone().unwrap_or_default(), year.unwrap_or_default(), name];
    parts
        .iter()
        .filter(|part| !part.is_empty())
        .map(|part| format!("{}.", part.trim_end_matches('.')))
        .collect::<Vec<_>>()
        .join(" ")
}
