//! The beasts as they are now.

use std::collections::BTreeMap;

use neuler_brain::episodic::Episodic;
use neuler_brain::genome::{Genome, Reflex};
use neuler_brain::orientation::{Attention, Orientation};
use neuler_brain::perception::Perception;
use neuler_brain::reflexes::Reflexes;
use neuler_brain::view::{FrameView, Named};
use neuler_brain::{ImageId, Lexicon, NodeId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Answer, admit, chosen, json, living};
use crate::engine::Engine;
use crate::fleet::Fleet;
use crate::limits::PAGE_ROWS;
use crate::store::{Save, Shelving};

/// The most sampled stimuli that each node of the tree shows.
const STIMULI_PER_NODE: usize = 50;

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Only names that hold this text
    #[arg(long)]
    pub search: Option<String>,
    /// Start after this name
    #[arg(long)]
    pub after: Option<String>,
    /// [default: 100]
    #[arg(long)]
    pub limit: Option<usize>,
}

impl Search {
    pub(super) fn limit(&self) -> usize {
        self.limit.unwrap_or(100).min(PAGE_ROWS)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct One {
    pub beast: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OneOrDefault {
    pub beast: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestMode {
    pub beast: String,
    pub on: bool,
}

pub async fn list(engine: &Engine, search: Search) -> Answer {
    let (world, limit) = (engine.world(), search.limit());
    let wanted = search.search.as_deref().map(str::to_lowercase).filter(|wanted| !wanted.is_empty());
    let mut found: Vec<_> =
        chosen(engine, None).await?.into_iter().map(|id| (world.lexicon.beasts.name(id), id)).collect();
    found.retain(|(name, _)| wanted.as_ref().is_none_or(|wanted| name.to_lowercase().contains(wanted)));
    let total = found.len();
    found.retain(|(name, _)| search.after.as_deref().is_none_or(|after| *name > after));
    let more = found.len() > limit;
    if more {
        found.select_nth_unstable(limit);
        found.truncate(limit);
    }
    found.sort_unstable();
    let ids: Vec<_> = found.iter().map(|&(_, id)| id).collect();
    let nodes = move |perception: &mut Perception| ids.iter().map(|&id| perception.bodies[id].node).collect::<Vec<_>>();
    let nodes = engine.core.lock().await.brain.visit(nodes).await?;
    let beasts = found.iter().zip(nodes).map(|(&(name, id), node)| {
        json!({ "beast": name, "genome": world.genome(id).name, "node": node.map(|node| Named(&world.lexicon, node)) })
    });
    json(&json!({ "beasts": beasts.collect::<Vec<_>>(), "total": total, "more": more }))
}

pub async fn show(engine: &Engine, One { beast: name }: One) -> Answer {
    let id = living(engine, &name).await?;
    let core = engine.core.lock().await;
    let (world, now, brain) = (core.world.clone(), core.brain.pulse(), &core.brain);
    let body = brain.visit(move |perception: &mut Perception| perception.bodies[id].clone()).await?;
    let attention = brain.visit(move |orientation: &mut Orientation| orientation.attentions[id].clone()).await?;
    let held = brain.visit(move |reflexes: &mut Reflexes| reflexes.arcs[id].held.clone()).await?;
    let remembered = brain.visit(move |episodic: &mut Episodic| {
        let memory = &episodic.memories[id];
        let advice: Vec<_> =
            held.iter().take(PAGE_ROWS).map(|held| (held.clone(), episodic.advice_for(id, held))).collect();
        (memory.open_frame().copied(), memory.recent.len() as u64, memory.actions_fired, advice)
    });
    let (open, recent, actions, held) = remembered.await?;
    let stored = core.writer.visit(move |store| Ok(store.frame_count(id)));
    drop(core);

    let (lexicon, genome) = (&*world.lexicon, world.genome(id));
    let vitals = genome.vitals.iter().zip(body.vitals(genome, now)).map(|(vital, (_, value))| {
        let name = lexicon.vitals.name(vital.id);
        json!({ "name": name, "value": value, "range": vital.range, "norm": vital.norm, "best": vital.best })
    });
    let delayed = held.iter().filter_map(|(held, choice)| {
        let (action, stimulus) = (lexicon.actions.name((*choice)?.action), Named(lexicon, held.pair.image));
        Some(json!({ "action": action, "source": (*choice)?.source, "stimulus": stimulus, "due_pulse": held.due, "frame": held.frame }))
    });
    json(&json!({
        "beast": name,
        "genome": genome.name,
        "pulse": now,
        "node": body.node.map(|node| Named(lexicon, node)),
        "importance": body.importance(genome, now),
        "test_mode": attention.test_mode.unwrap_or(world.setup.test_mode),
        "vitals": vitals.collect::<Vec<_>>(),
        "tree": tree(lexicon, genome, &attention, body.node),
        "delayed": delayed.collect::<Vec<_>>(),
        "open_frame": open.map(|frame| FrameView::new(lexicon, &name, &frame)),
        "wait_ends_pulse": open.map(|frame| frame.opened_pulse + genome.response_waiting_period),
        "frames": stored.await? + recent,
        "actions": actions,
    }))
}

fn tree(lexicon: &Lexicon, genome: &Genome, attention: &Attention, active: Option<NodeId>) -> Vec<Value> {
    let mut nodes: BTreeMap<_, Vec<_>> = active.into_iter().map(|node| (node, Vec::new())).collect();
    for (pair, known) in &attention.pairs {
        nodes.entry(pair.node).or_default().push((pair.image, *known));
    }
    let branches = nodes.into_iter().map(|(node, mut stimuli)| {
        stimuli.sort_unstable_by_key(|(image, known)| (std::cmp::Reverse(known.samples), *image));
        let stimuli = stimuli.iter().take(STIMULI_PER_NODE).map(|(image, known)| {
            let age = match known {
                _ if known.samples < genome.or_well_known => "unfamiliar",
                _ if known.run >= genome.habituation => "settled",
                _ => "attended",
            };
            json!({ "stimulus": Named(lexicon, *image), "samples": known.samples, "run": known.run, "age": age })
        });
        json!({ "node": Named(lexicon, node), "active": Some(node) == active, "stimuli": stimuli.collect::<Vec<_>>() })
    });
    branches.collect()
}

/// What a beast of this name is, or would be, built from.
pub fn genome(engine: &Engine, OneOrDefault { beast }: OneOrDefault) -> Answer {
    let world = engine.world();
    let (lexicon, genome) = (&*world.lexicon, world.genome_for(beast.as_deref().unwrap_or_default()));
    let stimuli = genome.stimuli.iter().map(|(&image, stimulus)| {
        (lexicon.images.name(image), json!({ "valence": stimulus.valence, "salience": stimulus.salience }))
    });
    let actions = genome.actions.iter().map(|(&action, traits)| {
        (lexicon.actions.name(action), json!({ "learnable": traits.learnable, "research": traits.research }))
    });
    let on_stimuli =
        genome.reflexes.iter().flat_map(|(&image, rivals)| rivals.iter().map(move |reflex| (Some(image), reflex)));
    let mut reflexes: Vec<_> = on_stimuli.chain(genome.drives.iter().map(|drive| (None, drive))).collect();
    reflexes.sort_by_key(|(_, reflex)| reflex.line);
    json(&json!({
        "genome": genome.name,
        "response_waiting_period": genome.response_waiting_period,
        "or_block_pulses": genome.or_block_pulses,
        "or_well_known": genome.or_well_known,
        "habituation": genome.habituation,
        "tolerance": genome.tolerance,
        "vitals": genome.vitals.iter().map(|vital| lexicon.vitals.name(vital.id)).collect::<Vec<_>>(),
        "stimuli": stimuli.collect::<BTreeMap<_, _>>(),
        "actions": actions.collect::<BTreeMap<_, _>>(),
        "reflexes": reflexes.iter().map(|&(image, reflex)| reflex_view(lexicon, genome, image, reflex)).collect::<Vec<_>>(),
    }))
}

pub(super) fn reflex_view(lexicon: &Lexicon, genome: &Genome, image: Option<ImageId>, reflex: &Reflex) -> Value {
    let names: Vec<_> = reflex.candidates.iter().map(|&action| lexicon.actions.name(action)).collect();
    json!({
        "genome": genome.name,
        "line": reflex.line,
        "stimuli": image.into_iter().flat_map(|image| lexicon.stimuli(image)).collect::<Vec<_>>(),
        "state": reflex.state,
        "contexts": reflex.contexts,
        "action": names[0],
        "alternatives": names[1..],
    })
}

pub async fn set_test_mode(fleet: &Fleet, engine: &Engine, request: TestMode) -> Answer {
    let id = admit(fleet, engine, &request.beast)?;
    let mut core = engine.core.lock().await;
    let mut beast = core.check_out(id).await?;
    beast.attention.test_mode = Some(request.on);
    let safe = core.replace(vec![Save { id, beast, frames: Shelving::Append(Vec::new()) }]).await?;
    drop(core);
    safe.await?;
    json(&request)
}
