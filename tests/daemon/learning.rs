use serde_json::{Value, json};

use crate::support::{Home, column, of_kind};
use crate::trainer::{FEELINGS, Trainer, dog};

const HUNGER: &str =
    "[vitals.energy]\nnorm = [40, 100]\nstart = 80\nweight = 0\n[contexts.hungry]\nlow = [\"energy\"]\n";

fn set_energy(trainer: &mut Trainer, energy: u32) -> Vec<Value> {
    trainer.send(json!({ "vitals": { "energy": energy } }), 60)
}

#[test]
fn a_praised_alternative_takes_over_and_then_fires_at_once() {
    let home = dog("");
    let mut trainer = Trainer::new(&home);
    let held = trainer.drill("call", "come", 5);
    assert_eq!(json!([held["action"], held["source"], held["delayed"]]), json!(["come", "learned", true]));
    let settled = trainer.drill("call", "come", 6);
    assert_eq!(json!([settled["action"], settled["source"], settled["delayed"]]), json!(["come", "learned", false]));
}

#[test]
fn when_the_world_changes_the_beast_changes() {
    let home = dog("");
    let mut trainer = Trainer::new(&home);
    trainer.drill("call", "come", 30);
    assert_eq!(trainer.drill("call", "sit", 6)["action"], "sit");
    let back = trainer.drill("call", "bark", 7);
    assert_eq!(json!([back["action"], back["source"]]), json!(["bark", "genetic"]));
}

#[test]
fn praise_alone_trains_and_retrains() {
    let home = dog("recheck = 5");
    let mut trainer = Trainer::new(&home);
    for right in ["come", "sit"] {
        let mut action = Value::Null;
        for _ in 0..25 {
            action = trainer.cue("call");
            if action["action"] == right { trainer.reply("praise") } else { drop(trainer.rest(16)) }
        }
        assert_eq!(action["action"], right);
    }
}

#[test]
fn with_no_feedback_it_goes_back_to_its_reflex() {
    let home = dog("");
    let mut trainer = Trainer::new(&home);
    let actions: Vec<_> = (0..12).map(|_| (trainer.cue("call"), trainer.rest(16)).0).collect();
    assert_eq!(column(&actions[6..], "action"), json!(["bark"; 6].to_vec()));
}

#[test]
fn each_context_gets_its_own_action_and_a_new_one_borrows() {
    let home = dog(HUNGER);
    let mut trainer = Trainer::new(&home);
    trainer.drill("call", "come", 10);
    set_energy(&mut trainer, 10);
    assert_eq!(trainer.cue("call")["action"], "come", "borrowed on the first try");
    trainer.reply("scold");
    trainer.drill("call", "sit", 12);
    for (energy, action) in [(90, "come"), (10, "sit"), (90, "come")] {
        set_energy(&mut trainer, energy);
        assert_eq!(trainer.drill("call", action, 1)["action"], action);
    }
}

#[test]
fn three_demonstrations_teach_a_learnable_action_and_no_other() {
    let home = dog("");
    let mut trainer = Trainer::new(&home);
    for (cue, shown) in [("whistle", "sit"), ("hiss", "bite")] {
        for _ in 0..3 {
            assert_eq!(trainer.cue(cue), Value::Null);
            trainer.reply(shown);
        }
    }
    let action = trainer.cue("whistle");
    assert_eq!(json!([action["action"], action["source"]]), json!(["sit", "learned"]));
    trainer.reply("praise");
    assert_eq!(trainer.cue("hiss"), Value::Null, "bite is not learnable");
}

#[test]
fn a_stimulus_long_ignored_can_still_be_taught_and_scolded_away() {
    let home = dog("");
    let mut trainer = Trainer::new(&home);
    for _ in 0..12 {
        trainer.cue("whistle");
        trainer.rest(16);
    }
    for _ in 0..2 {
        trainer.cue("whistle");
        trainer.reply("sit");
    }
    assert_eq!(trainer.drill("whistle", "nothing", 1)["action"], "sit");
    assert_eq!(trainer.drill("whistle", "nothing", 3), Value::Null);
}

#[test]
fn it_expects_the_usual_reply_and_answers_in_kind() {
    let home = Home::new().with_genome(
        "[actions.greet]\n[actions.wave]\nlearnable = true\n[[reflexes]]\nstimuli = [\"door\"]\naction = \"greet\"\n",
    );
    let mut trainer = Trainer::new(&home);
    assert_eq!((trainer.cue("greet"), trainer.rest(16).len()), (Value::Null, 0));
    for reply in ["nod", "nod", "wave", "nod", "wave"] {
        trainer.cue("door");
        trainer.reply(reply);
    }
    let action = trainer.cue("greet");
    assert_eq!(json!([action["action"], action["source"]]), json!(["wave", "learned"]));
    drop(trainer);
    for cue in [["--action", "greet"], ["--stimulus", "door"]] {
        let rule = home.json(&["expect", "--beast", "rex", cue[0], cue[1]]);
        assert_eq!(rule["replies"], json!([{ "reply": ["wave"], "frames": 2 }, { "reply": ["nod"], "frames": 1 }]));
    }
    assert!(home.text(&["why", action["id"].as_str().unwrap()]).contains("roles were swapped"));
}

/// At the door, waiting earns a little. Pushing hurts, but leads to a room where eating earns `prize`.
fn choice_at_the_door(prize: i32) -> Value {
    let home = Home::new().with_genome(&format!(
        "{FEELINGS}[stimuli.pat]\nvalence = 1\n[stimuli.bruise]\nvalence = -2\n[stimuli.meal]\nvalence = {prize}\n\
         [actions.wait]\n[actions.push]\n[actions.sniff]\n[actions.eat]\n\
         [[reflexes]]\nstimuli = [\"door\"]\naction = \"wait\"\nalternatives = [\"push\"]\n\
         [[reflexes]]\nstimuli = [\"room\"]\naction = \"sniff\"\nalternatives = [\"eat\"]\n"
    ));
    let mut trainer = Trainer::new(&home);
    let round = |_| {
        let action = trainer.cue("door")["action"].clone();
        trainer.reply(if action == "push" { "bruise" } else { "pat" });
        if action == "push" {
            let ate = trainer.cue("room")["action"] == "eat";
            trainer.reply(if ate { "meal" } else { "scold" });
        }
        action
    };
    (0..40).map(round).skip(30).collect()
}

#[test]
fn a_step_that_costs_now_is_chosen_only_if_it_pays_later() {
    assert_eq!(choice_at_the_door(10), json!(["push"; 10].to_vec()));
    assert_eq!(choice_at_the_door(1), json!(["wait"; 10].to_vec()));
}

#[test]
fn a_drive_fires_once_each_time_its_conditions_become_true() {
    let genome = HUNGER.replace("weight = 0", "drift = -0.5");
    let home = Home::new()
        .with_genome(&format!("{genome}[actions.whine]\n[[reflexes]]\ncontexts = [\"hungry\"]\naction = \"whine\"\n"));
    let mut trainer = Trainer::new(&home);
    let by_drift = trainer.rest(500);
    let actions = of_kind(&by_drift, "action");
    assert_eq!((column(&actions, "pulse"), column(&actions, "source")), (json!([81]), json!(["drive"])));
    assert!(of_kind(&by_drift, "frame").is_empty());
    assert!(of_kind(&set_energy(&mut trainer, 20), "action").is_empty(), "it is still hungry");
    assert!(of_kind(&set_energy(&mut trainer, 100), "action").is_empty());
    assert_eq!(column(&of_kind(&set_energy(&mut trainer, 5), "action"), "pulse"), json!([620]));
}

#[test]
fn an_action_that_the_genome_no_longer_allows_is_not_fired() {
    let home = dog("");
    Trainer::new(&home).drill("call", "come", 12);
    let genome = std::fs::read_to_string(home.path("genome.toml")).unwrap();
    home.write("genome.toml", genome.replace(r#"["sit", "come"]"#, r#"["sit"]"#));
    assert_ne!(Trainer::new(&home).drill("call", "come", 1)["action"], "come");
}

#[test]
fn why_shows_the_reflex_the_rules_and_the_frames() {
    let home = dog("");
    let action = Trainer::new(&home).drill("call", "come", 12);
    let why = home.json(&["why", action["id"].as_str().unwrap()]);
    assert_eq!(json!([why["action"], why["source"], why["reflex"]["action"]]), json!(["come", "learned", "bark"]));
    let rules = why["rules"].as_array().unwrap();
    assert_eq!((column(rules, "action"), column(rules, "good")), (json!(["bark", "sit", "come"]), json!([0, 0, 5])));
    assert_eq!(column(why["frames"].as_array().unwrap(), "frame"), json!([7, 6, 5, 4, 3, 2, 1]));
    assert!(home.error(&["why", "1-2-3"]).contains("not an action id"));
    assert!(home.error(&["why", "0-0-1-1-0-1-0-0-0"]).contains("no action of this store"));
}
