//! `--output`: a copy of a session's report wherever the user wants it.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use crate::{contracts::Outcome, files};

/// Writes the result in the format that the name of `output` asks for, and as Markdown if it asks for none.
pub fn export(outcome: &Outcome, output: &Path) -> Result<()> {
    let newest = |extension: &str| {
        let artifact =
            outcome.artifacts.iter().rfind(|artifact| artifact.extension().is_some_and(|own| own == extension));
        artifact.with_context(|| format!("the session has no .{extension} report"))
    };
    let content = match output.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("json") => serde_json::to_vec_pretty(outcome)?,
        Some("bib") => fs::read(newest("bib")?)?,
        _ => with_own_figures(newest("md")?, outcome, output)?.into(),
    };
    Ok(fs::write(output, content)?)
}

/// Copies the artifacts that a report links to into `<output>-files`, and returns it with its links changed to match.
fn with_own_figures(report: &Path, outcome: &Outcome, output: &Path) -> Result<String> {
    let mut markdown = fs::read_to_string(report)?;
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    let folder = format!("{}-files", files::plain_name(&stem));
    for artifact in &outcome.artifacts {
        let Some(relative) = report.parent().and_then(|beside| artifact.strip_prefix(beside).ok()) else { continue };
        let link = format!("]({})", relative.display());
        if markdown.contains(&link) {
            let copy = std::path::absolute(output.with_file_name(&folder).join(relative))?;
            files::write_atomically(&copy, &fs::read(artifact)?)?;
            markdown = markdown.replace(&link, &format!("]({folder}/{})", relative.display()));
        }
    }
    Ok(markdown)
}
