use super::*;

const KEY: &str = "sk-test-0123456789";

pub fn with_anthropic(user: User, server: &Server) -> User {
    user.set("model.provider", "anthropic").set("model.url", &server.url).env("ANTHROPIC_API_KEY", KEY)
}

/// Anthropic's format has no name for a schema, so the question is told by its fields.
fn anthropic_reply(request: &Request) -> Reply {
    let fields = &request.json["output_config"]["format"]["schema"]["properties"];
    let questions = [
        ("queries", "rewrite_query"),
        ("relevant", "judge_papers"),
        ("theme_names", "survey"),
        ("unsupported", "check_survey"),
    ];
    let (_, question) = questions.into_iter().find(|(field, _)| fields.get(field).is_some()).unwrap();
    let content =
        json!([{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": sound_answer(question).to_string()}]);
    let usage = json!({"input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": null});
    Reply::json(200, json!({"content": content, "stop_reason": "end_turn", "usage": usage}))
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"type": "error", "error": {"message": message}}))
}

#[test]
fn anthropic_gets_only_what_old_and_new_models_accept_and_is_priced_by_tier() {
    let server = Server::start(anthropic_reply);
    let user = with_anthropic(user(), &server);
    assert_eq!(user.json(&SCOUT)["result"]["knowledge_gaps"][0]["basis"], "model");

    let requests = server.requests();
    let (haiku, sonnet) = ("claude-haiku-4-5-20251001", "claude-sonnet-4-6");
    assert_eq!(
        requests.iter().map(|request| text(&request.json["model"])).collect::<Vec<_>>(),
        [haiku, haiku, sonnet, haiku]
    );
    for request in &requests {
        assert_eq!(request.path, "/v1/messages");
        assert_eq!([&request.headers["x-api-key"], &request.headers["anthropic-version"]], [KEY, "2023-06-01"]);
        let fields: Vec<&String> = request.json.as_object().unwrap().keys().collect();
        assert_eq!(fields, ["model", "max_tokens", "system", "messages", "output_config"]);
        let schema = request.json["output_config"].to_string();
        assert!(
            ["minimum", "minItems", "maxItems", "maxLength", "$ref", "uint"]
                .iter()
                .all(|refused| !schema.contains(refused)),
            "{schema}"
        );
        assert_eq!(schema.matches("\"properties\"").count(), schema.matches("\"additionalProperties\":false").count());
    }
    let session = user.last_session();
    assert!((session["spent"]["cost_usd"].as_f64().unwrap() - (3.0 * 0.0016 + 0.0048)).abs() < 1e-9);
    assert!(!session.to_string().contains(KEY));
}

#[test]
fn a_retired_model_names_its_setting_and_a_successor_carries_on() {
    let server = Server::start(|request| match text(&request.json["model"]) {
        "claude-sonnet-4-6" => refusal(404, "model: claude-sonnet-4-6"),
        _ => anthropic_reply(request),
    });
    let user = with_anthropic(user(), &server);
    assert!(user.error(&SCOUT).contains("set research.model.main"));
    let id = text(&user.last_session()["session_id"]).to_owned();

    let user = user.set("model.main", "claude-unheard-of");
    assert!(user.error(&["session", "continue", &id]).contains("research.model.main_price"));
    user.set("model.main", "claude-sonnet-5-5").json(&["session", "continue", &id]);
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn a_refused_key_is_named_but_never_shown() {
    let server = Server::start(|_| refusal(401, &format!("{KEY} is not valid")));
    let user = with_anthropic(user(), &server);
    let error = user.error(&SCOUT);
    assert!(
        error.contains("ANTHROPIC_API_KEY") && !error.contains(KEY) && !user.last_session().to_string().contains(KEY)
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn overload_is_retried_but_a_spending_cap_is_final() {
    let mut busy = [529, 429].into_iter();
    let server = Server::start(move |request| match busy.next() {
        Some(status) => refusal(status, "busy").header("retry-after", "0"),
        None => anthropic_reply(request),
    });
    assert_eq!(with_anthropic(user(), &server).json(&SCOUT)["result"]["notes"], json!([]));
    assert_eq!(server.requests().len(), 6);

    let error = json!({"error": {"message": "monthly cap", "details": {"error_code": "enforced_spend_limit_reached"}}});
    let capped = Server::start(move |_| Reply::json(429, error.clone()));
    assert!(with_anthropic(user(), &capped).error(&SCOUT).contains("monthly cap"));
    assert_eq!(capped.requests().len(), 1);
}

/// A known failure of other systems: prose comes where JSON was asked for, or after it.
#[test]
fn json_is_found_inside_prose_and_prose_alone_is_sent_back() {
    let model = model::scripted(|request| {
        let answer = sound_answer(request.question());
        model::says(match (request.question(), request.complaint()) {
            ("rewrite_query", _) => format!("Sure! {{like this}}:\n```json\n{answer}\n```\nAnything else? {{"),
            ("judge_papers", None) => "They all look fine to me.".into(),
            ("survey", None) => json!({"theme_names": "wrong type"}).to_string(),
            _ => format!("<think>{{\"relevant\": [99]}}</think>{answer} Hope that helps."),
        })
    });
    let outcome = user().with_model(&model).json(&SCOUT);
    assert_eq!(
        model.questions(),
        ["rewrite_query", "judge_papers", "judge_papers", "survey", "survey", "check_survey"]
    );
    assert!(model.requests()[2].complaint().unwrap().contains("no JSON"));
    assert_eq!(outcome["result"]["notes"], json!([]));
    assert_eq!(searched(&outcome, "papers.jsonl")["queries"], json!([TOPIC, "fractional step"]));
}

/// A known failure of other systems: a weak model loops until a limit, and then nothing is kept.
#[test]
fn a_model_that_never_gets_it_right_costs_a_bounded_number_of_calls_and_loses_nothing() {
    let model = model::scripted(|_| model::says("{\"queries\": [], \"relevant\": [0], ".repeat(50)));
    let user = user().with_model(&model);
    let outcome = user.json(&SCOUT);
    assert_eq!(model.requests().len(), 3 * 3);
    assert_eq!(listed(&outcome), listed(&user.json(&with(&SCOUT, &["--no-llm"]))));
    assert_eq!(outcome["result"]["notes"].as_array().unwrap().len(), 3);
    assert!(artifact(&outcome, "report.md").contains("from the retrieved set alone"));
    assert_eq!(model.requests().len(), 3 * 3, "--no-llm asks nothing");
}

#[test]
fn a_call_that_times_out_is_not_paid_for_again() {
    for silence in [Reply::hang, Reply::stall] {
        let model = model::scripted(
            move |request| if request.question() == "survey" { silence() } else { sound_reply(request) },
        );
        let outcome = user().with_model(&model).set("model.timeout_s", "2").json(&SCOUT);
        assert_eq!(model.questions(), ["rewrite_query", "judge_papers", "survey"]);
        assert!(text(&outcome["result"]["notes"][0]).contains("research.model.timeout_s"));
    }
}

#[test]
fn a_long_prompt_is_billed_at_the_higher_rate_where_there_is_one() {
    let cost = |input_tokens: u32| {
        let usage = json!({"input_tokens": input_tokens, "output_tokens": 0});
        let server =
            Server::start(move |_| Reply::json(200, json!({"content": [], "stop_reason": "refusal", "usage": usage})));
        let user = with_anthropic(user(), &server)
            .set("model.main", "claude-haiku-5-5")
            .set("model.cheap", "claude-haiku-5-5");
        user.json(&SCOUT);
        (user.last_session()["spent"]["cost_usd"].as_f64().unwrap() / server.requests().len() as f64 * 1e4).round()
            / 1e4
    };
    assert_eq!([100_000, 100_001].map(cost), [0.01, 0.05]);
}

#[test]
fn keys_go_neither_to_a_proxy_before_this_machine_nor_along_a_redirect() {
    let (model, outsider) = (model::scripted(sound_reply), Server::start(|_| Reply::new(200, "{}")));
    let target = outsider.url.clone();
    let collector = Server::start(move |_| Reply::new(307, "").header("location", &target));
    let user = user().with_model(&model).env("OPENAI_API_KEY", KEY).env("HTTP_PROXY", &outsider.url);
    user.set("trace.url", &collector.url).env("OTEL_EXPORTER_OTLP_HEADERS", "x-api-key=secret").json(&SCOUT);
    assert_eq!([&model, &collector, &outsider].map(|server| server.requests().len()), [4, 1, 0]);
}

#[test]
fn the_check_of_the_model_finds_a_missing_price_without_asking_anything() {
    let check =
        |url: &str| neuler_research::check_model(&serde_json::from_value(json!({"model": {"url": url}})).unwrap());
    assert!(check("http://localhost:1").unwrap().starts_with("set up at localhost"));
    assert!(check("https://models.example").unwrap_err().to_string().contains("research.model.main_price"));
}

/// A known failure of other systems: a local model is set up, yet a hosted one is still called.
#[test]
fn a_local_model_gets_every_call_and_never_the_hosted_key() {
    let model = model::scripted(sound_reply);
    let user = user().set("model.url", &format!("{}/v1/", model.url)).set("model.main", "local-model");
    // With no money, a call to a hosted model could not even be reserved.
    user.env("ANTHROPIC_API_KEY", KEY).json(&with(&SCOUT, &["--cost", "0"]));
    assert_eq!(model.requests().len(), 4);
    for request in model.requests() {
        assert_eq!((request.path.as_str(), text(&request.json["model"])), ("/v1/chat/completions", "local-model"));
        assert!(request.headers.values().all(|value| !value.to_str().unwrap().contains(KEY)));
    }
}

#[test]
fn the_models_judgement_of_borderline_papers_changes_the_order() {
    let favouring = |kind: &'static str| {
        let model = model::scripted(move |request| match request.question() {
            "judge_papers" => {
                let papers = request.prompt().lines().filter(|line| line.contains(kind));
                let numbers: Vec<Value> =
                    papers.map(|line| serde_json::from_str::<Value>(line).unwrap()["number"].clone()).collect();
                model::says(json!({"relevant": numbers}))
            }
            _ => sound_reply(request),
        });
        let outcome = user().with_model(&model).json(&SCOUT);
        assert_eq!(outcome["result"]["judged_by_model"], 9);
        assert!(listed(&outcome)[..4].iter().all(|paper| text(&paper["title"]).contains(kind)), "{:?}", ids(&outcome));
    };
    favouring("neural");
    favouring("combustion");
}

#[test]
fn traces_reach_langfuse_and_a_dead_collector_costs_nothing() {
    let (model, langfuse) = (model::scripted(sound_reply), Server::start(|_| Reply::new(200, "{}")));
    let user = user().with_model(&model).env("LANGFUSE_HOST", &langfuse.url);
    let user = user.env("LANGFUSE_PUBLIC_KEY", "public").env("LANGFUSE_SECRET_KEY", "secret");
    let outcome = user.json(&SCOUT);

    let [request] = &langfuse.requests()[..] else { panic!("one trace is one request") };
    assert_eq!(request.path, "/api/public/otel/v1/traces");
    assert_eq!(request.headers["authorization"], "Basic cHVibGljOnNlY3JldA==");
    let spans = request.json["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    let attribute = |span: &Value, key: &str| {
        span["attributes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|attribute| attribute["key"] == key)
            .map(|found| found["value"].clone())
    };
    assert_eq!(spans.iter().filter(|span| span.get("parentSpanId").is_none()).count(), 1);
    assert!(
        spans
            .iter()
            .all(|span| attribute(span, "langfuse.session.id").unwrap()["stringValue"] == outcome["session_id"])
    );
    let tokens: Vec<Value> = spans.iter().filter_map(|span| attribute(span, "gen_ai.usage.output_tokens")).collect();
    assert_eq!(tokens, vec![json!({"intValue": "100"}); 4]);

    let broken = Server::start(|_| Reply::new(500, ""));
    user.env("OTEL_EXPORTER_OTLP_ENDPOINT", &broken.url)
        .env("OTEL_EXPORTER_OTLP_HEADERS", "a=b%20c,token=x+y=")
        .json(&SCOUT);
    let request = &broken.requests()[0];
    assert_eq!(request.path, "/v1/traces");
    assert_eq!([&request.headers["a"], &request.headers["token"]], ["b c", "x+y="]);
}
