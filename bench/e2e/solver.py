"""Neuler as an AstaBench solver, for end-to-end discovery and for paper finding.

    inspect eval astabench/e2e_discovery_validation --solver bench/e2e/solver.py@neuler_e2e --model mockllm/model

Neuler calls the model of its own settings; Inspect's `--model` is not used.
"""

import asyncio
import json
import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import httpx
from inspect_ai.solver import Generate, Solver, TaskState, solver

# AstaBench's judge reads no more of an artifact than this.
ARTIFACT_CHARACTERS = 10_000
MOST_PAPERS = 250
CUTOFF = "2025-06-01"

Json = dict[str, Any]


async def session(binary: str, data: Path, corpus: str | None, *arguments: str) -> Json:
    """Runs one command in a folder of its own and returns its session file, even if the command failed."""
    command = [binary, "--data", str(data), "--json", *arguments, *([f"--corpus={corpus}"] if corpus else [])]
    process = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.DEVNULL, stderr=asyncio.subprocess.PIPE
    )
    try:
        _, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    file = next(data.glob("research/sessions/*/session.json"), None)
    if file is None:
        raise RuntimeError(errors.decode())
    return {**json.loads(file.read_text()), "folder": str(file.parent)}


def e2e_answer(session: Json) -> Json:
    folder = Path(session["folder"])
    texts = {name: (folder / name).read_text() for name in session["artifacts"] if not name.endswith(".png")}
    report = texts.pop(
        "paper.md", f"# No result\n\nThe research stopped before a paper was written: {session['error']}"
    )
    code = [{"filename": name, "code": texts.pop(name)} for name in list(texts) if name.endswith(".py")]
    artifacts = [{"filename": name, "artifact": text[:ARTIFACT_CHARACTERS]} for name, text in texts.items()]
    trace = "\n".join(f"{step['timestamp']} {step['agent']}: {step['name']}" for step in session["steps"])
    return {"results": {"report": report, "code": code, "trace": trace, "artifacts": artifacts}}


@solver
def neuler_e2e(
    binary: str = "neuler", corpus: str | None = None, cost: float = 2, time: float = 30, keep: str = "neuler-runs"
) -> Solver:
    """`cost` and `time` are the budget of each task. Its session stays in a folder under `keep`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        Path(keep).mkdir(parents=True, exist_ok=True)
        data = Path(tempfile.mkdtemp(dir=keep))
        options = [f"--task={state.input_text}", f"--cost={cost}", f"--time={time}"]
        finished = await session(binary, data, corpus, "research", *options)
        state.metadata["neuler"] = {name: finished[name] for name in ("folder", "status", "spent", "error")}
        state.output.completion = json.dumps(e2e_answer(finished))
        return state

    return solve


async def look_up(papers: list[Json], url: str) -> None:
    """Adds Semantic Scholar's id and date to the papers that it knows. Other sources give neither."""

    def name(paper: Json) -> str | None:
        fields = [("CorpusId", "corpus_id"), ("ARXIV", "arxiv_id"), ("DOI", "doi")]
        return next((f"{kind}:{paper[field]}" for kind, field in fields if paper.get(field)), None)

    named = [paper for paper in papers if name(paper)]
    if not named:
        return
    key = os.environ.get("S2_API_KEY")
    async with httpx.AsyncClient(headers={"x-api-key": key} if key else {}, timeout=60) as client:
        for pause in (0, 2, 8):
            await asyncio.sleep(pause)
            reply = await client.post(
                f"{url}/paper/batch", params={"fields": "corpusId,publicationDate"}, json={"ids": [*map(name, named)]}
            )
            if reply.status_code != httpx.codes.TOO_MANY_REQUESTS:
                break
    for paper, known in zip(named, reply.raise_for_status().json()):
        if known:
            paper.update(corpus_id=known["corpusId"], date=known["publicationDate"])


@solver
def neuler_paper_finder(
    binary: str = "neuler",
    corpus: str | None = None,
    cost: float = 0.5,
    semantic_scholar: str = "https://api.semanticscholar.org/graph/v1",
) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        query = state.metadata.get("raw_query", state.input_text)
        options = [f"--topic={query}", "--depth=L", f"--until-year={CUTOFF[:4]}", f"--cost={cost}"]
        with tempfile.TemporaryDirectory() as data:
            finished = await session(binary, Path(data), corpus, "scout", *options)
        if finished["error"]:
            raise RuntimeError(finished["error"])
        papers = finished["result"]["papers"]
        try:
            await look_up(papers, semantic_scholar)
        except httpx.HTTPError as error:
            logging.getLogger(__name__).warning("only papers whose CorpusId was known are listed: %s", error)

        results: dict[str, str] = {}
        for paper in papers:
            # A paper with only a year may have come out at the end of it.
            latest = paper.get("date") or f"{paper['year'] or CUTOFF[:4]}-12-31"
            if paper.get("corpus_id") and latest < CUTOFF:
                evidence = f"{paper['title']} ({paper['year']})\n\n{paper['abstract']}"
                results.setdefault(str(paper["corpus_id"]), evidence.strip())
        listed = [{"paper_id": id, "markdown_evidence": evidence} for id, evidence in results.items()]
        state.output.completion = json.dumps({"output": {"results": listed[:MOST_PAPERS]}})
        return state

    return solve
