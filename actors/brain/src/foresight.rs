//! Fetching memory ahead of its use.
//!
//! With many beasts, an organ's time goes to waiting for main memory, one pointer after another. A short loop that only
//! reads what the next steps will need lets the processor wait for many at once. It changes no result.

/// Steps looked at in one go: few enough that what they need stays in the nearest cache.
pub const WINDOW: usize = 64;

pub fn fetch<T: Copy>(value: &T) {
    std::hint::black_box(*value);
}
