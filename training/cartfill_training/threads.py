"""Spreading a compiled loop over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel(work: Callable[[int, int], None], total: int, threads: int | None = None) -> None:
    """Call `work(start, stop)` on slices that cover `range(total)`."""
    threads = threads or usable_cores()
    slices = threads * 4
    bounds = [total * index // slices for index in range(slices + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda span: work(*span), pairwise(bounds)))
