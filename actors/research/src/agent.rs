//! The actor around each agent.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;

use crate::run::Run;

pub trait Agent: Send + Sync + 'static {
    /// The `agent` of its steps.
    const NAME: &'static str;
    type Input: Send + 'static;
    type Output: Send + 'static;

    fn work(&self, run: &Run, input: Self::Input) -> impl Future<Output = Result<Self::Output>> + Send;
}

pub struct AgentRef<A: Agent>(ActorRef<Request<A>>);

impl<A: Agent> AgentRef<A> {
    pub async fn spawn(agent: A, manager: ActorCell) -> Result<Self> {
        let (actor, _) = Actor::spawn_linked(None, AgentActor(Arc::new(agent)), (), manager).await?;
        Ok(Self(actor))
    }

    /// Dropping the call stops the work.
    pub async fn call(&self, run: &Run, input: A::Input) -> Result<A::Output> {
        let (reply, answer) = oneshot::channel();
        self.0.cast(Request { run: run.clone(), input, reply }).map_err(|_| anyhow!("the {} has stopped", A::NAME))?;
        answer.await.map_err(|_| anyhow!("the {} crashed", A::NAME))?
    }
}

struct Request<A: Agent> {
    run: Run,
    input: A::Input,
    reply: oneshot::Sender<Result<A::Output>>,
}

struct AgentActor<A>(Arc<A>);

impl<A: Agent> Actor for AgentActor<A> {
    type Msg = Request<A>;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(&self, _: ActorRef<Self::Msg>, request: Self::Msg, (): &mut ()) -> Result<(), ActorProcessingErr> {
        let agent = self.0.clone();
        let Request { run, input, mut reply } = request;
        // A task each, so that one session neither waits for another nor takes the actor down with it.
        tokio::spawn(async move {
            tokio::select! {
                output = agent.work(&run, input) => drop(reply.send(output)),
                () = reply.closed() => {}
            }
        });
        Ok(())
    }
}
