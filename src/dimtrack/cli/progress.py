"""A progress bar for work that reports the share done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a callable that takes the share done, from 0 to 1. Shown only on a terminal."""
    with tqdm(total=1.0, desc=label[-40:], bar_format=LAYOUT, leave=False, disable=None) as bar:

        def advance(share: float) -> None:
            bar.update(min(share, 1.0) - bar.n)

        yield advance
