"""Weighted random walks by alias tables, for training."""

import numpy as np

from cartfill.kernels.compiling import compiled_for_threads

_KEEP_SCALE = 2**31 - 1


# Walks advance side by side, so that their cache misses overlap.
_LOCKSTEP = 256


@compiled_for_threads
def fill_alias(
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
def advance(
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
def places_by_node(steps: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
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
def count_partners(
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
