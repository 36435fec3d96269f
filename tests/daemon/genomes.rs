//! Genomes and settings.

use serde_json::json;

use crate::support::{Home, column, of_kind};

#[test]
fn a_mistake_names_the_file_the_line_and_the_fix() {
    let cases = [
        ("\nhabituaton = 3", "genome.toml:2: unknown key `habituaton`; did you mean `habituation`?"),
        (
            "[actions.eat]\n[[reflexes]]\nstimuli = [\"food\"]\naction = \"eet\"",
            "genome.toml:4: unknown action `eet`; did you mean `eat`?",
        ),
        (
            "[actions.eat]\n[[reflexes]]\naction = \"eat\"\nalternatives = [\"nap\"]",
            "genome.toml:4: unknown action `nap`",
        ),
        (
            "[vitals.energy]\n[actions.eat]\nimpact = { enrgy = 1 }",
            "genome.toml:3: unknown vital `enrgy`; did you mean `energy`?",
        ),
        (
            "[contexts.feeding]\n[contexts.play]\nopposes = [\"feding\"]",
            "genome.toml:3: unknown context `feding`; did you mean `feeding`?",
        ),
        (
            "[actions.a]\n[[reflexes]]\naction = \"a\"\nstate = \"Bad\"",
            "genome.toml:4: unknown value `Bad`; did you mean `bad`?",
        ),
        ("[[reflexes]]\nstimuli = [\"food\"]", "genome.toml:1: missing field `action`"),
        ("or_block_pulses = 15", "genome.toml:1: `or_block_pulses` (15) must be below `response_waiting_period` (15)"),
        ("[vitals.energy]\nnorm = [90, 40]", "genome.toml:2: `norm` must be [low, high]"),
        ("[vitals.energy]\nweight = nan", "genome.toml:2: `weight` must lie between"),
        ("a = \n", "genome.toml:1:"),
    ];
    for (genome, message) in cases {
        let error = Home::new().with_genome(genome).error(&["check"]);
        assert!(error.contains(message), "{message}: {error}");
    }
}

#[test]
fn the_built_in_genomes_are_sound_however_they_are_saved() {
    let home = Home::new();
    for name in ["pet", "oncall", "lab"] {
        let mut report = home.json(&["check", "--genome", name]);
        report["genomes"][0]["genome"] = "copy.toml".into();
        let text = format!("\u{feff}{}", home.text(&["genome", name]).replace('\n', "\r\n"));
        for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            home.write("copy.toml", bytes);
            assert_eq!(home.json(&["check", "--genome", "copy.toml"]), report);
        }
    }
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let home = Home::new().set("NEULER_SEED", "not a setting");
    let genome = |home: &Home, flags: &[&str]| home.json(&[&["check"], flags].concat())["genomes"][0]["genome"].clone();
    assert_eq!(genome(&home, &[]), "pet");
    home.write(".config/neuler/neuler.toml", "genome = \"lab\"");
    assert_eq!(genome(&home, &[]), "lab");
    let home = home.set("NEULER_GENOME", "oncall");
    assert_eq!(genome(&home, &[]), "oncall");
    assert_eq!(genome(&home, &["--genome", "pet"]), "pet");

    home.write("slip.toml", "[nats]\nprefx = \"home\"");
    let error = home.error(&["check", "--config", "slip.toml"]);
    assert!(error.contains("slip.toml") && error.contains("did you mean `prefix`?"), "{error}");
    assert!(home.set("NEULER_PULSE", "soon").error(&["check"]).contains("pulse"));
}

#[test]
fn settings_map_beasts_to_genomes() {
    let home = Home::new().set("NEULER_CONFIG", "etc/neuler.toml");
    home.write("etc/neuler.toml", "[[genomes]]\nbeasts = [\"web-*\"]\ngenome = \"web.toml\"");
    home.write("etc/web.toml", "[actions.restart]\n[[reflexes]]\nstimuli = [\"call\"]\naction = \"restart\"");
    let events = home.replay(&["web-1", "rex"].map(|beast| json!({ "beast": beast, "stimuli": ["call"] })));
    assert_eq!(column(&of_kind(&events, "action"), "action"), json!(["restart", "bark"]));
}

#[test]
fn editing_the_genome_keeps_the_memory() {
    let home = Home::new().with_genome(
        "or_well_known = 1\n[vitals.b]\ndrift = -1\n[actions.x]\n[[reflexes]]\nstimuli = [\"s\"]\naction = \"x\"",
    );
    home.replay(&[json!({ "beast": "rex", "stimuli": ["s"] })]);
    let (frames, rules) = (home.rows(&["frames"]), home.json(&["rules"])["rules"][0]["frames"].clone());
    home.write("genome.toml", "[vitals.a]\nstart = 7\n[vitals.b]\n[stimuli.first]\n[actions.y]");
    home.replay(&[json!({ "pulse": 500 })]);
    assert_eq!((home.rows(&["frames"]), &home.json(&["rules"])["rules"][0]["frames"]), (frames, &rules));
    assert_eq!(column(home.json(&["beast", "rex"])["vitals"].as_array().unwrap(), "value"), json!([7.0, 35.0]));
}
