"""One loopback server that plays Neuler's model, the judge and Semantic Scholar, from scripted replies."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SCRIPT = (Path(__file__).parent / "../review/bases/neighbours.py").read_text()
MARKS = {"reasons": "=1+1 is scripted", "hypothesis": 1, "design": 2, "code": 3, "analysis": 4, "writing": 5}
MECHANISMS = ["voting among many neighbours", "a wider vote", "pooling nearby labels", "majority smoothing", "a quorum"]


def citation(prompt: str) -> dict[str, str]:
    paper = json.loads(prompt)["papers"][0]
    return {"paper_id": paper["id"], "quote": paper["title"]}


def answer(question: str, prompt: str) -> object:
    match question:
        case "propose_hypotheses" | "revise_hypotheses":
            topic = json.loads(prompt)["gap"].split("\n")[0].rstrip("?")[:80]
            hypotheses = [
                {
                    "statement": f"For {topic}, {mechanism} is more accurate than copying one noisy example.",
                    "rationale": "Independent mistakes cancel in a vote.",
                    "evidence": [citation(prompt)],
                    "tests": ["Compare the accuracy of both on held-out rows."],
                    "refuted_if": "The accuracy is the same or lower.",
                    "feasibility": 0.9,
                }
                for mechanism in MECHANISMS
            ]
            return {"reasoning": "Scripted.", "hypotheses": hypotheses}
        case "rate_hypothesis":
            return {"objections": [], "already_shown_by": None, "novelty": 7, "testability": 8, "value": 7}
        case "write_script":
            return {"design": "One neighbour against a vote.", "code": SCRIPT}
        case "review_script" | "review_paper":
            return {"objections": []}
        case "next_experiments":
            return {"next_experiments": ["Vary the share of flipped labels."]}
        case "write_paper":
            return {
                "title": "Voting under label noise",
                "abstract": "We ask whether a vote among neighbours is more accurate than a single neighbour.",
                "introduction": f"This study starts from the nearest paper [@{citation(prompt)['paper_id']}].",
                "approach": "The baseline copies the nearest label, and the treatment lets 15 neighbours vote.",
                "experiments": "Each of {{seeds}} seeds draws 800 rows and holds some out for testing.",
                "results": "The mean {{metric}} was {{treatment}} with the vote and {{baseline}} without it.",
                "conclusion": "This holds for one kind of synthetic noise, and real labels come next.",
                "citations": [citation(prompt)],
            }
    return "The Scout carries on without an answer."


def reply(path: str, request: Any) -> object:
    if path.startswith("/paper/batch"):
        # DOI:10.0/7/2020-01-01 is paper 7, published on that day.
        parts = [name.split("/") for name in request["ids"]]
        return [{"corpusId": int(part[1]), "publicationDate": part[2]} if len(part) == 3 else None for part in parts]
    if path.startswith("/v1/messages"):
        content = [{"type": "text", "text": f"My marks:\n{json.dumps(MARKS)}"}]
        message = {"id": "scripted", "type": "message", "role": "assistant", "model": request["model"]}
        return {
            **message,
            "content": content,
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
    said = answer(request["response_format"]["json_schema"]["name"], request["messages"][1]["content"])
    return {"choices": [{"message": {"role": "assistant", "content": json.dumps(said)}, "finish_reason": "stop"}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.dumps(reply(self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving() -> Iterator[str]:
    """Points this process and its children at the stand-in, and away from every real service."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        os.environ.update(NEULER_RESEARCH__MODEL__URL=url, ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="scripted")
        for service in ("OPENALEX", "SEMANTIC_SCHOLAR", "ARXIV", "CROSSREF", "UNPAYWALL"):
            os.environ[f"NEULER_RESEARCH__LIBRARIAN__{service}__ENABLED"] = "false"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()
