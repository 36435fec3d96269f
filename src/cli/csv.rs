//! Frames as CSV.

use anyhow::Result;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Link, memory};
use crate::intake::{Name, NameList};

const HEADER: &str = "beast,frame,status,opened_pulse,closed_pulse,opened_at,closed_at,state,contexts,stimulus,action,\
                      response,early_reply,diff_before,effect,outcome\n";

/// In the order of the header.
#[derive(Deserialize, Serialize)]
struct Row<'a> {
    #[serde(borrow, serialize_with = "name")]
    beast: Option<Name<'a>>,
    frame: u64,
    status: &'a str,
    opened_pulse: u64,
    closed_pulse: Option<u64>,
    opened_at: Option<&'a str>,
    closed_at: Option<&'a str>,
    node: Node<'a>,
    #[serde(serialize_with = "names")]
    stimulus: Option<NameList<'a>>,
    #[serde(serialize_with = "name")]
    action: Option<Name<'a>>,
    #[serde(serialize_with = "names")]
    response: Option<NameList<'a>>,
    early_reply: bool,
    diff_before: f64,
    effect: Option<f64>,
    outcome: Option<f64>,
}

#[derive(Deserialize, Serialize)]
struct Node<'a> {
    state: &'a str,
    #[serde(borrow, serialize_with = "names")]
    contexts: Option<NameList<'a>>,
}

pub async fn write(link: &Link, beast: Option<String>, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    write(HEADER.as_bytes())?;
    let mut write_page = |frames: &[&RawValue]| {
        let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        for frame in frames {
            table.serialize(serde_json::from_str::<Row>(frame.get())?)?;
        }
        write(&table.into_inner()?)
    };
    memory::each_page(link, beast, &mut write_page).await
}

fn name<S: Serializer>(name: &Option<Name>, out: S) -> Result<S::Ok, S::Error> {
    text(name.as_slice(), out)
}

fn names<S: Serializer>(names: &Option<NameList>, out: S) -> Result<S::Ok, S::Error> {
    text(names.as_deref().unwrap_or_default(), out)
}

fn text<S: Serializer>(names: &[Name], out: S) -> Result<S::Ok, S::Error> {
    let text = names.iter().map(|Name(name)| &**name).collect::<Vec<_>>().join("+");
    // A spreadsheet would run it as a formula.
    out.serialize_str(&if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text })
}
