"""From a product's score to its variants'."""

import numpy as np

from cartfill.kernels.compiling import compiled, inner_no_refcounts


@inner_no_refcounts
def _fit(sizes: np.ndarray, belief: np.ndarray, row: int) -> float:
    fit = 1.0
    for size in sizes[row]:
        fit *= belief[size] if size >= 0 else 1.0
    return fit


@compiled
def share_among_variants(
    starts: np.ndarray,
    members: np.ndarray,
    products: np.ndarray,
    stand_ins: np.ndarray,
    sizes: np.ndarray,
    tastes: np.ndarray,
    is_offered: np.ndarray,
    belief: np.ndarray,
    rows: np.ndarray,
    forced: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each variant on offer that `rows` stand in for: its row, its place in `rows`, and its share.

    The first `forced` rows stand for themselves alone. A product's variants lie in `members`, from
    `starts[product]` on. `belief` is each size's chance, on its scale, of being the shopper's.
    """
    most = len(rows)
    for row in rows:
        most += starts[products[row] + 1] - starts[products[row]] if products[row] >= 0 else 0
    found, places = np.empty(most, np.int64), np.empty(most, np.int64)
    shares, count = np.empty(most, np.float32), 0
    for at, row in enumerate(rows):
        if products[row] < 0:
            found[count], places[count], shares[count] = row, at, 1
            count += 1
            continue
        own, total = members[starts[products[row]] : starts[products[row] + 1]], 1e-9
        for variant in own:
            total += _fit(sizes, belief, variant) * tastes[variant]
        for variant in own:
            is_due = (
                variant == row if at < forced else stand_ins[variant] == row and is_offered[variant]
            )
            for earlier in range(forced if at >= forced else 0):
                is_due &= rows[earlier] != variant
            if is_due:
                # A product that lacks the shopper's size keeps only a part of its score.
                share = _fit(sizes, belief, variant) * tastes[variant] / max(total, np.sqrt(total))
                found[count], places[count], shares[count] = variant, at, max(share, 1e-6)
                count += 1
    return found[:count], places[:count], shares[:count]


@compiled
def sum_at_best(
    groups: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    priorities: np.ndarray,
    prices: np.ndarray,
    low: int,
    high: int,
) -> np.ndarray:
    """Within a price range, each group's sum of `values` at its highest priority, and -inf elsewhere."""
    sums = np.full(len(rows), -np.inf, np.float32)
    # An open hash table from a group to its best place.
    mask = 63
    while mask < 2 * len(rows):
        mask = 2 * mask + 1
    table = np.full(mask + 1, -1, np.int64)
    for at, row in enumerate(rows):
        if not low <= prices[at] <= high:
            continue
        sums[at], slot = values[at], groups[row] & mask
        if groups[row] < 0:
            continue
        while table[slot] >= 0 and groups[rows[table[slot]]] != groups[row]:
            slot = (slot + 1) & mask
        best = table[slot]
        if best < 0:
            table[slot] = at
            continue
        winner, loser = (at, best) if priorities[at] > priorities[best] else (best, at)
        sums[winner], sums[loser], table[slot] = sums[at] + sums[best], -np.inf, winner
    return sums
