"""Runs both solvers and the harness under the real inspect_ai, with scripted model replies and a real sandbox.

bench/e2e/run --check target/release/neuler
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.solver import Solver
from solver import neuler_e2e, neuler_paper_finder
from stand_in import MARKS, serving

HERE = Path(__file__).parent
LIBRARY = str(HERE / "../review/bases/library.jsonl")


def solve(solver: Solver, sample: Sample) -> Any:
    [log] = eval(Task([sample], solver=solver), model="mockllm/model", log_dir=str(scratch / "logs"), display="none")
    assert log.status == "success" and log.samples, log.error
    return json.loads(log.samples[0].output.completion)


def check_harness() -> None:
    (scratch / "tasks.toml").write_text('noise = "nearest neighbours under label noise"')
    options = ["--tasks", str(scratch / "tasks.toml"), "--corpus", LIBRARY, "--out", str(scratch / "out")]
    subprocess.run([sys.executable, HERE / "evaluate.py", neuler, *options], check=True)
    [scores], [sheet] = (
        csv.DictReader((scratch / "out" / name).open(encoding="utf-8-sig")) for name in ("scores.csv", "expert.csv")
    )
    assert scores.pop("reasons") == f"'{MARKS['reasons']}"
    assert all(float(scores[name]) == mark for name, mark in MARKS.items() if name != "reasons")
    assert Path(sheet["folder"], "paper.md").is_file() and not sheet["design (0-10)"]

    samples = read_eval_log(next((scratch / "out/logs").iterdir())).samples
    assert samples
    answer = json.loads(samples[0].output.completion)["results"]
    assert "## References" in answer["report"] and "mle: run_seeds" in answer["trace"]
    assert "KNeighborsClassifier" in answer["code"][0]["code"]
    artifacts = {artifact["filename"]: artifact["artifact"] for artifact in answer["artifacts"]}
    assert json.loads(artifacts["experiment/results.json"])["verdict"] == "confirmed"


def check_failure_is_reported() -> None:
    out_of_time = neuler_e2e(neuler, LIBRARY, time=1e-6, keep=str(scratch / "runs"))
    answer = solve(out_of_time, Sample("--label noise"))["results"]
    assert "time budget" in answer["report"] and answer["code"] == []


def check_paper_finder(url: str) -> None:
    dois = {"Spring": "10.0/7/2025-05-31", "Summer": "10.0/8/2025-06-01", "Unknown": "10.0/unknown"}
    papers = [
        {"title": f"{name} label noise", "doi": doi, "year": 2025, "abstract": "Text."} for name, doi in dois.items()
    ]
    (scratch / "papers.json").write_text(json.dumps(papers))
    finder = neuler_paper_finder(neuler, str(scratch / "papers.json"), semantic_scholar=url)
    found = solve(finder, Sample("Long instructions.", metadata={"raw_query": "label noise"}))
    assert found == {
        "output": {"results": [{"paper_id": "7", "markdown_evidence": "Spring label noise (2025)\n\nText."}]}
    }


neuler = sys.argv[1]
os.environ.update(NEULER_RESEARCH__LIBRARIAN__EMBEDDING_MODEL="none", INSPECT_DISPLAY="none")
with serving() as url, tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    check_harness()
    check_failure_is_reported()
    check_paper_finder(url)
print("The solvers and the harness work under inspect_ai.")
