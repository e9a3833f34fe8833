"""Keep freed activations in the process, instead of paging them in again for every batch."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGEST_HEAP_BLOCK = 2**25  # glibc's own ceiling


def keep_freed_memory(size: int) -> None:
    """Let glibc hold up to `size` free bytes. By default the page faults can double the time."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK)
        libc.mallopt(M_TRIM_THRESHOLD, size)
