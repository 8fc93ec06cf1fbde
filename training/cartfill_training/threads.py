"""Spreading a compiled loop over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import joblib


def wait_passively() -> None:
    """OpenMP's threads spin while they wait. Beside a busy server that slows LightGBM tenfold.

    OpenMP reads this as it loads, so a job calls it before LightGBM is imported or torch started.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def usable_cores() -> int:
    """Within the CPU affinity, a container's quota and OMP_NUM_THREADS."""
    cores, limit = int(joblib.cpu_count()), os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores


def in_parallel(work: Callable[[int, int], None], total: int, threads: int | None = None) -> None:
    """Call `work(start, stop)` on slices that cover `range(total)`."""
    threads = threads or usable_cores()
    slices = threads * 4
    bounds = [total * index // slices for index in range(slices + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda span: work(*span), pairwise(bounds)))
