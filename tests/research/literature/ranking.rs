use super::*;

#[test]
fn citations_bring_in_a_paper_that_shares_no_word_and_unrelated_ones_stay_out() {
    let outcome = user().json(&SCOUT);
    let mut found = ids(&outcome);
    found.sort();
    assert_eq!(found, ["classic", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"]);
    let relevance: Vec<f64> = listed(&outcome).iter().map(|paper| paper["relevance"].as_f64().unwrap()).collect();
    assert!(relevance[0] == 1.0 && relevance.is_sorted_by(|a, b| a >= b), "{relevance:?}");
}

#[test]
fn depth_and_year_bound_the_list() {
    let many: Vec<Value> =
        (0..130).map(|n| json!({"id": n, "title": format!("Operator splitting {n}"), "year": 1900 + n})).collect();
    let user = user_with(&many);
    for (depth, count) in [("S", 10), ("M", 100), ("L", 130)] {
        assert_eq!(ids(&user.json(&with(&SCOUT, &["--depth", depth]))).len(), count);
    }
    let early = user.json(&with(&SCOUT, &["--until-year", "1902"]));
    assert_eq!(ids(&early).len(), 3);
}

#[test]
fn the_framing_of_a_title_is_not_searched_but_a_subject_is() {
    let user =
        user_with(&[json!({"id": "reefs", "title": "Coral reefs"}), json!({"id": "sky", "title": "A galaxy survey"})]);
    let found = |topic| ids(&user.json(&["scout", "--topic", topic, "--corpus", "papers.jsonl"])).join(" ");
    assert_eq!(found("A survey of coral reefs: the state of the art"), "reefs");
    assert_eq!(found("biases in surveys"), "sky");
}

#[test]
fn marks_move_papers_like_the_marked_ones() {
    let user = user();
    let id = text(&user.json(&SCOUT)["session_id"]).to_owned();
    let unmarked = |outcome: &Value| {
        ids(outcome).into_iter().filter(|id| id.starts_with('s')).skip(2).map(str::to_owned).collect::<Vec<_>>()
    };

    let even = user.json(&["session", "continue", &id, "--relevant", "s0", "10.1000/S2", "--irrelevant", "s1", "s3"]);
    assert_eq!(unmarked(&even), ["s6", "s4", "s7", "s5"]);
    assert!(ids(&even)[..2].contains(&"s0") && ids(&even)[..2].contains(&"s2"));

    let odd = user.json(&["session", "continue", &id, "--relevant", "s1", "s3", "--irrelevant", "s0", "s2"]);
    assert_eq!(unmarked(&odd), ["s7", "s5", "s6", "s4"]);
}

#[test]
fn a_mistaken_mark_is_refused_and_the_result_kept() {
    let user = user();
    let outcome = user.json(&SCOUT);
    let id = text(&outcome["session_id"]);
    assert!(user.error(&["session", "continue", id, "--relevant", "s99"]).contains("s99 is not among"));
    assert!(user.error(&["session", "continue", id, "--relevant", "s1", "--irrelevant", "s1"]).contains("both"));
    assert_eq!(user.last_session()["result"], outcome["result"]);
}

#[test]
fn a_preprint_is_merged_into_its_journal_version_but_two_published_papers_stay_two() {
    let version =
        |id, title, doi, year| json!({"id": id, "title": title, "doi": doi, "year": year, "authors": ["First Author"]});
    let outcome = user_with(&[
        version("preprint", "SplitNet: Operator-splitting for deep networks", "10.48550/arXiv.2301.00001", 2023),
        version("journal", "Operator splitting for deep networks", "10.1000/journal", 2024),
        version("conference", "Operator splitting made simple", "10.1000/conference", 2020),
        version("sequel", "Operator splitting made simple", "10.1000/sequel", 2020),
    ])
    .json(&SCOUT);
    assert_eq!(ids(&outcome).len(), 3);
    assert_eq!(paper(&outcome, "journal")["arxiv_id"], "2301.00001");
    assert_eq!(paper(&outcome, "journal")["other_ids"][0], "preprint");
}
