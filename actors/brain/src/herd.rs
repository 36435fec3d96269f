//! One organ's share of every beast.

use std::ops::{Index, IndexMut};

use crate::lexicon::BeastId;

/// A beast that was never written to reads as the default.
#[derive(Default)]
pub struct Herd<Part> {
    parts: Vec<Part>,
    unborn: Part,
}

impl<Part> Herd<Part> {
    pub fn iter(&self) -> impl Iterator<Item = (BeastId, &Part)> {
        (0..).map(BeastId).zip(&self.parts)
    }
}

impl<Part> Index<BeastId> for Herd<Part> {
    type Output = Part;

    fn index(&self, beast: BeastId) -> &Part {
        self.parts.get(usize::from(beast)).unwrap_or(&self.unborn)
    }
}

impl<Part: Default> IndexMut<BeastId> for Herd<Part> {
    fn index_mut(&mut self, beast: BeastId) -> &mut Part {
        let index = usize::from(beast);
        if index >= self.parts.len() {
            self.parts.resize_with(index + 1, Part::default);
        }
        &mut self.parts[index]
    }
}
