"""A small MLflow server for the UI, on localhost only."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

from dimtrack.errors import InputError
from dimtrack.tracking.store import Store

HOST, USUAL_PORT = "127.0.0.1", 5000


@contextmanager
def serve(store: Store, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yield the address and process of a server that answers, and stop it afterwards."""
    port = _free_port(port)
    store.client  # noqa: B018 (creates the store, or repairs its paths after a move)
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", store.uri]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--artifacts-destination", str(store.folder / "served")]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    log = store.make_folder() / "ui.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    # The server's own session hears no hang-up from a closed terminal, so treat one as SIGTERM.
    on_hangup = signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))
    try:
        while not _healthy(port):
            if server.poll() is not None:
                raise OSError(f"the MLflow server did not start; see {log}")
            time.sleep(0.2)
        yield f"http://{HOST}:{port}", server
    finally:
        with suppress(ProcessLookupError):  # the group, or its worker would live on
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()
        signal.signal(signal.SIGHUP, on_hangup)


def _free_port(wanted: int | None) -> int:
    if wanted is not None and not 0 <= wanted < 2**16:
        raise InputError(f"a port is a number from 0 to 65535, got {wanted}")
    for port in [USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise OSError(f"port {wanted} is taken; choose another with --port")


def _healthy(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
