//! Logs as people really save them.

use serde_json::{Value, json};

use crate::support::{Home, column};

const GENOME: &str = "or_well_known = 1\n[vitals.load]\nbest = 0\n";
const EVENTS: [(&str, &str, &str, &str); 4] = [
    ("2024-03-13 14:05:00", "Zoë 李", "Close; done", "7.5"),
    ("2024-03-13 09:00:00", "Zoë 李", "Open ticket", ""),
    ("2024-04-02 00:30:00", "web.1", "Open ticket", "1"),
    ("2024-04-02 12:00:00", "web.1", "Wait", ""),
];
const FLAGS: [&str; 8] =
    ["--beast-column", "Who", "--stimulus-column", "What", "--time-column", "Done At", "--pulse", "1h"];

fn frames(file: impl AsRef<[u8]>, flags: &[&str]) -> Result<Vec<Value>, String> {
    let home = Home::new().with_genome(GENOME);
    home.write("log", file);
    let output = home.run(&[&["replay", "log", "--data", "data", "--quiet"], flags].concat());
    let frames = home.rows(&["frames"]);
    if output.status.success() {
        return Ok(frames);
    }
    assert!(frames.is_empty(), "a file with a mistake is not half played");
    Err(String::from_utf8(output.stderr).unwrap())
}

fn table(separator: char, date: &str) -> String {
    let row = |&(time, who, what, load): &(&str, &str, &str, &str)| {
        let time = time.parse::<jiff::civil::DateTime>().unwrap().in_tz("UTC").unwrap().strftime(date).to_string();
        let load = if separator == ';' { load.replace('.', ",") } else { load.into() };
        [&time, who, what, &load, "x", "y"].map(|cell| format!("\"{cell}\"")).join(&separator.to_string()) + "\n"
    };
    "Done At,Who,What,Load,Note,Note\n".replace(',', &separator.to_string())
        + &EVENTS.iter().map(row).collect::<String>()
}

#[test]
fn every_way_of_saving_a_log_gives_the_same_frames() {
    let clean = table(',', "%F %T");
    let expected = frames(&clean, &FLAGS).unwrap();
    assert_eq!(column(&expected, "response"), json!([["Close; done"], ["Wait"]]));
    assert_eq!(
        (column(&expected, "opened_pulse"), column(&expected, "effect")),
        (json!([0, 471]), json!([-7.5, -1.0]))
    );
    assert_eq!(expected[0]["opened_at"], "2024-03-13T09:00:00Z");

    let dates = [
        "%Y/%m/%d %T.000",
        "%d/%m/%Y %H:%M",
        "%-m/%-d/%y %-I:%M %p",
        "%d.%m.%Y %T",
        "%-d %B %Y, %H:%M",
        "%b %-d, %Y %T UTC",
        "%FT%T+00:00",
        "%a, %d %b %Y %T %z",
        "%s",
    ];
    let mut files: Vec<Vec<u8>> = dates.iter().map(|date| table(',', date).into()).collect();
    files.extend([';', '\t', '|'].map(|separator| table(separator, "%F %T").into()));
    let line = |&(time, who, what, load): &(&str, &str, &str, &str)| {
        let vitals = load.parse::<f64>().ok().map(|load| json!({ "load": load }));
        format!("{}\n", json!({ "done_at": time, "who": who, "what": what, "vitals": vitals, "note": 1 }))
    };
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("\nTickets, all of them\n,,,,,\n{}", clean.replace('\n', "\n\n,,,,,\n")),
        format!("sep=;\n{}", table(';', "%F %T")),
        clean.replace("Done At,Who,What", " DONE_AT ,who,WHAT"),
        clean.clone() + clean.lines().next().unwrap(),
        EVENTS.iter().map(line).collect(),
    ];
    files.extend(texts.map(Vec::from));
    files.push(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    for file in files {
        assert_eq!(frames(&file, &FLAGS).as_ref(), Ok(&expected), "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn what_is_ambiguous_or_wrong_gets_its_line_and_cause() {
    let cases: [(&[u8], &str); 10] = [
        (b"time,beast,event\n2024-01-01,rex,a\n2024-01-02,Rex,a\n", "line 3: \"Rex\" and \"rex\" differ only in case"),
        (b"time,event\n01/02/2024,a\n03/02/2024,b\n", "line 2: \"01/02/2024\" can be read day first or month first"),
        (b"time,event\n13/02/2024,a\n02/13/2024,b\n", "line 2 has the day first"),
        (b"time,event\r\n2024-01-01,a\r\n\r\nsoon,b\r\n", "line 4: cannot read \"soon\" as a time"),
        (b"time,event\n45000.5,a\n", "give --time-unit"),
        (b"time,event,event\n2024-01-01,a,a\n2024-01-01,a,b\n", "line 3: columns 2 and 3 are both `event`"),
        (b"time,evnt\n2024-01-01,a\n", "--stimulus-column"),
        (b"time,event\n2024-01-01,caf\xe9\n", "line 2: the column `event` is not UTF-8"),
        (b"time,event\n2024-01-01,a, b\n", "line 2: the row has 3 cells"),
        (b"time,event,load\n2024-01-01,a,\"1,234\"\n", "decimals or thousands"),
    ];
    for (file, cause) in cases {
        let error = frames(file, &[]).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    let open_quote = format!("time,event\n2024-01-01,\"a\n{}", "2024-01-01,b\n".repeat(100_000));
    assert!(frames(open_quote, &[]).unwrap_err().contains("is a quote left open?"));
    let opened = |file: &str, flags| frames(file, flags).unwrap()[0]["opened_at"].clone();
    assert_eq!(opened("time,event\n01/02/2024,a\n01/02/2024,b\n", &["--date-order", "mdy"]), "2024-01-02T00:00:00Z");
    assert_eq!(opened("time,event\n45000.5,a\n45000.5,b\n", &["--time-unit", "days"]), "2023-03-15T12:00:00Z");
}

#[test]
fn a_replay_ends_with_what_was_learned() {
    let home = Home::new().with_genome(GENOME);
    home.write("log.csv", table(',', "%F %T"));
    let text = home.text(&[&["replay", "log.csv"], &FLAGS[..]].concat());
    assert!(
        text.contains("Replayed 4 stimuli to 2 beasts")
            && text.contains("web.1  after Open ticket, expects Wait (1 of 1)"),
        "{text}"
    );
}
