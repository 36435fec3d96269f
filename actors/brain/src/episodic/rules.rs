//! All that one beast's frames add up to. It is a fold over the log, so it can always be rebuilt from it.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::frame::{Class, Frame, Sequel};
use super::replies::Replies;
use super::rule::{CHANGE, Rule};
use super::trust::Trust;
use crate::foresight::{WINDOW, fetch};
use crate::genome::Genome;
use crate::lexicon::{ActionId, ImageId, Lexicon, NodeId, Pair};
use crate::relabel::Relabel;

/// A belief in a good outcome above which a failure is news.
const TRUSTED: f32 = 0.8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    pub stimuli: HashMap<ImageId, Known>,
    pub replies_to_actions: HashMap<ActionId, Replies>,
    trust: Trust,
}

/// What is known about one stimulus.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Known {
    pub situations: Vec<Situation>,
    pub replies: Replies,
}

/// What is known about one stimulus in one node.
#[derive(Clone, Serialize, Deserialize)]
pub struct Situation {
    pub node: NodeId,
    pub rules: Vec<Rule>,
    /// The action that the operator demonstrated last.
    pub shown: Option<ActionId>,
    /// The latest complete frame, so that recalling it needs no disk.
    pub latest: Option<Frame>,
    previous: Option<(Option<ActionId>, Class)>,
}

impl Rules {
    pub fn situation(&self, pair: Pair) -> Option<&Situation> {
        self.stimuli.get(&pair.image)?.situations.iter().find(|situation| situation.node == pair.node)
    }

    fn situation_mut(&mut self, pair: Pair) -> Option<&mut Situation> {
        self.stimuli.get_mut(&pair.image)?.situations.iter_mut().find(|situation| situation.node == pair.node)
    }

    /// The replies to a stimulus or, if there were none, to an action.
    pub fn replies(&self, stimulus: Option<ImageId>, action: Option<ActionId>) -> Option<&Replies> {
        let to_stimulus = stimulus.and_then(|stimulus| self.stimuli.get(&stimulus)).map(|known| &known.replies);
        to_stimulus.filter(|replies| replies.expected().is_some()).or_else(|| self.replies_to_actions.get(&action?))
    }

    pub fn expected_reply(&self, stimulus: ImageId, action: Option<ActionId>) -> Option<ImageId> {
        self.replies(Some(stimulus), action)?.expected()
    }

    /// Fetches what is known of these pairs and actions, one level of pointers at a time.
    pub(super) fn foresee<'a>(wanted: impl Iterator<Item = (&'a Self, Pair, Option<ActionId>)>) {
        let wanted: SmallVec<[_; WINDOW]> = wanted.collect();
        let look_up = |&(rules, pair, action): &(&'a Self, Pair, Option<ActionId>)| {
            let to_action = action.and_then(|action| rules.replies_to_actions.get(&action));
            Some((rules.stimuli.get(&pair.image)?, pair.node, to_action))
        };
        let found: SmallVec<[_; WINDOW]> = wanted.iter().filter_map(look_up).collect();
        for &(known, _, to_action) in &found {
            for situation in &known.situations {
                fetch(&(situation.node, situation.latest.is_some(), situation.rules.len()));
            }
            if let Some(to_action) = to_action {
                to_action.foresee();
                known.replies.foresee();
            }
        }
        for &(known, node, _) in &found {
            let Some(situation) = known.situations.iter().find(|situation| situation.node == node) else { continue };
            for rule in &situation.rules {
                fetch(&(rule.action, rule.outcome_sum, rule.erratic));
            }
        }
    }

    /// Takes in a stored frame, as it was taken in piece by piece when it happened.
    pub fn fold(&mut self, genome: &Genome, lexicon: &Lexicon, frame: &Frame) {
        self.learn(genome, lexicon, frame);
        self.follow(frame);
    }

    pub(super) fn learn(&mut self, genome: &Genome, lexicon: &Lexicon, frame: &Frame) {
        let Some(outcome) = frame.outcome() else { return };
        let known = self.stimuli.entry(frame.pair.image).or_default();
        let node = frame.pair.node;
        let situation = find_or_add(
            &mut known.situations,
            |situation| situation.node == node,
            || Situation { node, rules: Vec::new(), shown: None, latest: None, previous: None },
        );
        situation.latest = Some(*frame);
        if !frame.teaches() {
            return;
        }
        situation.observe(frame.action, Class::of(outcome, genome.tolerance), outcome, &mut self.trust);
        let Some(reply) = frame.response else { return };
        if let Some(shown) = genome.shown_by(reply).filter(|_| genome.reflex(lexicon, frame.pair).is_none()) {
            situation.shown = Some(shown);
            situation.rule_mut(Some(shown)).endorse();
        }
        known.replies.add(reply);
        if let Some(action) = frame.action {
            self.replies_to_actions.entry(action).or_default().add(reply);
        }
    }

    pub(super) fn follow(&mut self, frame: &Frame) {
        if frame.teaches()
            && matches!(frame.sequel, Sequel::Quiet | Sequel::Stimulus { .. })
            && let Some(situation) = self.situation_mut(frame.pair)
        {
            situation.rule_mut(frame.action).follow(frame.sequel);
        }
    }

    /// Keeps the copy of a frame that changed after it ended up to date.
    pub(super) fn refresh(&mut self, frame: &Frame) {
        let latest = self.situation_mut(frame.pair).and_then(|situation| situation.latest.as_mut());
        if let Some(latest) = latest.filter(|latest| latest.number == frame.number) {
            *latest = *frame;
        }
    }

    pub(super) fn drop_copy_of(&mut self, frame: &Frame) {
        if let Some(situation) = self.situation_mut(frame.pair) {
            situation.latest.take_if(|latest| latest.number <= frame.number);
        }
    }

    /// Removes rules whose frames are gone. Replies are counted across rules, so those that they fed go whole.
    pub(super) fn remove(&mut self, genome: &Genome, unwanted: &impl Fn(Pair, Option<ActionId>) -> bool) {
        for (&image, known) in &mut self.stimuli {
            for situation in &mut known.situations {
                let pair = Pair { node: situation.node, image };
                for rule in situation.rules.extract_if(.., |rule| unwanted(pair, rule.action)) {
                    let demonstrated = situation.shown.take_if(|shown| Some(*shown) == rule.action);
                    known.replies.remove(|reply| rule.tries() > 0 || genome.shown_by(reply) == demonstrated);
                    rule.action.and_then(|action| self.replies_to_actions.remove(&action));
                }
            }
        }
    }

    pub(super) fn relabel(&mut self, labels: &Relabel) {
        let action = |action: Option<ActionId>| action.map(|action| labels.action(action));
        for known in self.stimuli.values_mut() {
            known.replies.relabel(labels);
            for situation in &mut known.situations {
                situation.node = labels.node(situation.node);
                situation.shown = action(situation.shown);
                situation.previous = situation.previous.map(|(previous, class)| (action(previous), class));
                situation.latest.iter_mut().for_each(|frame| frame.relabel(labels));
                for rule in &mut situation.rules {
                    rule.action = action(rule.action);
                    rule.sequel.relabel(labels);
                }
            }
        }
        self.replies_to_actions.values_mut().for_each(|replies| replies.relabel(labels));
        self.stimuli = self.stimuli.drain().map(|(image, known)| (labels.image(image), known)).collect();
        self.replies_to_actions = self.replies_to_actions.drain().map(|(id, to)| (labels.action(id), to)).collect();
    }
}

impl Situation {
    pub fn rule(&self, action: ActionId) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.action == Some(action))
    }

    fn rule_mut(&mut self, action: Option<ActionId>) -> &mut Rule {
        find_or_add(&mut self.rules, |rule| rule.action == action, || Rule::new(action))
    }

    fn observe(&mut self, action: Option<ActionId>, class: Class, outcome: f64, trust: &mut Trust) {
        if let Some((_, before)) = self.previous.replace((action, class)).filter(|(previous, _)| *previous == action) {
            trust.note_repeat(before != class);
        }
        let rule = self.rule_mut(action);
        let trusted = if rule.tries() > 0 { rule.belief[Class::Good as usize] } else { 0.0 };
        let failed = class != Class::Good;
        if trusted > TRUSTED {
            trust.note_trusted_action(failed);
        }
        rule.relax(if failed && trusted > 0.5 { CHANGE + trust.upheaval() } else { CHANGE });
        rule.observe(class, outcome, trust.noise());
        // When an action stops working, the world has probably changed for the others too.
        let lost = (trusted - rule.belief[Class::Good as usize]).max(0.0);
        for other in self.rules.iter_mut().filter(|other| other.action != action) {
            other.relax(CHANGE + (1.0 - CHANGE) * lost);
        }
    }
}

/// Grows by one at a time: these lists are short, and there are very many of them.
fn find_or_add<T>(list: &mut Vec<T>, wanted: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> &mut T {
    let index = list.iter().position(wanted).unwrap_or_else(|| {
        list.reserve_exact(1);
        list.push(make());
        list.len() - 1
    });
    &mut list[index]
}
