//! Real replies of each service, served on loopback. They belong to others and are not in this repository, so these
//! tests run only on request: `NEULER_RECORDED=FOLDER cargo test --release --test research recorded -- --ignored`.

use std::path::Path;

use super::{models::with_anthropic, pdfs, *};

fn recording(name: &str) -> String {
    let folder = std::env::var("NEULER_RECORDED").expect("NEULER_RECORDED names the folder of recordings");
    std::fs::read_to_string(Path::new(&folder).join(name)).unwrap()
}

fn parsed(name: &str) -> Value {
    serde_json::from_str(&recording(name)).unwrap()
}

fn always(status: u16, name: &str) -> Server {
    let body = recording(name);
    Server::start(move |_| Reply::new(status, body.clone()))
}

fn scout(service: &str, server: &Server, topic: &str) -> Value {
    with_service(User::new(), service, server).json(&["scout", "--topic", topic, "--depth", "L"])
}

fn without(outcome: &Value, field: &str) -> usize {
    listed(outcome).iter().filter(|paper| paper[field].is_null() || paper[field] == "").count()
}

#[test]
#[ignore = "needs the recordings"]
fn openalex_search_results() {
    let works = parsed("openalex/search_page1_cut.json");
    let titles: Vec<&str> = works["results"].as_array().unwrap().iter().map(|work| text(&work["title"])).collect();
    let outcome = scout("openalex", &always(200, "openalex/search_page1_cut.json"), &titles.join(" "));
    assert_eq!((ids(&outcome).len(), without(&outcome, "abstract"), without(&outcome, "doi")), (25, 6, 10));
    for work in works["results"].as_array().unwrap() {
        let r#abstract = &paper(&outcome, text(&work["id"]).rsplit('/').next().unwrap())["abstract"];
        let first_word =
            work["abstract_inverted_index"].as_object().into_iter().flatten().find(|(_, places)| places[0] == 0);
        assert!(text(r#abstract).starts_with(first_word.map_or("", |(word, _)| word)), "{abstract}");
    }
}

#[test]
#[ignore = "needs the recordings"]
fn openalex_preprint_and_journal_version() {
    let outcome = scout("openalex", &always(200, "openalex/title_search_two_hits.json"), "chemistry tools");
    assert_eq!(ids(&outcome), ["W4396723768"]);
    assert_eq!(
        [&listed(&outcome)[0]["doi"], &listed(&outcome)[0]["arxiv_id"]],
        ["10.1038/s42256-024-00832-8", "2304.05376"]
    );
}

#[test]
#[ignore = "needs the recordings"]
fn openalex_lists_of_references_and_citers() {
    let openalex = Server::start(|request| match request.query.get("filter") {
        None => page(&[work(1, "Operator splitting", &[3045921891, 3046863325])]),
        Some(_) if request.query["cursor"] != "*" => Reply::new(200, recording("openalex/ids_filter_page2_empty.json")),
        Some(filter) if filter == "openalex:W3045921891|W3046863325" => {
            Reply::new(200, recording("openalex/ids_filter_page1.json"))
        }
        Some(filter) if filter.contains("cites:W304") => Reply::new(200, recording("openalex/cites_filter.json")),
        Some(_) => page(&[]),
    });
    let outcome = scout("openalex", &openalex, TOPIC);
    let citers = parsed("openalex/cites_filter.json")["results"].as_array().unwrap().len();
    assert!(ids(&outcome).contains(&"W3045921891") && ids(&outcome).contains(&"W3046863325"));
    assert_eq!(outcome["result"]["candidates"], 3 + citers);
    assert!(openalex.requests().iter().all(|request| request.query.get("cursor").is_none_or(|cursor| cursor == "*")));

    let empty = scout("openalex", &always(200, "openalex/ids_filter_page2_empty.json"), TOPIC);
    assert!(ids(&empty).is_empty() && searched(&empty, "OpenAlex")["problem"].is_null());
}

#[test]
#[ignore = "needs the recordings"]
fn openalex_single_works_that_are_blank_or_absent() {
    let found =
        json!({"data": [{"paperId": "a", "title": "Operator splitting", "externalIds": {"DOI": "10.1000/a,b"}}]});
    for (status, name) in [(200, "openalex/work_null_title_null_abstract.json"), (404, "openalex/error_404.html")] {
        let found = found.clone();
        let semantic_scholar = Server::start(move |request| {
            Reply::json(200, if request.path.ends_with("batch") { json!([]) } else { found.clone() })
        });
        let openalex =
            Server::start(
                move |request| if request.path == "/works" { page(&[]) } else { Reply::new(status, recording(name)) },
            );
        let outcome =
            with_service(with_service(User::new(), "openalex", &openalex), "semantic_scholar", &semantic_scholar)
                .json(&SCOUT_ONLINE);
        assert!(openalex.requests().iter().any(|request| request.path == "/works/doi:10.1000%2Fa,b"));
        assert!(ids(&outcome) == ["S2:a"] && searched(&outcome, "OpenAlex")["problem"].is_null(), "{name}");
    }
}

#[test]
#[ignore = "needs the recordings"]
fn refusals_are_reported_and_retried_only_where_that_can_help() {
    let cases = [
        ("openalex", "openalex/error_401_bad_key.json", 401, 1, "refused the key in OPENALEX_API_KEY"),
        // A complaint about one query does not stop the next.
        ("openalex", "openalex/error_400_bad_select.json", 400, 2, "answered 400"),
        ("semantic_scholar", "semanticscholar/error_403.json", 403, 1, "refused the key in SEMANTIC_SCHOLAR_API_KEY"),
        ("semantic_scholar", "semanticscholar/error_429.json", 429, 3, "Too Many Requests"),
        ("arxiv", "arxiv/error_400_bad_id.xml", 400, 1, "answered 400"),
    ];
    for (service, name, status, requests, problem) in cases {
        let server = always(status, name);
        let user = with_service(User::new(), service, &server)
            .env("OPENALEX_API_KEY", "k-1")
            .env("SEMANTIC_SCHOLAR_API_KEY", "k-2");
        let outcome = user.json(&["scout", "--topic", "error"]);
        assert!(
            ids(&outcome).is_empty() && text(&outcome["result"]["searched"][0]["problem"]).contains(problem),
            "{name}: {outcome}"
        );
        assert_eq!(server.requests().len(), requests, "{name}");
    }
}

#[test]
#[ignore = "needs the recordings"]
fn semantic_scholar_search_results() {
    let server = Server::start(|request| {
        let name = if request.path == "/paper/search" { "search_full_fields" } else { "search_empty_no_data_key" };
        Reply::new(200, recording(&format!("semanticscholar/{name}.json")))
    });
    let outcome = scout("semantic_scholar", &server, "turing");
    let report = searched(&outcome, "Semantic Scholar");
    assert!(report["papers"] == 100 && report["problem"].is_null() && without(&outcome, "abstract") > 20, "{report}");
    let first = paper(&outcome, "S2:66e350075a66ca5fd0c09f20d76aaad2c5c6860c");
    assert_eq!(
        (&first["corpus_id"], &first["arxiv_id"], first.get("pdf_urls")),
        (&json!(277451766), &json!("2503.23674"), None)
    );

    let empty = scout("semantic_scholar", &always(200, "semanticscholar/search_empty_no_data_key.json"), "turing");
    assert!(ids(&empty).is_empty() && searched(&empty, "Semantic Scholar")["problem"].is_null());
}

#[test]
#[ignore = "needs the recordings"]
fn semantic_scholar_references_over_two_pages_without_their_junk() {
    let server =
        Server::start(|request| match (request.path.as_str(), request.query.get("offset").map(String::as_str)) {
            ("/paper/search", _) => {
                Reply::json(200, json!({"data": [{"paperId": "a", "corpusId": 1, "title": "Operator splitting"}]}))
            }
            ("/paper/CorpusId:1/references", Some("0")) => {
                Reply::new(200, recording("semanticscholar/references_page1.json"))
            }
            ("/paper/CorpusId:1/references", Some("50")) => {
                Reply::new(200, recording("semanticscholar/references_page2_last.json"))
            }
            _ => Reply::new(404, ""),
        });
    assert_eq!(ids(&scout("semantic_scholar", &server, TOPIC)).len(), 1 + 67 - 23);
}

#[test]
#[ignore = "needs the recordings"]
fn semantic_scholar_batch_is_matched_by_position() {
    let known = parsed("semanticscholar/batch_with_null.json")[1].clone();
    let mut works = vec![work(1, "Operator splitting", &[2]), work(2, text(&known["title"]), &[])];
    works[1]["publication_year"] = json!(1950);
    let openalex = openalex_finding(works);
    let server = Server::start(|request| match request.path.as_str() {
        "/paper/batch" => Reply::new(200, recording("semanticscholar/batch_with_null.json")),
        _ => Reply::new(404, ""),
    });
    let outcome =
        with_service(with_service(User::new(), "openalex", &openalex), "semantic_scholar", &server).json(&SCOUT_ONLINE);
    assert_eq!(ids(&outcome), ["W1", "W2"]);
    assert_eq!(
        [&paper(&outcome, "W1")["corpus_id"], &paper(&outcome, "W2")["corpus_id"]],
        [&Value::Null, &known["corpusId"]]
    );
}

#[test]
#[ignore = "needs the recordings"]
fn arxiv_feeds() {
    let outcome = scout("arxiv", &always(200, "arxiv/search_page1.xml"), "testing");
    assert_eq!(outcome["result"]["candidates"], 10);
    let first = paper(&outcome, "arXiv:2202.12139");
    assert!(text(&first["title"]).starts_with("Testing Deep Learning Models") && first["year"] == 2022);

    let empty = scout("arxiv", &always(200, "arxiv/empty.xml"), "testing");
    assert!(ids(&empty).is_empty() && searched(&empty, "arXiv")["problem"].is_null());
    assert!(ids(&scout("arxiv", &always(200, "arxiv/error_400_bad_id.xml"), "error")).is_empty());
}

#[test]
#[ignore = "needs the recordings"]
fn crossref_records() {
    let checked = |work: Value, status, name| {
        let (title, crossref) = (text(&work["title"]).to_owned(), always(status, name));
        let openalex = openalex_finding(vec![work]);
        let outcome = with_service(with_service(User::new(), "openalex", &openalex), "crossref", &crossref)
            .json(&["scout", "--topic", &title]);
        assert!(crossref.requests().len() == 1 && searched(&outcome, "Crossref")["problem"].is_null());
        listed(&outcome)[0].clone()
    };
    let name = "crossref/work_jats_abstract_updated_by.json";
    let corrected = checked(work(1, text(&parsed(name)["message"]["title"][0]), &[]), 200, name);
    assert_eq!(corrected["retracted"], false, "a correction is no retraction");
    assert!(text(&corrected["abstract"]).len() > 200 && !text(&corrected["abstract"]).contains("jats"), "{corrected}");

    assert_eq!(checked(work(1, TOPIC, &[]), 404, "crossref/error_404.txt")["doi"], "10.1000/w1");

    let mut unregistered = work(1, "Attention is All you Need", &[]);
    (unregistered["doi"], unregistered["authorships"][0]["author"]["display_name"]) =
        (Value::Null, json!("Ashish Vaswani"));
    assert!(checked(unregistered, 200, "crossref/title_search_wrong_paper.json")["doi"].is_null());
}

#[test]
#[ignore = "needs the recordings"]
fn unpaywall_records() {
    for (name, is_open) in [("unpaywall/oa_with_pdf.json", true), ("unpaywall/closed.json", false)] {
        let host = Server::start(|_| Reply::new(200, pdfs::PDF));
        // Every recorded link is turned towards the stand-in.
        let body = recording(name).replace("http://", "https://").replace("https://", &format!("{}/", host.url));
        let unpaywall = Server::start(move |_| Reply::new(200, body.clone()));
        let user = with_service(pdfs::trusting(user_with(&papers()[..1]), &host), "unpaywall", &unpaywall);
        let outcome = user.set("librarian.email", "reader@example.org").json(&with(&SCOUT, &["--pdfs"]));
        assert_eq!((unpaywall.requests().len(), listed(&outcome)[0].get("pdf").is_some()), (1, is_open), "{name}");
    }
}

/// The recordings answer other questions than the Scout's, so each is told by what the Scout makes of it.
#[test]
#[ignore = "needs the recordings"]
fn model_replies() {
    let thought = parsed("anthropic/thinking_then_text.json");
    let cases = [
        ("anthropic/structured_output.json", "missing field `queries`", Some("London")),
        ("anthropic/tool_use.json", "missing field `queries`", Some("Baker Street")),
        ("anthropic/thinking_then_text.json", "holds no JSON", Some(text(&thought["content"][1]["text"]))),
        ("anthropic/max_tokens.json", "cut off", Some("")),
        ("anthropic/refusal_NOT_RECORDED.json", "refused", None),
        ("openai_compatible/ollama_json_schema.json", "missing field `queries`", Some("Paris")),
    ];
    for (name, note, read_back) in cases {
        let server = always(200, name);
        let is_anthropic = name.starts_with("anthropic");
        let user = if is_anthropic { with_anthropic(user(), &server) } else { user().with_model(&server) };
        let outcome = user.json(&SCOUT);
        assert!(text(&outcome["result"]["notes"][0]).contains(note), "{name}: {}", outcome["result"]["notes"]);
        let messages = server.requests()[1].json["messages"].as_array().unwrap().clone();
        let echoed =
            messages.iter().find(|message| message["role"] == "assistant").map(|message| text(&message["content"]));
        assert_eq!(echoed.map(|echoed| echoed.contains(read_back.unwrap())), read_back.map(|_| true), "{name}");
        assert_eq!(user.last_session()["spent"]["cost_usd"].as_f64().unwrap() > 0.0, is_anthropic, "{name}");
    }
    let refusing = always(401, "anthropic/error_401.json");
    assert!(with_anthropic(user(), &refusing).error(&SCOUT).contains("check ANTHROPIC_API_KEY"));
}
