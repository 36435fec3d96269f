//! Turns what users send into a message for the brain, or says what is wrong with it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use neuler_brain::{Message, World, check_name, hint};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use crate::limits::{Limits, MESSAGE_BYTES, NAMES_PER_MESSAGE};

/// Borrows from the input unless it holds an escape.
#[derive(Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub type NameList<'a> = SmallVec<[Name<'a>; 2]>;

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a JSON object")]
pub struct Stimulus<'a> {
    #[serde(borrow)]
    pub stimuli: Option<NameList<'a>>,
    #[serde(borrow)]
    pub vitals: Option<BTreeMap<Name<'a>, f64>>,
    #[serde(borrow)]
    pub data: Option<&'a RawValue>,
}

impl<'a> Stimulus<'a> {
    /// A JSON object, or names separated by commas.
    pub fn parse(body: &'a [u8]) -> Result<Self, String> {
        check_size(body.len())?;
        let text = std::str::from_utf8(body).map_err(|_| "the body is not UTF-8 text")?;
        let text = text.trim_start_matches('\u{feff}').trim();
        match text.as_bytes().first() {
            Some(b'{') => serde_json::from_str(text).map_err(explain),
            Some(b'[' | b'"') => Err(r#"expected an object such as {"stimuli":["food"]}, or names and commas"#.into()),
            _ => Ok(Self { stimuli: Some(Self::names_in(text)), ..Self::default() }),
        }
    }

    pub fn names_in(text: &'a str) -> NameList<'a> {
        text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(|name| Name(name.into())).collect()
    }

    /// A message that is refused adds nothing to the lexicon.
    pub fn into_message(self, beast: &str, world: &World, limits: Limits) -> Result<Message, String> {
        let lexicon = &*world.lexicon;
        let mut names = self.stimuli.unwrap_or_default();
        names.sort_unstable();
        names.dedup();
        if names.len() > NAMES_PER_MESSAGE {
            return Err(format!("{} stimuli in one message are over the limit of {NAMES_PER_MESSAGE}", names.len()));
        }
        let known_beast = lexicon.beasts.find(beast);
        if known_beast.is_none() {
            check_name(beast).map_err(|cause| format!("beast: {cause}"))?;
            check_room("beasts", lexicon.beasts.count(), 1, limits.beasts)?;
        }
        let mut vitals = Vec::new();
        for (Name(name), value) in self.vitals.into_iter().flatten() {
            let declared =
                || world.genome_for(beast).vitals.iter().map(|vital| (vital.id, lexicon.vitals.name(vital.id)));
            let Some((id, _)) = declared().find(|(_, declared)| *declared == name) else {
                let fix = hint::instead_of(&name, declared().map(|(_, name)| name));
                return Err(format!("the genome has no vital `{name:.64}`; {fix}"));
            };
            vitals.push((id, value));
        }
        let mut stimuli = SmallVec::new();
        for Name(name) in &names {
            // Before the lookup, which would also find a combination by its joined names.
            check_name(name).map_err(|cause| format!("stimulus: {cause}"))?;
            stimuli.extend(lexicon.images.find(name));
        }
        if stimuli.len() < names.len() {
            check_room("stimuli", lexicon.images.count(), names.len() - stimuli.len(), limits.stimuli)?;
            stimuli = names.iter().map(|Name(name)| lexicon.images.intern(name)).collect();
        }
        Ok(Message {
            beast: known_beast.unwrap_or_else(|| lexicon.beasts.intern(beast)),
            stimuli,
            vitals: vitals.into(),
            data: self.data.map(|data| data.get().into()),
            wants_receipt: false,
        })
    }
}

pub fn check_size(bytes: usize) -> Result<(), String> {
    if bytes > MESSAGE_BYTES { Err(format!("the message is over the limit of {MESSAGE_BYTES} bytes")) } else { Ok(()) }
}

pub fn from_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T, String> {
    check_size(text.len())?;
    serde_json::from_str(std::str::from_utf8(text).map_err(|_| "the text is not UTF-8")?).map_err(explain)
}

pub fn explain(error: serde_json::Error) -> String {
    // The text is one line, and "line 1" would mislead beside a file's own line number.
    let cause = hint::explain(&error.to_string().replace(" at line 1 column ", " at column "));
    format!("{}{cause:.300}", if error.is_data() { "" } else { "bad JSON: " })
}

pub fn check_room(kind: &str, count: u32, new: usize, limit: u32) -> Result<(), String> {
    match count as usize + new <= limit as usize {
        true => Ok(()),
        false => Err(format!("the limit of {limit} distinct {kind} is reached; raise the setting limits.{kind}")),
    }
}
