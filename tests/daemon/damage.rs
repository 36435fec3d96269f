//! Damaged stores: refused, left alone, and salvaged.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use neuler::files::copy_tree;
use neuler::store::Folder;
use serde_json::{Value, json};

use crate::storage::{contents, filled};
use crate::support::{Home, number_from, random, rows};

/// A second life, which leaves a log to replay, and some of it after sled's snapshot.
fn replay_and_kill(home: &Home) {
    let mut replay = home.command(&["replay", "-", "--json", "--data", "data"]);
    let mut child = replay.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let lines = random::input(&mut Rng::with_seed(4), 6000, 10).into_iter().chain([json!({ "pulse": 50_000 })]);
    let text: String = lines.map(|line| format!("{line}\n")).collect();
    let writer = std::thread::spawn(move || input.write_all(text.as_bytes()).map(|()| input));
    assert!(output.lines().any(|line| line.unwrap().starts_with(r#"{"event":"pulse""#)));
    child.kill().and_then(|()| child.wait()).unwrap();
    writer.join().unwrap().unwrap();
}

fn made_up<'a>(rescued: &'a [Value], frames: &[Value]) -> Option<&'a Value> {
    let known: HashSet<_> = frames.iter().map(Value::to_string).collect();
    let is_true = |text: String| known.contains(&text) || text.contains(r#""interrupted""#) || text.contains("lost-");
    rescued.iter().find(|frame| !is_true(frame.to_string()))
}

#[test]
fn salvage_replays_nothing_to_a_beast_whose_save_is_lost() {
    let (home, _) = filled(3000);
    replay_and_kill(&home);
    copy_tree(&home.path("data"), &home.path("sound")).unwrap();
    let mut bytes = std::fs::read(home.path("data/store/db")).unwrap();
    let saves: Vec<_> = memchr::memmem::find_iter(&bytes, b"\xf5nlrB\0\0\0\x02").collect();
    saves.into_iter().for_each(|at| bytes[at] = 0);
    home.write("data/store/db", bytes);

    let report = home.json(&["doctor", "--salvage", "saved"]);
    assert!(report["beasts_saved"] == 19 && report["stimuli_lost"].as_u64() > Some(0), "{report}");
    let [rescued, frames] = ["saved", "sound"].map(|data| home.rows(&["frames", "--data", data]));
    assert_eq!(made_up(&rescued, &frames), None);
    assert!(4 * rescued.len() > frames.len());
}

/// `NEULER_TEST_DAMAGES=1000` makes a long run of it.
#[test]
fn a_damaged_store_never_gives_wrong_frames_and_what_is_readable_is_saved() {
    let (home, _) = filled(30_000);
    replay_and_kill(&home);
    copy_tree(&home.path("data"), &home.path("sound")).unwrap();
    let (frames, mut refused, mut saved) = (home.rows(&["frames"]), 0, 0);
    for seed in 0..number_from("NEULER_TEST_DAMAGES", 24) {
        let mut random = Rng::with_seed(seed);
        copy_tree(&home.path("sound"), &home.path("data")).unwrap();
        let files = contents(&home.path("data/store"));
        let is_chosen = |path: &&PathBuf| path.ends_with("db") || seed % 4 == 3;
        let path = *random.choice(&files.keys().filter(is_chosen).collect::<Vec<_>>()).unwrap();
        let (mut bytes, at) = (files[path].clone(), random.usize(..files[path].len()));
        match random.u32(..8) {
            0 => bytes.truncate(at),
            1 | 2 => bytes.iter_mut().skip(at).take(64 << 10).for_each(|byte| *byte = 0),
            3 => bytes.clear(),
            _ => (0..10).for_each(|_| *random.choice(&mut bytes).unwrap() ^= 1 << random.u32(..8)),
        }
        std::fs::write(path, bytes).unwrap();
        let damaged = contents(&home.path("data/store"));

        let output = home.run(&["frames", "--json"]);
        let (listed, error) =
            (rows(&String::from_utf8(output.stdout).unwrap()), String::from_utf8_lossy(&output.stderr));
        if output.status.success() {
            assert!(listed == frames, "seed {seed}");
            continue;
        }
        refused += 1;
        assert!(output.status.code() == Some(1) && error.contains("the store is damaged"), "seed {seed}: {error}");
        assert!(listed.is_empty() && contents(&home.path("data/store")) == damaged, "seed {seed}: {error}");

        let target = format!("saved{seed}");
        if home.run(&["doctor", "--salvage", &target]).status.success() {
            let rescued = home.rows(&["frames", "--data", &target]);
            assert_eq!(made_up(&rescued, &frames), None, "seed {seed}");
            saved += rescued.len();
            std::fs::remove_dir_all(home.path(&target)).unwrap();
        }
    }
    println!("{refused} refused; {saved} of {} frames saved", refused * frames.len());
    assert!(refused > 4 && 2 * saved > refused * frames.len());
}

#[test]
fn only_a_damaged_store_needs_a_spare_copy() {
    let (home, _) = filled(30_000);
    let looks_whole = || Folder::lock(&home.path("data"), Duration::ZERO).unwrap().looks_whole().unwrap();
    for life in 0..6 {
        home.replay(&random::input(&mut Rng::with_seed(life), 20_000, 10));
        assert!(looks_whole(), "life {life}");
    }
    let older = std::fs::read(home.path("data/store/db")).unwrap();
    home.json(&["status"]);
    home.json(&["status"]);
    let (sound, segment) = (std::fs::read(home.path("data/store/db")).unwrap(), 512 << 10);
    let used = segment * sound.chunks(segment).position(|segment| segment[..20] != [0; 20]).unwrap();
    for damage in ["a bit", "a segment", "the last commit", "the end"] {
        let mut bytes = sound.clone();
        match damage {
            "a bit" => bytes[used + 30] ^= 1,
            "a segment" => bytes.iter_mut().skip(used).take(segment).for_each(|byte| *byte = 0),
            "the last commit" => bytes.clone_from(&older),
            _ => bytes.truncate((bytes.len() - 1) / segment * segment),
        }
        home.write("data/store/db", bytes);
        assert!(!looks_whole(), "{damage}");
    }
}
