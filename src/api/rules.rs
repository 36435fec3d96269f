//! What a beast has learned.

use neuler_brain::episodic::{Adviser, Episodic, Replies, Rule, Rules, Situation};
use neuler_brain::reflexes::{Arcs, Reflexes};
use neuler_brain::view::Named;
use neuler_brain::{ActionId, BeastId, Choice, Class, Lexicon, Pair, Source, World};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::filter::{Filter, one_or_many};
use super::{Answer, ApiError, chosen, json, living};
use crate::engine::Engine;
use crate::limits::PAGE_ROWS;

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

pub(super) async fn knowledge(engine: &Engine, id: BeastId) -> Result<(Rules, Arcs), ApiError> {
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

pub(super) fn rule_view(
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
