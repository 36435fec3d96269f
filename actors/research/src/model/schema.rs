//! The schema of an answer, and finding an answer that fits it in whatever a model said.

use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value, json};

/// Each opening brace costs a parse, so a reply made of braces must not be tried at all of them.
const MAX_CANDIDATES: usize = 64;

/// Keywords that some service refuses. [`extract`] checks the bounds instead.
const UNPORTABLE: [&str; 7] = ["minimum", "maximum", "multipleOf", "minLength", "minItems", "format", "default"];

/// llama.cpp spells a length out as that many rules, and refuses a few thousand.
const LONGEST_GRAMMAR_TEXT: u64 = 1000;

pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().for_serialize().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The same schema in the subset that a service accepts.
pub fn portable(schema: &Value, also_refused: &[&str]) -> Value {
    let mut schema = Schema::try_from(schema.clone()).expect("it was made from a schema");
    let mut simplify = RecursiveTransform(|schema: &mut Schema| {
        let Some(keywords) = schema.as_object_mut() else { return };
        keywords.retain(|keyword, _| !UNPORTABLE.iter().chain(also_refused).any(|refused| refused == keyword));
        keywords.retain(|keyword, bound| keyword != "maxLength" || bound.as_u64() <= Some(LONGEST_GRAMMAR_TEXT));
        if let Some(choices) = keywords.remove("oneOf") {
            keywords.insert("anyOf".into(), choices);
        }
        if keywords.contains_key("properties") {
            keywords.insert("additionalProperties".into(), json!(false));
        }
    });
    simplify.transform(&mut schema);
    schema.to_value()
}

/// The first JSON object in `reply` that is a valid answer, whatever prose or fences surround it.
pub fn extract<T: DeserializeOwned>(
    reply: &str,
    schema: &Value,
    check: impl Fn(&T) -> Result<(), String>,
) -> Result<T, String> {
    let mut rest = reply
        .rsplit_once("</think>")
        .filter(|_| reply.trim_start().starts_with("<think>"))
        .map_or(reply, |(_, said)| said);
    let mut first_problem = None;
    for _ in 0..MAX_CANDIDATES {
        let Some(start) = rest.find('{') else { break };
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let answer = match values.next() {
            Some(Ok(mut value)) => conform(&mut value, schema, "the reply")
                .and_then(|()| serde_json::from_value(value).map_err(|error| error.to_string()))
                .and_then(|answer| check(&answer).map(|()| answer)),
            Some(Err(error)) => Err(format!("it is not valid JSON ({error})")),
            None => break,
        };
        match answer {
            Ok(answer) => return Ok(answer),
            Err(problem) => first_problem.get_or_insert(problem),
        };
        rest = &rest[start + values.byte_offset().max(1)..];
    }
    Err(first_problem.unwrap_or("it holds no JSON object".into()))
}

/// Checks the bounds that serde does not know, and mends the letter case of enum values.
fn conform(value: &mut Value, schema: &Value, place: &str) -> Result<(), String> {
    let within = |size: f64, [least, most]: [&str; 2]| match (schema[least].as_f64(), schema[most].as_f64()) {
        (Some(bound), _) if size < bound => Err(format!("{place} breaks its {least} of {bound}")),
        (_, Some(bound)) if size > bound => Err(format!("{place} breaks its {most} of {bound}")),
        _ => Ok(()),
    };
    match value {
        Value::Number(number) => within(number.as_f64().unwrap_or(f64::MAX), ["minimum", "maximum"]),
        Value::String(text) => {
            let choices = ["oneOf", "anyOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
            let mut allowed = choices.chain([schema]).flat_map(|choice| {
                choice["enum"].as_array().into_iter().flatten().chain([&choice["const"]]).filter_map(Value::as_str)
            });
            if let Some(spelling) = allowed.find(|allowed| allowed.eq_ignore_ascii_case(text)) {
                spelling.clone_into(text);
            }
            within(text.chars().count() as f64, ["minLength", "maxLength"])
        }
        Value::Array(items) => {
            within(items.len() as f64, ["minItems", "maxItems"])?;
            items.iter_mut().try_for_each(|item| conform(item, &schema["items"], &format!("an item of {place}")))
        }
        Value::Object(fields) => fields
            .iter_mut()
            .try_for_each(|(name, field)| conform(field, &schema["properties"][name], &format!("`{name}`"))),
        Value::Null | Value::Bool(_) => Ok(()),
    }
}
