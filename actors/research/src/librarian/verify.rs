//! A second opinion on the papers about to be listed: are their DOIs theirs, and have they been retracted?

use anyhow::Result;

use super::{
    Found, LibrarianSettings, Paper,
    sources::{
        crossref::{self, Crossref},
        semantic_scholar::{self, SemanticScholar},
        service::Service,
    },
    versions,
};

/// Crossref answers for one paper at a time, so only the head of the list is checked there.
const DOIS_CHECKED: usize = 25;
const DOIS_LOOKED_UP: usize = 3;

pub async fn verify(settings: &LibrarianSettings, found: &mut Found) -> Result<()> {
    let answered =
        found.searched.iter().any(|report| report.source == semantic_scholar::TERMS.name && report.problem.is_none());
    if let Some(service) =
        Service::new(&semantic_scholar::TERMS, &settings.semantic_scholar, settings)?.filter(|_| answered)
    {
        add_corpus_ids(&mut SemanticScholar { service, until_year: None }, found).await;
    }
    let Some(service) = Service::new(&crossref::TERMS, &settings.crossref, settings)? else { return Ok(()) };
    let mut crossref = Crossref { service, email: settings.email.clone() };
    let mut lookups = 0..DOIS_LOOKED_UP;
    for paper in found.papers.iter_mut().take(DOIS_CHECKED).map(|hit| &mut hit.paper) {
        let registered = match &paper.doi {
            Some(_) if paper.is_preprint() && paper.arxiv_id.is_some() => None,
            Some(doi) => crossref.by_doi(doi).await,
            None if lookups.next().is_some() => crossref.by_title(paper).await,
            None => None,
        };
        let Some(registered) = registered else { continue };
        if paper.title.is_empty() || versions::same_title(&paper.title, &registered.title) {
            versions::absorb(paper, registered);
        } else if let Some(doi) = paper.doi.take() {
            found.notes.push(format!(
                "The DOI {doi} was taken off {}, because Crossref has it under another title.",
                paper.id
            ));
        }
    }
    if !found.papers.is_empty() {
        found.checked.push(crossref.service.report);
    }
    Ok(())
}

async fn add_corpus_ids(source: &mut SemanticScholar, found: &mut Found) {
    let unknown = found.papers.iter_mut().map(|hit| &mut hit.paper).filter(|paper| paper.corpus_id.is_none());
    let (ids, papers): (Vec<String>, Vec<&mut Paper>) =
        unknown.filter_map(|paper| Some((semantic_scholar::id_of(paper)?, paper))).unzip();
    if ids.is_empty() {
        return;
    }
    for (paper, known) in papers.into_iter().zip(source.by_ids(&ids).await) {
        if let Some(known) = known.filter(|known| versions::same_title(&known.title, &paper.title)) {
            versions::absorb(paper, known);
        }
    }
}
