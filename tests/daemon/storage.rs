//! Stores that are too new, out of room, backed up, or from an earlier release.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use fastrand::Rng;
use neuler::store::codec::FORMAT;
use neuler::store::{Commit, Folder, Save, Shelving};
use neuler_brain::{Beast, BeastId, Frame, Pair, Sequel, Status};
use serde_json::{Value, json};

use crate::support::{Broker, Home, random, rows};

pub fn filled(lines: usize) -> (Home, Vec<Value>) {
    let mut random = Rng::with_seed(3);
    let home = Home::new().with_genome(&random::genome(&mut random).replace("habituation = ", "habituation = 9"));
    home.replay(&random::input(&mut random, lines, 20));
    let frames = home.rows(&["frames"]);
    (home, frames)
}

pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files
        .flat_map(
            |path| if path.is_dir() { contents(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() },
        )
        .collect()
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let (home, _) = filled(100);
    let head = std::fs::read_to_string(home.path("data/store.head")).unwrap();
    home.write("data/store.head", head.replace(&format!("format {FORMAT}"), "format 99"));
    let before = contents(&home.path("data"));
    assert!(home.error(&["serve"]).contains("the store has format 99"));
    assert!(contents(&home.path("data")) == before);
}

fn any_frame(random: &mut Rng, number: u64) -> Frame {
    // Mostly small, as in life, and sometimes at the very ends of the range.
    let spread = random.u32(..64);
    let mut bits = || [random.u64(..) >> spread, random.u64(..3), u64::MAX - random.u64(..2)][random.usize(..3)];
    let mut pair = || Pair { node: (bits() as u32).into(), image: (bits() as u32).into() };
    let (pair, next) = (pair(), pair());
    let sequels =
        [Sequel::Awaited, Sequel::Unknown, Sequel::Quiet, Sequel::Stimulus { pair: next, felt: bits() as f32 }];
    let mut maybe = || Some(bits()).filter(|_| bits() % 3 > 0);
    let [action, response, opened_at, closed_at] = [maybe(), maybe(), maybe(), maybe()];
    Frame {
        number,
        status: [Status::Open, Status::Answered, Status::Expired, Status::Interrupted, Status::Deleted]
            [bits() as usize % 5],
        pair,
        action: action.map(|id| (id as u32).into()),
        response: response.map(|id| (id as u32).into()),
        opened_pulse: bits(),
        lasted: bits() as u32,
        opened_at: opened_at.map(|time| time as i64),
        closed_at: closed_at.map(|time| time as i64),
        diff_before: bits() as i64 as f64 / 3.0,
        diff_felt: bits() as i64 as f64,
        diff_after: -(bits() as f64) * 1e-300,
        early_reply: bits() % 2 == 0,
        held: bits() % 2 == 0,
        sequel: sequels[bits() as usize % 4],
    }
}

#[test]
fn any_frames_come_back_as_they_were_stored() {
    let (home, mut random) = (Home::new(), Rng::with_seed(1));
    let mut store = Folder::lock(&home.path("data"), Duration::ZERO).unwrap().open().unwrap();
    for id in (0..200).map(BeastId) {
        let (mut frames, mut number) = (Vec::new(), 0);
        for _ in 0..3 {
            let (model, count) = (any_frame(&mut random, 0), random.usize(..200));
            let more = std::iter::repeat_with(|| {
                number += 1 + random.u64(..=u64::from(id.0 % 3)).pow(40);
                if id.0 % 2 == 0 { any_frame(&mut random, number) } else { Frame { number, ..model } }
            });
            let more: Vec<_> = more.take(count).collect();
            frames.extend(&more);
            let saves = vec![Save { id, beast: Beast::default(), frames: Shelving::Append(more) }];
            store.commit(Commit { saves, ..Commit::default() }).unwrap();
        }
        let read = store.blocks(id).iter().flat_map(|&block| store.read_block(id, block).unwrap().frames().unwrap());
        assert_eq!(read.collect::<Vec<Frame>>(), frames, "{id:?}");
    }
}

#[test]
fn a_missing_store_is_not_taken_for_a_new_one() {
    let (home, _) = filled(100);
    std::fs::remove_dir_all(home.path("data/store")).unwrap();
    assert!(home.error(&["serve"]).contains("store/db is missing"));
}

#[test]
fn a_full_disk_gets_a_plain_message_and_loses_nothing() {
    let (home, frames) = filled(2000);
    let mut random = Rng::with_seed(9);
    let line = |_| json!({ "beast": "bulky", "data": std::iter::repeat_with(|| random.alphanumeric()).take(200_000).collect::<String>() });
    home.write("bulk.jsonl", (0..100).map(line).map(|line| format!("{line}\n")).collect::<String>());
    home.write("small/.keep", "");
    let script = "cp -r data/. small && ! \"$0\" replay bulk.jsonl --data small --quiet && cp -r small after";
    let mut sandbox = Command::new("bwrap");
    sandbox.args(["--dev-bind", "/", "/", "--size", "20000000", "--tmpfs"]).arg(home.path("small"));
    sandbox.args(["sh", "-c", script, env!("CARGO_BIN_EXE_neuler")]).current_dir(home.path(""));
    let output = sandbox.env("NEULER_GENOME", "genome.toml").env("HOME", home.path("")).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && error.contains("the disk is full"), "{error}");
    assert_eq!(home.rows(&["frames", "--data", "after"]), frames);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_taken_under_load_restores_to_the_same_frames() {
    let ((home, old_frames), broker) = (filled(60_000), Broker::without_jetstream());
    let (mut daemon, client) = (home.serve(&["--nats", &broker.url(), "--pulse", "2ms"]), broker.client().await);
    let load = tokio::spawn(async move {
        for lines in random::input(&mut Rng::with_seed(7), 400_000, 20).chunks(100) {
            for line in lines {
                client
                    .publish(format!("neuler.stimulus.{}", line["beast"].as_str().unwrap()), random::body(line).into())
                    .await
                    .unwrap();
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    });
    crate::support::eventually("load", async || (home.json(&["status"])["stimuli"].as_u64()? > 5000).then_some(()))
        .await;
    home.json(&["backup", "all.backup"]);
    assert!(!load.is_finished());
    load.abort();
    daemon.stop();

    assert!(home.error(&["restore", "all.backup"]).contains("not overwritten"));
    home.json(&["restore", "all.backup", "--data", "restored"]);
    let by_beast = |data: &str, beast: &str| home.rows(&["frames", "--data", data, "--beast", beast]);
    let mut count = 0;
    for beast in (0..20).map(|index| format!("b{index}")) {
        // The last few were still changing when the backup ended.
        let restored = by_beast("restored", &beast);
        let settled = restored.iter().take_while(|frame| {
            frame["opened_pulse"].as_u64().unwrap() + 4 < restored.last().unwrap()["opened_pulse"].as_u64().unwrap()
        });
        assert!(by_beast("data", &beast).starts_with(&settled.cloned().collect::<Vec<_>>()), "{beast}");
        count += restored.len();
    }
    assert!(count > old_frames.len() + 100);

    let backup = std::fs::read(home.path("all.backup")).unwrap();
    home.write("cut.backup", &backup[..backup.len() - 20]);
    assert!(home.error(&["restore", "cut.backup", "--data", "cut"]).contains("cut short"));
    assert!(home.error(&["frames", "--data", "cut"]).contains("holds no store"));
}

/// Each folder in `tests/released` was written by a release, and is never written again. Its daemon was killed, so
/// its store has a log to replay.
#[test]
fn what_a_release_stored_opens_whole() {
    for release in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released")).unwrap() {
        let (release, home) = (release.unwrap().path(), Home::new());
        let file = |name: &str| release.join(name).display().to_string();
        let expected = |name: &str| rows(&std::fs::read_to_string(file(name)).unwrap());
        assert!(
            Command::new("tar")
                .args(["-xzf", &file("data.tar.gz")])
                .current_dir(home.path(""))
                .status()
                .unwrap()
                .success()
        );
        home.json(&["restore", &file("store.backup"), "--data", "restored"]);
        for data in ["data", "restored"] {
            assert_eq!(home.rows(&["frames", "--data", data]), expected("frames.jsonl"), "{release:?}, {data}");
            assert_eq!(home.rows(&["rules", "--data", data]), expected("rules.jsonl"), "{release:?}, {data}");
        }
        let frames = home.rows(&["frames", "--beast", "rex"]);
        assert_eq!(home.json(&["import", &file("rex.beast"), "--beast", "twin"])["frames"], frames.len());

        let lesson = |at| json!({ "pulse": 5 * at, "beast": "rex", "stimuli": [format!("new{}", at % 100)] });
        home.replay(&(0..1000).map(lesson).collect::<Vec<_>>());
        let grown = home.rows(&["frames", "--beast", "rex"]);
        assert!(grown.starts_with(&frames) && grown.len() > frames.len() + 128, "{release:?}");
    }
}
