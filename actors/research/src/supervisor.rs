//! Keeps a Research Manager running. The agents are linked to the Manager, so if one fails, all are replaced.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef, MessagingErr, SupervisionEvent};

use crate::manager::{Conduct, Manager, Services};

pub struct Supervisor(pub Arc<Services>);

impl Supervisor {
    async fn start_manager(&self, myself: &ActorRef<Conduct>) -> Result<ActorRef<Conduct>, ActorProcessingErr> {
        Ok(Actor::spawn_linked(None, Manager(self.0.clone()), (), myself.get_cell()).await?.0)
    }
}

impl Actor for Supervisor {
    type Msg = Conduct;
    type State = ActorRef<Conduct>;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Conduct>, (): ()) -> Result<Self::State, ActorProcessingErr> {
        self.start_manager(&myself).await
    }

    async fn handle(
        &self,
        myself: ActorRef<Conduct>,
        request: Conduct,
        manager: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        // The Manager has stopped, and the news of that is on its way.
        if let Err(MessagingErr::SendErr(request)) = manager.cast(request) {
            tokio::task::yield_now().await;
            myself.cast(request).ok();
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Conduct>,
        event: SupervisionEvent,
        manager: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        if matches!(event, SupervisionEvent::ActorFailed(..) | SupervisionEvent::ActorTerminated(..)) {
            tracing::error!("starting a new Research Manager: {event}");
            *manager = self.start_manager(&myself).await?;
        }
        Ok(())
    }
}
