#!/usr/bin/env python3
"""Measures the Literature Scout on a collection of published reviews. Exits with 1 when a target is missed."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median

from scout_openalex import OpenAlex, serving
from scout_topics import Topic, listed, read_topics, run, scout

MARKS_A_ROUND, PAPERS_READ = 20, 200
OTHER_SERVICES_OFF = {f"{name}.enabled": "false" for name in ("semantic_scholar", "arxiv", "crossref", "unpaywall")}


def with_libraries(topics: list[Topic]) -> Iterator[tuple[Topic, Path, Path]]:
    for topic in topics:
        with tempfile.TemporaryDirectory() as scratch:
            yield topic, Path(scratch), topic.write_library(Path(scratch))


def cache_without_replies(scratch: Path) -> Path:
    """Shares the user's embeddings, and keeps the stand-in's replies out of the user's cache."""
    usual = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "neuler"
    cache = scratch / "cache"
    cache.mkdir()
    for part in ("models", "embeddings"):
        (usual / part).mkdir(parents=True, exist_ok=True)
        (cache / part).symlink_to(usual / part)
    return cache


def marks(arguments: argparse.Namespace, topics: list[Topic]) -> bool:
    """A simulated user reads the best 20 unread papers, marks them by the review's labels, and continues."""
    recalls = []
    for topic, scratch, library in with_libraries(topics):
        output = scout(arguments.neuler, scratch, topic.title, library)
        unaided = topic.recall(listed(output)[:PAPERS_READ])
        read: list[str] = []
        while batch := [id for id in listed(output) if id not in read][:MARKS_A_ROUND]:
            read += batch
            if len(read) >= PAPERS_READ:
                break
            flags = [f"--{'' if id in topic.relevant else 'ir'}relevant={id}" for id in batch]
            output = run(arguments.neuler, scratch, ["session", "continue", output["session_id"], *flags])
        recalls.append((topic.recall(read), unaided))
        print(f"  {recalls[-1][0]:.3f} with marks, {unaided:.3f} without: {topic.title[:70]}")
    found, unaided = map(mean, zip(*recalls))
    print(f"{PAPERS_READ} papers read find {found:.3f} with marks and {unaided:.3f} without")
    return bool(found >= 0.8)


def online(arguments: argparse.Namespace, topics: list[Topic]) -> bool:
    """Recall at 500 through the OpenAlex stand-in, beside that of the same papers as a library."""
    rows = []
    for topic, scratch, library in with_libraries(topics):
        offline = topic.recall(listed(scout(arguments.neuler, scratch, topic.title, library)))
        service = OpenAlex(topic.papers, arguments.rate)
        with serving(service) as url:
            settings = {"openalex.url": url, "openalex.requests_per_second": str(0.8 * arguments.rate)}
            settings["cache_dir"] = str(cache_without_replies(scratch))
            output = scout(arguments.neuler, scratch, topic.title, None, settings | OTHER_SERVICES_OFF)
        recall = topic.recall(map(service.original_id, listed(output)))
        rows.append(
            (
                recall,
                offline,
                service.searches,
                service.lists,
                service.refusals,
                len(service.served) / len(topic.papers),
            )
        )
        print(f"  {recall:.3f} online, {offline:.3f} offline, {service.searches} searches: {topic.title[:70]}")
    recalls, offlines, searches, lists, refusals, shares = zip(*rows)
    print(
        f"recall@500 {mean(recalls):.3f} online and {mean(offlines):.3f} offline; at most {max(searches)} searches and "
        f"{max(lists)} lists a topic; {sum(refusals)} refusals; {mean(shares):.0%} of the collection fetched"
    )
    return bool(mean(recalls) >= mean(offlines) - 0.05 and max(searches) <= 25)


def speed(arguments: argparse.Namespace, topics: list[Topic]) -> bool:
    """The first run with an empty cache, download included, and then each topic with the cache that it left."""
    library = arguments.collection / "papers.jsonl.gz"
    with tempfile.TemporaryDirectory() as scratch:
        seconds = []
        for topic in [topics[0], *topics]:
            started = time.perf_counter()
            scout(arguments.neuler, Path(scratch), topic.title, library, {"cache_dir": f"{scratch}/cache"})
            seconds.append(time.perf_counter() - started)
    first, *warm = seconds
    print(f"first run {first:.1f} s; warm runs {median(warm):.2f} s at the median, {max(warm):.2f} s at most")
    return first < 90 and max(warm) < 2


def confidence(arguments: argparse.Namespace, topics: list[Topic]) -> bool:
    """How often a topic escalates in its own collection, and in the library of another field (--other)."""
    foreign = arguments.other / "papers.jsonl.gz"
    at_home, abroad = [], []
    for topic, scratch, library in with_libraries(topics):
        at_home.append(scout(arguments.neuler, scratch, topic.title, library)["confidence"] < 0.7)
        abroad.append(scout(arguments.neuler, scratch, topic.title, foreign)["confidence"] < 0.7)
    print(f"of {len(topics)} topics, {sum(at_home)} escalate in their own field and {sum(abroad)} in the other")
    return sum(at_home) + abroad.count(False) <= 0.2 * 2 * len(topics)


def main() -> None:
    measures: dict[str, Callable[[argparse.Namespace, list[Topic]], bool]]
    measures = {measure.__name__: measure for measure in (marks, online, speed, confidence)}
    epilog = " ".join(f"{name}: {measure.__doc__}" for name, measure in measures.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("neuler", type=Path)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every nth topic")
    parser.add_argument("--rate", type=int, default=10, help="requests a second that the stand-in allows")
    parser.add_argument("--other", type=Path, help="a collection from another field")
    arguments = parser.parse_args()
    if arguments.measure == "confidence" and not arguments.other:
        parser.error("confidence needs --other")
    raise SystemExit(
        0 if measures[arguments.measure](arguments, read_topics(arguments.collection, arguments.every)) else 1
    )


if __name__ == "__main__":
    main()
