//! Every subject and stream name.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use async_nats::Subject;

#[derive(Clone)]
pub struct Subjects(Arc<str>);

impl Subjects {
    pub fn new(prefix: &str) -> Self {
        Self(prefix.into())
    }

    pub fn prefix(&self) -> &str {
        &self.0
    }

    /// `<prefix>.<rest>`
    pub fn of(&self, rest: &str) -> String {
        format!("{}.{rest}", self.0)
    }

    /// `<prefix>.<kind>.<beast>`. What would end the token or match others is percent-encoded; any script passes.
    pub fn of_beast(&self, kind: &str, beast: &str) -> Subject {
        let mut subject = String::with_capacity(self.0.len() + kind.len() + beast.len() + 2);
        subject.extend([&self.0, ".", kind, "."]);
        for character in beast.chars() {
            if matches!(character, '.' | '*' | '>' | '%') || character.is_whitespace() || character.is_control() {
                character
                    .encode_utf8(&mut [0; 4])
                    .bytes()
                    .for_each(|byte| write!(subject, "%{byte:02X}").unwrap_or(()));
            } else {
                subject.push(character);
            }
        }
        subject.into()
    }

    /// The beast in a subject that starts with `<prefix>.<kind>.`.
    pub fn beast_in<'s>(&self, kind: &str, subject: &'s str) -> Result<Cow<'s, str>, String> {
        let token = subject.get(self.0.len() + kind.len() + 2..).unwrap_or_default();
        if token.contains('.') {
            return Err("a beast's name is one token of the subject: write each dot in it as %2E".into());
        }
        percent_encoding::percent_decode_str(token).decode_utf8().map_err(|_| "the beast's name is not UTF-8".into())
    }

    /// A call to whichever daemon of a cluster holds the partition.
    pub fn partition(&self, partition: usize, call: &str) -> String {
        format!("{}.cluster.call.{partition}.{call}", self.0)
    }

    /// `NEULER_<NAME>`
    pub fn stream(&self, name: &str) -> String {
        format!("{}_{name}", self.0.to_uppercase().replace('.', "_"))
    }

    /// A sender chooses its reply subject, and must not make the daemon publish where the sender itself may not.
    pub fn is_safe_for_replies(&self, subject: &str) -> bool {
        !subject.starts_with('$') && !subject.strip_prefix(&*self.0).is_some_and(|rest| rest.starts_with('.'))
    }
}
