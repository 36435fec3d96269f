//! The handle on the four actors: it sends batches on their way, and puts questions.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ractor::{Actor, ActorRef};
use tokio::sync::oneshot;

use crate::Pulse;
use crate::actor::{Call, Organ, Organs, Parcel, Renew, Supervisor};
use crate::batch::{Batch, Output};
use crate::beast::Beast;
use crate::episodic::Episodic;
use crate::episodic::frame::Frame;
use crate::input::Round;
use crate::itinerary::Itinerary;
use crate::lexicon::BeastId;
use crate::orientation::Orientation;
use crate::perception::Perception;
use crate::reflexes::Reflexes;
use crate::world::World;

/// After this, the brain must be renewed and filled from the store.
#[derive(Debug, thiserror::Error)]
#[error("an actor of the brain failed")]
pub struct BrainFailure;

pub struct Brain {
    supervisor: ActorRef<Renew>,
    organs: Organs,
    /// Kept between passes for its buffers. Absent after a failure.
    parcel: Option<Box<Parcel>>,
    /// Set when an organ fails a visit, so that the next run reports it even if it has nothing to do.
    has_failed: AtomicBool,
    pulse: Pulse,
}

impl Drop for Brain {
    fn drop(&mut self) {
        self.supervisor.stop(None);
    }
}

impl Brain {
    pub async fn start(world: Arc<World>, pulse: Pulse) -> Result<Self, BrainFailure> {
        let (supervisor, _) = Actor::spawn(None, Supervisor, ()).await.map_err(|_| BrainFailure)?;
        let (organs, parcel) = fresh_organs(&supervisor, world).await?;
        Ok(Self { supervisor, organs, parcel, has_failed: false.into(), pulse })
    }

    /// Replaces the organs with empty ones.
    pub async fn renew(&mut self, world: Arc<World>, pulse: Pulse) -> Result<(), BrainFailure> {
        (self.organs, self.parcel) = fresh_organs(&self.supervisor, world).await?;
        (self.pulse, self.has_failed) = (pulse, false.into());
        Ok(())
    }

    pub fn pulse(&self) -> Pulse {
        self.pulse
    }

    /// Moves the clock over pulses in which nothing was due.
    pub fn advance_idly(&mut self, pulse: Pulse) {
        self.pulse = self.pulse.max(pulse);
    }

    /// The next pulse at which anything may happen by itself.
    pub fn next_due(&self) -> Option<Pulse> {
        self.parcel.as_ref()?.itinerary.next_due(self.pulse)
    }

    /// Whether any frame waits or any reflex is delayed.
    pub async fn is_waiting(&self) -> Result<bool, BrainFailure> {
        let waiting = self.visit(|orientation: &mut Orientation| orientation.waiting).await?;
        Ok(waiting + self.visit(|reflexes: &mut Reflexes| reflexes.held).await? > 0)
    }

    /// With `emits` off, no events are made.
    pub async fn run(&mut self, rounds: &[Round], emits: bool) -> Result<Output, BrainFailure> {
        if self.has_failed.load(Relaxed) {
            return Err(BrainFailure);
        }
        let (mut parcel, (sender, returned)) = (self.parcel.take().ok_or(BrainFailure)?, oneshot::channel());
        (parcel.batch.emits, parcel.itinerary.pulse, parcel.sender) = (emits, self.pulse, Some(sender));
        parcel.itinerary.rounds.extend(rounds.iter().cloned());
        parcel.forward();
        let parcel = self.parcel.insert(returned.await.map_err(|_| BrainFailure)?);
        self.pulse = parcel.itinerary.pulse;
        Ok(std::mem::take(&mut parcel.batch.output))
    }

    /// Runs `visit` inside one organ's actor.
    pub async fn visit<O: Organ, R: Send + 'static>(
        &self,
        visit: impl FnOnce(&mut O) -> R + Send + 'static,
    ) -> Result<R, BrainFailure> {
        let (sender, receiver) = oneshot::channel();
        let call = Call::Visit(Box::new(move |organ| {
            organ.downcast_mut().map(|organ| sender.send(visit(organ)));
        }));
        // A call that cannot be sent is dropped, and the receiver hears of that too.
        self.organs[O::PLACE].cast(call).ok();
        receiver.await.inspect_err(|_| self.has_failed.store(true, Relaxed)).map_err(|_| BrainFailure)
    }

    /// Copies of the beasts, as they are.
    pub async fn copy(&self, ids: &[BeastId]) -> Result<Vec<Beast>, BrainFailure> {
        let ids = Arc::from(ids);
        let bodies = self.parts::<Perception>(&ids).await?;
        let attentions = self.parts::<Orientation>(&ids).await?;
        let arcs = self.parts::<Reflexes>(&ids).await?;
        let memories = self.parts::<Episodic>(&ids).await?;
        let parts = bodies.into_iter().zip(attentions).zip(arcs).zip(memories);
        Ok(parts.map(|(((body, attention), arcs), memory)| Beast { body, attention, arcs, memory }).collect())
    }

    /// Takes out each beast's frames that will not change again. The caller must store them.
    pub async fn take_final_frames(&self, ids: &[BeastId]) -> Result<Vec<Vec<Frame>>, BrainFailure> {
        let ids = ids.to_vec();
        self.visit(move |episodic: &mut Episodic| {
            ids.iter().map(|&id| episodic.memories[id].take_final_frames()).collect()
        })
        .await
    }

    /// Puts beasts in place of those with the same ids.
    pub async fn put(&mut self, beasts: Vec<(BeastId, Beast)>) -> Result<(), BrainFailure> {
        let parts = beasts
            .into_iter()
            .map(|(id, beast)| ((id, beast.body), (id, beast.attention), (id, beast.arcs), (id, beast.memory)));
        let (bodies, attentions, arcs, memories) = parts.collect();
        self.put_parts::<Perception>(bodies).await?;
        self.put_parts::<Orientation>(attentions).await?;
        self.put_parts::<Reflexes>(arcs).await?;
        self.put_parts::<Episodic>(memories).await
    }

    async fn parts<O: Organ>(&self, ids: &Arc<[BeastId]>) -> Result<Vec<O::Part>, BrainFailure> {
        let ids = ids.clone();
        self.visit(move |organ: &mut O| ids.iter().map(|&id| organ.part(id).clone()).collect()).await
    }

    async fn put_parts<O: Organ>(&mut self, parts: Vec<(BeastId, O::Part)>) -> Result<(), BrainFailure> {
        let next_due = self.visit(|organ: &mut O| {
            parts.into_iter().for_each(|(id, part)| organ.put(id, part));
            organ.next_due()
        });
        let next_due = next_due.await?;
        self.parcel.as_mut().ok_or(BrainFailure)?.itinerary.due[O::PLACE] = next_due;
        Ok(())
    }
}

async fn fresh_organs(
    supervisor: &ActorRef<Renew>,
    world: Arc<World>,
) -> Result<(Organs, Option<Box<Parcel>>), BrainFailure> {
    let (sender, receiver) = oneshot::channel();
    supervisor.cast(Renew(world, sender)).map_err(|_| BrainFailure)?;
    let organs = receiver.await.map_err(|_| BrainFailure)?;
    let parcel =
        Parcel { batch: Batch::default(), itinerary: Itinerary::default(), organs: organs.clone(), sender: None };
    Ok((organs, Some(Box::new(parcel))))
}
