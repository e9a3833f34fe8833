"""Reporting how much of the work is done."""

from collections.abc import Callable

Progress = Callable[[float], None]


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a step that takes the whole from `start` to `stop`."""
    return lambda share: progress(start + share * (stop - start))


def never_falling(progress: Progress | None) -> Progress:
    """Stages overlap, so their shares may arrive out of order."""
    highest = -1.0

    def report(share: float) -> None:
        nonlocal highest
        if progress and share > highest:
            progress(highest := min(float(share), 1.0))

    return report
