//! Puts one call to every partition of a cluster, and joins the answers.

use std::cmp::Reverse;

use bytes::Bytes;
use futures::future::{join_all, try_join_all};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::frames::{Listing, Recall};
use super::{Answer, ApiError, beasts, call_partition, json, parse};
use crate::fleet::Fleet;

pub async fn from_all(fleet: &Fleet, name: &str, body: Bytes) -> Answer {
    let each = (0..fleet.partitions()).map(|partition| call_partition(fleet, partition, name, body.clone()));
    let answers = match name {
        "frames" => return next_frames(fleet, parse(&body)?).await,
        "genome" | "backup" => return call_partition(fleet, 0, name, body.clone()).await,
        // Only the partition that made the action knows its id.
        "why" => {
            let rank = |answer: &Answer| answer.as_ref().err().map(|error| error.code == 404);
            return join_all(each).await.into_iter().min_by_key(rank).unwrap_or_else(|| json(&()));
        }
        _ => try_join_all(each).await?,
    };
    let mut joined = Map::new();
    for answer in answers {
        parse::<Map<_, _>>(&answer)?.into_iter().for_each(|(key, value)| join(&mut joined, key, value));
    }
    match name {
        "beasts" => {
            let name = |beast: &Value| beast["beast"].as_str().map(str::to_owned);
            keep_first(&mut joined, "beasts", parse::<beasts::Search>(&body)?.limit(), name);
        }
        "recall" => {
            let time = |frame: &Value| frame["opened_at"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            keep_first(&mut joined, "frames", parse::<Recall>(&body)?.limit(), |frame| Reverse(time(frame)));
        }
        _ => {}
    }
    json(&joined)
}

/// Lists are chained, flags are true if any is, counts add up, and readings of a clock give their largest.
fn join(joined: &mut Map<String, Value>, key: String, value: Value) {
    let is_reading = ["pulse", "lag_ms", "pulse_ms", "format"].contains(&key.as_str());
    match (joined.entry(key).or_insert(Value::Null), value) {
        (Value::Array(all), Value::Array(more)) => all.extend(more),
        (Value::Bool(any), Value::Bool(this)) => *any |= this,
        (Value::Number(most), Value::Number(this)) if is_reading => {
            if this.as_f64() > most.as_f64() {
                *most = this;
            }
        }
        (Value::Number(sum), Value::Number(this)) => {
            *sum = (sum.as_u64().unwrap_or(0) + this.as_u64().unwrap_or(0)).into()
        }
        (other, value) => *other = value,
    }
}

fn keep_first<K: Ord>(joined: &mut Map<String, Value>, list: &str, limit: usize, key: impl Fn(&Value) -> K) {
    let Some(Value::Array(rows)) = joined.get_mut(list) else { return };
    rows.sort_by_cached_key(key);
    if rows.len() > limit {
        rows.truncate(limit);
        joined.insert("more".into(), true.into());
    }
}

/// The listing goes through the partitions in turn, and the cursor says where it is.
async fn next_frames(fleet: &Fleet, listing: Listing) -> Answer {
    let partition = listing.cursor.map_or(0, |cursor| cursor.partition);
    if partition >= fleet.partitions() {
        return Err(ApiError::bad("that cursor is not from this cluster"));
    }
    let mut page: Map<_, _> = parse(&call_partition(fleet, partition, "frames", json(&listing)?).await?)?;
    if page["next"].is_null() && partition + 1 < fleet.partitions() {
        page["next"] = serde_json::to_value(super::frames::Cursor { partition: partition + 1, ..Default::default() })?;
    }
    json(&page)
}
