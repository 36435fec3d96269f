//! What a beast has learned, and why it acted as it did.

use neuler_brain::episodic::{Adviser, Episodic, Replies, Rule, Rules, Situation};
use neuler_brain::reflexes::{Arcs, Reflexes};
use neuler_brain::view::Named;
use neuler_brain::{ActionId, ActionKey, BeastId, Choice, Class, Lexicon, Node, Pair, Source, World};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::beasts::reflex_view;
use super::filter::{Filter, one_or_many};
use super::frames::{find, views};
use super::{Answer, ApiError, chosen, json, living};
use crate::engine::Engine;
use crate::limits::PAGE_ROWS;
use crate::store::backup::RESTORE_BITS;

const FRAMES_SHOWN: usize = 10;

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Which {
    #[arg(long)]
    pub beast: Option<String>,
    /// Repeat it for a combination
    #[arg(long)]
    #[serde(deserialize_with = "one_or_many")]
    pub stimulus: Vec<String>,
    #[arg(long)]
    pub action: Option<String>,
}

#[derive(Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Why {
    /// The id of an action
    #[arg(value_name = "ACTION_ID")]
    pub id: String,
}

#[derive(Default, Serialize)]
pub struct Learned {
    pub rules: Vec<Value>,
    pub teacher_rules: Vec<Value>,
    pub links: Vec<Value>,
    pub more: bool,
}

pub async fn list(engine: &Engine, which: Which) -> Answer {
    let (world, mut learned) = (engine.world(), Learned::default());
    for id in chosen(engine, which.beast.as_deref()).await? {
        let (rules, arcs) = knowledge(engine, id).await?;
        learned.add(&world, id, &rules, &arcs, &which)?;
        if learned.more {
            break;
        }
    }
    json(&learned)
}

async fn knowledge(engine: &Engine, id: BeastId) -> Result<(Rules, Arcs), ApiError> {
    let core = engine.core.lock().await;
    let rules = core.brain.visit(move |episodic: &mut Episodic| episodic.memories[id].rules.clone()).await?;
    Ok((rules, core.brain.visit(move |reflexes: &mut Reflexes| reflexes.arcs[id].clone()).await?))
}

impl Learned {
    pub fn add(
        &mut self,
        world: &World,
        id: BeastId,
        rules: &Rules,
        arcs: &Arcs,
        which: &Which,
    ) -> Result<(), ApiError> {
        let (lexicon, genome, beast) = (&*world.lexicon, world.genome(id), world.lexicon.beasts.name(id));
        let filter = Filter { stimulus: which.stimulus.clone(), action: which.action.clone(), ..Filter::default() };
        let (matcher, adviser) = (filter.compile(lexicon)?, Adviser { rules, genome, lexicon });

        for (_, (&image, known)) in by_name(&rules.stimuli, |image| lexicon.images.name(*image)) {
            if self.rules.len() + self.teacher_rules.len() >= PAGE_ROWS {
                self.more = true;
                break;
            }
            for situation in &known.situations {
                let pair = Pair { node: situation.node, image };
                let genetic = genome
                    .reflex(lexicon, pair)
                    .map(|reflex| Choice { action: reflex.action(), source: Source::Genetic });
                let chosen = adviser.advise(pair, genetic, false).map(|choice| choice.action);
                for rule in situation.rules.iter().filter(|rule| matcher.matches_rule(pair, rule.action)) {
                    self.rules.push(rule_view(lexicon, beast, pair, situation, rule, chosen));
                }
            }
            if which.action.is_none() && (which.stimulus.is_empty() || matcher.image() == Some(image)) {
                self.teacher_rules.extend(teacher_view(
                    lexicon,
                    beast,
                    "stimulus",
                    json!(Named(lexicon, image)),
                    &known.replies,
                ));
            }
        }
        for (action, (_, replies)) in by_name(&rules.replies_to_actions, |action| lexicon.actions.name(*action)) {
            if which.stimulus.is_empty() && which.action.as_deref().is_none_or(|wanted| wanted == action) {
                self.teacher_rules.extend(teacher_view(lexicon, beast, "action", json!(action), replies));
            }
        }
        let linked = by_name(&arcs.links, |pair| (lexicon.images.name(pair.image), pair.node));
        for (_, (&pair, links)) in linked.into_iter().take(PAGE_ROWS) {
            self.links.extend(links.iter().filter(|link| matcher.matches_rule(pair, Some(link.action))).map(|link| {
                json!({
                    "beast": beast, "node": Named(lexicon, pair.node), "stimulus": Named(lexicon, pair.image),
                    "action": lexicon.actions.name(link.action), "strength": link.strength,
                    "fires": link.strength >= genome.conditioning.threshold,
                })
            }));
        }
        Ok(())
    }
}

fn by_name<'m, K: 'm, V: 'm, N: Ord>(
    map: impl IntoIterator<Item = (&'m K, &'m V)>,
    name: impl Fn(&K) -> N,
) -> Vec<(N, (&'m K, &'m V))> {
    let mut entries: Vec<_> = map.into_iter().map(|entry| (name(entry.0), entry)).collect();
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    entries
}

fn rule_view(
    lexicon: &Lexicon,
    beast: &str,
    pair: Pair,
    situation: &Situation,
    rule: &Rule,
    chosen: Option<ActionId>,
) -> Value {
    let [bad, neutral, good] = rule.counts;
    let leads_to = rule.leads_to().and_then(|sequel| sequel.pair()).map(|next| Named(lexicon, next.image));
    json!({
        "beast": beast,
        "node": Named(lexicon, situation.node),
        "stimulus": Named(lexicon, pair.image),
        "action": rule.action.map(|action| lexicon.actions.name(action)),
        "frames": rule.tries(),
        "good": good,
        "neutral": neutral,
        "bad": bad,
        "mean_outcome": (rule.tries() > 0).then(|| rule.outcome_sum / rule.tries() as f64),
        "chance_good": (f64::from(rule.belief[Class::Good as usize]) * 1000.0).round() / 1000.0,
        "leads_to": leads_to,
        "demonstrated": rule.action.is_some() && rule.action == situation.shown,
        "chosen": rule.action.is_some() && rule.action == chosen,
    })
}

fn teacher_view(lexicon: &Lexicon, beast: &str, key: &str, cue: Value, replies: &Replies) -> Option<Value> {
    let counts =
        replies.counts().into_iter().map(|(reply, count)| json!({ "reply": Named(lexicon, reply), "frames": count }));
    let expects = Named(lexicon, replies.expected()?);
    Some(json!({ "beast": beast, key: cue, "expects": expects, "replies": counts.collect::<Vec<_>>() }))
}

/// The reply that the beast expects to a stimulus or, failing that, to an action.
pub async fn expect(engine: &Engine, which: Which) -> Answer {
    let (Some(beast), false) = (&which.beast, which.stimulus.is_empty() && which.action.is_none()) else {
        return Err(ApiError::bad("name the beast, and a stimulus or an action"));
    };
    let (id, world) = (living(engine, beast).await?, engine.world());
    let lexicon = &*world.lexicon;
    let image = lexicon.images.find(&Lexicon::image_name(&which.stimulus));
    let action = which.action.as_deref().and_then(|name| lexicon.actions.find(name));
    let replies = move |episodic: &mut Episodic| episodic.memories[id].rules.replies(image, action).cloned();
    let replies = engine.core.lock().await.brain.visit(replies).await?.unwrap_or_default();
    let (key, cue) =
        if which.stimulus.is_empty() { ("action", json!(which.action)) } else { ("stimulus", json!(which.stimulus)) };
    let unknown = || json!({ "beast": beast, key: cue, "expects": null, "replies": [] });
    json(&teacher_view(lexicon, beast, key, cue.clone(), &replies).unwrap_or_else(unknown))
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
