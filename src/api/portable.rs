//! A whole beast as one file, which any store can take in.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use neuler_brain::perception::Perception;
use neuler_brain::{Beast, Frame, Lexicon, Names, Relabel};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::beasts::One;
use super::correct::Pages;
use super::{Answer, ApiError, admit, json, living};
use crate::engine::Engine;
use crate::fleet::Fleet;
use crate::store::codec::{self, FORMAT};
use crate::store::{Save, Shelving};

const MAGIC: &[u8] = b"neuler-beast\n";

#[derive(Serialize, Deserialize)]
struct Portable {
    name: String,
    /// Only the names that this beast uses.
    names: Names,
    beast: Beast,
    frames: Vec<Frame>,
}

/// The answer to `export`, and the request to `import`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parcel {
    pub beast: String,
    /// Base64.
    pub file: String,
    /// Overwrite a beast of that name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replace: bool,
}

impl Parcel {
    /// With no `name`, the beast keeps the one that it had.
    pub fn of(file: &[u8], name: Option<String>, replace: bool) -> Result<Self, ApiError> {
        Ok(Self { beast: name.map_or_else(|| open(file), Ok)?, file: STANDARD.encode(file), replace })
    }

    pub fn bytes(&self) -> Result<Vec<u8>, ApiError> {
        STANDARD.decode(&self.file).map_err(|_| ApiError::bad("`file` is not base64"))
    }
}

impl Portable {
    fn relabel(&mut self, from: &Lexicon, to: &Lexicon) -> Result<(), ApiError> {
        let labels = Relabel::new(from, to);
        self.beast.relabel(&labels);
        self.frames.iter_mut().for_each(|frame| frame.relabel(&labels));
        labels.is_complete().then_some(()).ok_or_else(|| ApiError::bad("the beast's file lacks some of its names"))
    }
}

fn open<T: serde::de::DeserializeOwned>(file: &[u8]) -> Result<T, ApiError> {
    let Some((format, sealed)) = file.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk) else {
        return Err(ApiError::bad("that is not a file made by `neuler export`"));
    };
    if u32::from_le_bytes(*format) > FORMAT {
        return Err(ApiError::bad("the beast's file has a newer format; upgrade neuler"));
    }
    codec::open(MAGIC, sealed).map_err(|_| ApiError::bad("the beast's file is damaged or cut short"))
}

pub async fn export(engine: &Engine, One { beast: name }: One) -> Answer {
    let id = living(engine, &name).await?;
    let mut core = engine.core.lock().await;
    let (mut beast, world) = (core.check_out(id).await?, core.world.clone());
    beast.depart(world.genome(id), core.brain.pulse());
    let (mut pages, mut blocks) = (Pages::of(&core.writer, id), Vec::new());
    while let Some(page) = pages.next().await? {
        blocks.extend(page);
    }
    drop(core);
    let pack = move || {
        let mut portable = Portable { name: name.clone(), names: Names::default(), beast, frames: Vec::new() };
        for packed in blocks {
            portable.frames.extend(packed.frames()?);
        }
        let own = Lexicon::default();
        portable.relabel(&world.lexicon, &own)?;
        portable.names = own.since(Default::default());
        json(&Parcel::of(&[MAGIC, &FORMAT.to_le_bytes(), &codec::seal(MAGIC, &portable)].concat(), Some(name), false)?)
    };
    tokio::task::spawn_blocking(pack).await.map_err(ApiError::failed)?
}

pub async fn import(fleet: &Fleet, engine: &Engine, parcel: Parcel) -> Answer {
    let (name, replace, world) = (parcel.beast.clone(), parcel.replace, engine.world());
    let most_stimuli = fleet.settings.limits.stimuli;
    let unpack = move || {
        let (mut portable, own): (Portable, _) = (open(&parcel.bytes()?)?, Lexicon::default());
        own.extend(&portable.names);
        let new = own.images.iter().filter(|(_, name)| world.lexicon.images.find(name).is_none()).count();
        crate::intake::check_room("stimuli", world.lexicon.images.count(), new, most_stimuli).map_err(ApiError::bad)?;
        portable.beast.arrive(0);
        portable.relabel(&own, &world.lexicon)?;
        Ok::<_, ApiError>(portable)
    };
    let Portable { mut beast, frames, .. } = tokio::task::spawn_blocking(unpack).await.map_err(ApiError::failed)??;
    let (id, count) = (admit(fleet, engine, &name)?, frames.len() + beast.memory.recent.len());

    let mut core = engine.core.lock().await;
    if !replace && core.brain.visit(move |perception: &mut Perception| perception.bodies[id].node.is_some()).await? {
        return Err(ApiError { code: 409, message: format!("`{name}` exists; choose another name, or replace it") });
    }
    beast.number_after(&core.brain.copy(&[id]).await?[0]);
    beast.arrive(core.brain.pulse());
    let safe = core.replace(vec![Save { id, beast, frames: Shelving::ReplaceAll(frames) }]).await?;
    drop(core);
    safe.await?;
    json(&json!({ "beast": name, "frames": count }))
}
