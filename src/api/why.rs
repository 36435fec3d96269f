//! Why a beast acted as it did.

use neuler_brain::episodic::Adviser;
use neuler_brain::view::Named;
use neuler_brain::{ActionKey, Node, Pair, Source};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::beasts::reflex_view;
use super::filter::Filter;
use super::frames::{find, views};
use super::rules::{knowledge, rule_view};
use super::{Answer, ApiError, json, living};
use crate::engine::Engine;
use crate::store::backup::RESTORE_BITS;

const FRAMES_SHOWN: usize = 10;

#[derive(Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Why {
    /// The id of an action
    #[arg(value_name = "ACTION_ID")]
    pub id: String,
}

/// The rules are as they stand now; the frames are those from before the action.
pub async fn why(engine: &Engine, Why { id }: Why) -> Answer {
    let key: ActionKey = id.parse().map_err(ApiError::bad)?;
    let world = engine.world();
    let lexicon = &*world.lexicon;
    let is_ours = (key.origin ^ world.origin) & !RESTORE_BITS == 0
        && lexicon.nodes.get(key.node).is_some()
        && key.image.is_none_or(|image| lexicon.images.get(image).is_some());
    let (true, Some(beast), Some(action)) =
        (is_ours, lexicon.beasts.get(key.beast), lexicon.actions.get(key.choice.action))
    else {
        return Err(ApiError::missing("no action of this store has that id"));
    };
    living(engine, beast).await?;
    let ((rules, arcs), genome) = (knowledge(engine, key.beast).await?, world.genome(key.beast));
    let adviser = Adviser { rules: &rules, genome, lexicon };

    let pair = key.image.map(|image| Pair { node: key.node, image });
    let reflex = match pair {
        Some(pair) => genome.reflex(lexicon, pair),
        None => genome
            .drives
            .iter()
            .find(|drive| drive.action() == key.choice.action && drive.holds(Node::of(lexicon, key.node))),
    };
    let candidates = reflex.map_or(vec![key.choice.action], |reflex| reflex.candidates.clone());
    let evidence = pair.and_then(|pair| Some((pair, adviser.experience(pair, &candidates)?)));
    let rule_views = evidence.iter().flat_map(|&(pair, situation)| {
        situation
            .rules
            .iter()
            .map(move |rule| rule_view(lexicon, beast, pair, situation, rule, Some(key.choice.action)))
    });
    let rule_views: Vec<_> = rule_views.collect();
    let link = pair.and_then(|pair| arcs.links.get(&pair)?.iter().find(|link| link.action == key.choice.action));
    let was_shown = evidence.is_some_and(|(_, situation)| situation.shown == Some(key.choice.action));

    let stimulus: Vec<String> =
        key.image.into_iter().flat_map(|image| lexicon.stimuli(image)).map(Into::into).collect();
    let mut behind =
        Filter { beast: Some(beast.into()), to_pulse: Some(key.pulse), before: key.frame, ..Filter::default() };
    let reason = match (key.choice.source, reflex) {
        (Source::Drive, _) => "A drive fired because its conditions had become true.".into(),
        (Source::Genetic, _) => "It is the genome's reflex, and experience offered nothing better.".into(),
        (Source::Conditioned, _) => format!("This stimulus has often come just before one whose reflex is {action}."),
        (Source::Learned, Some(reflex)) => {
            format!("Experience put it in place of {}.", lexicon.actions.name(reflex.action()))
        }
        (Source::Learned, None) if was_shown => "The operator demonstrated it.".into(),
        (Source::Learned, None) => {
            behind.action = stimulus.first().cloned();
            "The roles were swapped, and this is how the operator usually replies.".into()
        }
    };
    if behind.action.is_none() {
        behind.stimulus.clone_from(&stimulus);
        behind.node = evidence.map(|(_, situation)| Node::of(lexicon, situation.node).path());
    }
    let frames = if pair.is_some() { find(engine, &behind, FRAMES_SHOWN).await? } else { Vec::new() };
    let own = Filter { beast: behind.beast, frame: key.frame.into_iter().collect(), ..Filter::default() };
    let own = if key.frame.is_some() { find(engine, &own, 1).await? } else { Vec::new() };
    json(&json!({
        "id": id,
        "beast": beast,
        "pulse": key.pulse,
        "action": action,
        "source": key.choice.source,
        "node": Named(lexicon, key.node),
        "stimulus": stimulus,
        "reason": reason,
        "reflex": reflex.map(|reflex| reflex_view(lexicon, genome, key.image, reflex)),
        "link_strength": link.map(|link| link.strength),
        "borrowed_from": evidence.map(|(_, situation)| situation.node).filter(|&node| node != key.node).map(|node| Named(lexicon, node)),
        "rules": rule_views,
        "frame": views(lexicon, &own).first(),
        "frames": views(lexicon, &frames),
    }))
}
