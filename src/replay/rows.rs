//! JSON Lines with times, or with keys of the user's own.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Result, anyhow};
use serde_json::value::RawValue;

use super::source::{Columns, Text};
use super::timeline::{Timeline, same_name};
use crate::intake::{self, Name, Stimulus};

type Row<'a> = BTreeMap<Name<'a>, &'a RawValue>;

pub(super) fn has_time(line: &[u8]) -> bool {
    let Ok(row) = intake::from_json::<Row>(line.trim_ascii()) else { return false };
    let keys: Vec<&str> = row.keys().map(|Name(key)| &**key).collect();
    let columns = Columns::default();
    let [time, ..] = columns.wanted();
    time.find(&keys).first().is_some_and(|&at| keys[at] != "pulse")
}

pub(super) fn read(
    mut text: Text<impl Read>,
    mut line: Vec<u8>,
    columns: &Columns,
    timeline: &mut Timeline,
) -> Result<()> {
    let mut layout = Layout::default();
    loop {
        let number = text.lines_read;
        if !line.trim_ascii().is_empty() {
            add(line.trim_ascii(), number, columns, &mut layout, timeline)
                .map_err(|cause| anyhow!("line {number}: {cause}"))?;
        }
        if !text.read_line(&mut line)? {
            return Ok(());
        }
    }
}

/// Where the time, the stimulus and the beast are. Most lines have the same keys as the one before.
#[derive(Default)]
struct Layout {
    keys: Vec<String>,
    places: [Option<usize>; 3],
    has_beasts: Option<bool>,
}

fn add(
    line: &[u8],
    number: u64,
    columns: &Columns,
    layout: &mut Layout,
    timeline: &mut Timeline,
) -> Result<(), String> {
    let row: Row = intake::from_json(line)?;
    let wanted = columns.wanted();
    if !row.keys().map(|Name(key)| key).eq(&layout.keys) {
        layout.keys = row.keys().map(|Name(key)| key.to_string()).collect();
        layout.places = wanted.each_ref().map(|wanted| wanted.find(&layout.keys).first().copied());
    }
    let [time, stimuli, beast] = layout.places.map(|place| row.values().nth(place?).copied());
    let time = time.ok_or_else(|| wanted[0].missing(&layout.keys))?;
    timeline.counts_pulses = layout.places[0].is_some_and(|at| same_name(&layout.keys[at], "pulse"));
    if beast.is_some() != *layout.has_beasts.get_or_insert(beast.is_some() || wanted[2].given.is_some()) {
        return Err(if beast.is_none() {
            wanted[2].missing(&layout.keys)
        } else {
            "earlier lines name no beast".into()
        });
    }
    let own = |key: &'static str| row.get(&Name(key.into())).copied();
    let vitals = own("vitals").map(|vitals| intake::from_json(vitals.get().as_bytes())).transpose()?.flatten();
    let stimuli = match stimuli {
        None if vitals.is_none() => return Err(wanted[1].missing(&layout.keys)),
        Some(list) if list.get().starts_with('[') => Some(intake::from_json(list.get().as_bytes())?),
        one => one.map(|name| text_of(name).map(|name| name.into_iter().map(Name).collect())).transpose()?,
    };
    let beast = beast.map(|name| text_of(name).map(Option::unwrap_or_default)).transpose()?;
    timeline.add(
        number,
        &text_of(time)?.unwrap_or_default(),
        beast.as_deref(),
        Stimulus { stimuli, vitals, data: own("data") },
    )
}

/// A string or a number as text. Null and the empty string are nothing.
fn text_of(value: &RawValue) -> Result<Option<Cow<'_, str>>, String> {
    if value.get().starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        return Ok(Some(value.get().into()));
    }
    Ok(intake::from_json::<Option<Name>>(value.get().as_bytes())?
        .map(|Name(text)| text)
        .filter(|text| !text.is_empty()))
}
