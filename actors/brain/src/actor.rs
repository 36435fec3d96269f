//! The thin actor around each organ, and their supervisor.

use std::any::{Any, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;

use crate::Pulse;
use crate::batch::Batch;
use crate::episodic::Episodic;
use crate::itinerary::{Itinerary, Stop};
use crate::lexicon::BeastId;
use crate::orientation::Orientation;
use crate::perception::Perception;
use crate::reflexes::Reflexes;
use crate::world::World;

/// A state machine that alone owns one part of every beast.
pub trait Organ: Send + 'static {
    /// Its index in `Organs`.
    const PLACE: usize;
    type Part: Clone + Send + 'static;

    fn new(world: Arc<World>) -> Self;
    /// Gathers what travels back with the pulse.
    fn begin_pulse(&mut self, _batch: &mut Batch) {}
    fn process(&mut self, batch: &mut Batch);
    fn next_due(&self) -> Option<Pulse> {
        None
    }
    fn part(&self, beast: BeastId) -> &Self::Part;
    fn put(&mut self, beast: BeastId, part: Self::Part);
}

pub type Organs = Arc<[ActorRef<Call>; 4]>;

/// A batch on its way from organ to organ. If one fails, the parcel is dropped and the sender hears of it.
pub struct Parcel {
    pub batch: Batch,
    pub itinerary: Itinerary,
    pub organs: Organs,
    pub sender: Option<oneshot::Sender<Box<Parcel>>>,
}

impl Parcel {
    pub fn forward(mut self: Box<Self>) {
        if let Some(stop) = self.itinerary.next_stop(&mut self.batch) {
            self.organs.clone()[stop.place()].cast(Call::Pass(stop, self)).ok();
        } else if let Some(sender) = self.sender.take() {
            sender.send(self).ok();
        }
    }
}

type Visit = Box<dyn FnOnce(&mut dyn Any) + Send>;

pub enum Call {
    Pass(Stop, Box<Parcel>),
    Visit(Visit),
}

struct OrganActor<O>(PhantomData<fn() -> O>);

impl<O: Organ> Actor for OrganActor<O> {
    type Msg = Call;
    type State = O;
    type Arguments = Arc<World>;

    async fn pre_start(&self, _: ActorRef<Call>, world: Arc<World>) -> Result<O, ActorProcessingErr> {
        Ok(O::new(world))
    }

    async fn handle(&self, _: ActorRef<Call>, call: Call, organ: &mut O) -> Result<(), ActorProcessingErr> {
        match call {
            Call::Visit(visit) => visit(organ),
            Call::Pass(stop, mut parcel) => {
                match stop {
                    Stop::BeginPulse(_) => organ.begin_pulse(&mut parcel.batch),
                    Stop::Process(_) => organ.process(&mut parcel.batch),
                }
                parcel.itinerary.due[O::PLACE] = organ.next_due();
                parcel.forward();
            }
        }
        Ok(())
    }
}

/// Replaces all four organs with empty ones. One that failed has lost a batch that the others have seen, so they
/// can only be brought back into step together, from the store.
pub struct Renew(pub Arc<World>, pub oneshot::Sender<Organs>);

pub struct Supervisor;

impl Actor for Supervisor {
    type Msg = Renew;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Renew>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(&self, myself: ActorRef<Renew>, renew: Renew, (): &mut ()) -> Result<(), ActorProcessingErr> {
        let (Renew(world, sender), supervisor) = (renew, myself.get_cell());
        supervisor.stop_children_and_wait(None, None).await;
        let organs = [
            spawn::<Perception>(&world, &supervisor).await?,
            spawn::<Orientation>(&world, &supervisor).await?,
            spawn::<Reflexes>(&world, &supervisor).await?,
            spawn::<Episodic>(&world, &supervisor).await?,
        ];
        sender.send(Arc::new(organs)).ok();
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Renew>,
        event: SupervisionEvent,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(_, cause) = event {
            tracing::error!(%cause, supervisor = %myself.get_id(), "an actor of the brain failed");
        }
        Ok(())
    }
}

async fn spawn<O: Organ>(world: &Arc<World>, supervisor: &ActorCell) -> Result<ActorRef<Call>, ActorProcessingErr> {
    let spawned = Actor::spawn_linked(None, OrganActor::<O>(PhantomData), world.clone(), supervisor.clone()).await;
    Ok(spawned.map_err(|cause| format!("{} did not start: {cause}", type_name::<O>()))?.0)
}
