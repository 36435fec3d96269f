//! The agent that writes, debugs and runs an experiment.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use neuler_lab::{Data, Dataset, Lab, Plan, Results, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{FOLDER, Options, Setup, options::LONGEST_SCRIPT};
use crate::{
    agent::Agent,
    files,
    model::{Question, Tier},
    reviewer::{ArtifactType, Script},
    run::Run,
};

const INSTRUCTIONS: &str = r#"You write one self-contained Python script that tests a hypothesis on one seed. It is run once for each of several seeds, and the hypothesis is confirmed if the treatment is better than the baseline, so choose the arms such that the treatment is the one that the hypothesis says is better.
- Read the seed with int(os.environ["NEULER_SEED"]). Draw all randomness from it, the data or its split too: the same seed must give the same numbers, and different seeds different ones.
- Both arms get the same data and differ only in what the hypothesis names. Never fit or tune on test data.
- Measure both values. Never make one up, and never act on which arm won: a negative result is as good as a positive one. Do not use wall-clock time as the metric; count steps instead.
- Write results.json in the working folder: {"metric": "accuracy", "higher_is_better": true, "baseline": 0.91, "treatment": 0.93}, with plain finite floats. You may save PNG figures there too.
- There is no network. Use only the packages listed, and stay well within the limits.
If you are shown a faulty script, mend the fault and send the whole script."#;

/// The MLE agent's input.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub hypothesis: String,
    #[serde(flatten)]
    pub options: Options,
}

/// The MLE agent's output.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Done {
    pub code: String,
    pub results: Results,
    pub verdict: Verdict,
    pub plan: Plan,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Draft {
    /// The baseline, the treatment, the data and the metric, in a few sentences.
    design: String,
    /// The whole script, with no Markdown around it.
    #[schemars(length(max = LONGEST_SCRIPT))]
    code: String,
}

pub struct Mle;

impl Agent for Mle {
    const NAME: &'static str = "mle";
    type Input = Request;
    type Output = Done;

    async fn work(&self, run: &Run, Request { hypothesis, options }: Request) -> Result<Done> {
        let Options { setup, experiment_spec, code } = options;
        let bench = Bench::prepare(run, &setup).await?;
        let Setup { compute, seeds, min_effect, .. } = setup;
        let plan = Plan { hypothesis, data: bench.data.clone(), compute, seeds, min_effect };
        let code = match code {
            Some(code) => code,
            None => write(&bench, &plan, &experiment_spec).await?,
        };

        // From here on the script is final, whatever its results turn out to be.
        let input = json!({"plan": plan, "code_digest": files::digest(&code)});
        let progress = |line: &str| run.progress(line);
        let results: Results =
            run.step(Self::NAME, "run_seeds", &input, bench.lab.run(&plan, &code, &bench.folder, &progress)).await?;
        Ok(Done { code, verdict: results.analysis.verdict, results, plan })
    }
}

/// The lab, with a session's data set in place.
pub struct Bench<'a> {
    run: &'a Run,
    lab: &'a Lab,
    folder: PathBuf,
    data: Data,
}

impl<'a> Bench<'a> {
    pub async fn prepare(run: &'a Run, setup: &Setup) -> Result<Self> {
        let (services, progress) = (&run.services, |line: &str| run.progress(line));
        let open =
            || async { Lab::open(&services.settings.lab, &services.settings.librarian.cache()?, &progress).await };
        let (lab, folder) = (services.lab.get_or_try_init(open).await?, run.folder.join(FOLDER));
        let stage = async {
            match setup.input_name() {
                Some(name) => lab.adopt(&run.input(name).await?, &folder).await,
                None => lab.stage(&Dataset::from(setup.dataset.as_str()), &folder).await,
            }
        };
        let data = run.step(Mle::NAME, "stage_data", &setup.dataset, stage).await?;
        Ok(Self { run, lab, folder, data })
    }

    /// What a script has to work with, in words for a model.
    pub async fn means(&self, compute: neuler_lab::Compute) -> Result<String> {
        let describe = async {
            let data = match self.lab.describe(&self.data, &self.folder).await?.as_str() {
                "" => "synthetic; the script generates its own from its seed".to_owned(),
                files => format!("read-only, at the path in NEULER_DATASET:\n{files}"),
            };
            let limits = self.run.services.settings.lab.limits;
            Ok(format!(
                "One Python script, on {} with {} of memory, in under {} seconds.\nPackages: {}\nData: {data}",
                if compute.uses_gpu()? { "one CPU core and an NVIDIA GPU" } else { "one CPU core" },
                limits.memory,
                limits.time.as_secs(),
                self.lab.packages()?.replace('\n', " "),
            ))
        };
        self.run.step(Mle::NAME, "describe_means", &self.data, describe).await
    }
}

/// Drafts a script and mends it until it runs. The model is told of faults, never of the values measured.
async fn write(bench: &Bench<'_>, plan: &Plan, spec: &str) -> Result<String> {
    let run = bench.run;
    let task = format!("Hypothesis: {}\n\n{spec}\n\n{}", plan.hypothesis, bench.means(plan.compute).await?);
    let attempts = run.services.settings.script_attempts.get();
    let (mut faulty, mut fault, mut doubtful) = (None, String::new(), None);

    for attempt in 0..attempts {
        let (name, prompt) = match &faulty {
            None => ("write_script", task.clone()),
            Some(code) => {
                ("mend_script", format!("{task}\n\nScript of attempt {attempt}:\n{code}\n\nIts fault:\n{fault}"))
            }
        };
        let question = Question { agent: Mle::NAME, name, tier: Tier::Main, instructions: INSTRUCTIONS, prompt };
        let Draft { code, .. } = run.ask(question, |_| Ok(())).await?;

        let input = json!({"seeds": neuler_lab::seeds_for_rehearsal(attempt), "code_digest": files::digest(&code)});
        fault = match run
            .step(Mle::NAME, "rehearse", &input, bench.lab.rehearse(plan, &code, &bench.folder, attempt))
            .await?
        {
            Some(fault) => fault,
            None => {
                let (hypothesis, dataset) = (plan.hypothesis.clone(), plan.data.name.clone());
                let review = run
                    .review(ArtifactType::Code, &Script { hypothesis, code: code.clone(), dataset, results: None })
                    .await?;
                // Doubtful work goes back once, and then on to a person. A script that cheats never gives a verdict.
                if review.approved || (!review.refuses() && doubtful.replace(code.clone()).is_some()) {
                    return Ok(code);
                }
                review.issues.join("\n")
            }
        };
        faulty = Some(code);
    }
    doubtful.ok_or_else(|| {
        anyhow!("the model wrote no usable script in {attempts} attempts (research.script_attempts). The last fault: {fault}")
    })
}
