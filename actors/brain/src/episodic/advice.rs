//! Memory's advice: the action to put in a reflex's place. No choice here is random.

use super::frame::{Class, Sequel};
use super::rule::Rule;
use super::rules::{Rules, Situation};
use crate::event::{Choice, Source};
use crate::genome::Genome;
use crate::lexicon::{ActionId, ImageId, Lexicon, Pair};
use crate::node::Node;

/// What the next episode is worth now.
const DISCOUNT: f32 = 0.9;
/// Episodes looked ahead.
const CHAIN_DEPTH: u32 = 3;
/// Tries spent on finding out whether a costly step pays later.
const CHAIN_PATIENCE: u64 = 12;

pub struct Adviser<'a> {
    pub rules: &'a Rules,
    pub genome: &'a Genome,
    pub lexicon: &'a Lexicon,
}

impl<'a> Adviser<'a> {
    /// Only an `attended` stimulus leaves a frame, so only then is a new action worth trying.
    pub fn advise(&self, pair: Pair, reflex: Option<Choice>, attended: bool) -> Option<Choice> {
        let learned = match reflex {
            Some(Choice { action, source: Source::Genetic }) => self
                .genome
                .reflex(self.lexicon, pair)
                .filter(|reflex| reflex.candidates.len() > 1 && reflex.action() == action)
                .and_then(|reflex| self.pick(pair, &reflex.candidates, attended))
                .filter(|&picked| picked != action),
            Some(_) => self.demonstrated(pair),
            None => self.demonstrated(pair).or_else(|| self.in_kind(pair)),
        };
        learned.map(|action| Choice { action, source: Source::Learned }).or(reflex)
    }

    /// The pair's own experience of any of `actions`, or else that of the nearest node that has some.
    pub fn experience(&self, pair: Pair, actions: &[ActionId]) -> Option<&'a Situation> {
        self.nearest(pair, |situation| actions.iter().any(|&action| situation.rule(action).is_some()))
    }

    fn nearest(&self, pair: Pair, useful: impl Fn(&Situation) -> bool) -> Option<&'a Situation> {
        let situations = &self.rules.stimuli.get(&pair.image)?.situations;
        let own = situations.iter().find(|situation| situation.node == pair.node && useful(situation));
        own.or_else(|| {
            let distance =
                |other: &&Situation| Node::of(self.lexicon, pair.node).distance(Node::of(self.lexicon, other.node));
            situations.iter().filter(|situation| useful(situation)).min_by_key(distance)
        })
    }

    fn demonstrated(&self, pair: Pair) -> Option<ActionId> {
        let shown = self.nearest(pair, |situation| situation.shown.is_some())?.shown?;
        (self.genome.is_learnable(shown) && !self.is_discouraged(pair, shown)).then_some(shown)
    }

    /// The roles are swapped: the operator does what the beast does, and the beast replies as the operator would.
    fn in_kind(&self, pair: Pair) -> Option<ActionId> {
        let usual_reply = self.usual_reply_to_namesake(pair.image)?;
        self.genome.shown_by(usual_reply).filter(|&action| !self.is_discouraged(pair, action))
    }

    pub fn usual_reply_to_namesake(&self, stimulus: ImageId) -> Option<ImageId> {
        self.rules.replies_to_actions.get(self.genome.namesakes.get(&stimulus)?)?.expected()
    }

    fn is_discouraged(&self, pair: Pair, action: ActionId) -> bool {
        let rule = self.experience(pair, &[action]).and_then(|situation| situation.rule(action));
        rule.is_some_and(|rule| rule.likeliest() == Class::Bad)
    }

    fn pick(&self, pair: Pair, candidates: &[ActionId], attended: bool) -> Option<ActionId> {
        let situation = self.experience(pair, candidates)?;
        let untried = Rule::new(None);
        let rule = |action: ActionId| situation.rule(action).unwrap_or(&untried);
        let (scale, usual) = (scale(situation), self.usual_sequel_worth(situation));
        let worth = |action| {
            let onward = usual.map(|usual| rule(action).leads_to().map_or(usual, |to| self.worth(to, CHAIN_DEPTH)));
            rule(action).value(scale) + DISCOUNT * onward.unwrap_or(0.0)
        };
        // A tie goes to the first in the genome, and so to the reflex's own action.
        let ranked = candidates.iter().map(|&action| (action, worth(action)));
        let (best, _) = ranked.reduce(|best, other| if other.1 > best.1 { other } else { best })?;
        if !attended || self.satisfies(rule(best)) {
            return Some(best);
        }
        let best_works = rule(best).may_be_good();
        let is_open = |rule: &Rule| rule.tries() == 0 || (!best_works && rule.doubt > 0.5);
        let may_pay_later = |other: &Rule| {
            let Some(next) = other.sequel.pair().filter(|&next| Some(next) != rule(best).sequel.pair()) else {
                return false;
            };
            let hope = |rule: &Rule| rule.value(scale) + DISCOUNT * self.worth(rule.sequel, CHAIN_DEPTH);
            !other.erratic
                && other.tries() < CHAIN_PATIENCE
                && (!self.is_explored(next) || hope(other) > hope(rule(best)))
        };
        let first = |wanted: &dyn Fn(&Rule) -> bool| candidates.iter().copied().find(|&action| wanted(rule(action)));
        if is_open(rule(best)) { Some(best) } else { first(&is_open).or_else(|| first(&may_pay_later)).or(Some(best)) }
    }

    fn satisfies(&self, rule: &Rule) -> bool {
        let enough = |level: f32| f64::from(level) >= self.genome.aspiration;
        rule.may_be_good() && rule.level(Class::Good).is_some_and(enough)
    }

    fn is_explored(&self, pair: Pair) -> bool {
        let Some(reflex) = self.genome.reflex(self.lexicon, pair) else { return true };
        self.rules.situation(pair).is_some_and(|situation| {
            situation.rules.iter().any(|rule| self.satisfies(rule))
                || reflex.candidates.iter().all(|&action| situation.rule(action).is_some())
        })
    }

    /// What follows an action that leads nowhere in particular. `None` when no action here leads anywhere special.
    fn usual_sequel_worth(&self, situation: &Situation) -> Option<f32> {
        let followed = || situation.rules.iter().filter(|rule| rule.sequel != Sequel::Unknown);
        let reliable = followed().find_map(Rule::leads_to)?;
        followed().find(|rule| rule.sequel.pair() != reliable.pair())?;
        let any_unreliable = followed().any(|rule| rule.leads_to().is_none());
        let sample = followed().filter(|rule| !any_unreliable || rule.leads_to().is_none());
        let (sum, count) =
            sample.fold((0.0, 0.0), |(sum, n), rule| (sum + self.worth(rule.sequel, CHAIN_DEPTH), n + 1.0));
        Some(sum / count)
    }

    /// What a sequel brings by itself, and what the best action there brings, and so on down the chain.
    fn worth(&self, sequel: Sequel, depth: u32) -> f32 {
        let Sequel::Stimulus { pair, felt } = sequel else { return 0.0 };
        let Some(situation) = self.rules.situation(pair) else { return felt };
        let scale = scale(situation);
        let onward = |rule: &Rule| rule.leads_to().filter(|_| depth > 1).map_or(0.0, |to| self.worth(to, depth - 1));
        let worths = situation.rules.iter().map(|rule| rule.value(scale) + DISCOUNT * onward(rule));
        felt + worths.reduce(f32::max).unwrap_or(0.0)
    }
}

fn scale(situation: &Situation) -> f32 {
    situation.rules.iter().map(Rule::largest_outcome).fold(f32::EPSILON, f32::max)
}
