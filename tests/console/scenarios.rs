//! `neuler test`.

use serde_json::json;

use crate::support::{Home, column, rows};

const SHIPPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/scenarios");

#[test]
fn the_shipped_genomes_pass_their_scenarios_and_only_theirs() {
    let home = Home::new();
    let reports = home.rows(&["test", SHIPPED]);
    for genome in ["pet", "oncall", "lab"] {
        let file = format!("{SHIPPED}/{genome}.scenarios");
        assert!(reports.iter().any(|report| report["file"] == file && report["ok"] == true));
    }
    let error = home.error(&["test", &format!("{SHIPPED}/pet.scenarios"), "--genome", "lab"]);
    assert!(error.contains("5 of 5 scenarios failed"), "{error}");
    assert!(!home.path("data").exists());
}

#[test]
fn an_expectation_that_is_not_met_says_where_and_what_happened() {
    let cases = [
        ("send call\nexpect sit", "expected sit, but it did bark (genetic)"),
        ("send call\nexpect bark (learned)", "expected bark (learned), but it did bark (genetic)"),
        ("send call\nexpect nothing", "expected nothing, but it did bark (genetic)"),
        ("wait 1\nexpect bark", "expected bark, but it did nothing"),
        ("wait 100 pulses\ncheck energy >= 88.1", "expected energy >= 88.1, but it is 88"),
        ("set fun = 1\ncheck node = bad/hungry", "expected the node bad/hungry, but it is bad/bored"),
        ("send call\nexpect brak", "the genome has no action `brak`; did you mean `bark`?"),
    ];
    let home = Home::new();
    home.write("a.scenarios", cases.map(|(steps, _)| format!("scenario it\n{steps}\n")).concat());
    let reports = rows(&String::from_utf8(home.run(&["test", "--json"]).stdout).unwrap());
    let faults = (1..).zip(cases).map(|(case, (_, cause))| json!({ "line": 3 * case, "cause": cause }));
    assert_eq!(column(&reports, "fault"), json!(faults.collect::<Vec<_>>()));
    let shown = String::from_utf8(home.run(&["test"]).stdout).unwrap();
    assert!(shown.contains("a.scenarios:3: expected sit") && shown.contains("does bark"), "{shown}");
}

#[test]
fn a_mistake_in_the_file_names_its_line() {
    let cases = [
        ("# nothing", "line 1: the file has no scenario"),
        ("send call", "line 1: steps belong to a scenario"),
        ("scenario a\nsend call\nscenario b\nexpect bark", "line 1: this scenario cannot fail"),
        ("scenario a\nexpcet bark", "line 2: a line cannot start with `expcet`; did you mean `expect`?"),
        ("scenario a\nrepeat 2\nexpect bark", "line 2: this `repeat` has no `end`"),
        ("scenario a\nwait 2s", "line 2: `2s` is not a number of pulses"),
        ("scenario a\nset energy = 20,5", "line 2: write it as in"),
        (
            "scenario a\nrepeat 1000\nrepeat 1001\nexpect bark\nend\nend",
            "line 6: written out, the file is over the limit",
        ),
    ];
    let home = Home::new();
    for (text, complaint) in cases {
        home.write("a.scenarios", text);
        let error = home.error(&["test"]);
        assert!(error.contains(&format!("a.scenarios: {complaint}")), "{error}");
    }
}

#[test]
fn names_may_hold_spaces_and_the_file_may_come_from_windows() {
    let home = Home::new();
    let genome = "[actions.'open door #2']\n[[reflexes]]\nstimuli = ['звонок', 'key card']\naction = 'open door #2'";
    home.write("tests/my door.toml", genome);
    let text = "\u{feff}Genome: my door.toml\r\nScenario: both\r\n\tsend key card , звонок # at once\r\n\texpect open door #2\r\n";
    home.write("tests/door.scenarios", text);
    assert_eq!(home.json(&["test", "tests"])["ok"], true);
}
