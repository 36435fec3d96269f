use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Broker, Home, ask, column, random, try_ask};

fn fits(frame: &Value, filter: &Value) -> bool {
    let node = std::iter::once(&frame["node"]["state"]).chain(frame["node"]["contexts"].as_array().unwrap());
    let node = node.map(|part| part.as_str().unwrap()).collect::<Vec<_>>().join("/");
    filter.as_object().unwrap().iter().all(|(key, wanted)| match key.as_str() {
        "node" => *wanted == node,
        "state" => frame["node"]["state"] == *wanted,
        "reply" => frame["response"] == *wanted,
        "min_effect" => frame["effect"].as_f64() >= wanted.as_f64(),
        "to_pulse" => frame["opened_pulse"].as_u64() <= wanted.as_u64(),
        "before" => frame["frame"].as_u64() < wanted.as_u64(),
        "after" => frame["frame"].as_u64() > wanted.as_u64(),
        "limit" => true,
        _ => frame[key] == *wanted,
    })
}

#[tokio::test]
async fn any_mix_of_filters_agrees_with_a_plain_search() {
    let mut random = Rng::with_seed(1);
    let home = Home::new().with_genome(&random::genome(&mut random).replace("habituation = ", "habituation = 9"));
    home.replay(&random::input(&mut random, 40_000, 2));
    let frames = home.rows(&["frames", "--beast", "b1"]);
    assert!(frames.len() > 4096, "more than one read of blocks");
    let broker = Broker::without_jetstream();
    let (_daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "1h"]), broker.client().await);

    for _ in 0..400 {
        let like = &frames[random.usize(..frames.len())];
        let node = std::iter::once(&like["node"]["state"]).chain(like["node"]["contexts"].as_array().unwrap());
        let conditions = [
            ("node", json!(node.map(|part| part.as_str().unwrap()).collect::<Vec<_>>().join("/"))),
            ("state", like["node"]["state"].clone()),
            ("stimulus", like["stimulus"].clone()),
            ("action", like["action"].clone()),
            ("reply", like["response"].clone()),
            ("min_effect", like["effect"].clone()),
            ("to_pulse", like["opened_pulse"].clone()),
            (["before", "after"][random.usize(..2)], json!(random.usize(..frames.len()))),
        ];
        let limit = [1, 1, 3, 700][random.usize(..4)];
        let mut filter = json!({ "beast": "b1", "limit": limit });
        for (key, value) in conditions.into_iter().filter(|(_, value)| !value.is_null() && random.u32(..3) == 0) {
            filter[key] = value;
        }
        let mut expected: Vec<_> = frames.iter().filter(|frame| fits(frame, &filter)).cloned().collect();
        if filter.get("after").is_none() {
            expected.reverse();
        }
        expected.truncate(limit);
        assert_eq!(ask(&client, "neuler.api.recall", &filter).await["frames"], json!(expected), "{filter}");
    }
    let error = try_ask(&client, "neuler.api.forget", json!({ "beast": "b1", "stimulus": "s1", "actoin": "a0" })).await;
    assert!(error.unwrap_err().contains("actoin"), "a slip must not widen what is forgotten");
}

#[test]
fn recall_goes_by_time_across_beasts() {
    let home = Home::new().with_genome("or_well_known = 1");
    let pair = |(day, beast)| {
        ["ping", "pong"]
            .map(|name| json!({ "time": format!("2024-03-{day:02} 10:00"), "beast": beast, "stimuli": [name] }))
    };
    home.replay(&[(1, "a"), (2, "b"), (3, "a"), (4, "b"), (5, "c")].map(pair).concat());
    let beasts = |arguments: &[&str]| column(&home.rows(&[&["recall"], arguments].concat()), "beast");
    assert_eq!(beasts(&["--limit", "3"]), json!(["c", "b", "a"]));
    assert_eq!(beasts(&["--since", "2024-03-02", "--until", "3 March 2024 23:59"]), json!(["a", "b"]));
    assert_eq!(beasts(&["--stimulus", "never seen"]), json!([]));
    assert_eq!(column(&home.rows(&["recall", "--beast", "a", "--next", "1"]), "frame"), json!([2]));
    assert!(home.error(&["recall", "--since", "02/03/2024"]).contains("day first or month first"));
}

#[test]
fn recall_reaches_the_far_end_of_a_long_life() {
    let (home, last) = (Home::new().with_genome("or_well_known = 1\nrecheck = 1"), 200_000);
    let line = |name: &str| format!("{{\"beast\":\"rex\",\"stimuli\":[\"{name}\"]}}\n");
    let episode = |reply| line("call") + &line(reply);
    // The closing line gives the last frame its sequel, so that it is stored like the rest.
    let life = [episode("first"), episode("usual").repeat(last - 2), episode("last"), line("call")];
    home.write("life.jsonl", life.concat());
    home.text(&["replay", "life.jsonl", "--quiet", "--data", "data"]);
    assert_eq!(column(&home.rows(&["recall", "--reply", "first"]), "frame"), json!([1]));
    let onward = home.rows(&["recall", "--beast", "rex", "--after", "1", "--reply", "last"]);
    assert_eq!(column(&onward, "frame"), json!([last]));
}
