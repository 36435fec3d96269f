//! Gaps and positioning that can be counted from the listed papers, with no language model.

use super::{Basis, Claim, Survey, themes::Set};
use crate::{
    citation::Citation,
    librarian::{Hit, query::Query, terms},
};

/// Fewer papers than this show no pattern.
const ENOUGH_PAPERS: usize = 4;
const RECENT_YEARS: i32 = 5;
const GAPS_OF_A_KIND: usize = 2;
/// A topic with more words than this is prose, and no paper can be expected to hold them all.
const MAX_WORDS: usize = 12;

pub fn gaps(survey: &Survey, set: &Set, hits: &[Hit], query: &Query) -> Vec<Claim> {
    [
        words_that_never_meet(survey, set, query),
        themes_that_never_meet(survey, set),
        themes_without_the_topic(survey, hits),
        themes_gone_quiet(survey),
    ]
    .concat()
}

fn claim(statement: String, citations: impl IntoIterator<Item = Option<Citation>>) -> Claim {
    Claim { statement, citations: citations.into_iter().flatten().collect(), basis: Basis::RetrievedSet }
}

fn best_of(survey: &Survey, mut papers: impl Iterator<Item = usize>) -> Option<Citation> {
    papers.find(|&paper| !survey.papers[paper].paper.retracted).map(|paper| survey.papers[paper].citation())
}

fn best_in_theme(survey: &Survey, theme: usize) -> Option<Citation> {
    best_of(survey, survey.in_theme(theme).map(|(paper, _)| paper))
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (a + 1..count).map(move |b| (a, b)))
}

/// The most striking claims, by a weight that comes with each.
fn strongest(claims: impl Iterator<Item = (usize, Claim)>) -> Vec<Claim> {
    let mut claims: Vec<_> = claims.collect();
    claims.sort_by_key(|(weight, _)| std::cmp::Reverse(*weight));
    claims.into_iter().take(GAPS_OF_A_KIND).map(|(_, claim)| claim).collect()
}

fn words_that_never_meet(survey: &Survey, set: &Set, query: &Query) -> Vec<Claim> {
    let words: Vec<String> = query.words().into_iter().take(MAX_WORDS).collect();
    let papers_with = |word: &String| set.keywords.papers_with_all(&[terms::stem(word)]).collect::<Vec<usize>>();
    let holders: Vec<Vec<usize>> = words.iter().map(papers_with).collect();
    strongest(pairs(words.len()).filter_map(|(a, b)| {
        let (first, second) = (&holders[a], &holders[b]);
        // By chance alone at least two papers would hold both.
        let surprising = first.len() * second.len() >= 2 * survey.papers.len().max(1);
        let statement = format!(
            "{} of the listed papers mention \"{}\" and {} mention \"{}\", but no title or abstract has both.",
            first.len(),
            words[a],
            second.len(),
            words[b]
        );
        let examples = [first, second].map(|papers| best_of(survey, papers.iter().copied()));
        (surprising && !first.iter().any(|paper| second.contains(paper)))
            .then(|| (first.len() * second.len(), claim(statement, examples)))
    }))
}

fn themes_that_never_meet(survey: &Survey, set: &Set) -> Vec<Claim> {
    let themes = survey.themes.len();
    let mut between = vec![vec![0; themes]; themes];
    for (paper, listed) in survey.papers.iter().enumerate() {
        set.links.references[paper].iter().for_each(|&cited| between[listed.theme][survey.papers[cited].theme] += 1);
    }
    strongest(pairs(themes).filter_map(|(a, b)| {
        // A theme that does not even cite itself may only lack its reference lists.
        let (within, across) = (between[a][a].min(between[b][b]), between[a][b] + between[b][a]);
        let link = match across {
            0 => "never cite each other".into(),
            1 => "are joined by one citation".into(),
            _ => format!("are joined by only {across} citations"),
        };
        let statement = format!(
            "The papers on \"{}\" ({}) and on \"{}\" ({}) {link}, although each theme cites itself at least {within} times.",
            survey.themes[a], survey.in_theme(a).count(), survey.themes[b], survey.in_theme(b).count()
        );
        let examples = [a, b].map(|theme| best_in_theme(survey, theme));
        (within >= ENOUGH_PAPERS && across * 5 <= within).then(|| (within / (across + 1), claim(statement, examples)))
    }))
}

fn themes_without_the_topic(survey: &Survey, hits: &[Hit]) -> Vec<Claim> {
    let on_topic = |paper: &usize| hits[*paper].word_match >= 1.0;
    let overall = (0..hits.len()).filter(on_topic).count();
    strongest(survey.themes.iter().enumerate().filter_map(|(theme, name)| {
        let members: Vec<usize> = survey.in_theme(theme).map(|(paper, _)| paper).collect();
        let (found, expected) =
            (members.iter().copied().filter(on_topic).count(), overall * members.len() / hits.len());
        let statement = format!(
            "Work on \"{name}\" stands near the topic but seldom takes it up: {found} of its {} papers hold all of the \
             topic's words, against {overall} of the {} listed.",
            members.len(),
            hits.len()
        );
        (expected >= 2 && found * 3 <= expected)
            .then(|| (expected - found, claim(statement, [best_in_theme(survey, theme)])))
    }))
}

fn latest_year(survey: &Survey) -> Option<i32> {
    survey.papers.iter().filter_map(|listed| listed.paper.year).max()
}

fn themes_gone_quiet(survey: &Survey) -> Vec<Claim> {
    strongest(survey.themes.iter().enumerate().filter_map(|(theme, name)| {
        let years: Vec<i32> = survey.in_theme(theme).filter_map(|(_, listed)| listed.paper.year).collect();
        let (last, now) = (*years.iter().max()?, latest_year(survey)?);
        let statement =
            format!("The {} dated papers on \"{name}\" end in {last}, while the list runs to {now}.", years.len());
        let quiet = years.len() >= ENOUGH_PAPERS && last <= now - RECENT_YEARS;
        quiet.then(|| (years.len(), claim(statement, [best_in_theme(survey, theme)])))
    }))
}

pub fn positioning(survey: &Survey, set: &Set, hits: &[Hit], query: &Query) -> Claim {
    let closeness = |paper: &usize| hits[*paper].similarity.unwrap_or(0.0) + hits[*paper].word_match / 2.0;
    let mut nearest: Vec<usize> = (0..hits.len()).filter(|&paper| !hits[paper].paper.retracted).collect();
    nearest.sort_by(|a, b| closeness(b).total_cmp(&closeness(a)));
    let Some(closest) = nearest.first().map(|&paper| &survey.papers[paper]) else {
        return claim("No usable paper was found, so nothing can be said of where the topic stands.".into(), []);
    };

    let (words, total) = (query.words(), hits.len());
    let year = closest.paper.year.map(|year| format!(" ({year})")).unwrap_or_default();
    let mut sentences = vec![format!("The closest paper is \"{}\"{year}.", closest.paper.title)];
    if (1..=MAX_WORDS).contains(&words.len()) {
        let complete = hits.iter().filter(|hit| hit.word_match >= 1.0).count();
        sentences.push(format!(
            "Of the {total} listed papers, {complete} hold every word of the topic in their title or abstract."
        ));
        let absent = words.iter().filter(|word| set.keywords.papers_with_all(&[terms::stem(word)]).next().is_none());
        let absent: Vec<String> = absent.map(|word| format!("\"{word}\"")).collect();
        if !absent.is_empty() {
            sentences.push(format!("None mentions {}.", absent.join(" or ")));
        }
    }
    if let Some(now) = latest_year(survey) {
        let since = now - RECENT_YEARS + 1;
        let recent = hits.iter().filter(|hit| hit.paper.year >= Some(since)).count();
        sentences.push(format!("The newest is from {now}, and {recent} are from {since} or later."));
    }
    claim(sentences.join(" "), nearest.iter().take(3).map(|&paper| Some(survey.papers[paper].citation())))
}
