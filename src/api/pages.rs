//! A beast's blocks in order, a few at a time.

use neuler_brain::BeastId;

use crate::store::{Block, Packed, StoreError, Writer};

/// The most that one turn on the store's thread reads.
pub const BLOCKS_AT_ONCE: usize = 32;

pub struct Pages {
    writer: Writer,
    beast: BeastId,
    after: u64,
    blocks: usize,
}

impl Pages {
    pub fn of(writer: &Writer, beast: BeastId) -> Self {
        Self { writer: writer.clone(), beast, after: 0, blocks: BLOCKS_AT_ONCE }
    }

    pub fn longer_by(self, blocks: usize) -> Self {
        Self { blocks: self.blocks + blocks, ..self }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Packed>>, StoreError> {
        self.next_of(|_| true).await
    }

    pub async fn next_of(
        &mut self,
        wanted: impl Fn(&Block) -> bool + Send + 'static,
    ) -> Result<Option<Vec<Packed>>, StoreError> {
        let Self { beast, after, blocks: most, .. } = *self;
        let page = self.writer.visit(move |store| {
            let blocks = store.blocks(beast);
            let rest = blocks[blocks.partition_point(|block| block.id <= after)..].iter().filter(|block| wanted(block));
            rest.take(most).map(|block| store.read_block(beast, *block)).collect::<Result<Vec<_>, _>>()
        });
        let page = page.await?;
        self.after = page.last().map_or(after, |packed| packed.block.id);
        Ok((!page.is_empty()).then_some(page))
    }
}
