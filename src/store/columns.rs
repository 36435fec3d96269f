//! A block of frames, field by field. Neighbouring frames are alike, so most fields take a byte or nothing.

use bytes::Bytes;
use neuler_brain::{Frame, Pair, Sequel, Status};
use serde::{Deserialize, Serialize};

const WORDS: usize = 16;
const STATUSES: [Status; 5] = [Status::Open, Status::Answered, Status::Expired, Status::Interrupted, Status::Deleted];

type Row = [u64; WORDS];

#[derive(Serialize, Deserialize)]
pub struct Columns {
    count: u8,
    first: Trend,
    columns: [Column; WORDS],
    values: Bytes,
}

/// Each value is stored as `(value - least) >> shift`, in `width` bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Column {
    least: i64,
    shift: u8,
    width: u8,
}

/// What a frame is stored as a difference from.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Trend {
    number: u64,
    pulse: u64,
    time: i64,
    importance: u64,
}

impl Columns {
    /// Takes up to 255 frames.
    pub fn of(frames: &[Frame]) -> Self {
        let first = frames.first().map(Trend::at).unwrap_or_default();
        let rows: Vec<Row> = frames.iter().scan(first, |trend, frame| Some(trend.row(frame))).collect();
        let columns: [Column; WORDS] = std::array::from_fn(|field| Column::fit(rows.iter().map(|row| row[field])));
        let mut values = Vec::with_capacity(8 + columns.iter().map(|c| c.bytes() * rows.len()).sum::<usize>());
        for (field, column) in columns.iter().enumerate().filter(|(_, column)| column.width > 0) {
            for row in &rows {
                let end = values.len() + column.bytes();
                values.extend((row[field].wrapping_sub(column.least as u64) >> column.shift).to_le_bytes());
                values.truncate(end);
            }
        }
        Self { count: u8::try_from(rows.len()).expect("a block is short"), first, columns, values: values.into() }
    }

    /// `None` if the values are not those of frames.
    pub fn frames(&self) -> Option<Vec<Frame>> {
        let mut rows = vec![self.columns.map(|column| column.least as u64); self.count.into()];
        let mut rest = &self.values[..];
        for (field, column) in self.columns.iter().enumerate().filter(|(_, column)| column.width > 0) {
            for (row, bytes) in std::iter::zip(
                &mut rows,
                rest.split_off(..column.bytes() * usize::from(self.count))?.chunks(column.bytes()),
            ) {
                let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
                row[field] = row[field].wrapping_add(value.checked_shl(column.shift.into())?);
            }
        }
        let (mut frames, mut trend) = (Vec::with_capacity(rows.len()), self.first);
        for row in rows {
            frames.push(trend.frame(row)?);
        }
        Some(frames)
    }
}

impl Column {
    fn fit(values: impl Iterator<Item = u64> + Clone) -> Self {
        let least = values.clone().map(|value| value as i64).min().unwrap_or(0);
        let used = values.fold(0, |used, value| used | value.wrapping_sub(least as u64));
        let shift = used.trailing_zeros() % u64::BITS;
        Self { least, shift: shift as u8, width: (u64::BITS - (used >> shift).leading_zeros()).div_ceil(8) as u8 }
    }

    fn bytes(self) -> usize {
        self.width.into()
    }
}

impl Trend {
    fn at(frame: &Frame) -> Self {
        let (time, importance) = (frame.opened_at.unwrap_or(0), frame.diff_before.to_bits());
        Self { number: frame.number.wrapping_sub(1), pulse: frame.opened_pulse, time, importance }
    }

    fn row(&mut self, frame: &Frame) -> Row {
        let (sequel, next, next_felt) = match frame.sequel {
            Sequel::Awaited => (0, frame.pair, 0.0),
            Sequel::Unknown => (1, frame.pair, 0.0),
            Sequel::Quiet => (2, frame.pair, 0.0),
            Sequel::Stimulus { pair, felt } => (3, pair, felt),
        };
        let flags = [frame.early_reply, frame.held, frame.opened_at.is_some(), frame.closed_at.is_some()];
        let flags = flags.into_iter().rfold(0, |bits, flag| bits << 1 | u64::from(flag));
        let [before, felt, after] = [frame.diff_before, frame.diff_felt, frame.diff_after].map(f64::to_bits);
        let time = frame.opened_at.unwrap_or(self.time);
        let last =
            std::mem::replace(self, Self { number: frame.number, pulse: frame.opened_pulse, time, importance: after });
        [
            frame.status as u64 | sequel << 3 | flags << 5,
            frame.number.wrapping_sub(last.number),
            frame.pair.node.0.into(),
            frame.pair.image.0.into(),
            frame.action.map_or(0, |action| u64::from(action.0) + 1),
            frame.response.map_or(0, |response| u64::from(response.0) + 1),
            frame.opened_pulse.wrapping_sub(last.pulse),
            frame.lasted.into(),
            time.wrapping_sub(last.time) as u64,
            frame.closed_at.map_or(0, |closed| closed.wrapping_sub(time) as u64),
            before ^ last.importance,
            felt ^ before,
            after ^ felt,
            (next.node.0 ^ frame.pair.node.0).into(),
            next.image.0.into(),
            next_felt.to_bits().into(),
        ]
    }

    fn frame(&mut self, row: Row) -> Option<Frame> {
        let [kinds, number, node, image, action, response, pulse, lasted, time, closed, before, felt, after, next @ ..] =
            row;
        let pair = |node: u64, image: u64| Pair { node: (node as u32).into(), image: (image as u32).into() };
        let [early_reply, held, has_opened_at, has_closed_at] = [5, 6, 7, 8].map(|bit| kinds >> bit & 1 == 1);
        let before = before ^ self.importance;
        *self = Self {
            number: self.number.wrapping_add(number),
            pulse: self.pulse.wrapping_add(pulse),
            time: self.time.wrapping_add(time as i64),
            importance: before ^ felt ^ after,
        };
        Some(Frame {
            number: self.number,
            status: *STATUSES.get(kinds as usize & 7)?,
            pair: pair(node, image),
            action: action.checked_sub(1).map(|action| (action as u32).into()),
            response: response.checked_sub(1).map(|response| (response as u32).into()),
            opened_pulse: self.pulse,
            lasted: lasted as u32,
            opened_at: has_opened_at.then_some(self.time),
            closed_at: has_closed_at.then_some(self.time.wrapping_add(closed as i64)),
            diff_before: f64::from_bits(before),
            diff_felt: f64::from_bits(before ^ felt),
            diff_after: f64::from_bits(self.importance),
            early_reply,
            held,
            sequel: match kinds >> 3 & 3 {
                0 => Sequel::Awaited,
                1 => Sequel::Unknown,
                2 => Sequel::Quiet,
                _ => Sequel::Stimulus { pair: pair(next[0] ^ node, next[1]), felt: f32::from_bits(next[2] as u32) },
            },
        })
    }
}
