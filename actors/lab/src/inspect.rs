//! Reads a script for flaws, with Python's own parser.

use anyhow::Result;

use crate::sandbox::{Sandbox, Script};
use crate::{Interpreter, Settings};

/// What would make the script's numbers false: values that are made up, acting on the outcome, and leaks of test data.
/// The script is not run.
pub async fn inspect(settings: &Settings, code: &str) -> Result<Vec<String>> {
    let sandbox = Sandbox::new(settings, Interpreter::find(&settings.python).await?);
    // The parser's warnings would land in the output.
    let env = vec![("PYTHONWARNINGS", "ignore".into())];
    let inspector =
        Script { code: include_str!("../python/inspect_code.py").into(), env, input: code.into(), ..Script::default() };
    let run = sandbox.run(inspector).await?;
    match run.failure() {
        Some(_) => Ok(vec!["the script is too tangled to be inspected".into()]),
        None => Ok(serde_json::from_str(&run.output)?),
    }
}
