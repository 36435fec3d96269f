#!/usr/bin/env python3
"""Times the research commands, offline, on generated libraries and sessions of the usual size and of ten times that."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from itertools import accumulate
from pathlib import Path
from statistics import median

PAPERS, SESSIONS = 7_000, 50
VOCABULARY, FIELDS, WORDS_A_FIELD = 40_000, 70, 60
RUNS = 3


class Literature:
    """Papers in made-up words of Zipf's frequencies. Each belongs to a field, uses its terms and cites within it."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        self.words = ["".join(self.random.choices(syllables, k=self.random.randint(2, 5))) for _ in range(VOCABULARY)]
        self.frequencies = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
        self.terms = [self.random.sample(self.words, WORDS_A_FIELD) for _ in range(FIELDS)]

    def topic(self) -> str:
        return " ".join(self.terms[0][:3])

    def sentence(self, field: int, length: int) -> str:
        common = self.random.choices(self.words, cum_weights=self.frequencies, k=length - 3)
        return " ".join(self.random.choices(self.terms[field], k=3) + common).capitalize()

    def paper(self, number: int) -> dict[str, object]:
        field = number % FIELDS
        earlier = range(field, number, FIELDS)
        return {
            "id": f"p{number}",
            "title": self.sentence(field, 9),
            "abstract": " ".join(self.sentence(field, 20) + "." for _ in range(8)),
            "year": self.random.randint(1995, 2026),
            "doi": f"10.1000/{number}",
            "authors": [" ".join(self.random.choices(self.words, k=2)).title() for _ in range(4)],
            "references": [f"p{cited}" for cited in self.random.sample(earlier, min(15, len(earlier)))],
        }

    def write(self, path: Path, papers: int) -> None:
        with path.open("w") as file:
            file.writelines(json.dumps(self.paper(number)) + "\n" for number in range(papers))


def run(neuler: Path, data: Path, arguments: list[str]) -> tuple[float, float]:
    """Seconds and peak megabytes, with no keys, settings or embedding model."""
    environment = {"HOME": str(data), "NEULER_RESEARCH__LIBRARIAN__EMBEDDING_MODEL": "none"}
    with tempfile.TemporaryFile("w+") as errors:
        started = time.monotonic()
        command = [neuler, "--data", data, *arguments]
        child = subprocess.Popen(command, cwd=data.parent, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(arguments)} failed: {errors.read()}")
    return seconds, usage.ru_maxrss / 1024


def report(size: str, neuler: Path, data: Path, name: str, *more: str) -> None:
    seconds, megabytes = zip(*(run(neuler, data, [*name.split(), *more]) for _ in range(RUNS)), strict=True)
    print(f"| {name} | {size} | {median(seconds):.3f} | {max(megabytes):.0f} |", flush=True)


def copy_session(original: Path, data: Path, count: int) -> str:
    """Fills `data` with copies under new ids, and returns the last id."""
    text = (original / "session.json").read_text()
    for _ in range(count):
        folder = data / "research/sessions" / str(uuid.uuid4())
        folder.mkdir(parents=True)
        (folder / "session.json").write_text(text.replace(original.name, folder.name))
    return folder.name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("neuler", type=lambda path: Path(path).resolve())
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    arguments = parser.parse_args()
    neuler, literature = arguments.neuler, Literature(arguments.seed)
    print(f"Seed {arguments.seed}; the median of {RUNS} runs.\n")
    print("| command | input | seconds | peak MB |\n| --- | --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        library = scratch / "library.jsonl"
        search = ["--topic", literature.topic(), "--corpus", str(library)]
        for papers in (PAPERS, 10 * PAPERS):
            literature.write(library, papers)
            report(f"{papers:,} papers", neuler, scratch / "searches", "scout --depth L", *search)

        literature.write(library, 1000)
        run(neuler, scratch / "usual", ["scout", "--depth", "M", *search])
        [original] = (scratch / "usual/research/sessions").iterdir()
        for sessions in (SESSIONS, 10 * SESSIONS):
            data, size = scratch / f"sessions-{sessions}", f"{sessions} sessions"
            last = copy_session(original, data, sessions)
            report(size, neuler, data, "session list")
            report(size, neuler, data, "session show", last)
            report(size, neuler, data, "session fork", last)


if __name__ == "__main__":
    main()
