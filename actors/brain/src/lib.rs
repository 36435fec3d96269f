//! The beasts: four organs, each a plain state machine inside a thin actor.
//!
//! Nothing here reads a clock, a socket or a disk, so the same input always gives the same result.

mod actor;
mod agenda;
mod batch;
mod beast;
mod brain;
pub mod episodic;
mod event;
mod foresight;
pub mod genome;
mod herd;
pub mod hint;
mod input;
mod itinerary;
mod lexicon;
mod node;
pub mod orientation;
pub mod perception;
pub mod reflexes;
mod relabel;
pub mod view;
mod world;

pub use actor::Organ;
pub use batch::Output;
pub use beast::Beast;
pub use brain::{Brain, BrainFailure};
pub use episodic::frame::{Class, Frame, Sequel, Status};
pub use event::{Action, ActionKey, Choice, Event, EventKind, Receipt, Role, Source, Trace};
pub use input::{Clock, Message, Round};
pub use lexicon::{ActionId, BeastId, ImageId, Lexicon, NameCounts, Names, NodeId, Pair, VitalId, check_name};
pub use node::{Node, State};
pub use relabel::Relabel;
pub use world::{GenomeSource, Setup, World};

pub type Pulse = u64;

/// Keeps every sum of pulses or of values far from overflow, and exact in JSON.
pub const LARGEST_NUMBER: f64 = 1e15;
