//! The HTTP API, the webhook, the event stream and sessions' files.

use neuler::limits::{HTTP_STREAMS, MESSAGE_BYTES};
use serde_json::{Value, json};

use crate::http::{Http, Reply};
use crate::support::{Home, eventually};

const GENOME: &str = "or_well_known = 100\n[actions.page]\n[[reflexes]]\nstimuli = ['alert']\naction = 'page'";

#[test]
fn the_api_answers_as_the_commands_do() {
    let home = Home::new();
    home.replay(&[json!({"pulse": 0, "beast": "rex", "stimuli": ["call"]})]);
    let daemon = home.serve(&[]);
    let http = Http::operator(&daemon);
    assert_eq!(http.post("/api/rules", r#"{"beast":"rex"}"#).json(), home.json(&["rules", "--beast", "rex"]));
    assert_eq!(http.post("/api/frames", "").json()["frames"], json!(home.rows(&["frames"])));

    let mut parcel = http.post("/api/export", r#"{"beast":"rex"}"#).json();
    parcel["beast"] = "max".into();
    http.post("/api/import", parcel).json();
    assert_eq!(http.post("/api/beast", r#"{"beast":"max"}"#).json()["frames"], 1);

    http.post("/api/beast", r#"{"beast":"nobody"}"#).is_error(404, "no beast `nobody`");
    http.post("/api/beast", "{").is_error(400, "bad JSON");
    http.post("/api/rule", "").is_error(404, "rules");
    http.get("/api/status").is_error(405, "POST");
    Reply::read(http.with("Content-Length", "1048577").open("POST", "/api/recall", "")).is_error(413, "limit");
}

#[test]
fn a_stimulus_that_was_answered_survives_a_kill() {
    let home = Home::new();
    let mut daemon = home.serve(&[]);
    let receipt = Http::operator(&daemon).post("/stimulus/old%20r%C3%A9x%2F1.5", "call").json();
    daemon.kill();
    assert_eq!((&receipt["beast"], &receipt["role"]), (&json!("old réx/1.5"), &json!("attended")));
    assert_eq!(home.json(&["frames", "--beast", "old réx/1.5"])["stimulus"], json!(["call"]));
}

#[test]
fn a_foreign_body_becomes_the_data_of_the_action() {
    let home = Home::new().with_genome(GENOME);
    let daemon = home.serve(&[]);
    let http = Http::operator(&daemon);
    let mut actions = http.events("/events?beast=web").filter(|event| event["event"] == "action");
    let bodies =
        [("{\"stimuli\":\n1}", json!({"stimuli": 1})), ("disk \"full\"", json!("disk \"full\"")), ("", json!(null))];
    for (body, data) in bodies {
        http.post("/stimulus/other/alert", body).json();
        let receipt = http.post("/stimulus/web/alert", body).json();
        let action = actions.next().unwrap();
        assert_eq!((&action["id"], &action["data"]), (&receipt["id"], &data));
    }
}

#[test]
fn bad_stimuli_are_refused_counted_and_published() {
    let home = Home::new();
    let daemon = home.serve(&[]);
    let http = Http::operator(&daemon);
    let refusals = http.events("/events").filter(|event| event["event"] == "rejected");

    http.post("/stimulus/rex", format!("call{}", " ".repeat(MESSAGE_BYTES - 4))).json();
    let too_long = http.with("Content-Length", &(MESSAGE_BYTES + 1).to_string());
    Reply::read(too_long.open("POST", "/stimulus/rex", "")).is_error(413, "262144");
    http.post("/stimulus/rex", r#"{"vitals":{"enrgy":1}}"#).is_error(400, "energy");
    http.post("/stimulus/r%0Aex", "call").is_error(400, "beast");

    let beasts: Vec<_> = refusals.take(3).map(|refusal| refusal["beast"].clone()).collect();
    assert_eq!(beasts, [json!("rex"), json!("rex"), json!(null)]);
    let status = http.post("/api/status", "").json();
    assert_eq!((&status["rejected"], &status["stimuli"]), (&json!(3), &json!(1)));
}

#[tokio::test]
async fn event_streams_are_limited_and_freed() {
    let home = Home::new();
    let daemon = home.serve(&["--pulse", "20ms"]);
    let http = Http::operator(&daemon);
    let mut streams: Vec<_> = (0..HTTP_STREAMS).map(|_| http.events("/events")).collect();
    http.get("/events").is_error(503, "limit");
    assert_eq!(streams.pop().unwrap().next().unwrap()["event"], "pulse");
    let is_free = async || {
        let mut start = [0; 12];
        std::io::Read::read_exact(&mut http.open("GET", "/events", ""), &mut start).unwrap();
        start.ends_with(b"200").then_some(())
    };
    eventually("a free place", is_free).await;
}

#[test]
fn only_a_sessions_listed_files_are_served_and_none_can_run() {
    let services = ["OPENALEX", "SEMANTIC_SCHOLAR", "ARXIV", "CROSSREF", "UNPAYWALL"];
    let off = |home: Home, service| home.set(&format!("NEULER_RESEARCH__LIBRARIAN__{service}__ENABLED"), false);
    let home = services.into_iter().fold(Home::new(), off).set("NEULER_RESEARCH__LIBRARIAN__EMBEDDING_MODEL", "none");
    home.write("data/research/inputs/papers.jsonl", r#"{"id": "a", "title": "Operator splitting", "year": 2020}"#);
    let daemon = home.serve(&[]);
    let http = Http::operator(&daemon);
    let mut events = http.events("/events");
    let job = json!({"solution_type": "A", "task": "operator splitting", "corpus": "papers.jsonl"});
    let id = http.post("/research/submit", job).json()["session_id"].as_str().unwrap().to_owned();
    assert_eq!(
        events.find(|event| event["event"] == "result" || event["event"] == "failure").unwrap()["event"],
        "result"
    );

    let chart = http.get(&format!("/sessions/{id}/files/papers-by-year.svg"));
    assert!(chart.body.starts_with("<svg"));
    for header in ["application/octet-stream", "attachment", "nosniff", "sandbox"] {
        assert!(chart.head.contains(header), "{}", chart.head);
    }

    let folder = format!("data/research/sessions/{id}");
    home.write(&format!("{folder}/report.md"), format!("*a* <b>\n\n{} deep", ">".repeat(10_000)));
    let page = http.get(&format!("/sessions/{id}/pages/report.md")).json();
    assert_eq!(page[0]["children"], json!([{"tag": "em", "children": ["a"]}, " ", "<b>"]));
    assert!(Value::to_string(&page[1]).contains("deep"));

    std::fs::remove_file(home.path(&format!("{folder}/report.bib"))).unwrap();
    std::os::unix::fs::symlink(home.path("data/console/token"), home.path(&format!("{folder}/report.bib"))).unwrap();
    for path in ["report.bib", "session.json", "../../../console/token", "report.md/../../../../console/token"] {
        http.get(&format!("/sessions/{id}/files/{path}")).is_error(404, "no such file");
    }
}
