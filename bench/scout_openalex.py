"""A loopback stand-in for OpenAlex that serves a test collection under the real service's rules.

It requires every word of a search, pages by cursor, refuses bad characters, parameters and long filters, and answers
429 when asked too fast or past its budget. Unlike the real one it has no full texts, stems only by cutting endings, and
answers a semantic search by shared words rather than by embeddings.
"""

import functools
import json
import math
import re
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from scout_topics import Json

STOP_WORDS = {
    "a",
    "an",
    "and",
    "are",
    "as",
    "at",
    "be",
    "by",
    "for",
    "in",
    "is",
    "it",
    "of",
    "on",
    "or",
    "the",
    "to",
    "with",
}
PARAMETERS = {"search", "search.semantic", "filter", "per_page", "cursor", "page", "select", "sort"}
DAILY_CREDITS = 1000


class Refusal(Exception):
    def __init__(self, status: int, error: str, message: str, retry_after: int = 0) -> None:
        self.status, self.body, self.retry_after = status, {"error": error, "message": message}, retry_after


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(400, "Invalid query parameters error.", message)


@functools.cache
def stem(word: str) -> str:
    return re.sub(r"(?<=...)(ations?|ing|ies|ed|es|e|y|s)$", "", word)


@functools.cache
def stems(text: str) -> Counter[str]:
    return Counter(stem(word) for word in re.findall(r"[^\W_]+", text.lower()) if word not in STOP_WORDS)


class OpenAlex:
    def __init__(self, papers: list[Json], requests_per_second: int) -> None:
        self.papers, self.requests_per_second = papers, requests_per_second
        self.number = {paper["id"]: number for number, paper in enumerate(papers)}
        self.citers: dict[int, set[int]] = defaultdict(set)
        self.uses: dict[str, dict[int, int]] = defaultdict(dict)
        for number, paper in enumerate(papers):
            for cited in paper["references"]:
                self.citers[self.number[cited]].add(number)
            for term, count in stems(f"{paper.get('title', '')} " * 2 + paper.get("abstract", "")).items():
                self.uses[term][number] = count
        self.recent: deque[float] = deque()
        self.searches = self.lists = self.refusals = 0
        self.served: set[int] = set()

    def original_id(self, work_id: str) -> str:
        return str(self.papers[int(work_id[1:])]["id"])

    def credits_left(self) -> int:
        return DAILY_CREDITS - 10 * self.searches - self.lists

    def answer(self, target: str) -> Json:
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        require(len(target) <= 4094, "The URL is too long.")
        require(url.path == "/works" and query.keys() <= PARAMETERS, "Unknown path or parameter.")
        semantic, text = "search.semantic" in query, query.get("search", query.get("search.semantic"))
        self.admit(is_search=text is not None)
        per_page = int(query.get("per_page", 25))
        require(1 <= per_page <= (50 if semantic else 100), "per_page is out of range.")
        require(
            not (semantic and query.keys() & {"cursor", "search"}), "Semantic search stands alone and has no cursor."
        )

        found = list(range(len(self.papers))) if text is None else self.search(text, semantic)
        for clause in filter(None, query.get("filter", "").split(",")):
            require(
                not semantic or clause.startswith("publication_year:"), "Semantic search does not take this filter."
            )
            allowed = self.filtered(clause)
            found = [number for number in found if number in allowed]
        if "sort" in query:
            require(query["sort"] == "cited_by_count:desc", "Unknown sort.")
            found.sort(key=lambda number: -len(self.citers[number]))

        start = 0 if query.get("cursor", "*") == "*" else int(query["cursor"].removeprefix("at="))
        page = found[start : start + per_page]
        self.served.update(page)
        # As in 2025, the last filled page still has a cursor.
        cursor = f"at={start + per_page}" if page and "cursor" in query else None
        return {"meta": {"count": len(found), "next_cursor": cursor}, "results": [self.work(number) for number in page]}

    def admit(self, is_search: bool) -> None:
        now = time.monotonic()
        while self.recent and self.recent[0] < now - 1:
            self.recent.popleft()
        if len(self.recent) >= self.requests_per_second:
            raise Refusal(429, "Rate limit exceeded", "Too many requests per second.", retry_after=1)
        if self.credits_left() < (10 if is_search else 1):
            raise Refusal(429, "Rate limit exceeded", "Insufficient budget.", retry_after=54000)
        self.recent.append(now)
        self.searches, self.lists = self.searches + is_search, self.lists + (not is_search)

    def search(self, text: str, semantic: bool) -> list[int]:
        require(len(text) <= 1500 and not re.search(r"[?*|]|(^|\s)!", text), "Bad search text.")
        lists = [self.uses[term] for term in stems(text)]
        scores: dict[int, float] = defaultdict(float)
        for uses in lists:
            for number, count in uses.items():
                scores[number] += math.log(1 + len(self.papers) / len(uses)) * count / (count + 1.2)
        if semantic:
            return sorted(scores, key=lambda number: -scores[number])[:50]
        complete = [number for number in scores if all(number in uses for uses in lists)]
        return sorted(complete, key=lambda number: -scores[number] * math.log(10 + len(self.citers[number])))

    def filtered(self, clause: str) -> set[int]:
        name, _, alternatives = clause.partition(":")
        values = alternatives.split("|")
        require(len(values) <= 100, "At most 100 values in a filter.")
        if name == "publication_year":
            return {
                number for number, paper in enumerate(self.papers) if paper.get("year", 0) < int(values[0].lstrip("<"))
            }
        if name == "doi":
            return {number for number, paper in enumerate(self.papers) if paper.get("doi") in values}
        require(name in ("openalex", "cites") and all(re.fullmatch(r"W\d+", value) for value in values), "Bad filter.")
        numbers = {int(value[1:]) for value in values}
        return numbers if name == "openalex" else set().union(*(self.citers[number] for number in numbers))

    def work(self, number: int) -> Json:
        paper = self.papers[number]
        index = defaultdict(list)
        for position, word in enumerate(paper.get("abstract", "").split()):
            index[word].append(position)
        return {
            "id": f"https://openalex.org/W{number}",
            "doi": paper.get("doi") and f"https://doi.org/{paper['doi']}",
            "title": paper.get("title"),
            "publication_year": paper.get("year"),
            "authorships": [{"author": {"id": None, "display_name": name}} for name in paper.get("authors", [])],
            "primary_location": {"source": None},
            "cited_by_count": len(self.citers[number]),
            "referenced_works": [f"https://openalex.org/W{self.number[id]}" for id in paper["references"]],
            "abstract_inverted_index": index or None,
            "is_retracted": False,
        }


@contextmanager
def serving(service: OpenAlex) -> Iterator[str]:
    """Yields the URL at which the service answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            try:
                status, body, retry_after = 200, service.answer(self.path), 0
            except Refusal as refusal:
                service.refusals += 1
                status, body, retry_after = refusal.status, refusal.body, refusal.retry_after
            self.send_response(status)
            self.send_header("X-RateLimit-Remaining", str(service.credits_left()))
            self.send_header("X-RateLimit-Reset", "54000")
            if retry_after:
                self.send_header("Retry-After", str(retry_after))
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
