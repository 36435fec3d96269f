"""Published reviews as test topics, and a way to run the Scout on them.

A collection is a folder with papers.jsonl.gz and topics.jsonl. A topic has a title (`topic`) and the ids of the papers
that its review cited (`relevant`); the review itself (`exclude`) and papers after `until_year` are hidden.
"""

import gzip
import json
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Topic:
    collection: str
    title: str
    relevant: set[str]
    papers: list[Json]

    def recall(self, found: Iterable[str]) -> float:
        return len(self.relevant.intersection(found)) / len(self.relevant)

    def write_library(self, folder: Path) -> Path:
        path = folder / "papers.jsonl"
        path.write_text("".join(json.dumps(paper) + "\n" for paper in self.papers))
        return path


def read_topics(folder: Path, every: int = 1) -> list[Topic]:
    with gzip.open(folder / "papers.jsonl.gz", "rt") as lines:
        papers = [json.loads(line) for line in lines]
    topics = []
    for line in (folder / "topics.jsonl").read_text().splitlines()[::every]:
        topic = json.loads(line)
        last_year, hidden = topic.get("until_year", 9999), topic.get("exclude", [])
        visible = [paper for paper in papers if paper.get("year", 0) <= last_year and paper["id"] not in hidden]
        known = {paper["id"] for paper in visible}
        visible = [
            paper | {"references": [id for id in paper.get("references", []) if id in known]} for paper in visible
        ]
        topics.append(Topic(folder.name, topic["topic"], set(topic["relevant"]), visible))
    return topics


def run(
    neuler: Path, scratch: Path, arguments: Sequence[str | Path], settings: Mapping[str, str] | None = None
) -> Json:
    """One command's JSON output. `settings` are those of the Librarian, such as {"openalex.url": ...}."""
    prefix = "NEULER_RESEARCH__LIBRARIAN__"
    variables = {prefix + name.upper().replace(".", "__"): value for name, value in (settings or {}).items()}
    command = [neuler.resolve(), *arguments, "--json", "--data", scratch / "data"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    output: Json = json.loads(done.stdout)
    return output


def scout(
    neuler: Path, scratch: Path, title: str, library: Path | None, settings: Mapping[str, str] | None = None
) -> Json:
    where: list[str | Path] = ["--corpus", library] if library else []
    return run(neuler, scratch, ["scout", "--topic", title, "--depth", "L", "--no-llm", *where], settings)


def listed(output: Json) -> list[str]:
    return [paper["id"] for paper in output["result"]["papers"]]
