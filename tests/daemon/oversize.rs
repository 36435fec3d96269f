//! Input far past a limit is refused within a cap on memory.

use std::fs::File;
use std::process::Command;

use crate::support::Home;

const MEMORY_CAP_BYTES: u64 = 300 << 20;

/// `opening`, and then zeros up to a gigabyte, which take no room on the disk.
fn write_huge(home: &Home, name: &str, opening: &str) {
    home.write(name, opening);
    File::options().write(true).open(home.path(name)).unwrap().set_len(1 << 30).unwrap();
}

#[test]
fn huge_and_deeply_nested_files_are_refused_in_little_memory() {
    let home = Home::new();
    write_huge(&home, "zeros", "");
    write_huge(&home, "line.jsonl", "{\"pulse\":1}\n{\"beast\":\"");
    write_huge(&home, "timed.jsonl", "{\"time\":1700000000,\"event\":\"a\"}\n{\"event\":\"");
    write_huge(&home, "quote.csv", "time,event\n1700000000,\"");
    write_huge(&home, "page.backup", &format!("neuler-backup\n\x01\0\0\0{}", "\x7f".repeat(8)));
    home.write("deep.toml", format!("a = {}", "[".repeat(1 << 20)));
    home.write("deep.jsonl", format!("{{\"beast\":\"b\",\"stimuli\":{}", "[".repeat(200_000)));
    home.write(
        "loops.scenarios",
        format!("scenario s\n{}expect nothing\n{}", "repeat 999999\n".repeat(9), "end\n".repeat(9)),
    );
    let cases = [
        ("check --genome zeros", "over the limit of 16 MiB"),
        ("check --genome /dev/zero", "over the limit of 16 MiB"),
        ("check --config zeros", "over the limit of 16 MiB"),
        ("check --genome deep.toml", "deep.toml:1"),
        ("check --config deep.toml", "deep.toml"),
        ("test zeros", "over the limit of 16 MiB"),
        ("test loops.scenarios", "over the limit of 1000000 steps"),
        ("replay line.jsonl", "line 2: the message is over the limit"),
        ("replay timed.jsonl", "line 2: the message is over the limit"),
        ("replay quote.csv", "line 2: the row is over the limit"),
        ("replay deep.jsonl", "line 1: invalid type"),
        ("import zeros", "over the limit of 380 MiB"),
        ("restore zeros --data restored", "not a file made by"),
        ("restore page.backup --data restored", "damaged or cut short"),
    ];
    for (line, cause) in cases {
        let mut capped = Command::new("prlimit");
        capped.arg(format!("--data={MEMORY_CAP_BYTES}")).arg(env!("CARGO_BIN_EXE_neuler")).args(line.split(' '));
        let output = capped.current_dir(home.path("")).env("HOME", home.path("")).env("NEULER_DATA", "data").output();
        let (status, error) = output.map(|output| (output.status, String::from_utf8(output.stderr).unwrap())).unwrap();
        assert!(
            status.code() == Some(1) && error.contains(cause) && error.len() < 2000,
            "{line}: {status}: {error:.500}"
        );
    }
}
