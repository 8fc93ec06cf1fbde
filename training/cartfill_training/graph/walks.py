"""Weighted random walks by alias tables, and the node pairs drawn from them."""

import numpy as np
import scipy.sparse as sp

from cartfill.compiled import compiled_for_threads
from cartfill.settings.training import WalkSettings
from cartfill_training.threads import in_parallel

_STEP_BUDGET = 40_000_000
# Walks advance side by side, so that their cache misses overlap.
_LOCKSTEP = 256
_KEEP_SCALE = 2**31 - 1


class Walker:
    """Draws each next node in proportion to edge weight, in constant time."""

    def __init__(self, graph: sp.csr_array, threads: int | None = None) -> None:
        self._starts = graph.indptr.astype(np.int64)
        self._threads = threads
        self._table = np.empty((graph.nnz, 3), np.int32)
        nodes, weights = graph.indices.astype(np.int32), graph.data.astype(np.float64)
        in_parallel(
            lambda start, stop: _fill_alias(self._starts, nodes, weights, self._table, start, stop),
            graph.shape[0],
            threads,
        )

    def walk(self, origins: np.ndarray, length: int, seed: int) -> np.ndarray:
        """One walk a row. The result depends on the seed alone, not on the threads.

        A walk stays on a node that has no edges.
        """
        walks = np.empty((len(origins), length), np.int32)
        walks[:, 0] = origins
        key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
        in_parallel(
            lambda start, stop: _advance(self._starts, self._table, walks, key, start, stop),
            len(walks),
            self._threads,
        )
        return walks


def walk_pairs(graph: sp.csr_array, settings: WalkSettings, seed: int) -> sp.csr_array:
    """For each node, how often its most frequent partners stood within a window of it."""
    if settings.kind == "none":
        return graph
    size = graph.shape[0]
    origins = np.flatnonzero(np.diff(graph.indptr))
    affordable = _STEP_BUDGET // (max(len(origins), 1) * settings.length)
    per_node = settings.per_node or min(100, max(2, affordable))
    walker = Walker(graph.sign() if settings.kind == "uniform" else graph)
    walks = walker.walk(np.tile(origins, per_node), settings.length, seed)
    starts, places = _places_by_node(walks.ravel(), size)

    keep = min(settings.pairs_per_node, size)
    partners, counts = np.zeros((size, keep), np.int32), np.zeros((size, keep), np.float32)
    in_parallel(
        lambda start, stop: _count_partners(
            walks, starts, places, settings.window, partners, counts, start, stop
        ),
        size,
    )
    row_starts = np.arange(size + 1) * keep
    pairs = sp.csr_array((counts.ravel(), partners.ravel(), row_starts), shape=graph.shape)
    pairs.eliminate_zeros()
    pairs.sort_indices()
    return pairs


@compiled_for_threads
def _fill_alias(
    starts: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Vose's method. A table row is: the chance to keep, the node kept, the node otherwise."""
    for node in range(start, stop):
        first, degree = starts[node], starts[node + 1] - starts[node]
        share = weights[first : first + degree].copy()
        scale = degree / share.sum()
        # Light edges stack up from the front, heavy ones from the back.
        stack = np.empty(degree, np.int64)
        light, heavy = 0, degree
        for edge in range(degree):
            share[edge] *= scale
            table[first + edge, 0] = _KEEP_SCALE
            table[first + edge, 1] = table[first + edge, 2] = nodes[first + edge]
            if share[edge] < 1:
                stack[light] = edge
                light += 1
            else:
                heavy -= 1
                stack[heavy] = edge
        while light > 0 and heavy < degree:
            light -= 1
            small, large = stack[light], stack[heavy]
            table[first + small, 0] = int(max(share[small], 0.0) * _KEEP_SCALE)
            table[first + small, 2] = nodes[first + large]
            share[large] -= 1 - share[small]
            if share[large] < 1:
                heavy += 1
                stack[light] = large
                light += 1


@compiled_for_threads
def _advance(
    starts: np.ndarray, table: np.ndarray, walks: np.ndarray, key: np.uint64, start: int, stop: int
) -> None:
    length = walks.shape[1]
    edges, coins = np.empty(_LOCKSTEP, np.int64), np.empty(_LOCKSTEP, np.int64)
    for block in range(start, stop, _LOCKSTEP):
        width = min(_LOCKSTEP, stop - block)
        for step in range(1, length):
            for lane in range(width):
                # SplitMix64 of the step's number: random bits with no state to share.
                number = np.uint64((block + lane) * length + step)
                bits = key + number * np.uint64(0x9E3779B97F4A7C15)
                bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                bits ^= bits >> np.uint64(31)
                node = walks[block + lane, step - 1]
                degree = starts[node + 1] - starts[node]
                offset = (np.int64(bits >> np.uint64(33)) * degree) >> 31
                edges[lane] = starts[node] + offset if degree else -1
                coins[lane] = np.int64(bits & np.uint64(_KEEP_SCALE))
            for lane in range(width):
                edge = edges[lane]
                if edge < 0:
                    walks[block + lane, step] = walks[block + lane, step - 1]
                else:
                    walks[block + lane, step] = table[edge, 1 + (coins[lane] >= table[edge, 0])]


@compiled_for_threads
def _places_by_node(steps: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    starts = np.zeros(size + 1, np.int64)
    for node in steps:
        starts[node + 1] += 1
    for node in range(size):
        starts[node + 1] += starts[node]
    free, places = starts[:-1].copy(), np.empty(len(steps), np.int64)
    for place in range(len(steps)):
        places[free[steps[place]]] = place
        free[steps[place]] += 1
    return starts, places


@compiled_for_threads
def _count_partners(
    walks: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    window: int,
    partners: np.ndarray,
    counts: np.ndarray,
    start: int,
    stop: int,
) -> None:
    length, keep = walks.shape[1], partners.shape[1]
    tally, met = np.zeros(len(partners), np.float32), np.empty(len(partners), np.int32)
    for node in range(start, stop):
        found = 0
        for place in places[starts[node] : starts[node + 1]]:
            walk, step = place // length, place % length
            for near in range(max(step - window, 0), min(step + window + 1, length)):
                partner = walks[walk, near]
                if partner != node:
                    if tally[partner] == 0:
                        met[found] = partner
                        found += 1
                    tally[partner] += 1
        for partner in met[:found]:
            count, tally[partner] = tally[partner], 0
            slot = keep - 1
            if count > counts[node, slot]:
                while slot and counts[node, slot - 1] < count:
                    counts[node, slot] = counts[node, slot - 1]
                    partners[node, slot] = partners[node, slot - 1]
                    slot -= 1
                counts[node, slot], partners[node, slot] = count, partner
