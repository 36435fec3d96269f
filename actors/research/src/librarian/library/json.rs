//! JSON Lines, a JSON list (CSL JSON too), or the Scout's own result.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{
    Deserialize, Deserializer as _,
    de::{IgnoredAny, SeqAccess, Visitor},
};
use serde_json::{Deserializer, Map, Value, value::RawValue};

use super::{
    MAX_PAPERS, Shelf,
    record::{LONGEST_NAME, Record},
};
use crate::text::clip;

/// A parsed record can take many times the room of its text.
const MAX_RECORD_BYTES: usize = 4 << 20;

pub fn read(text: &str, shelf: &mut Shelf) -> Result<()> {
    for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value?;
        for paper in list_in(value).unwrap_or(vec![value]).into_iter().map(RawValue::get) {
            let number = shelf.records + 1;
            ensure!(paper.starts_with('{'), "record {number} is not a JSON object");
            ensure!(paper.len() <= MAX_RECORD_BYTES, "record {number} is longer than {} MiB", MAX_RECORD_BYTES >> 20);
            let mut record = Record::default();
            let fields: Map<String, Value> = serde_json::from_str(paper).with_context(|| format!("record {number}"))?;
            fields.iter().for_each(|(name, value)| add(&mut record, clip(name, LONGEST_NAME), value));
            shelf.add(record)?;
        }
    }
    Ok(())
}

/// The items of a list that stands alone, or under `papers` or `result.papers`.
fn list_in(value: &RawValue) -> Option<Vec<&RawValue>> {
    #[derive(Deserialize)]
    struct Wrapper<'a> {
        #[serde(borrow)]
        result: Option<&'a RawValue>,
        #[serde(borrow)]
        papers: Option<&'a RawValue>,
    }
    let items = |list| <&RawValue>::deserialize_seq(list, FirstItems).ok();
    items(value).or_else(|| {
        let Wrapper { result, papers } = Wrapper::deserialize(value).ok()?;
        result.and_then(|result| items(Wrapper::deserialize(result).ok()?.papers?)).or_else(|| items(papers?))
    })
}

/// Keeps no more of a list than it takes to be past the limit.
struct FirstItems;

impl<'a> Visitor<'a> for FirstItems {
    type Value = Vec<&'a RawValue>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<List: SeqAccess<'a>>(self, mut list: List) -> Result<Self::Value, List::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose()).take(MAX_PAPERS + 1).collect();
        while list.next_element::<IgnoredAny>()?.is_some() {}
        items
    }
}

fn add(record: &mut Record, name: &str, value: &Value) {
    match value {
        Value::Null => {}
        Value::String(text) => record.add(name, text),
        Value::Bool(_) | Value::Number(_) => record.add(name, &value.to_string()),
        Value::Array(items) => items.iter().for_each(|item| add(record, name, item)),
        // A person or a date, as CSL JSON and Semantic Scholar spell them.
        Value::Object(parts) => {
            let words = ["given", "family", "name", "literal"].iter().filter_map(|part| parts.get(*part)?.as_str());
            record.add(name, &words.collect::<Vec<_>>().join(" "));
            add(record, name, &value["date-parts"][0][0]);
        }
    }
}
