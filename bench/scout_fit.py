#!/usr/bin/env python3
"""Fits the ranker's weights to published reviews, and reports their recall cross-validated. Needs numpy and scipy.

The signals come from the binary itself. None of them depends on the weights, so a held-out topic is truly unseen.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize  # type: ignore[import-untyped]
from scout_topics import Topic, read_topics, scout

Floats = NDArray[np.float64]

FOLDS = 5
DEPTHS = (10, 100, 200, 500)
# Missing a relevant paper costs more than listing another, which puts the fit's attention around rank 200.
RELEVANT_WEIGHT = 10.0
SHRINKAGE = 0.1
# Reviews cite much that is not about their title, so a free fit would all but ignore the query.
LEAST_QUERY_WEIGHT = 0.05
# Topics whose relevant papers overlap this much are editions of one review, and share a fold.
SAME_REVIEW = 0.4


@dataclass
class Case:
    topic: Topic
    signals: Floats
    relevant: NDArray[np.bool_]

    def recalls(self, weights: Floats) -> list[float]:
        found = self.relevant[np.argsort(-self.signals @ weights, kind="stable")]
        return [found[:depth].sum() / len(self.topic.relevant) for depth in DEPTHS]


def measure(neuler: Path, topic: Topic) -> tuple[list[str], Case]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        output = scout(neuler, scratch, topic.title, topic.write_library(scratch), {"explain": "true"})
        explained = json.loads(
            Path(next(path for path in output["artifacts"] if path.endswith("signals.json"))).read_text()
        )
    signals = np.array([paper["signals"] for paper in explained["papers"]])
    return explained["names"], Case(
        topic, signals, np.array([paper["id"] in topic.relevant for paper in explained["papers"]])
    )


def fit(names: list[str], cases: list[Case]) -> Floats:
    """A logistic regression with an intercept for each topic. Evidence of nearness may never count against a paper."""
    collections = [case.topic.collection for case in cases]
    # A collection counts by the square root of its topics, so that the larger one does not decide alone.
    shares = np.array([collections.count(name) ** -0.5 for name in collections])
    signals = np.vstack([case.signals - case.signals.mean(axis=0) for case in cases])
    relevant = np.concatenate([case.relevant for case in cases])
    topic = np.repeat(np.arange(len(cases)), [len(case.relevant) for case in cases])
    per_topic = shares / shares.sum() / [len(case.topic.relevant) for case in cases]
    importance = per_topic[topic] * np.where(relevant, RELEVANT_WEIGHT, 1.0)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights, intercepts = np.split(parameters, [len(names)])
        scores = signals @ weights + intercepts[topic]
        errors = importance * (1 / (1 + np.exp(-scores)) - relevant)
        value = importance @ (np.logaddexp(0, scores) - relevant * scores) + SHRINKAGE * weights @ weights / 2
        return value, np.concatenate([signals.T @ errors + SHRINKAGE * weights, np.bincount(topic, errors)])

    least = [{"query": LEAST_QUERY_WEIGHT, "paper": None}.get(name.split(".")[0], 0.0) for name in names]
    bounds = [(bound, None) for bound in least + [None] * len(cases)]
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    return np.array(best.x[: len(names)])


def folds(topics: list[Topic]) -> list[int]:
    chosen: list[int] = []
    for number, topic in enumerate(topics):
        overlaps = (len(topic.relevant & other.relevant) / len(topic.relevant | other.relevant) for other in topics)
        editions = (fold for fold, overlap in zip(chosen, overlaps) if overlap >= SAME_REVIEW)
        chosen.append(next(editions, number % FOLDS))
    return chosen


def report(label: str, cases: list[Case], weights: list[Floats]) -> None:
    for name in dict.fromkeys(case.topic.collection for case in cases):
        recalls = [case.recalls(own) for case, own in zip(cases, weights) if case.topic.collection == name]
        means = ", ".join(f"recall@{depth} {mean:.3f}" for depth, mean in zip(DEPTHS, np.mean(recalls, axis=0)))
        print(f"{label}: {name}, {len(recalls)} topics: {means}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("neuler", type=Path)
    parser.add_argument("collections", type=Path, nargs="+")
    parser.add_argument("--write", type=Path, help="save the weights fitted to all topics here")
    arguments = parser.parse_args()

    topics = [topic for folder in arguments.collections for topic in read_topics(folder)]
    measured = [measure(arguments.neuler, topic) for topic in topics]
    names, cases = measured[0][0], [case for _, case in measured]

    fold_of = folds(topics)
    without = {fold: fit(names, [case for case, own in zip(cases, fold_of) if own != fold]) for fold in set(fold_of)}
    report("cross-validated", cases, [without[fold] for fold in fold_of])
    if len(arguments.collections) > 1:
        fields = {topic.collection for topic in topics}
        elsewhere = {name: fit(names, [case for case in cases if case.topic.collection != name]) for name in fields}
        report("fitted to the other fields", cases, [elsewhere[topic.collection] for topic in topics])
    weights = fit(names, cases)
    report("fitted to all", cases, [weights] * len(cases))
    if arguments.write:
        arguments.write.write_text(json.dumps(dict(zip(names, weights.round(3).tolist())), indent=2) + "\n")


if __name__ == "__main__":
    main()
