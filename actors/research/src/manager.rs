//! The Research Manager: runs sessions within their budgets, and supervises the other agents.

use std::{panic::AssertUnwindSafe, sync::Arc};

use anyhow::{Result, anyhow};
use futures::FutureExt;
use neuler_lab::Lab;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::{OnceCell, Semaphore, broadcast, oneshot};

use crate::{
    agent::AgentRef,
    budget::{DailyCap, OutOfBudget},
    compute::Compute,
    contracts::ESCALATION_THRESHOLD,
    events::{Event, EventKind},
    experiment::Mle,
    hypothesis::Generator,
    librarian::Librarian,
    model::Models,
    reviewer::Reviewer,
    roster::Place,
    run::Run,
    session::{Session, Status},
    settings::Settings,
    solution::{self, Finding},
    store::{OpenSession, Store},
};

/// What all sessions share.
pub struct Services {
    pub settings: Settings,
    pub store: Store,
    pub models: Models,
    pub compute: Compute,
    /// Opened by the first experiment.
    pub lab: OnceCell<Lab>,
    pub daily_cap: Option<DailyCap>,
    /// One for each session that may work at once.
    pub turns: Semaphore,
    pub events: broadcast::Sender<Event>,
}

impl Services {
    pub fn publish(&self, event: Event) {
        // Fails only when nobody is watching.
        let _ = self.events.send(event);
    }
}

pub struct Agents {
    pub librarian: AgentRef<Librarian>,
    pub generator: AgentRef<Generator>,
    pub mle: AgentRef<Mle>,
    pub reviewer: AgentRef<Reviewer>,
}

pub struct Manager(pub Arc<Services>);

/// Asks for a session to be taken as far as it can go.
pub struct Conduct {
    pub open: OpenSession,
    pub place: Place,
    pub done: oneshot::Sender<Result<Session>>,
}

impl Actor for Manager {
    type Msg = Conduct;
    type State = Arc<Agents>;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Conduct>, (): ()) -> Result<Arc<Agents>, ActorProcessingErr> {
        Ok(Arc::new(Agents {
            librarian: AgentRef::spawn(Librarian, myself.get_cell()).await?,
            generator: AgentRef::spawn(Generator, myself.get_cell()).await?,
            mle: AgentRef::spawn(Mle, myself.get_cell()).await?,
            reviewer: AgentRef::spawn(Reviewer, myself.get_cell()).await?,
        }))
    }

    async fn handle(
        &self,
        _: ActorRef<Conduct>,
        Conduct { open, place, done }: Conduct,
        agents: &mut Arc<Agents>,
    ) -> Result<(), ActorProcessingErr> {
        let (services, agents) = (self.0.clone(), agents.clone());
        // A session outlives a Manager that fails, so that it still ends with news and can be continued.
        tokio::spawn(async move {
            let _turn = services.turns.acquire().await;
            drop(done.send(conduct(Run::new(open, services.clone(), agents), place).await));
        });
        Ok(())
    }
}

async fn conduct(run: Run, place: Place) -> Result<Session> {
    let finding = solve_in_time(&run).await;
    let mut open = run.close()?;
    conclude(&mut open.session, finding);
    // The lock goes before the events do, so that whoever hears of the end can review or continue at once.
    let (saved, mut session) = tokio::task::spawn_blocking(move || (open.save(), open.release())).await?;
    drop(place);
    if let Err(error) = saved {
        session.reopen();
        conclude(&mut session, Err(error));
    }
    announce(&run.services, &session);
    run.trace.finish(&session.job.task, session.error.clone()).await;
    Ok(session)
}

async fn solve_in_time(run: &Run) -> Result<Finding> {
    let solving = AssertUnwindSafe(solution::solve(run)).catch_unwind();
    let time_left = run.time_left();
    if !time_left.is_zero()
        && let Ok(finished) = tokio::time::timeout(time_left, solving).await
    {
        return finished.map_err(|_| anyhow!("the session crashed"))?;
    }
    let minutes = run.job.budget.time_min;
    Err(OutOfBudget(format!("the time budget of {minutes} minutes is spent; continue with a larger --time")).into())
}

fn conclude(session: &mut Session, finding: Result<Finding>) {
    match finding {
        Ok(Finding { result, confidence, concerns, summary }) => {
            session.status =
                if confidence >= ESCALATION_THRESHOLD { Status::Completed } else { Status::AwaitingReview };
            (session.result, session.confidence) = (result, Some(confidence));
            (session.concerns, session.summary) = (concerns, summary);
        }
        Err(error) => {
            session.status = if error.is::<OutOfBudget>() { Status::OutOfBudget } else { Status::Failed };
            session.error = Some(format!("{error:#}"));
        }
    }
}

/// Publishes how a session ended.
pub fn announce(services: &Services, session: &Session) {
    let publish = |kind| services.publish(Event::new(session, kind));
    let status = session.status;
    let Some(output) = session.outcome(&services.store.folder(session.session_id)) else {
        return publish(EventKind::Failure { status, error: session.error.clone().unwrap_or_default() });
    };
    let confidence = output.confidence;
    publish(EventKind::Result { status, summary: session.summary.clone(), output });
    if status == Status::AwaitingReview {
        publish(EventKind::Escalation {
            task: session.job.task.clone(),
            confidence,
            concerns: session.concerns.clone(),
        });
    }
}
