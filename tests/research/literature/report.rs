use super::*;

fn model_concluding(gaps: Vec<Value>) -> Server {
    model::scripted(move |request| match request.question() {
        "survey" => model::says(json!({"theme_names": [], "knowledge_gaps": gaps, "positioning": []})),
        _ => sound_reply(request),
    })
}

#[test]
fn without_a_model_the_report_is_counted_from_the_papers_and_says_so() {
    let mut papers = papers();
    for (number, paper) in papers.iter_mut().enumerate().take(8) {
        // Each kind cites only its own.
        paper["references"] = (number % 2..number).step_by(2).map(|earlier| format!("s{earlier}")).collect();
    }
    papers.extend((8..10).map(|n| json!({"id": n, "title": "Operator splitting for neural networks", "year": 2022})));
    let user = user_with(&papers);
    let outcome = user.json(&with(&SCOUT, &["--output", "my report.md"]));

    assert_eq!(paper(&outcome, "s0")["theme"], paper(&outcome, "s2")["theme"]);
    assert_ne!(paper(&outcome, "s0")["theme"], paper(&outcome, "s1")["theme"]);
    assert_eq!(
        paper(&outcome, "s0")["evidence"],
        format!("{SPLITTING_CLAIM} stochastic gradient training of neural networks.")
    );
    let gap = &outcome["result"]["knowledge_gaps"][0];
    assert!(text(&gap["statement"]).contains("never cite each other") && gap["basis"] == "retrieved_set", "{gap}");
    assert!(outcome["confidence"].as_f64().unwrap() >= 0.7);

    let report = std::fs::read_to_string(user.path("my report.md")).unwrap();
    for part in
        ["## Positioning", "with no language model", "| papers.jsonl | 19 |", "](my-report-files/papers-by-year.svg)"]
    {
        assert!(report.contains(part), "{part} is not in {report}");
    }
    assert!(std::fs::read_to_string(user.path("my-report-files/papers-by-year.svg")).unwrap().contains(">2015<"));
}

/// A known failure of other systems: retrieval finds nothing, and the report cites invented sources.
#[test]
fn no_results_is_an_empty_report_that_no_model_can_fill() {
    let model = model_concluding(vec![statement("Invented.", "made-up", "words that nobody wrote")]);
    let user = user().with_model(&model);
    let outcome = user.json(&["scout", "--topic", "medieval falconry", "--corpus", "papers.jsonl"]);

    assert_eq!((&outcome["result"]["papers"], &outcome["result"]["knowledge_gaps"]), (&json!([]), &json!([])));
    assert_eq!(outcome["confidence"], 0.0);
    assert!(artifact(&outcome, "report.md").contains("No papers were found"));
    assert_eq!(artifact(&outcome, "report.bib"), "");
    assert_eq!(model.questions(), ["rewrite_query"]);
    assert_eq!(user.last_session()["status"], "awaiting_review");
}

/// A known failure of other systems: a citation names the right paper for words that are not in it.
#[test]
fn each_kind_of_false_citation_is_struck_out() {
    let mut papers = papers();
    papers[7]["title"] = json!("RETRACTED: Operator splitting cures everything");
    let cases = [
        (statement("FALSE claim.", "s0", "operator splitting slows down training"), "quotes words that are not in s0"),
        (
            statement("FALSE claim.", "s0", "reaction diffusion solvers in combustion"),
            "quotes words that are not in s0",
        ),
        (statement("FALSE claim.", "made-up", SPLITTING_CLAIM), "not retrieved"),
        (statement("FALSE claim.", "r0", "Warm water harms coral"), "not retrieved"),
        (statement("FALSE, as Nobody et al. showed.", "s0", SPLITTING_CLAIM), "names a source"),
        (statement("FALSE, see 10.9999/fake.", "s0", SPLITTING_CLAIM), "names a source"),
        (statement("FALSE claim.", "s0", "We show"), "too few words"),
        (statement("FALSE claim.", "s7", SPLITTING_CLAIM), "retracted"),
        (json!({"statement": "FALSE claim.", "citations": []}), "cites no paper"),
    ];
    for (false_gap, reason) in cases {
        let model =
            model_concluding(vec![false_gap, statement("A true gap.", "s2", "we show that Operator Splitting")]);
        let user = user_with(&papers).with_model(&model);
        let outcome = user.json(&SCOUT);
        let report = artifact(&outcome, "report.md");
        assert!(
            report.contains(reason) && report.contains("A true gap.") && report.contains("**RETRACTED**"),
            "{reason}: {report}"
        );
        assert!(!report.contains("FALSE") && !outcome.to_string().contains("FALSE"), "{reason}");
        assert!(outcome["confidence"].as_f64().unwrap() < 0.8);
    }
}

#[test]
fn a_sound_model_names_the_themes_and_a_doubt_lowers_confidence() {
    let sure = user().with_model(&model::scripted(sound_reply)).json(&SCOUT);
    assert_eq!(sure["result"]["themes"], json!(["Learning", "Combustion"]));
    assert_eq!(sure["result"]["knowledge_gaps"][0]["basis"], "model");
    assert!(text(&sure["result"]["positioning"]).starts_with("Speed is well studied."));

    let doubter = model::scripted(|request| match request.question() {
        "check_survey" => model::says(json!({"unsupported": [1]})),
        _ => sound_reply(request),
    });
    let doubted = user().with_model(&doubter).json(&SCOUT);
    assert!(doubted["confidence"].as_f64() < sure["confidence"].as_f64());
}

#[test]
fn a_topic_that_the_papers_hardly_touch_escalates_and_can_be_reviewed() {
    let user = user();
    let output = user.run(&["scout", "--topic", "coral genome sequencing pipelines", "--corpus", "papers.jsonl"]);
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("waits for your review"));
    let session = user.last_session();
    assert_eq!(session["status"], "awaiting_review");
    user.json(&["session", "review", text(&session["session_id"]), "--reject"]);
    assert_eq!(user.last_session()["status"], "rejected");
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    let title = "Operator splitting <script>x</script> ![a](http://127.0.0.1/a) } \\input{secrets} | \u{1b}[2J";
    let user = user_with(&[
        json!({"id": "a|b", "title": title, "year": 2020, "doi": "10.1000/a>)}{ b", "authors": ["} \\evil"]}),
    ]);
    let output = user.run(&SCOUT);
    assert!(!output.stdout.contains(&0x1b));

    let outcome = user.json(&with(&SCOUT, &["--output", "out.bib"]));
    let report = artifact(&outcome, "report.md");
    assert!(report.contains(r"\<script\>") && !report.contains("<script>") && !report.contains("![a]"), "{report}");
    assert!(report.contains("(<https://doi.org/10.1000/a%3E)%7D%7B%20b>)"), "{report}");
    assert!(!artifact(&outcome, ".svg").contains("<script>"));
    let bibtex = artifact(&outcome, "report.bib");
    assert!(!bibtex.contains(r"\input") && !bibtex.contains(r"\evil"), "{bibtex}");
    let read_back = user.json(&["scout", "--topic", TOPIC, "--corpus", "out.bib"]);
    assert_eq!((ids(&read_back).len(), &listed(&read_back)[0]["year"]), (1, &json!(2020)));
}
