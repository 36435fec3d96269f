//! Seeded genomes and inputs that use every feature. Numbers are multiples of 1/8, so that sums are exact.

use fastrand::Rng;
use serde_json::{Value, json};

const STATES: [&str; 3] = ["bad", "normal", "good"];

pub fn genome(random: &mut Rng) -> String {
    let wait = random.u32(3..12);
    let mut text = format!(
        "response_waiting_period = {wait}\nor_block_pulses = {}\nor_well_known = {}\nhabituation = {}\nrecheck = {}\ngood_pulses = {}\n",
        random.u32(1..wait.min(4)),
        random.u32(1..4),
        random.u32(1..6),
        random.u32(0..9),
        random.u32(0..30),
    );
    text += "[conditioning]\nrate = 0.5\n";
    for vital in 0..2 {
        let (low, high, drift) = (random.u32(10..45), random.u32(55..90), f64::from(random.i32(-4..5)) / 8.0);
        text += &format!("[vitals.v{vital}]\nnorm = [{low}, {high}]\nweight = 0.25\ndrift = {drift}\n");
    }
    for context in 0..4 {
        let side = ["low", "high"][random.usize(..2)];
        let (vital, weight, rival) = (random.u32(..2), random.u32(1..4), random.u32(..4));
        text +=
            &format!("[contexts.c{context}]\n{side} = [\"v{vital}\"]\nweight = {weight}\nopposes = [\"c{rival}\"]\n");
    }
    let impact = |random: &mut Rng| format!("impact = {{ v{} = {} }}\n", random.u32(..2), random.i32(-12..13));
    for stimulus in 0..6 {
        text += &format!("[stimuli.s{stimulus}]\nsalience = {}\nvalence = {}\n", random.u32(0..4), random.i32(-4..5));
        text += &if random.bool() { impact(random) } else { String::new() };
    }
    for action in 0..4 {
        text += &format!("[actions.a{action}]\nlearnable = {}\n", random.bool());
        text += &if random.bool() { impact(random) } else { String::new() };
    }
    for _ in 0..7 {
        let stimuli: Vec<_> =
            (0..[1, 1, 1, 2, 0][random.usize(..5)]).map(|_| format!("s{}", random.u32(..6))).collect();
        let alternatives: Vec<_> = (0..random.u32(..4)).map(|_| format!("a{}", random.u32(..4))).collect();
        text += &format!(
            "[[reflexes]]\nstimuli = {stimuli:?}\naction = \"a{}\"\nalternatives = {alternatives:?}\n",
            random.u32(..4)
        );
        text += &match random.u32(..5) {
            0 => format!("state = {:?}\n", STATES[random.usize(..3)]),
            1 => format!("contexts = [\"c{}\"]\n", random.u32(..4)),
            _ => String::new(),
        };
    }
    text
}

/// Lines for `replay`.
pub fn input(random: &mut Rng, count: usize, beasts: u32) -> Vec<Value> {
    let mut pulse = 0;
    let line = |_| {
        pulse += [0, 0, 0, 1, 1, 2, 4, 20][random.usize(..8)];
        let name = |random: &mut Rng| format!("{}{}", if random.u32(..12) == 0 { "a" } else { "s" }, random.u32(..7));
        let stimuli: Vec<_> = (0..[1, 1, 1, 1, 2, 3, 0][random.usize(..7)]).map(|_| name(random)).collect();
        let mut line = json!({ "pulse": pulse, "beast": format!("b{}", random.u32(..beasts)), "stimuli": stimuli });
        if random.u32(..10) == 0 {
            line["vitals"] = json!({ format!("v{}", random.u32(..2)): random.u32(..110) });
        }
        line
    };
    (0..count).map(line).collect()
}

/// What a line of `input` would be as a NATS message.
pub fn body(line: &Value) -> String {
    json!({ "stimuli": line["stimuli"], "vitals": line["vitals"] }).to_string()
}
