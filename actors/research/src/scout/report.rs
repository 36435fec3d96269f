//! A survey for people to read: the Markdown report, and a few lines for the terminal.

use std::fmt::{Error, Write};

use url::Url;

use super::{Basis, Claim, Listed, Survey, chart};
use crate::{
    librarian::{Paper, Searched},
    reviewer::Review,
    text::{self, markdown as escaped},
};

const PAPERS_IN_SUMMARY: usize = 10;

pub fn markdown(survey: &Survey, review: &Review, has_chart: bool) -> Result<String, Error> {
    let mut page = format!("# Literature on: {}\n\n", escaped(text::clip(&survey.topic, 300)));
    writeln!(page, "{} Confidence {:.2}.\n", headline(survey), review.confidence)?;
    for issue in &review.issues {
        writeln!(page, "- {}", escaped(issue))?;
    }
    if !survey.papers.is_empty() {
        writeln!(page, "\n## Positioning\n")?;
        claims(&mut page, survey, &survey.positioning_claims)?;
        writeln!(page, "## Knowledge gaps\n")?;
        if survey.knowledge_gaps.is_empty() {
            writeln!(page, "No gap stands out in the retrieved set.\n")?;
        }
        claims(&mut page, survey, &survey.knowledge_gaps)?;
        writeln!(
            page,
            "## Papers by theme\n\nThemes group the retrieved set by shared words. Numbers are ranks, and quotations are verbatim.\n"
        )?;
    }
    if has_chart {
        writeln!(page, "![Papers by year and theme]({})\n", chart::FILE)?;
    }
    for (theme, name) in survey.themes.iter().enumerate() {
        writeln!(page, "### {} ({})\n", escaped(name), survey.in_theme(theme).count())?;
        for (index, listed) in survey.in_theme(theme) {
            entry(&mut page, index + 1, listed)?;
        }
    }
    what_was_searched(&mut page, survey)?;
    Ok(page.replace("\n\n\n", "\n\n"))
}

fn headline(survey: &Survey) -> String {
    match (survey.papers.len(), survey.candidates) {
        (0, 0) => "No papers were found.".into(),
        (0, candidates) => format!("No papers were found: none of the {candidates} searched is on the topic."),
        (listed, candidates) => format!("Listed {listed} of {candidates} candidate papers."),
    }
}

fn claims(page: &mut String, survey: &Survey, claims: &[Claim]) -> Result<(), Error> {
    for same_basis in claims.chunk_by(|a, b| a.basis == b.basis) {
        let basis = match same_basis[0].basis {
            Basis::RetrievedSet => {
                "Counted from the retrieved set, with no language model. What it lacks may exist elsewhere."
            }
            Basis::Model => {
                "Written by a language model. Each cited paper was retrieved, and each quotation is in its source."
            }
        };
        writeln!(page, "*{basis}*\n")?;
        for claim in same_basis {
            writeln!(page, "- {}", escaped(&claim.statement))?;
            for citation in &claim.citations {
                let cited = (1..).zip(&survey.papers).find(|(_, listed)| listed.paper.answers_to(&citation.paper_id));
                if let Some((rank, Listed { paper, .. })) = cited {
                    writeln!(page, "  - \\[{rank}\\] {}: “{}”", escaped(&byline(paper)), escaped(&citation.quote))?;
                }
            }
        }
        writeln!(page)?;
    }
    Ok(())
}

fn entry(page: &mut String, rank: usize, listed: &Listed) -> Result<(), Error> {
    let paper = &listed.paper;
    let title = escaped(title(paper));
    let title = link(paper).map_or(title.clone(), |link| format!("[{title}](<{link}>)"));
    let warning = if paper.retracted { "**RETRACTED** " } else { "" };
    let details: Vec<String> =
        [byline(paper)].into_iter().chain(paper.venue.clone()).map(|detail| escaped(&detail)).collect();
    let copy = listed.pdf.as_ref().map(|file| format!(" [PDF]({file})")).unwrap_or_default();
    writeln!(page, "- \\[{rank}\\] {warning}**{title}** {}. Id: {}{copy}", details.join(", "), escaped(&paper.id))?;
    if listed.evidence != paper.title {
        writeln!(page, "  > {}", escaped(&listed.evidence))?;
    }
    writeln!(page)
}

fn title(paper: &Paper) -> &str {
    if paper.title.is_empty() { "(no title)" } else { &paper.title }
}

fn byline(paper: &Paper) -> String {
    let authors = match &paper.authors[..] {
        [] => "Unknown author".into(),
        [only] => only.clone(),
        [first, second] => format!("{first} and {second}"),
        [first, ..] => format!("{first} et al."),
    };
    paper.year.map_or(authors.clone(), |year| format!("{authors}, {year}"))
}

/// Only ever to a resolver, with the identifier encoded as a path.
fn link(paper: &Paper) -> Option<Url> {
    let by_arxiv = || Some(("https://arxiv.org/abs", paper.arxiv_id.as_ref()?));
    let (resolver, id) = paper.doi.as_ref().map(|doi| ("https://doi.org", doi)).or_else(by_arxiv)?;
    let mut url = Url::parse(resolver).ok()?;
    url.path_segments_mut().ok()?.pop_if_empty().extend(id.split('/'));
    Some(url)
}

fn what_was_searched(page: &mut String, survey: &Survey) -> Result<(), Error> {
    writeln!(page, "\n## What was searched\n\n| Source | Records | Queries | Problem |\n| --- | --- | --- | --- |")?;
    for Searched { source, queries, papers, problem } in &survey.searched {
        let queries: Vec<&str> = queries.iter().map(|query| text::clip(query, 200)).collect();
        let problem = problem.as_deref().unwrap_or("none");
        writeln!(page, "| {} | {papers} | {} | {} |", escaped(source), escaped(&queries.join("; ")), escaped(problem))?;
    }
    writeln!(page)?;
    if survey.judged_by_model > 0 {
        writeln!(page, "A language model judged {} borderline papers.\n", survey.judged_by_model)?;
    }
    survey.notes.iter().try_for_each(|note| writeln!(page, "{}\n", escaped(note)))
}

pub fn summary(survey: &Survey) -> Result<String, Error> {
    let mut lines = headline(survey) + "\n";
    for (rank, Listed { paper, .. }) in (1..).zip(survey.papers.iter().take(PAPERS_IN_SUMMARY)) {
        let (warning, year) = (
            if paper.retracted { "RETRACTED " } else { "" },
            paper.year.map_or("    ".into(), |year| year.to_string()),
        );
        writeln!(
            lines,
            "{rank:3}. {year}  {warning}{}  [{}]",
            text::clip(title(paper), 90),
            text::one_line(&paper.id)
        )?;
    }
    if !survey.papers.is_empty() {
        writeln!(lines, "\n{}", survey.positioning)?;
    }
    for gap in &survey.knowledge_gaps {
        writeln!(lines, "Gap: {}", gap.statement)?;
    }
    for source in &survey.searched {
        source
            .problem
            .iter()
            .try_for_each(|problem| writeln!(lines, "{}: {problem}", text::one_line(&source.source)))?;
    }
    survey.notes.iter().try_for_each(|note| writeln!(lines, "{}", text::one_line(note)))?;
    Ok(lines.trim_end().to_owned())
}
