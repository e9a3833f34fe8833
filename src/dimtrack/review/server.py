"""The review page's server: on this machine only, and changed only by its own page."""

import json
import re
import secrets
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.detection.result import at_ends
from dimtrack.errors import InputError
from dimtrack.io.results import printable
from dimtrack.io.tables import csv_text
from dimtrack.report.cutouts import encoded
from dimtrack.review.night import Night, Searched
from dimtrack.review.verdicts import ACCEPTED, REJECTED

PAGE = Path(__file__).with_name("page")
FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/review.js": ("review.js", "text/javascript; charset=utf-8"),
    "/review.css": ("review.css", "text/css; charset=utf-8"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MOST_POINTS, MOST_BYTES = 400, 1000  # of a track that are drawn, and of a request
Answer = tuple[str, bytes]


class ReviewServer(ThreadingHTTPServer):
    """Serves a folder of results at `address`, which it reads anew whenever the page is loaded."""

    request_queue_size = 64

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.folder, self.token, self.lock = folder, secrets.token_urlsafe(), threading.Lock()
        self._tracks: dict[str, tuple[Searched, int]] = {}
        self.night = Night(folder)
        super().__init__(("127.0.0.1", port), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The browser drops a picture that it no longer wants."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def listing(self) -> dict[str, Any]:
        """Every track. Its id stays for as long as its path does."""
        self.night = night = Night(self.folder)
        table, ids = night.table(), []
        for number, row in table.index:
            one = night.recordings[number]
            ids.append(f"{one.ids[row]}{number}")
            self._tracks[ids[-1]] = one, row
        title = printable(self.folder.absolute().name)
        tracks, warnings = _records(table.assign(id=ids)), night.describe_unused()
        return {"title": title, "token": self.token, "tracks": tracks, "warnings": warnings}

    def has_track(self, track: str) -> bool:
        return track in self._tracks

    def part(self, track: str, name: str) -> Answer | None:
        """A track's points, or one of its pictures."""
        searched, row = self._tracks[track]
        number = searched.tracks["track"].iloc[row]
        if name != "points":
            levels = searched.picture(name if name == "scene" else f"{name}{number}")
            return None if levels is None else encoded(levels)
        points, about = searched.points.iloc[searched.rows[number]], searched.summary["input"]
        line = at_ends(points, searched.tracks.iloc[[row]])[["x", "y"]]
        lit = points[points["measured"]] if "measured" in points else points
        shown = (one.iloc[:: 1 + len(one) // MOST_POINTS] for one in (line, lit))
        view = [about["origin"]["x"], about["origin"]["y"], *about["shape"][:0:-1]]
        return _json(
            {"view": view, **dict(zip(("line", "points"), map(_records, shown), strict=True))}
        )

    def judge(self, track: str, verdict: str | None) -> None:
        searched, row = self._tracks[track]
        searched.judge(row, verdict)


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30  # seconds

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each picture would bury the address."""

    def _get(self) -> Answer | None:
        if self.path in FILES:
            name, kind = FILES[self.path]
            return kind, (PAGE / name).read_bytes()
        with self.server.lock:
            if self.path == "/tracks":
                return _json(self.server.listing())
            if self.path == "/accepted.csv":
                return "text/csv; charset=utf-8", csv_text(
                    Night(self.server.folder).accepted()
                ).encode()
            named = re.fullmatch(r"/tracks/(\w+)/(points|film|stack|scene)", self.path)
            if not (named and self.server.has_track(named[1])):
                return None
            return self.server.part(named[1], named[2])

    def _post(self) -> Answer | None:
        origin, token = self.headers.get("Origin"), self.headers.get("X-Token", "")
        is_own = origin in (None, f"http://{self.headers['Host']}")
        if not (is_own and secrets.compare_digest(token.encode(), self.server.token.encode())):
            raise PermissionError("only the review page may change verdicts; load it again")
        named = re.fullmatch(r"/tracks/(\w+)/verdict", self.path)
        if not (named and self.server.has_track(named[1])):
            return None
        try:
            size = int(np.clip(int(self.headers.get("Content-Length", 0)), 0, MOST_BYTES))
            verdict = json.loads(self.rfile.read(size))
        except ValueError as error:
            raise InputError(f"the request's body is not JSON: {error}") from error
        if verdict not in (ACCEPTED, REJECTED, None):
            raise InputError(f"a verdict is {ACCEPTED}, {REJECTED} or null")
        with self.server.lock:
            self.server.judge(named[1], verdict)
        return _json(verdict)

    def _answer(self, respond: Any) -> None:
        status, answer = HTTPStatus.OK, None
        try:
            # Another site's name, pointed at this machine, must not make its pages ours.
            if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", self.headers.get("Host", "")):
                raise PermissionError("this page is served only as localhost")
            answer = respond()
        except (InputError, OSError) as error:
            status = (
                HTTPStatus.FORBIDDEN
                if isinstance(error, PermissionError)
                else HTTPStatus.BAD_REQUEST
            )
            answer = "text/plain; charset=utf-8", str(error).encode(errors="replace")
        if answer is None:
            status, answer = HTTPStatus.NOT_FOUND, ("text/plain", b"there is no such thing here")
        self.send_response(status)
        for name, value in (
            HEADERS | {"Content-Type": answer[0], "Content-Length": len(answer[1])}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer[1])


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records"))


def _json(content: Any) -> Answer:
    return "application/json", json.dumps(content).encode()
