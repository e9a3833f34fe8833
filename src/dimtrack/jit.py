"""Compiled kernels whose cache follows all the source that they depend on.

A kernel has its callees and constants compiled in, but numba's own cache watches only the kernel's
file. After an edit elsewhere it would go on running the old code.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from dimtrack.source import imported_sources


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` with these `options`, without the GIL, and cached wherever numba may write.

    As in NumPy, a division by zero raises nothing.
    """
    if function is None:
        return partial(kernel, **options)
    # Unless it is told, a kernel takes the fast maths of whichever caller compiles it first.
    # One error model serves all, since numba compiles `max` and its like anew for each.
    options = {"fastmath": False, "error_model": "numpy"} | options
    compiled = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _SourceCache(function)
    return compiled


def has_cache(compiled: Any) -> bool:
    """Whether a kernel, once compiled, can be kept for other processes."""
    return isinstance(compiled._cache, _SourceCache)


def is_compiled(compiled: Any) -> bool:
    """Whether a kernel has been compiled from its present source, here or by another process."""
    return bool(compiled.overloads or (has_cache(compiled) and compiled._cache.holds_any()))


class _SourceCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _source_stamp(function.__module__)
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)

    def holds_any(self) -> bool:
        return bool(self._cache_file._load_index())


@cache
def _source_stamp(module: str) -> bytes:
    return hashlib.sha256(b"\0".join(imported_sources([module]).values())).digest()
