//! Each command as a whole process, on a small store and a large one, with the daemon stopped and running.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use crate::memory::{attentive, episodes, fill};
use crate::support::Home;
use crate::timed;

fn time(home: &Home, line: &str) -> Duration {
    let arguments: Vec<_> = line.split(' ').collect();
    let (output, took) = timed(|| home.command(&arguments).stdout(Stdio::null()).output().unwrap());
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    took
}

pub fn all() {
    let lines = [
        "status",
        "beasts",
        "frames --json",
        "frames --csv",
        "frames --beast b3",
        "recall --beast b3 --stimulus cue1",
        "recall --reply r1 --min-effect 9",
        "rules --beast b3",
        "forget --beast b4 --stimulus cue2",
        "edit --beast b5 --frame 2 --effect 1",
        "sleep",
        "export b6 FILE.beast",
        "import FILE.beast --beast FILE",
        "backup FILE.backup",
    ];
    let mut columns = Vec::new();
    for (beasts, rounds) in [(10, 100), (1000, 1000)] {
        let home = attentive();
        fill(&home, |out| episodes(out, beasts, rounds));
        columns.push(lines.map(|line| time(&home, &line.replace("FILE", "stopped"))));
        let _daemon = home.serve(&[]);
        columns.push(lines.map(|line| time(&home, &line.replace("FILE", "running"))));
        println!("send, with {beasts} beasts: {:.1?}", time(&home, "send b1 cue1 --no-wait"));
    }
    println!("| command | 1,000 frames, stopped | running | 1,000,000 frames, stopped | running |");
    for (row, line) in lines.iter().enumerate() {
        println!(
            "| `{line}` |{}",
            columns.iter().map(|times| format!(" {} ms |", times[row].as_millis())).collect::<String>()
        );
    }
    replays();
}

fn replays() {
    let home = attentive();
    let write = |name: &str, lines: &dyn Fn(&mut dyn Write)| {
        lines(&mut std::io::BufWriter::new(std::fs::File::create(home.path(name)).unwrap()))
    };
    write("herd.jsonl", &|out| episodes(out, 1000, 500));
    write("lone.jsonl", &|out| episodes(out, 1, 500_000));
    write("log.csv", &|out| {
        writeln!(out, "time,beast,stimulus").unwrap();
        for _ in 0..1_000_000 {
            let time = jiff::Timestamp::from_second(1_700_000_000 + fastrand::i64(0..10_000_000)).unwrap();
            writeln!(out, "{},b{},cue{}", time.strftime("%d/%m/%Y %T"), fastrand::u32(..100), fastrand::u32(..16))
                .unwrap();
        }
    });
    for (index, line) in
        ["herd.jsonl --quiet", "herd.jsonl --json", "lone.jsonl --quiet", "log.csv --quiet"].iter().enumerate()
    {
        println!(
            "replay of 1,000,000 stimuli, {line}: {:.2?}",
            time(&home, &format!("replay {line} --data replayed{index}"))
        );
    }
}
