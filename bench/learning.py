#!/usr/bin/env python3
"""learning.py NEULER [--curve FILE.svg] [--helpdesk FILE.csv]: how well a beast learns, beside simple peers."""

import argparse
import csv
import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Protocol

from peers import teach

WORLDS = range(101, 121)
CASES = [(2, 0.1), (4, 0.0), (4, 0.1), (4, 0.2), (8, 0.1), (8, 0.2), (3, 0.3), (16, 0.05)]


class Learner(Protocol):
    def choose(self, cue: int) -> int: ...
    def learn(self, cue: int, action: int, praised: bool) -> None: ...


class Recorder:
    """Notes the replies that a learner got."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.replies: list[bool] = []

    def choose(self, cue: int) -> int:
        return self.learner.choose(cue)

    def learn(self, cue: int, action: int, praised: bool) -> None:
        self.replies.append(praised)
        self.learner.learn(cue, action, praised)


def play(neuler: str, seed: int, actions: int, noise: float) -> list[tuple[int, list[bool]]]:
    """The mistakes and the replies of the beast, then of Q-learning."""
    beast = teach.Beast(neuler, actions)
    recorders = [Recorder(beast), Recorder(teach.QLearner(actions, seed))]
    results = [(teach.mistakes(recorder, seed, actions, noise), recorder.replies) for recorder in recorders]
    beast.process.communicate()
    return results


def compare(neuler: str) -> None:
    print("| actions | misleading replies | beast's mistakes | Q-learning's | ratio |")
    for actions, noise in CASES:
        worlds = [play(neuler, seed, actions, noise) for seed in WORLDS]
        ours, theirs = (sum(world[who][0] for world in worlds) for who in (0, 1))
        print(f"| {actions} | {noise:.0%} | {ours} | {theirs} | {ours / theirs:.2f} |")


def draw_curve(neuler: str, file: Path) -> None:
    worlds = [play(neuler, seed, 4, 0.1) for seed in WORLDS]
    shapes = ['<rect width="680" height="300" fill="white"/>']
    for share in (0, 25, 50, 75, 100):
        y = 260 - 2.3 * share
        shapes += [f'<path d="M50 {y}H650" stroke="#ddd"/><text x="44" y="{y + 4}" text-anchor="end">{share}%</text>']
    shapes += [f'<text x="{50 + 3 * at}" y="278" text-anchor="middle">{at}</text>' for at in range(0, 201, 50)]
    shapes += [
        '<text x="50" y="18">Share of actions praised (90% at best). Every right action changes at round 100.</text>'
    ]
    shapes += ['<text x="350" y="294" text-anchor="middle">round</text>']
    for who, (name, colour) in enumerate([("Neuler", "#0b7a75"), ("Q-learning", "#b4651a")]):
        points = []
        for at in range(teach.ROUNDS):
            replies = [reply for world in worlds for reply in world[who][1][at * teach.CUES : (at + 1) * teach.CUES]]
            points.append(f"{50 + 3 * at},{260 - 230 * sum(replies) / len(replies):.0f}")
        shapes += [f'<polyline points="{" ".join(points)}" fill="none" stroke="{colour}" stroke-width="2"/>']
        shapes += [f'<text x="570" y="{215 + 18 * who}" fill="{colour}" font-weight="bold">{name}</text>']
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 300" font-family="sans-serif" font-size="12">'
    file.write_text("\n".join([opening, *shapes, "</svg>\n"]))


def successors(log: Path) -> list[tuple[str, str]]:
    """Each activity with its ticket's next one, in the order in which those happened."""
    with log.open(newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["Complete Timestamp"])
    latest: dict[str, str] = {}
    pairs = []
    for row in rows:
        if row["Case ID"] in latest:
            pairs.append((latest[row["Case ID"]], row["Activity"]))
        latest[row["Case ID"]] = row["Activity"]
    return pairs


def predict_replies(neuler: str, log: Path) -> None:
    pairs = successors(log)
    table: dict[str, Counter[str]] = defaultdict(Counter)
    right = 0
    for activity, following in pairs:
        right += [following] == [name for name, _ in table[activity].most_common(1)]
        table[activity][following] += 1
    print(f"{len(pairs)} pairs; a most-frequent-successor table is right in {right / len(pairs):.1%}")

    lines = [
        {"pulse": 20 * index + delay, "beast": "desk", "stimuli": [name]}
        for index, pair in enumerate(pairs)
        for delay, name in zip((0, 3), pair, strict=True)
    ]
    for name, genome in [("attending to every pair", "or_well_known = 1\nrecheck = 1"), ("with the defaults", "")]:
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
            print(genome, file=file, flush=True)
            command = [neuler, "replay", "-", "--json", "--genome", file.name]
            output = subprocess.check_output(command, input="\n".join(map(json.dumps, lines)), text=True)
        events = map(json.loads, output.splitlines())
        expected = {event["pulse"]: event["expects"] for event in events if event.get("status") == "open"}
        framed = [(expected[20 * at], [pair[1]]) for at, pair in enumerate(pairs) if 20 * at in expected]
        right = sum(guess == truth for guess, truth in framed)
        print(f"a beast {name} opens frames for {len(framed)} pairs, and is right in {right / len(framed):.1%} of them")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("neuler")
    parser.add_argument("--curve", type=Path)
    parser.add_argument("--helpdesk", type=Path)
    arguments = parser.parse_args()
    if arguments.curve:
        draw_curve(arguments.neuler, arguments.curve)
    elif arguments.helpdesk:
        predict_replies(arguments.neuler, arguments.helpdesk)
    else:
        compare(arguments.neuler)
