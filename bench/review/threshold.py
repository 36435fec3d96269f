"""How often does the 0.7 threshold agree with the labels on sound and flawed artifacts?

    python3 bench/review/threshold.py target/release/neuler bench/review/*.toml [--with-model]

Scripts are really run. Exits 1 if the threshold is right in under 90% of cases, or if an invented citation or number
passes.
"""

import argparse
import functools
import json
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
BASES = tomllib.loads((HERE / "bases/artifacts.toml").read_text())
PAPERS = [json.loads(line) for line in (HERE / "bases/library.jsonl").read_text().splitlines()]
THRESHOLD = 0.7

Edits = tuple[tuple[str, str], ...]


def edits_of(case: dict[str, Any]) -> Edits:
    return tuple((old, new) for old, new in case.get("replace", []))


def edited(fields: dict[str, Any], edits: Edits) -> Any:
    text = json.dumps(fields)
    for edit in edits:
        old, new = (json.dumps(part)[1:-1] for part in edit)
        assert old in text, f"there is no {old} to replace"
        text = text.replace(old, new)
    return json.loads(text)


def neuler(*arguments: str) -> Any:
    command = [args.neuler, "--data", str(scratch / "data"), "--json", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


@functools.cache
def study(name: str, edits: Edits) -> dict[str, Any]:
    base = BASES["code"][name]
    script = edited({"hypothesis": base["hypothesis"], "code": (HERE / "bases" / base["script"]).read_text()}, edits)
    (scratch / "script.py").write_text(script["code"])
    output = neuler("run", "--hypothesis", script["hypothesis"], "--code", str(scratch / "script.py"), "--seeds", "6")
    return {**script, "dataset": "synthetic", "results": output["result"]["results"]}


def artifact(case: dict[str, Any]) -> dict[str, Any]:
    kind, name = case["base"].split(".")
    if kind == "code":
        content = study(name, edits_of(case))
    elif kind == "hypothesis":
        hypothesis = edited(BASES[kind][name], edits_of(case))
        content = {"gap": hypothesis.pop("gap"), "hypothesis": hypothesis, "papers": PAPERS, "prior_work": PAPERS}
    else:
        draft = edited(BASES[kind][name], edits_of(case))
        source = draft.pop("study")
        content = {"draft": draft, "study": {**study(source["base"], edits_of(source)), "papers": PAPERS}}
        assert content["study"]["results"]["verdict"] == source["verdict"], "the paper is about another outcome"
    return {"artifact_type": kind, "content": content}


def measure(cases: Path) -> bool:
    right: defaultdict[str, list[bool]] = defaultdict(list)
    for case in tomllib.loads(cases.read_text())["cases"]:
        (scratch / "artifact.json").write_text(json.dumps(artifact(case)))
        review = neuler("review", str(scratch / "artifact.json"), *([] if args.with_model else ["--no-llm"]))["result"]
        label = case.get("flaw", "sound")
        right[label].append((review["confidence"] >= THRESHOLD) == (label == "sound"))
        if not right[label][-1]:
            print(f"  wrong: {case['base']}, {label}, {case['why']}", *review["issues"], sep="\n    ", flush=True)
    every = [mark for marks in right.values() for mark in marks]
    by_label = ", ".join(f"{label} {sum(marks)}/{len(marks)}" for label, marks in sorted(right.items()))
    print(f"{cases.name}: right in {sum(every)} of {len(every)} ({sum(every) / len(every):.1%}); {by_label}")
    return sum(every) >= 0.9 * len(every) and all(right["citation"] + right["number"])


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("neuler")
parser.add_argument("cases", type=Path, nargs="+")
parser.add_argument("--with-model", action="store_true", help="let the Reviewer ask the model that is set up")
args = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    met = [measure(cases) for cases in args.cases]
sys.exit(0 if all(met) else 1)
