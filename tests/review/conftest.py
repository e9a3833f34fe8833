import json
import threading
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dimtrack.review.server import ReviewServer
from dimtrack.simulate.views import draw


@pytest.fixture
def record():
    """Write a clip with a target in each of these rows, the first brightest."""

    def write(name, rows=(12, 30, 48), seed=0):
        frames = np.random.default_rng(seed).normal(100, 1, (64, 60, 80)).astype("f4")
        paths = 6 + np.c_[:64] + 1j * np.array(rows)
        draw(frames, paths, 30 / (1 + np.arange(len(rows))), 1.1)
        Path(name).parent.mkdir(exist_ok=True)
        np.save(name, frames)

    return write


@pytest.fixture
def serve():
    """Serve a folder, and give its page's view of it."""

    def start(folder):
        server = stack.enter_context(ReviewServer(Path(folder)))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)

        def ask(path, body=None, **headers):
            connection = HTTPConnection("127.0.0.1", server.server_port)
            connection.request("GET" if body is None else "POST", path, body, headers)
            with connection.getresponse() as response:
                return response.status, response.read()

        def tracks():
            return json.loads(ask("/tracks")[1])["tracks"]

        def judge(track, verdict):
            path, token = f"/tracks/{track['id']}/verdict", {"X-Token": server.token}
            assert ask(path, json.dumps(verdict), **token)[0] == 200

        return SimpleNamespace(server=server, ask=ask, tracks=tracks, judge=judge)

    with ExitStack() as stack:
        yield start
