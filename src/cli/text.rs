//! The API's JSON in words.

use serde_json::Value;

/// A value without its quotes. A list of names is joined with `+`, and nothing is `-`.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(names) => names.iter().map(plain).collect::<Vec<_>>().join("+"),
        Value::Number(number) if number.is_f64() => {
            format!("{}", (number.as_f64().unwrap_or(0.0) * 100.0).round() / 100.0 + 0.0)
        }
        other => other.to_string(),
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// As `--node` takes it: `bad/feeding`.
pub fn node(node: &Value) -> String {
    std::iter::once(&node["state"]).chain(items(&node["contexts"])).map(plain).collect::<Vec<_>>().join("/")
}

pub fn frame(frame: &Value) -> String {
    let field = |key: &str| plain(&frame[key]);
    let mut line =
        format!("frame {} {}: {} in {}", field("frame"), field("status"), field("stimulus"), node(&frame["node"]));
    for (key, label) in
        [("action", " -> "), ("response", ", reply "), ("effect", ", effect "), ("expects", ", expects ")]
    {
        if !frame[key].is_null() {
            line += &format!("{label}{}", field(key));
        }
    }
    line + if frame["early_reply"] == true { " (the reply came before the action)" } else { "" }
}

pub fn stored_frame(stored: &Value) -> String {
    let time = stored["opened_at"]
        .as_str()
        .and_then(|time| time.get(..19))
        .map(|time| format!("{time}Z  "))
        .unwrap_or_default();
    format!("{time}{:>6}  {}  {}", plain(&stored["opened_pulse"]), plain(&stored["beast"]), frame(stored))
}

pub fn event(event: &Value) -> String {
    let field = |key: &str| plain(&event[key]);
    let what = match event["event"].as_str().unwrap_or_default() {
        "action" => {
            let cause = if items(&event["stimulus"]).is_empty() {
                String::new()
            } else {
                format!(", on {}", field("stimulus"))
            };
            format!("does {} ({}{cause})  id {}", field("action"), field("source"), field("id"))
        }
        "frame" => frame(event),
        "situation" => {
            let vitals = event["vitals"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| format!("  {name} {}", plain(value)));
            format!("is now {}{}", node(&event["node"]), vitals.collect::<String>())
        }
        "trace" => field("text"),
        "rejected" => format!("refused {}: {}", field("count"), field("cause")),
        "pulse" => "pulse".into(),
        _ => plain(event),
    };
    format!("{:>6}  {}  {what}", field("pulse"), field("beast"))
}

pub fn rule(rule: &Value) -> String {
    let field = |key: &str| plain(&rule[key]);
    let action = if rule["action"].is_null() { "nothing".into() } else { field("action") };
    let mut line = format!(
        "{} {}  {} in {} -> {action}: {} good, {} neutral, {} bad, mean outcome {}",
        if rule["chosen"] == true { "*" } else { " " },
        field("beast"),
        field("stimulus"),
        node(&rule["node"]),
        field("good"),
        field("neutral"),
        field("bad"),
        field("mean_outcome"),
    );
    if !rule["leads_to"].is_null() {
        line += &format!(", leads to {}", field("leads_to"));
    }
    line + if rule["demonstrated"] == true { ", demonstrated" } else { "" }
}

pub fn teacher_rule(rule: &Value) -> String {
    let cue =
        if rule["action"].is_null() { plain(&rule["stimulus"]) } else { format!("doing {}", plain(&rule["action"])) };
    let counts: Vec<u64> = items(&rule["replies"]).iter().filter_map(|reply| reply["frames"].as_u64()).collect();
    match counts.first() {
        Some(most) => {
            let (beast, reply, all) = (plain(&rule["beast"]), plain(&rule["expects"]), counts.iter().sum::<u64>());
            format!("  {beast}  after {cue}, expects {reply} ({most} of {all})")
        }
        None => format!("  {}  has had no reply after {cue}", plain(&rule["beast"])),
    }
}

fn link(link: &Value) -> String {
    let field = |key: &str| plain(&link[key]);
    let mark = if link["fires"] == true { "*" } else { " " };
    format!(
        "{mark} {}  {} in {} -> {}: strength {}",
        field("beast"),
        field("stimulus"),
        node(&link["node"]),
        field("action"),
        field("strength")
    )
}

/// A heading and a line for each row, or nothing if there are none.
pub fn section(heading: &str, rows: &Value, line: impl Fn(&Value) -> String) -> Option<String> {
    let lines: Vec<_> = items(rows).iter().map(line).collect();
    (!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n")))
}

pub fn learned(learned: &Value) -> String {
    let sections = [
        section("Rules (* is what it would do now)", &learned["rules"], rule),
        section("Teacher rules", &learned["teacher_rules"], teacher_rule),
        section("Conditioned links (* fires)", &learned["links"], link),
        (learned["more"] == true).then(|| "There are more; narrow them with --beast, --stimulus or --action.".into()),
    ];
    let sections: Vec<_> = sections.into_iter().flatten().collect();
    if sections.is_empty() { "Nothing has been learned yet.".into() } else { sections.join("\n\n") }
}

pub fn why(why: &Value) -> String {
    let field = |key: &str| plain(&why[key]);
    let cause = if items(&why["stimulus"]).is_empty() { String::new() } else { format!(" on {}", field("stimulus")) };
    let mut opening = format!(
        "At pulse {}, {} did {}{cause} in {}. {}",
        field("pulse"),
        field("beast"),
        field("action"),
        node(&why["node"]),
        field("reason")
    );
    let reflex = &why["reflex"];
    if !reflex.is_null() {
        opening += &format!(
            "\nReflex: {}:{}, action {}",
            plain(&reflex["genome"]),
            plain(&reflex["line"]),
            plain(&reflex["action"])
        );
        opening +=
            &items(&reflex["alternatives"]).iter().map(|other| format!(" or {}", plain(other))).collect::<String>();
    }
    for (key, label, show) in [
        ("link_strength", "Conditioned link", plain as fn(&Value) -> String),
        ("borrowed_from", "Experience borrowed from", node),
        ("frame", "Its own frame", frame),
    ] {
        if !why[key].is_null() {
            opening += &format!("\n{label}: {}", show(&why[key]));
        }
    }
    let sections = [
        Some(opening),
        section("Rules, as they stand now", &why["rules"], rule),
        section("Frames before it", &why["frames"], stored_frame),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

pub fn beast(beast: &Value) -> String {
    let field = |key: &str| plain(&beast[key]);
    let vital = |vital: &Value| {
        format!(
            "  {} {} (norm {} to {})",
            plain(&vital["name"]),
            plain(&vital["value"]),
            plain(&vital["norm"][0]),
            plain(&vital["norm"][1])
        )
    };
    let delayed = |held: &Value| format!("  {} at pulse {}", plain(&held["action"]), plain(&held["due_pulse"]));
    let sections = [
        Some(format!(
            "{} ({}) is {}, with {} frames and {} actions.",
            field("beast"),
            field("genome"),
            node(&beast["node"]),
            field("frames"),
            field("actions")
        )),
        section("Vitals", &beast["vitals"], vital),
        section("Delayed", &beast["delayed"], delayed),
        beast["open_frame"]
            .as_object()
            .map(|_| format!("Waiting until pulse {} on {}", field("wait_ends_pulse"), frame(&beast["open_frame"]))),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// One `key value` line for each field.
pub fn fields(object: &Value) -> String {
    let lines = object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| format!("{:<15} {}", key.replace('_', " "), plain(value)));
    lines.collect::<Vec<_>>().join("\n")
}
