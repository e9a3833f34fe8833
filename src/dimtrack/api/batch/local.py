"""Jobs on this machine's cores.

The standard pools give up all their jobs when one worker dies, as one that runs out of memory
does. Here only that worker's job fails, and a fresh process takes its place.
"""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from dimtrack.api.batch.job import Job, Outcome, try_job
from dimtrack.api.batch.threads import limit_threads

CLEAN_UP_SECONDS = 5


def run_locally(jobs: list[Job], processes: int) -> Iterator[tuple[int, Outcome]]:
    """Each job's index and outcome, as they finish."""
    waiting = deque(enumerate(jobs))
    processes = min(processes, len(jobs))
    workers: dict[Any, Any] = {}
    busy: dict[Any, int] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                idle = (pipe for pipe in workers if pipe not in busy)
                pipe = next(idle, None) or _start(workers, processes)
                busy[pipe], job = waiting.popleft()
                with suppress(ConnectionError):  # a dead worker shows when it is read from
                    pipe.send(job)
            for pipe in wait(list(busy)):
                yield busy.pop(pipe), _receive(pipe, workers)
    finally:
        for process in workers.values():
            process.terminate()
        for process in workers.values():
            process.join(CLEAN_UP_SECONDS)
            process.kill()


def _start(workers: dict[Any, Any], process_count: int) -> Connection:
    context = multiprocessing.get_context("spawn")  # forking is unsafe once torch has threads
    ours, theirs = context.Pipe()
    workers[ours] = context.Process(
        target=_serve, name="dimtrack", args=(theirs, process_count), daemon=True
    )
    workers[ours].start()
    theirs.close()
    return ours


def _receive(pipe: Any, workers: dict[Any, Any]) -> Outcome:
    try:
        return pipe.recv()
    except EOFError, ConnectionError:
        process = workers.pop(pipe)
        process.join()
        return Outcome("failed", error=f"its process died with exit code {process.exitcode}")


def _serve(pipe: Connection, process_count: int) -> None:
    limit_threads(process_count)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides, and sends SIGTERM
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinding removes partial output
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(try_job(pipe.recv()))
