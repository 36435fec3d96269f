//! BERT's uncased WordPiece.

use anyhow::{Context, Result};
use foldhash::HashMap;

use crate::librarian::terms;

const MAX_WORD_BYTES: usize = 100;

pub struct Tokenizer {
    pieces: HashMap<String, usize>,
    start: usize,
    end: usize,
    unknown: usize,
}

impl Tokenizer {
    /// `vocabulary` has a piece on each line.
    pub fn new(vocabulary: &str) -> Result<Self> {
        let pieces: HashMap<String, usize> = vocabulary.lines().map(str::to_owned).zip(0..).collect();
        let special = |name| pieces.get(name).copied().with_context(|| format!("vocab.txt has no {name}"));
        Ok(Self { start: special("[CLS]")?, end: special("[SEP]")?, unknown: special("[UNK]")?, pieces })
    }

    /// The first `limit` tokens, counting the two that frame them.
    pub fn encode(&self, text: &str, limit: usize) -> Vec<usize> {
        let folded = terms::fold(text);
        let words = folded.split_whitespace().flat_map(split_off_punctuation);
        let pieces = words.flat_map(|word| self.longest_pieces(word).unwrap_or(vec![self.unknown]));
        [self.start].into_iter().chain(pieces.take(limit.saturating_sub(2))).chain([self.end]).collect()
    }

    fn longest_pieces(&self, word: &str) -> Option<Vec<usize>> {
        let (mut rest, mut tokens) = (Some(word).filter(|word| word.len() <= MAX_WORD_BYTES)?, Vec::new());
        while !rest.is_empty() {
            let prefix = if tokens.is_empty() { "" } else { "##" };
            let piece = |end| Some((end, *self.pieces.get(&format!("{prefix}{}", rest.get(..end)?))?));
            let (end, token) = (1..=rest.len()).rev().find_map(piece)?;
            tokens.push(token);
            rest = &rest[end..];
        }
        Some(tokens)
    }
}

fn split_off_punctuation(run: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |letter: char| !letter.is_alphanumeric() || terms::is_ideograph(letter);
    let halves = run.split_inclusive(stands_alone).flat_map(move |part| {
        let (word, mark) = part.split_at(part.find(stands_alone).unwrap_or(part.len()));
        [word, mark]
    });
    halves.filter(|half| !half.is_empty())
}
