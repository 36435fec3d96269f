//! A seeded simulator around the real actors, engine and sled store.
//!
//! Each run plays one random input through crashes, power cuts, a full disk, duplicates, panicking actors and an
//! unreliable broker, and must end with the frames and actions of an undisturbed run.
//! `NEULER_TEST_SEEDS=10000` makes a long run of it, and `NEULER_TEST_FIRST_SEED` starts at a seed that failed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrand::Rng;
use futures::FutureExt;
use neuler::api::frames::{Listing, list};
use neuler::engine::{Audience, Delivery, Engine, EngineError, Step};
use neuler::files::copy_tree;
use neuler::store::folder::Disk;
use neuler::store::{Folder, Head, Keeper, QueueMark, Record, Records, StoreError};
use neuler_brain::view::Named;
use neuler_brain::{Brain, Event, EventKind, Organ, Setup, World, episodic, orientation, perception, reflexes};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::properties::{events, message, round, setup};
use crate::support::{number_from, of_kind, random};

const SECTOR: usize = 512;
const END: u64 = 2000;

#[derive(Clone, Copy)]
enum Fault {
    DiskFull,
    /// The process dies before or after its write reaches the kernel.
    Kill {
        written: bool,
    },
    /// Each sector of the last write is kept or lost by chance.
    PowerCut,
}

/// Fails at one commit, and leaves in `wreck` what the disk would hold then.
struct FaultyDisk {
    disk: Disk,
    folder: PathBuf,
    wreck: PathBuf,
    commits_left: u32,
    fault: Fault,
    random: Rng,
}

impl Keeper for FaultyDisk {
    fn admit(&mut self, writes: &[Record]) -> Result<(), StoreError> {
        if self.commits_left == 1 {
            copy_tree(&self.folder.join("store"), &self.wreck.join("store"))?;
            for file in ["store.head", "store.ahead"].into_iter().filter(|file| self.folder.join(file).exists()) {
                std::fs::copy(self.folder.join(file), self.wreck.join(file))?;
            }
        }
        self.commits_left = self.commits_left.saturating_sub(1);
        match self.fault {
            Fault::DiskFull if self.commits_left == 0 => Err(StoreError::DiskFull),
            _ => self.disk.admit(writes),
        }
    }

    fn secure(&mut self, records: &Records, head: &Head) -> Result<(), StoreError> {
        if self.commits_left > 0 {
            return self.disk.secure(records, head);
        }
        self.disk.secure(records, head)?;
        // sled may have begun to write its buffer too.
        if self.random.bool() {
            records.sync()?;
        }
        for file in ["store/db", "store.ahead"] {
            let [mut kept, written] =
                [&self.wreck, &self.folder].map(|folder| std::fs::read(folder.join(file)).unwrap_or_default());
            kept.resize(kept.len().max(written.len()), 0);
            for (kept, written) in kept.chunks_mut(SECTOR).zip(written.chunks(SECTOR)) {
                if matches!(self.fault, Fault::Kill { written: true })
                    || (matches!(self.fault, Fault::PowerCut) && self.random.bool())
                {
                    kept[..written.len()].copy_from_slice(written);
                }
            }
            std::fs::write(self.wreck.join(file), kept)?;
        }
        Err(StoreError::Unusable("simulated crash".into()))
    }
}

/// Takes actions late, or not at all before the next crash.
#[derive(Default)]
struct Broker {
    /// By beast and serial number.
    actions: BTreeMap<(String, u64), Value>,
}

impl Broker {
    fn receive(&mut self, world: &World, events: &[Event]) {
        for event in events {
            let EventKind::Action(action) = &event.kind else { continue };
            let (beast, body) = (world.lexicon.beasts.name(event.beast), json!(Named(&world.lexicon, event)));
            let first = self.actions.entry((beast.into(), action.key.serial)).or_insert_with(|| body.clone());
            assert_eq!(*first, body, "an action sent again is the same, id and all");
        }
    }
}

struct Simulation {
    random: Rng,
    setup: Setup,
    input: Vec<Value>,
    /// Lines of the input that were acknowledged.
    acknowledged: usize,
    broker: Broker,
}

impl Simulation {
    /// One life of the process. Returns the frames if it gets to the end.
    async fn live(&mut self, folder: &Path, wreck: &Path) -> Result<Vec<Value>, EngineError> {
        let faults = [
            Fault::DiskFull,
            Fault::Kill { written: false },
            Fault::Kill { written: true },
            Fault::PowerCut,
            Fault::PowerCut,
        ];
        let (fault, commits_left, random) =
            (faults[self.random.usize(..5)], self.random.u32(1..70), self.random.fork());
        let faulty = |disk| {
            Box::new(FaultyDisk { disk, folder: folder.into(), wreck: wreck.into(), commits_left, fault, random }) as _
        };
        let store = Folder::lock(folder, Duration::ZERO).unwrap().open_through(faulty).expect("a crash is no damage");
        let (sender, mut deliveries) = mpsc::unbounded_channel();
        let engine = Engine::open(store, None, sender).await.expect("recovery writes nothing");
        let running = tokio::spawn(engine.clone().run(Duration::from_secs(3600)));
        let result = self.play(&engine, &mut deliveries).await;
        running.abort();
        engine.writer.close().await.ok();
        result
    }

    async fn play(
        &mut self,
        engine: &Arc<Engine>,
        deliveries: &mut mpsc::UnboundedReceiver<Delivery>,
    ) -> Result<Vec<Value>, EngineError> {
        engine.adopt(self.setup.clone()).await?;
        let (world, mut unsent) = (engine.world(), Vec::new());
        let mut collect = |unsent: &mut Vec<_>| {
            unsent.extend(
                std::iter::from_fn(|| deliveries.try_recv().ok()).map(|delivery| (delivery.seq, delivery.events)),
            );
        };
        let is_broker_away = self.random.u32(..4) == 0;
        while self.acknowledged < self.input.len() {
            collect(&mut unsent);
            let pulse = self.input[self.acknowledged]["pulse"].as_u64().unwrap();
            unsent.push(advance(engine, pulse).await?);
            let same_pulse = self.input[self.acknowledged..].iter().take_while(|line| line["pulse"] == pulse).count();
            let end = self.acknowledged + self.random.usize(1..=same_pulse);
            let with_duplicates = self.acknowledged.saturating_sub(self.random.usize(..3))..end;
            let mark = |index: usize| QueueMark { sequence: index as u64 + 1, published_ns: 0 };
            engine
                .enqueue(with_duplicates.map(|index| (mark(index), message(&self.input[index], &world))).collect())
                .await?;
            self.acknowledged = end;
            collect(&mut unsent);

            if !is_broker_away && self.random.u32(..3) == 0 {
                for (seq, events) in unsent.drain(..self.random.usize(..=unsent.len())) {
                    self.broker.receive(&world, &events);
                    if self.random.bool() {
                        engine.core.lock().await.outbox().sent.fetch_max(seq, Relaxed);
                    }
                }
            }
            let mut core = engine.core.lock().await;
            match self.random.u32(..40) {
                0 => crash::<perception::Perception>(&core.brain).await,
                1 => crash::<orientation::Orientation>(&core.brain).await,
                2 => crash::<reflexes::Reflexes>(&core.brain).await,
                3 => crash::<episodic::Episodic>(&core.brain).await,
                4..10 => drop(core.check_out(self.random.u32(..world.lexicon.beasts.count()).into()).await),
                _ => {}
            }
        }
        collect(&mut unsent);
        unsent.push(advance(engine, END).await?);
        unsent.iter().for_each(|(_, events)| self.broker.receive(&world, events));
        let page = list(engine, Listing { limit: Some(10_000), ..Listing::default() })
            .await
            .map_err(|_| StoreError::Closed)?;
        Ok(serde_json::from_slice::<Value>(&page).unwrap()["frames"].as_array().unwrap().clone())
    }
}

async fn advance(engine: &Engine, pulse: u64) -> Result<(u64, Vec<Event>), EngineError> {
    let (sender, safe) = oneshot::channel();
    let step = Step { rounds: vec![round(pulse, Vec::new())], audience: Audience::Broker, ..Step::default() };
    engine.core.lock().await.step(step, move |seq, output| drop(sender.send((seq, output.events)))).await?;
    Ok(safe.await.map_err(|_| StoreError::Closed)?)
}

async fn crash<O: Organ>(brain: &Brain) {
    assert!(brain.visit::<O, ()>(|_| std::panic::resume_unwind(Box::new("simulated"))).await.is_err());
}

fn without(keys: &[&str], mut row: Value) -> Value {
    row.as_object_mut()
        .unwrap()
        .retain(|key, _| !keys.contains(&key.as_str()) && !key.ends_with("_id") && !key.ends_with("_at"));
    row
}

/// Returns the number of crashes.
async fn simulate(seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let (setup, input) = (setup(&random::genome(&mut random), false), random::input(&mut random, 120, 3));
    let undisturbed = events(setup.clone(), &input, END, || 1).await;
    let mut simulation = Simulation { random, setup, input, acknowledged: 0, broker: Broker::default() };
    let scratch = tempfile::tempdir().unwrap();
    let folder = |life: usize| scratch.path().join(life.to_string());
    let mut crashes = 0;
    let frames = loop {
        match simulation.live(&folder(crashes), &folder(crashes + 1)).await {
            Ok(frames) => break frames,
            Err(error) => assert!(folder(crashes + 1).exists(), "{error}"),
        }
        crashes += 1;
    };

    let mut expected_frames = BTreeMap::new();
    for frame in of_kind(&undisturbed, "frame") {
        expected_frames.insert(
            (frame["beast"].to_string(), frame["frame"].as_u64()),
            without(&["event", "pulse", "expects"], frame),
        );
    }
    expected_frames.retain(|_, frame| frame["status"] != "deleted");
    let mut frames: Vec<_> = frames.into_iter().map(|frame| without(&[], frame)).collect();
    frames.sort_by_key(|frame| frame["beast"].to_string());
    assert_eq!(frames, expected_frames.into_values().collect::<Vec<_>>());

    let mut expected_actions: Vec<_> =
        of_kind(&undisturbed, "action").into_iter().map(|action| without(&["id"], action)).collect();
    expected_actions.sort_by_key(|action| action["beast"].to_string());
    assert_eq!(
        simulation.broker.actions.into_values().map(|action| without(&["id"], action)).collect::<Vec<_>>(),
        expected_actions
    );
    crashes
}

#[tokio::test]
async fn no_fault_loses_repeats_or_reorders_anything() {
    let (first, count) = (number_from("NEULER_TEST_FIRST_SEED", 0), number_from("NEULER_TEST_SEEDS", 30));
    let mut crashes = 0;
    for seed in first..first + count {
        crashes += std::panic::AssertUnwindSafe(simulate(seed))
            .catch_unwind()
            .await
            .unwrap_or_else(|_| panic!("seed {seed} failed"));
    }
    println!("{count} runs, {crashes} crashes");
    assert!(crashes > 0);
}
