//! Forgetting and editing. The rules are then rebuilt from the frames that are left, so no trace of the old ones stays.

use neuler_brain::view::FrameView;
use neuler_brain::{Beast, BeastId, Event, Frame, Lexicon, Status, check_name, hint};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::filter::{Filter, one_or_many};
use super::pages::Pages;
use super::{Answer, ApiError, json, living};
use crate::engine::Engine;
use crate::store::{Save, Shelving};

/// A larger correction is told only in its answer.
const MOST_ANNOUNCED: usize = 1000;

#[derive(Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: Filter,
    /// The whole beast
    #[arg(long)]
    #[serde(default)]
    pub all: bool,
}

#[derive(Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    #[arg(long)]
    pub beast: String,
    #[arg(long)]
    pub frame: u64,
    #[arg(long)]
    pub action: Option<String>,
    #[arg(long)]
    #[serde(default, deserialize_with = "one_or_many")]
    pub reply: Vec<String>,
    #[arg(long, allow_negative_numbers = true)]
    pub effect: Option<f64>,
}

pub async fn forget(engine: &Engine, Forget { filter, all }: Forget) -> Answer {
    let name = filter.beast.as_deref().ok_or_else(|| ApiError::bad("name the beast that is to forget"))?;
    if all != (filter == Filter { beast: filter.beast.clone(), ..Filter::default() }) {
        return Err(ApiError::bad(
            "say what to forget: frames, a rule's stimulus or action, or `all` and nothing else",
        ));
    }
    let (id, world) = (living(engine, name).await?, engine.world());
    let matcher = filter.compile(&world.lexicon)?;
    let prepare = |beast: &mut Beast| {
        if beast.memory.open_frame().is_some_and(|frame| matcher.matches(frame)) {
            beast.attention.interrupt();
        }
        if filter.names_rules() {
            beast.forget_rules(world.genome(id), |pair, action| matcher.matches_rule(pair, action));
        }
    };
    let delete = |frame: &Frame| matcher.matches(frame).then_some(Frame { status: Status::Deleted, ..*frame });
    let (count, _) = correct(engine, id, prepare, delete, all).await?;
    json(&json!({ "beast": name, "frames_deleted": count }))
}

pub async fn edit(engine: &Engine, edit: Edit) -> Answer {
    let (id, world) = (living(engine, &edit.beast).await?, engine.world());
    let (lexicon, genome) = (&*world.lexicon, world.genome(id));
    let action = edit.action.as_deref().map(|name| {
        let known = || genome.actions.keys().map(|&action| lexicon.actions.name(action));
        let unknown =
            || ApiError::bad(format!("the genome has no action `{name:.64}`; {}", hint::instead_of(name, known())));
        lexicon.actions.find(name).filter(|action| genome.actions.contains_key(action)).ok_or_else(unknown)
    });
    let action = action.transpose()?;
    edit.reply.iter().try_for_each(|name| check_name(name)).map_err(ApiError::bad)?;
    if edit.effect.is_some_and(|effect| !(0.0..=neuler_brain::LARGEST_NUMBER).contains(&effect.abs())) {
        return Err(ApiError::bad("the effect must lie between -1e15 and 1e15"));
    }
    let change = |frame: &Frame| {
        (frame.number == edit.frame && frame.is_complete() && !frame.held).then(|| {
            let reply = (!edit.reply.is_empty()).then(|| lexicon.images.intern(&Lexicon::image_name(&edit.reply)));
            Frame {
                action: action.or(frame.action),
                response: reply.or(frame.response),
                status: if reply.is_some() { Status::Answered } else { frame.status },
                diff_after: edit.effect.map_or(frame.diff_after, |effect| frame.diff_before + effect),
                ..*frame
            }
        })
    };
    let (_, changed) = correct(engine, id, |_| {}, change, false).await?;
    let missing = || ApiError::missing(format!("{} has no complete frame {}", edit.beast, edit.frame));
    json(&FrameView::new(lexicon, &edit.beast, changed.first().ok_or_else(missing)?))
}

/// `change` returns a frame's new form, with the status `Deleted` to remove it. Returns the count, and the first few.
async fn correct(
    engine: &Engine,
    id: BeastId,
    prepare: impl FnOnce(&mut Beast),
    change: impl Fn(&Frame) -> Option<Frame>,
    erase: bool,
) -> Result<(usize, Vec<Frame>), ApiError> {
    let mut core = engine.core.lock().await;
    let (mut beast, world) = (core.check_out(id).await?, core.world.clone());
    prepare(&mut beast);
    beast.memory.restart_rules();
    let (mut count, mut changed, mut rewrites) = (0, Vec::new(), Vec::new());
    let mut revise = |beast: &mut Beast, frames: &mut Vec<Frame>| {
        let before = count;
        frames.retain_mut(|frame| {
            if let Some(new) = change(frame) {
                (*frame, count) = (new, count + 1);
                beast.unsettle(frame.pair);
                changed.extend((count <= MOST_ANNOUNCED).then_some(new));
            }
            beast.memory.rules.fold(world.genome(id), &world.lexicon, frame);
            frame.status != Status::Deleted
        });
        count > before
    };
    let mut pages = Pages::of(&core.writer, id);
    while let Some(page) = pages.next().await? {
        for packed in page {
            let mut frames = packed.frames()?;
            if revise(&mut beast, &mut frames) {
                rewrites.push((packed.block.id, frames));
            }
        }
    }
    let mut recent = std::mem::take(&mut beast.memory.recent);
    revise(&mut beast, &mut recent);
    beast.memory.recent = recent;
    if erase {
        beast.erase();
    }
    let pulse = core.brain.pulse();
    let safe = core.replace(vec![Save { id, beast, frames: Shelving::Rewrite(rewrites) }]).await?;
    drop(core);
    safe.await?;
    engine.announce(changed.iter().map(|frame| Event::of_frame(id, pulse, *frame)).collect());
    Ok((count, changed))
}
