"""The timers that the speed benchmarks share."""

import os
import subprocess
import sys
import time
from collections import namedtuple

Process = namedtuple("Process", "seconds cpu_seconds megabytes output")


def best_seconds(call, repeats=3, clock=time.perf_counter):
    """The shortest of `repeats` calls, which is the one least disturbed by other programs."""
    times = []
    for _ in range(repeats):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def run_python(words):
    """Run Python with these arguments, and return its time, peak memory and standard output."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: python {' '.join(map(str, words))}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Process(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024, output)
