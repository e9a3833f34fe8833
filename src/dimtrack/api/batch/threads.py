"""Shares a machine's cores among the jobs that run on it at once."""

import os


def limit_threads(job_count: int) -> None:
    """Limit each library's threads to this process's share of the cores, or to its lower limit."""
    import cv2
    import numba
    import torch
    from threadpoolctl import ThreadpoolController

    thread_count = max(1, (os.process_cpu_count() or 1) // job_count)
    torch.set_num_threads(min(thread_count, torch.get_num_threads()))
    cv2.setNumThreads(min(thread_count, cv2.getNumThreads()))
    numba.config.NUMBA_NUM_THREADS = min(thread_count, numba.config.NUMBA_NUM_THREADS)
    for library in ThreadpoolController().select(user_api="blas").lib_controllers:
        library.set_num_threads(min(thread_count, library.num_threads))
