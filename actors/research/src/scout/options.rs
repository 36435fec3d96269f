//! The Scout's input, from a job or the command line.

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Survey;
use crate::{
    contracts::{Job, SolutionType},
    librarian::{Scope, ScopeFlags},
    session::Session,
};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Depth {
    /// 10 papers
    S,
    /// 100 papers
    #[default]
    M,
    /// 500 papers
    L,
}

impl Depth {
    pub fn papers(self) -> usize {
        match self {
            Self::S => 10,
            Self::M => 100,
            Self::L => 500,
        }
    }
}

/// What a Scout's job takes besides its task, which is the topic.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub depth: Depth,
    #[serde(flatten)]
    pub scope: Scope,
    /// Save the open copies of the papers.
    pub pdfs: bool,
    /// Ids of papers known to be on the topic, and off it.
    pub relevant: Vec<String>,
    pub irrelevant: Vec<String>,
}

impl Options {
    pub fn check(&self) -> Result<()> {
        let irrelevant: HashSet<_> = self.irrelevant.iter().collect();
        if let Some(id) = self.relevant.iter().find(|id| irrelevant.contains(id)) {
            bail!("{id} is marked both relevant and irrelevant");
        }
        self.scope.check()
    }
}

#[derive(Debug, Args)]
pub struct Flags {
    /// What to survey: a few words, a title or a question
    #[arg(long)]
    topic: String,
    /// How many papers to list
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    depth: Depth,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Use no language model, even when one is set up
    #[arg(long)]
    no_llm: bool,
    /// Save the open copies of the papers
    #[arg(long)]
    pdfs: bool,
}

impl Flags {
    pub fn job(&self) -> Result<Job> {
        let mut job = Job { no_llm: self.no_llm, ..Job::new(SolutionType::A, &self.topic) };
        let scope = self.scope.scope(&mut job)?;
        job.set_options(&Options { depth: self.depth, scope, pdfs: self.pdfs, ..Options::default() })?;
        Ok(job)
    }
}

/// The user's judgement of papers in a Scout's result.
#[derive(Debug, Args)]
pub struct Marks {
    /// Ids or DOIs of papers that are on the topic
    #[arg(long, num_args = 1.., value_name = "PAPER")]
    relevant: Vec<String>,
    /// Ids or DOIs of papers that are not
    #[arg(long, num_args = 1.., value_name = "PAPER")]
    irrelevant: Vec<String>,
}

impl Marks {
    /// Adds to the session's earlier marks, overruling any for the same paper. Says whether there were any to add.
    pub fn add_to(self, session: &mut Session) -> Result<bool> {
        if self.relevant.is_empty() && self.irrelevant.is_empty() {
            return Ok(false);
        }
        ensure!(session.job.solution_type == SolutionType::A, "only a Scout's session takes marks");
        let mut options: Options = session.job.options()?;
        // A slip of the keyboard is refused here, before it can replace a finished result.
        let listed = Survey::deserialize(&session.result).ok();
        let id_of = |mark: String| {
            let Some(listed) = &listed else { return Ok(mark) };
            let paper = listed.papers.iter().map(|listed| &listed.paper).find(|paper| paper.answers_to(&mark));
            let marked_before = options.relevant.contains(&mark) || options.irrelevant.contains(&mark);
            ensure!(paper.is_some() || marked_before, "{mark} is not among this session's papers");
            Ok(paper.map_or(mark, |paper| paper.id.clone()))
        };
        let relevant: Vec<String> = self.relevant.into_iter().map(id_of).collect::<Result<_>>()?;
        let irrelevant: Vec<String> = self.irrelevant.into_iter().map(id_of).collect::<Result<_>>()?;
        for earlier in [&mut options.relevant, &mut options.irrelevant] {
            earlier.retain(|id| !relevant.contains(id) && !irrelevant.contains(id));
        }
        options.relevant.extend(relevant);
        options.irrelevant.extend(irrelevant);
        session.job.set_options(&options)?;
        Ok(true)
    }
}
