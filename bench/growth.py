#!/usr/bin/env python3
"""growth.py NEULER: the time and the peak memory of commands on a store, and on one that is ten times its size."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

GENOME = "or_well_known = 1\nhabituation = 4000000000\n[stimuli.r0]\nvalence = 4\n[stimuli.r1]\nvalence = -4\n"
COMMANDS = [
    "replay input.jsonl --genome genome.toml --quiet",
    "status",
    "export b0 b0.beast",
    "import b0.beast --beast twin",
    "forget --beast b0 --frame 1",
    "backup all.backup",
    "sleep --keep-frames 10",
]


def episode(pulse: int, beast: int, stimulus: int) -> str:
    names = [f"s{stimulus}", f"r{random.randrange(2)}"]
    return "".join(f'{{"pulse":{pulse},"beast":"b{beast}","stimuli":["{name}"]}}\n' for name in names)


SHAPES: list[tuple[str, int, Callable[[int], str]]] = [
    ("frames of one beast", 300_000, lambda at: episode(at, 0, random.randrange(16))),
    ("beasts", 30_000, lambda at: episode(at // 1000, at, 0)),
    ("distinct stimuli of one beast", 30_000, lambda at: episode(at, 0, at)),
]


def measure(neuler: Path, command: str, folder: Path) -> str:
    began = time.perf_counter()
    child = subprocess.Popen([neuler, *command.split(), "--data", "data"], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return f"{time.perf_counter() - began:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def measure_all(neuler: Path, count: int, lines: Callable[[int], str]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "genome.toml").write_text(GENOME)
        with (folder / "input.jsonl").open("w") as out:
            out.writelines(map(lines, range(count)))
        return [measure(neuler, command, folder) for command in COMMANDS]


def main() -> None:
    neuler = Path(sys.argv[1]).resolve()
    print("| | " + " | ".join(f"`{command.split()[0]}`" for command in COMMANDS) + " |")
    for name, usual, lines in SHAPES:
        for count in (usual, 10 * usual):
            print(f"| {count:,} {name} | " + " | ".join(measure_all(neuler, count, lines)) + " |", flush=True)


if __name__ == "__main__":
    main()
