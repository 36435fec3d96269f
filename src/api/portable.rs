//! A whole beast as one file, which any store can take in.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use neuler_brain::perception::Perception;
use neuler_brain::{Beast, Frame, Lexicon, Names, Relabel};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::beasts::One;
use super::pages::Pages;
use super::{Answer, ApiError, admit, json, living};
use crate::engine::Engine;
use crate::fleet::Fleet;
use crate::store::codec::{self, FORMAT};
use crate::store::{BLOCK_FRAMES, Columns, Save, Shelving};

const MAGIC: &[u8] = b"neuler-beast\n";

#[derive(Serialize, Deserialize)]
struct Portable<Frames = Vec<Columns>> {
    name: String,
    /// Only the names that this beast uses.
    names: Names,
    beast: Beast,
    frames: Frames,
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
        Ok(Self { beast: name.map_or_else(|| Sealed::of(file)?.open(), Ok)?, file: STANDARD.encode(file), replace })
    }

    pub fn bytes(&self) -> Result<Vec<u8>, ApiError> {
        STANDARD.decode(&self.file).map_err(|_| ApiError::bad("`file` is not base64"))
    }
}

struct Sealed<'a> {
    format: u32,
    bytes: &'a [u8],
}

impl<'a> Sealed<'a> {
    fn of(file: &'a [u8]) -> Result<Self, ApiError> {
        let Some((format, bytes)) = file.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk) else {
            return Err(ApiError::bad("that is not a file made by `neuler export`"));
        };
        match u32::from_le_bytes(*format) {
            format @ ..=FORMAT => Ok(Self { format, bytes }),
            _ => Err(ApiError::bad("the beast's file has a newer format; upgrade neuler")),
        }
    }

    fn open<T: serde::de::DeserializeOwned>(&self) -> Result<T, ApiError> {
        codec::open(MAGIC, self.bytes).map_err(|_| damaged())
    }

    fn portable(&self) -> Result<Portable, ApiError> {
        if self.format > 1 {
            return self.open();
        }
        let Portable::<Vec<Frame>> { name, names, beast, frames } = self.open()?;
        Ok(Portable { name, names, beast, frames: frames.chunks(BLOCK_FRAMES).map(Columns::of).collect() })
    }
}

fn damaged() -> ApiError {
    ApiError::bad("the beast's file is damaged or cut short")
}

fn relabelled(mut frames: Vec<Frame>, labels: &Relabel) -> Columns {
    frames.iter_mut().for_each(|frame| frame.relabel(labels));
    Columns::of(&frames)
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
        let (own, mut frames) = (Lexicon::default(), Vec::new());
        let labels = Relabel::new(&world.lexicon, &own);
        beast.relabel(&labels);
        for packed in blocks {
            frames.push(relabelled(packed.frames()?, &labels));
        }
        let portable = Portable { name: name.clone(), names: own.since(Default::default()), beast, frames };
        json(&Parcel::of(&[MAGIC, &FORMAT.to_le_bytes(), &codec::seal(MAGIC, &portable)].concat(), Some(name), false)?)
    };
    tokio::task::spawn_blocking(pack).await.map_err(ApiError::failed)?
}

pub async fn import(fleet: &Fleet, engine: &Engine, parcel: Parcel) -> Answer {
    let (name, replace, world) = (parcel.beast.clone(), parcel.replace, engine.world());
    let most_stimuli = fleet.settings.limits.stimuli;
    let unpack = move || {
        let (mut portable, own) = (Sealed::of(&parcel.bytes()?)?.portable()?, Lexicon::default());
        own.extend(&portable.names);
        let new = own.images.iter().filter(|(_, name)| world.lexicon.images.find(name).is_none()).count();
        crate::intake::check_room("stimuli", world.lexicon.images.count(), new, most_stimuli).map_err(ApiError::bad)?;
        portable.beast.arrive(0);
        let (labels, mut count) = (Relabel::new(&own, &world.lexicon), portable.beast.memory.recent.len());
        portable.beast.relabel(&labels);
        for columns in &mut portable.frames {
            let frames = columns.frames().ok_or_else(damaged)?;
            count += frames.len();
            *columns = relabelled(frames, &labels);
        }
        labels.is_complete().then_some((portable, count)).ok_or_else(damaged)
    };
    let (Portable { mut beast, frames, .. }, count) =
        tokio::task::spawn_blocking(unpack).await.map_err(ApiError::failed)??;
    let id = admit(fleet, engine, &name)?;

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
