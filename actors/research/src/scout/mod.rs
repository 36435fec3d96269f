//! Solution A, the Literature Scout: the Librarian finds papers, and the Reviewer checks what is said of them.

mod bibtex;
mod chart;
mod evidence;
mod observations;
mod options;
mod phrases;
mod report;
mod survey;
mod synthesis;
mod themes;

use anyhow::Result;

pub use options::{Depth, Flags, Marks, Options};
pub use survey::{Basis, Claim, Listed, Survey};

use crate::{
    librarian::{Found, Search, pdfs, query::Query},
    reviewer::{ArtifactType, Retrieved, SurveyDraft},
    run::Run,
    solution::Finding,
};

pub async fn solve(run: &Run) -> Result<Finding> {
    Ok(survey(run, &run.job.task, &run.job.options()?).await?.1)
}

/// Surveys a topic and writes its report, for the Scout's own sessions and for longer ones.
pub async fn survey(run: &Run, topic: &str, options: &Options) -> Result<(Survey, Finding)> {
    let Options { depth, scope, relevant, irrelevant, pdfs } = options.clone();
    let max_papers = Depth::papers(depth);
    let search =
        Search { query: topic.into(), max_papers, scope, relevant, irrelevant, snowball: true, use_model: true };
    let found = run.agents.librarian.call(run, search).await?;

    let own_topic = topic.to_owned();
    let (mut survey, found) =
        run.services.compute.run(move |_| Ok((from_retrieved_set(own_topic, &found), found))).await?;
    let observed_gaps = survey.knowledge_gaps.clone();
    if run.has_model() && !survey.papers.is_empty() {
        synthesis::write(run, &mut survey, &Retrieved(&found.papers)).await?;
    }

    let draft = SurveyDraft { survey, found };
    let review = run.review(ArtifactType::Literature, &draft).await?;
    let mut survey = draft.without_faults();
    if survey.knowledge_gaps.is_empty() {
        survey.knowledge_gaps = observed_gaps;
    }

    if pdfs {
        let mut saved = pdfs::save(run, &survey.papers.iter().map(|listed| &listed.paper).collect::<Vec<_>>()).await?;
        survey.notes.push(format!("Open copies of {} of the {} papers were saved.", saved.len(), survey.papers.len()));
        survey.papers.iter_mut().for_each(|listed| listed.pdf = saved.remove(&listed.paper.id));
    }
    let chart = chart::by_year_and_theme(&survey);
    run.write_artifact("report.md", report::markdown(&survey, &review, chart.is_some())?).await?;
    run.write_artifact("report.json", serde_json::to_vec_pretty(&survey)?).await?;
    run.write_artifact("report.bib", bibtex::bibtex(survey.papers.iter().map(|listed| &listed.paper))).await?;
    if let Some(chart) = chart {
        run.write_artifact(chart::FILE, chart).await?;
    }
    let (result, summary) = (serde_json::to_value(&survey)?, report::summary(&survey)?);
    Ok((survey, Finding { result, confidence: review.confidence, concerns: review.issues, summary }))
}

/// A whole survey that owes nothing to a language model.
fn from_retrieved_set(topic: String, found: &Found) -> Survey {
    let query = Query::new(&topic);
    let set = themes::Set::new(&found.papers);
    let (themes, theme_of) = set.themes(&query);
    let listed = found.papers.iter().zip(theme_of).map(|(hit, theme)| Listed {
        paper: hit.paper.clone(),
        relevance: hit.score,
        theme,
        evidence: evidence::best_line(&hit.paper, &query, &set.keywords),
        pdf: None,
    });
    let mut survey = Survey {
        papers: listed.collect(),
        themes,
        candidates: found.candidates,
        judged_by_model: found.judged,
        searched: [&found.searched[..], &found.checked].concat(),
        notes: found.notes.clone(),
        topic,
        ..Survey::default()
    };
    survey.knowledge_gaps = observations::gaps(&survey, &set, &found.papers, &query);
    let positioning = observations::positioning(&survey, &set, &found.papers, &query);
    survey.set_positioning(vec![positioning]);
    survey
}
