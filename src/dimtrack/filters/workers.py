"""Threads for kernels that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numba


def thread_count() -> int:
    """The cores that the process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    return numba.config.NUMBA_NUM_THREADS


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], most: int = 2**10
) -> Iterator[Result]:
    """`map` on at `most` so many threads, in order, holding few items at once."""
    threads = min(thread_count(), most)
    if threads <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
