//! Dates and times as people and spreadsheets write them. One with no zone is in UTC.

use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// 1970-01-01 as a spreadsheet's day number.
const EPOCH_DAY: f64 = 25_569.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TimeUnit {
    S,
    Ms,
    /// A spreadsheet's day numbers
    Days,
}

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Exact(i64),
    /// Such as 01/02/2024. A reading is absent where it gives no real date.
    Either {
        dmy: Option<i64>,
        mdy: Option<i64>,
    },
}

pub fn parse(text: &str, unit: Option<TimeUnit>) -> Result<Moment, String> {
    let text = text.trim();
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(Moment::Exact(time.as_millisecond()));
    }
    let spelled = || parse_spelled(&text.to_lowercase());
    match text.replace(',', ".").parse::<f64>() {
        Ok(number) if unit.is_some() || spelled().is_none() => from_number(number, unit).map(Moment::Exact),
        _ => spelled().ok_or_else(|| format!("cannot read {text:.60?} as a time; write it as 2024-03-31 14:50:17")),
    }
}

/// A time, or a duration such as `2h` for that long ago.
pub fn parse_bound(text: &str) -> Result<i64, String> {
    match humantime::parse_duration(text)
        .map_or_else(|_| parse(text, None), |duration| Ok(Moment::Exact(ago(duration))))?
    {
        Moment::Either { dmy: Some(dmy), mdy: Some(mdy) } if dmy != mdy => {
            Err(format!("{text:?} can be read day first or month first; write it as year-month-day"))
        }
        Moment::Exact(time) => Ok(time),
        Moment::Either { dmy, mdy } => Ok(dmy.or(mdy).unwrap_or_default()),
    }
}

pub fn ago(duration: Duration) -> i64 {
    Timestamp::now().as_millisecond().saturating_sub_unsigned(duration.as_millis() as u64)
}

fn from_number(number: f64, unit: Option<TimeUnit>) -> Result<i64, String> {
    let milliseconds = match unit {
        Some(TimeUnit::Days) => (number - EPOCH_DAY) * 86_400_000.0,
        Some(TimeUnit::S) => number * 1000.0,
        Some(TimeUnit::Ms) => number,
        None if (1e8..1e10).contains(&number) => number * 1000.0,
        None if (1e11..1e13).contains(&number) => number,
        None => return Err(format!("the time {number} could be seconds or a spreadsheet's days; give --time-unit")),
    };
    let time =
        milliseconds.is_finite().then(|| Timestamp::from_millisecond(milliseconds.round() as i64).ok()).flatten();
    time.map(Timestamp::as_millisecond).ok_or_else(|| format!("the time {number} is out of range"))
}

fn parse_spelled(text: &str) -> Option<Moment> {
    let (date, clock) = match text.split_once(':') {
        Some((before, _)) => text.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len()),
        None => (text, "0:00"),
    };
    let (time, offset) = parse_clock(clock)?;
    let at = |year: i16, month: i16, day: i16| {
        let year = match year {
            0..69 => year + 2000,
            69..100 => year + 1900,
            _ => year,
        };
        let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(offset.to_timestamp(date.to_datetime(time)).ok()?.as_millisecond())
    };

    let (mut numbers, mut named_month) = (Vec::new(), None);
    for word in date.split(|c: char| !c.is_alphanumeric()).filter(|word| !["", "at", "of", "t"].contains(word)) {
        let digits = ["st", "nd", "rd", "th", "t"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
        match MONTHS.iter().position(|month| word.starts_with(month)) {
            Some(month) => named_month = Some(month as i16 + 1),
            None if WEEKDAYS.iter().any(|weekday| word.starts_with(weekday)) => {}
            None if digits.len() == 8 && digits.is_ascii() => {
                numbers.extend([&digits[..4], &digits[4..6], &digits[6..]])
            }
            None => numbers.push(digits),
        }
    }
    let year_first = numbers.first()?.len() == 4;
    let numbers: Vec<i16> = numbers.iter().map(|digits| digits.parse().ok()).collect::<Option<_>>()?;
    let exact = match (named_month, &numbers[..]) {
        (Some(month), &[year, day]) if year_first => at(year, month, day),
        (Some(month), &[day, year]) => at(year, month, day),
        (None, &[year, month, day]) if year_first => at(year, month, day),
        // Nobody writes the month first with dots.
        (None, &[day, month, year]) if date.contains('.') => at(year, month, day),
        (None, &[first, second, year]) => {
            let (dmy, mdy) = (at(year, second, first), at(year, first, second));
            return dmy.or(mdy).map(|_| Moment::Either { dmy, mdy });
        }
        _ => None,
    };
    exact.map(Moment::Exact)
}

fn parse_clock(text: &str) -> Option<(Time, Offset)> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()));
    let time: Time = if digits.find(':') == Some(1) { format!("0{digits}").parse() } else { digits.parse() }.ok()?;
    let rest = rest.trim_start().replace('.', "");
    let (time, zone) = match rest.split_at_checked(2) {
        Some(("am" | "pm", _)) if !(1..=12).contains(&time.hour()) => return None,
        Some((half @ ("am" | "pm"), zone)) if (half == "pm") != (time.hour() == 12) => {
            (time.wrapping_add(SignedDuration::from_hours(12)), zone)
        }
        Some(("am" | "pm", zone)) => (time, zone),
        _ => (time, &rest[..]),
    };
    let zone = zone.trim_start().trim_start_matches("utc").trim_start_matches("gmt").trim_start_matches('z').trim();
    let offset = match zone {
        "" => Offset::UTC,
        zone => jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(zone).ok()?.to_fixed_offset().ok()?,
    };
    Some((time, offset))
}
