//! The review of a paper's draft, against the results and the retrieved papers.

use anyhow::Result;
use neuler_lab::Verdict;
use serde_json::json;

use super::{
    Review,
    findings::{Findings, Weight},
    opinion,
    quantities::Quantity,
    sourcing::{self, Sources, shown},
};
use crate::{
    librarian::terms::share_found_in,
    paper::{Manuscript, Section},
    prose::{self, PLACEHOLDER, pattern},
    run::Run,
};

const SHORTEST_SECTION: usize = 8;

const TASK: &str = "You review a short research paper against the script that was run and its results. Each {{name}} \
    is filled in from the facts, and each [@id] is backed by the quotation listed for it. Object if the paper \
    describes something that the script does not do, claims more than the results show, or cites a quotation for \
    something that it does not support.";

pub async fn review(run: &Run, manuscript: Manuscript) -> Result<Review> {
    let checked = run.services.compute.run(move |_| Ok((check(&manuscript), manuscript)));
    let (mut findings, Manuscript { draft, study }) = checked.await?;
    let shown = json!({"facts": study.facts(), "script": study.code, "paper": draft});
    let work = draft.sections().map(|(_, text)| text).join("\n");
    opinion::object(run, "review_paper", TASK, shown.to_string(), &work, &mut findings).await?;
    Ok(findings.review(Default::default()))
}

fn check(manuscript: &Manuscript) -> Findings {
    let draft = &manuscript.draft;
    let mut findings = Findings::default();
    findings.add_all(Weight::Falsehood, sources(manuscript).faults());
    findings.add_all(Weight::Flaw, sources(manuscript).retractions());
    for (section, text) in draft.sections() {
        let thin = section != Section::Title && text.split_whitespace().count() < SHORTEST_SECTION;
        findings.add_if(
            thin || text.trim().is_empty(),
            Weight::Flaw,
            format!("the section {section:?} is all but empty"),
        );
        for sentence in prose::sentences(text) {
            findings.add_all(Weight::Falsehood, falsehoods(manuscript, section, sentence));
            findings.add_all(Weight::Flaw, sourcing::unsupported_claim(sentence));
            findings.add_all(Weight::Flaw, overclaim(sentence));
        }
    }
    let cites = draft.sections().iter().any(|(_, text)| prose::CITATION.is_match(text));
    findings.add_if(!cites, Weight::Doubt, "it cites no paper");
    findings
}

fn sources(Manuscript { draft, study }: &Manuscript) -> Sources<'_> {
    Sources { papers: &study.papers, citations: &draft.citations }
}

/// Why a sentence may not be printed.
pub fn falsehoods(manuscript: &Manuscript, section: Section, sentence: &str) -> Vec<String> {
    let (study, sources) = (&manuscript.study, sources(manuscript));
    let mut issues = sources.invented_sources(sentence);

    issues.extend(sources.invented_numbers(sentence, |quantity| is_setting(quantity, section, sentence, &study.code)));

    let facts = study.facts();
    for name in PLACEHOLDER.captures_iter(sentence).filter_map(|found| found.get(1)) {
        if !facts.contains_key(name.as_str()) {
            issues.push(format!("no run produced {{{{{}}}}}", name.as_str()));
        }
    }
    // `{{improvement}}%` and `-{{improvement}}` would print a number that was not measured.
    let altered = pattern!(r"(?i)\}\}(\s*(%|×|x\b|times\b|-?fold\b|per\s?cent)|\.?(\d|\{\{))|(\d\.?|(^|\s)[-−])\{\{");
    if altered.is_match(sentence) {
        issues.push(format!("a placeholder is given another unit or value in: {}", shown(sentence)));
    }

    let swapped = pattern!(
        r"(?xi) from \s \{\{treatment\}\} \s to \s \{\{baseline | \{\{treatment\}\} \s for \s the \s baseline | \{\{baseline\}\} \s for \s the \s treatment
              | \sbaseline \s (?:\w+ed|was|had|of|took) \s \{\{treatment | \streatment \s (?:\w+ed|was|had|of|took) \s \{\{baseline"
    );
    if swapped.is_match(sentence) {
        issues.push(format!("one arm is given the other's value in: {}", shown(sentence)));
    }

    let verdict = study.results.analysis.verdict;
    let states_findings =
        matches!(section, Section::Title | Section::Abstract | Section::Results | Section::Conclusion);
    if states_findings && contradicts(verdict, sentence) {
        issues.push(format!("the verdict is {verdict}, which does not allow: {}", shown(sentence)));
    }
    issues
}

/// A constant of the script may be given as a setting, and the conclusion may plan with any number. A constant that
/// happens to match is no result, though.
fn is_setting(quantity: &Quantity, section: Section, sentence: &str, code: &str) -> bool {
    let reports_a_result = pattern!(
        r"(?xi) \b (?: achiev | reach | attain | obtain | scor(?:ed|es|ing) | yield | improv | outperform | gain | r[io]s(?:e|es|ing)\b | fell | took
                | sav(?:ed|es) | reduc(?:ed|es|tion) | lower(?:ed|s) | cut | won | better | worse | faster | slower | factor\sof | p\s*[<=] )
              | \b (?:accuracy|error|loss|score|auc) \s+ (?:of|was|is|to) \s+ (?:about\s+)? \d"
    );
    if quantity.written == "0"
        && pattern!(r"(?i)\b(includes?|contains?|excludes?|spans?|above|below) 0([^.]|\.\s|\.?$)").is_match(sentence)
    {
        return true;
    }
    if reports_a_result.is_match(sentence)
        || pattern!(r"^(x|×|ms|seconds?|minutes?|hours?|percentage|seeds?)$").is_match(&quantity.unit)
    {
        return false;
    }
    let mut lines = code.lines().filter_map(|line| line.split('#').next()).filter(|line| quantity.is_in(line));
    match section {
        Section::Approach | Section::Experiments => lines.next().is_some(),
        Section::Conclusion
            if quantity.unit != "%"
                && pattern!(r"(?i)\b(should|future work|next step|we (plan|will))\b").is_match(sentence) =>
        {
            true
        }
        // Elsewhere it must count what the script counts with it: "25 trees" for `N_TREES = 25`.
        _ => lines.any(|line| share_found_in(&quantity.unit, line) > 0.0),
    }
}

fn contradicts(verdict: Verdict, sentence: &str) -> bool {
    let success = pattern!(
        r"(?i)\b(confirm(s|ed)?|validat(es|ed)|outperform(s|ed)|beats?|wins|(supports?|supported) (the|our) hypothesis|hypothesis (holds|held|(is|was) (supported|correct|true))|significant(ly)? (better|improve\w*|gains?)|is (effective|superior|beneficial)|clear(ly)? (gain|better|improve\w*|benefit))\b"
    );
    let failure =
        pattern!(r"(?i)\b(refut(e|es|ed)|reject(s|ed)?|disprov(e|es|ed)|hypothesis (is|was) (false|wrong))\b");
    let not_asserted = pattern!(
        r"(?i)\b(no|not|neither|nor|never|cannot|fail\w*|whether|if|would|could|might|may|to (confirm|refute|reject)|hypothesi[sz]ed|expected|predicted)\b|n't|\?|\[@"
    );
    let baseline_won = pattern!(r"(?i)baseline\s+(\w+ly\s+)?(outperform|beat|wins)").is_match(sentence);
    let claimed = [
        (Verdict::Confirmed, success.is_match(sentence) && !baseline_won),
        (Verdict::Rejected, failure.is_match(sentence)),
        (Verdict::Inconclusive, pattern!(r"(?i)\binconclusive\b").is_match(sentence)),
    ];
    !not_asserted.is_match(sentence) && claimed.iter().any(|&(claim, made)| made && claim != verdict)
}

fn overclaim(sentence: &str) -> Option<String> {
    let sweeping = pattern!(
        r"(?i)\b(proves?|proven|state[- ]of[- ]the[- ]art|always (\w+ )?(better|wins?|helps?|improves?|holds?|works?|outperforms?|beats?)|universally|guarantee[sd]?|(all|any|every) (data ?sets?|tasks?|models?|domains?))\b"
    );
    let guarded = pattern!(r"(?i)\b(no|not|whether|cannot)\b|\[@").is_match(sentence);
    let claim = sweeping.find(sentence).filter(|_| !guarded)?;
    Some(format!("one experiment cannot support \"{}\" in: {}", claim.as_str(), shown(sentence)))
}
