"""What the benchmarks share."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import scipy.sparse as sp

from cartfill.domain.catalog import Item
from cartfill.settings import Settings


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_gb(who: int = resource.RUSAGE_SELF) -> float:
    """Linux counts in kilobytes, and starts each child, however small, at its parent's peak."""
    return resource.getrusage(who).ru_maxrss / 1e6


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def row(*cells: object) -> None:
    """A row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def random_graph(nodes: int, edges: int) -> sp.csr_array:
    """Weighted and undirected. Most edges stay in a community of 100; the rest favour hubs."""
    random = np.random.default_rng(0)
    sources = random.integers(nodes, size=int(edges * 1.08))
    near, far = (
        sources // 100 * 100 + random.integers(100, size=len(sources)),
        nodes * random.random(len(sources)) ** 2,
    )
    targets = np.where(random.random(len(sources)) < 0.7, near, far).astype(np.int64)
    pairs = np.unique(
        (np.minimum(sources, targets) * nodes + np.maximum(sources, targets))[sources != targets]
    )
    ends = (end.astype(np.int32) for end in np.divmod(random.permutation(pairs)[:edges], nodes))
    upper = sp.csr_array(
        (random.uniform(0.1, 1, edges).astype(np.float32), tuple(ends)), shape=(nodes, nodes)
    )
    return sp.csr_array(upper + upper.T)


def read_shop(orders: Any) -> tuple[Any, list[Item]]:
    """The history, and the catalog that it implies."""
    from cartfill_training.jobs.inputs import read_inputs

    inputs = read_inputs([orders], None, Settings())
    return inputs.orders.history, inputs.items_after(None)
