use std::time::Duration;

use super::*;

fn splitting_works() -> Vec<Value> {
    (1..=6).map(|number| work(number, &format!("Operator splitting {number}"), &[50])).collect()
}

/// The search finds W1 to W6, which cite W50; W60 and, on a second page, W61 cite them.
fn linked_openalex() -> Server {
    Server::start(|request| {
        let filter = request.query.get("filter").map_or("", String::as_str);
        let citing = |number, next: &str| {
            Reply::json(
                200,
                json!({"meta": {"count": 150, "next_cursor": next}, "results": [work(number, "Later work", &[1, 2])]}),
            )
        };
        match request.query.get("cursor").map(String::as_str) {
            _ if request.query.contains_key("search") => page(&splitting_works()),
            _ if filter.starts_with("openalex:W50") => page(&[work(50, "Difference schemes", &[])]),
            Some("*") if filter.starts_with("cites:") => citing(60, "a+b/c="),
            Some("a+b/c=") => citing(61, "past the count"),
            _ => page(&[]),
        }
    })
}

fn arxiv_feed(entries: &str, total: u32) -> Reply {
    let namespaces = r#"xmlns="http://www.w3.org/2005/Atom" xmlns:o="http://a9.com/-/spec/opensearch/1.1/""#;
    Reply::new(
        200,
        format!("<feed {namespaces}><title>Query</title><o:totalResults>{total}</o:totalResults>{entries}</feed>"),
    )
}

pub const ARXIV_ENTRY: &str = "<entry><id>http://arxiv.org/abs/math/0601001v2</id><title>Operator\n  splitting 1</title>\
    <summary>Bounds for p &lt; 2.</summary><published>2019-01-01T00:00:00Z</published><author><name>F. Author</name></author></entry>";

#[test]
fn citations_are_followed_both_ways_and_a_second_run_asks_nothing() {
    let openalex = linked_openalex();
    let user = with_service(User::new(), "openalex", &openalex).env("OPENALEX_API_KEY", "secret-key");
    let outcome = user.json(&SCOUT_ONLINE);
    assert!(["W1", "W50", "W60", "W61"].iter().all(|id| ids(&outcome).contains(id)), "{:?}", ids(&outcome));

    let requests = openalex.requests();
    for request in &requests {
        assert_eq!(request.headers["authorization"], "Bearer secret-key");
        assert!(request.query.values().all(|value| !value.contains("secret-key") && value != "past the count"));
    }
    assert_eq!(listed(&user.json(&SCOUT_ONLINE)), listed(&outcome));
    assert_eq!(openalex.requests().len(), requests.len());
}

#[test]
fn marks_follow_citations_without_searching_again() {
    let openalex = linked_openalex();
    let user = with_service(User::new(), "openalex", &openalex).set("librarian.cache_days", "0");
    let outcome = user.json(&SCOUT_ONLINE);
    let before = openalex.requests().len();
    assert_eq!(ids(&user.json(&["session", "continue", text(&outcome["session_id"]), "--relevant", "W60"]))[0], "W60");
    let later = &openalex.requests()[before..];
    assert!(!later.is_empty() && later.iter().all(|request| request.query["filter"] == "cites:W60"));
}

#[test]
fn a_topic_reaches_each_service_as_plain_words() {
    let services = [(); 3].map(|()| Server::start(|_| Reply::new(404, "")));
    let user = ["openalex", "semantic_scholar", "arxiv"]
        .iter()
        .zip(&services)
        .fold(User::new(), |user, (name, server)| with_service(user, name, server));
    let topic = format!("Does \"split-step\" | !SGD* work, OR NOT? filter=x&y {}", "très ".repeat(2000));
    user.json(&["scout", "--topic", &topic, "--until-year", "2020"]);

    let plain = |text: &String| text.len() <= 1500 && text.chars().all(|letter| letter.is_lowercase() || letter == ' ');
    let [openalex, semantic_scholar, arxiv] = services.map(|server| server.requests());
    assert!(openalex.len() > 2);
    for request in &openalex {
        assert!(plain(request.query.get("search").or(request.query.get("search.semantic")).unwrap()), "{request:?}");
        assert_eq!(request.query["filter"], "publication_year:<2021");
    }
    assert_eq!(
        [&semantic_scholar[0].query["query"], &semantic_scholar[0].query["year"]],
        ["split step sgd work filter x", "-2020"]
    );
    assert!(arxiv[0].query["search_query"].starts_with("all:split AND all:step AND all:sgd"));
    assert!(arxiv[0].query["search_query"].ends_with("TO 202012312359]"));
}

/// A known failure of other systems: with no Semantic Scholar key, backing off from 429 hangs for hours.
#[test]
fn a_service_that_is_always_busy_is_dropped_after_three_tries_and_the_report_says_so() {
    let busy = Server::start(|_| Reply::json(429, json!({"message": "Too Many Requests", "code": "429"})));
    let openalex = linked_openalex();
    let user = with_service(with_service(User::new(), "openalex", &openalex), "semantic_scholar", &busy);
    let outcome = user.json(&SCOUT_ONLINE);
    assert_eq!(busy.requests().len(), 3);
    assert!(ids(&outcome).contains(&"W1") && outcome["confidence"].as_f64().unwrap() >= 0.7);
    assert!(artifact(&outcome, "report.md").contains("Semantic Scholar was not fully searched: it answered 429"));
}

#[test]
fn a_spent_daily_budget_is_never_waited_for_nor_asked_again() {
    let spent = json!({"error": "Rate limit exceeded", "message": "Insufficient budget. Resets at midnight."});
    let openalex = Server::start(move |_| Reply::json(429, spent.clone()).header("retry-after", "54000"));
    let arxiv = Server::start(|_| arxiv_feed(ARXIV_ENTRY, 1));
    let user = with_service(with_service(User::new(), "openalex", &openalex), "arxiv", &arxiv);
    for _ in 0..2 {
        let outcome = user.json(&SCOUT_ONLINE);
        assert_eq!(ids(&outcome), ["arXiv:math/0601001"]);
        assert!(text(&searched(&outcome, "OpenAlex")["problem"]).contains("daily budget is spent"));
        assert!(outcome["confidence"].as_f64().unwrap() < 0.7);
    }
    assert_eq!(openalex.requests().len(), 1);
}

#[test]
fn the_last_credit_of_the_day_is_noticed_before_a_refusal() {
    let last =
        |_: &Request| page(&splitting_works()).header("x-ratelimit-remaining", "0").header("x-ratelimit-reset", "600");
    let openalex = Server::start(last);
    assert_eq!(ids(&with_service(User::new(), "openalex", &openalex).json(&SCOUT_ONLINE)).len(), 6);
    assert_eq!(openalex.requests().len(), 1);
}

#[test]
fn passing_trouble_is_retried() {
    let mut troubles = [Reply::new(429, "").header("retry-after", "0"), Reply::new(200, "<html>")].into_iter();
    let openalex = Server::start(move |_| troubles.next().unwrap_or(page(&splitting_works())));
    let mut empty_page = Some(arxiv_feed("", 40));
    let arxiv = Server::start(move |_| empty_page.take().unwrap_or(arxiv_feed(ARXIV_ENTRY, 1)));
    let outcome = with_service(with_service(User::new(), "openalex", &openalex), "arxiv", &arxiv).json(&SCOUT_ONLINE);

    assert!(searched(&outcome, "OpenAlex")["problem"].is_null() && searched(&outcome, "arXiv")["problem"].is_null());
    assert_eq!(ids(&outcome).len(), 6, "the preprint is merged");
    assert_eq!(paper(&outcome, "W1")["abstract"], "Bounds for p < 2.");
}

#[test]
fn processes_share_one_pace() {
    let arxiv = Server::start(|_| arxiv_feed("", 0));
    let user = with_service(User::new(), "arxiv", &arxiv).set("librarian.arxiv.requests_per_second", "0.5");
    let started = std::time::Instant::now();
    for topic in ["first", "second"] {
        user.json(&["scout", "--topic", topic]);
    }
    assert!(arxiv.requests()[1].at >= started + Duration::from_secs(2));
}

#[test]
fn semantic_scholar_alone_gives_links_even_when_a_list_is_withheld() {
    let row = |id: &str, corpus_id: u32, title: &str| json!({"paperId": id, "corpusId": corpus_id, "title": title, "abstract": null});
    let server = Server::start(move |request| {
        Reply::json(
            200,
            match request.path.as_str() {
                "/paper/search" => {
                    json!({"data": [row("a", 1, "Operator splitting"), row("b", 2, "Splitting an operator")]})
                }
                "/paper/CorpusId:1/references" => json!({"data": [{"citedPaper": row("c", 3, "Difference schemes")}]}),
                _ => json!({"data": null}),
            },
        )
    });
    let outcome = with_service(User::new(), "semantic_scholar", &server).json(&SCOUT_ONLINE);
    assert_eq!(paper(&outcome, "S2:c")["corpus_id"], 3);
    assert!(searched(&outcome, "Semantic Scholar")["problem"].is_null());
}

#[test]
fn retractions_are_flagged_and_a_doi_of_another_paper_is_taken_off() {
    let mut works = splitting_works();
    works[0]["is_retracted"] = json!(true);
    let openalex = openalex_finding(works);
    let crossref = Server::start(|request| {
        let registered = |title, notices| {
            Reply::json(200, json!({"message": {"DOI": "10.1000/x", "title": [title], "updated-by": notices}}))
        };
        match request.path.as_str() {
            "/works/10.1000%2Fw2" => registered("Operator Splitting 2", json!([{"type": "retraction"}])),
            "/works/10.1000%2Fw3" => registered("Coral reef bleaching", json!([{"type": "retraction"}])),
            _ => Reply::new(404, "Resource not found."),
        }
    });
    let outcome =
        with_service(with_service(User::new(), "openalex", &openalex), "crossref", &crossref).json(&SCOUT_ONLINE);
    let field = |name: &str| ["W1", "W2", "W3", "W4"].map(|id| paper(&outcome, id)[name].clone());
    assert_eq!(field("retracted"), [true, true, false, false]);
    assert_eq!(field("doi").map(|doi| doi.is_null()), [false, false, true, false]);
}

#[test]
fn a_key_does_not_follow_a_redirect_to_another_host() {
    let elsewhere = Server::start(|_| Reply::new(200, "{}"));
    let target = elsewhere.url.clone();
    let server = Server::start(move |_| Reply::new(302, "").header("location", &target));
    with_service(User::new(), "semantic_scholar", &server)
        .env("SEMANTIC_SCHOLAR_API_KEY", "secret")
        .json(&SCOUT_ONLINE);
    assert!(!server.requests().is_empty() && elsewhere.requests().is_empty());
}

#[test]
fn a_library_is_searched_with_no_service_at_all() {
    let server = Server::start(|_| Reply::new(500, ""));
    let names = ["openalex", "semantic_scholar", "arxiv", "crossref", "unpaywall"];
    names.iter().fold(user(), |user, name| with_service(user, name, &server)).json(&SCOUT);
    assert!(server.requests().is_empty());
}

#[test]
fn the_pace_that_crossref_announces_is_kept() {
    let openalex = openalex_finding(splitting_works()[..3].to_vec());
    let crossref =
        Server::start(|_| Reply::new(404, "").header("x-rate-limit-limit", "4").header("x-rate-limit-interval", "4s"));
    with_service(with_service(User::new(), "openalex", &openalex), "crossref", &crossref).json(&SCOUT_ONLINE);
    let requests = crossref.requests();
    assert!(requests[2].at >= requests[0].at + Duration::from_secs(1));
}
