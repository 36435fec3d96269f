//! JSON Lines, a JSON list (CSL JSON too), or the Scout's own result.

use anyhow::{Result, bail};
use serde_json::{Deserializer, Value};

use super::{check_count, record::Record};

pub fn records(text: &str) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for value in Deserializer::from_str(text).into_iter::<Value>() {
        let value = value?;
        let list = [&value["result"]["papers"], &value["papers"], &value].into_iter().find_map(Value::as_array);
        for paper in list.map_or(std::slice::from_ref(&value), Vec::as_slice) {
            let Value::Object(fields) = paper else { bail!("record {} is not a JSON object", records.len() + 1) };
            let mut record = Record::default();
            fields.iter().for_each(|(name, value)| add(&mut record, name, value));
            records.push(record);
            check_count(&records)?;
        }
    }
    Ok(records)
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
