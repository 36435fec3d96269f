//! Jobs sent to a daemon.

use serde_json::{Value, json};

use crate::{
    daemons::{Broker, Home, ask, eventually, listen, next_where, try_ask},
    support::{model::scripted, server::Reply},
};

fn home(broker: &Broker) -> Home {
    let home = Home::new().with_research_offline().set("NATS_URL", broker.url());
    home.write("data/research/inputs/library.csv", "Title\nOperator splitting");
    home
}

fn job() -> Value {
    json!({"task": "operator splitting", "solution_type": "A", "corpus": "library.csv"})
}

#[tokio::test]
async fn continue_raises_a_budget_alone_and_in_a_cluster() {
    for flags in [&[][..], &["--cluster"]] {
        let broker = Broker::start();
        let home = home(&broker);
        let (_daemon, client) = (home.serve(flags), broker.client().await);
        let mut events = listen(&client, "neuler.research.event.*").await;
        let mut job = job();
        job["budget"] = json!({"time_min": 1e-12, "cost_usd": 2});
        let id = ask(&client, "neuler.research.submit", job).await["session_id"].clone();
        assert_eq!(next_where(&mut events, |event| event["event"] == "failure").await["status"], "out_of_budget");

        let raise = |minutes| json!({"session_id": id, "budget": {"time_min": minutes}});
        assert!(
            try_ask(&client, "neuler.research.continue", raise(10_081)).await.unwrap_err().contains("10080 minutes")
        );
        ask(&client, "neuler.research.continue", raise(5)).await;
        next_where(&mut events, |event| event["event"] == "result").await;
        let session = ask(&client, "neuler.research.show", json!({"session_id": id})).await;
        assert_eq!(session["budget"], json!({"time_min": 5.0, "cost_usd": 2.0}), "{flags:?}");
    }
}

#[test]
fn jobs_past_a_limit_are_refused() {
    let (broker, model) = (Broker::start(), scripted(|_| Reply::hang()));
    let home = home(&broker).set("NEULER_RESEARCH__MODEL__URL", &model.url);
    let _daemon = home.serve(&[]);
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = broker.client().await;
        let submit = async |job: Value| try_ask(&client, "neuler.research.submit", job).await;
        for (job, cause) in [
            (json!({"solution_type": "A", "task": "x".repeat(65_537)}), "longer than 65536 bytes"),
            (json!({"solution_type": "B", "task": "x", "top": 11}), "top must be 1 to 10"),
            (json!({"solution_type": "B", "task": "x", "papers": "../x.bib"}), "not a path"),
            (json!({"solution_type": "E2E", "task": "x", "corpus": "../x.bib"}), "not a path"),
            (json!({"solution_type": "E2E", "task": "x", "until": 2020}), "`until`"),
            (json!({"solution_type": "C", "task": "x", "code": "#".repeat(262_145)}), "longer than 262144 bytes"),
            (
                json!({"solution_type": "R", "task": "x", "artifact_type": "code", "content": {}, "status": 1}),
                "`status`",
            ),
            (json!({"solution_type": "R", "task": "x", "artifact_type": "paper", "content": {"draft": "x".repeat(65_537)}}), "draft is longer than 65536 bytes"),
        ] {
            let refusal = submit(job).await.unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
        for _ in 0..256 {
            submit(job()).await.unwrap();
        }
        assert!(submit(job()).await.unwrap_err().contains("256 sessions are waiting"));
        eventually("two sessions at work", async || (model.requests().len() == 2).then_some(())).await;
    });
}
