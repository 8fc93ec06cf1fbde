"""Bundles that close a gap, by the chance that the shopper wants all of their items.

That chance is the product of the items' chances, raised by up to a factor of two for items that
sell together. A further unit of an item counts by the share of its orders that held several.
"""

from typing import NamedTuple

import numpy as np

from cartfill.compiled import compiled, inner
from cartfill.model.arrays import ORDERS, SEVERAL_SHARE, Tables
from cartfill.recommend.selection.explanations import orders_together

_MOST_LIFT = np.log(2)
# A shopper who wants one item is likelier to want any other, so each item's odds are raised by
# this. A chance stays under 1: a further item always lowers a bundle's score.
_COMPANY = 2.5


class Terms(NamedTuple):
    gap: int
    room: int
    most_units: int
    most_of_one: int
    per_category: int
    """0 for no cap."""
    bundles: int
    steps: int


@compiled
def best_bundles(
    tables: Tables,
    all_prices: np.ndarray,
    categories: np.ndarray,
    groups: np.ndarray,
    unit_caps: np.ndarray,
    rows: np.ndarray,
    chances: np.ndarray,
    terms: Terms,
) -> tuple[np.ndarray, np.ndarray]:
    """Each bundle's (row, quantity) pairs, padded with zeros, and its score. Best first."""
    places = np.empty(len(rows), np.int64)
    size = 0
    for at in range(len(rows)):
        if 0 < all_prices[rows[at]] < terms.gap and unit_caps[rows[at]]:
            slot = size
            while slot and chances[places[slot - 1]] < chances[at]:
                places[slot] = places[slot - 1]
                slot -= 1
            places[slot] = at
            size += 1
    # Columns: the row, its price, the highest price from here on, and its most units.
    pool, merits = np.zeros((size + 1, 4), np.int64), np.empty((size, 2))
    for at in range(size - 1, -1, -1):
        row = pool[at, 0] = rows[places[at]]
        pool[at, 1], pool[at, 2] = all_prices[row], max(all_prices[row], pool[at + 1, 2])
        pool[at, 3] = min(unit_caps[row], terms.most_of_one)
        several = tables.item_facts[row, SEVERAL_SHARE] if row < len(tables.item_facts) else 0
        chance = min(chances[places[at]], 0.99)
        merits[at, 0] = np.log(_COMPANY * chance / (1 + (_COMPANY - 1) * chance))
        merits[at, 1] = np.log(max(several, 0.001))

    bundles, scores = (
        np.zeros((terms.bundles, terms.most_units, 2), np.int64),
        np.zeros(terms.bundles),
    )
    for found in range(terms.bundles):
        best = -np.inf
        for length in range(1 if terms.most_of_one > 1 else 2, terms.most_units + 1):
            best = _search(
                tables, pool, merits, categories, groups, terms, length, bundles, found, best
            )
        if best == -np.inf:
            return bundles[:found], scores[:found]
        scores[found] = np.exp(best)
    return bundles, scores


@inner
def _search(
    tables: Tables,
    pool: np.ndarray,
    merits: np.ndarray,
    categories: np.ndarray,
    groups: np.ndarray,
    terms: Terms,
    length: int,
    bundles: np.ndarray,
    found: int,
    best: float,
) -> float:
    """Branch and bound over bundles of `length` distinct items. A better one replaces ours."""
    place, quantity = np.zeros(length, np.int64), np.zeros(length, np.int64)
    chosen, total, units = (
        np.zeros(length, np.int64),
        np.zeros(length, np.int64),
        np.zeros(length, np.int64),
    )
    merit, depth = np.zeros(length), 0
    for _ in range(terms.steps // terms.most_units):
        at, left = place[depth], length - depth
        if at + left <= len(merits):
            free = min(terms.most_units - units[depth], left * terms.most_of_one)
            can_close = total[depth] + free * pool[at, 2] >= terms.gap
            is_open = can_close and merit[depth] + left * merits[at, 0] + _MOST_LIFT > best
        else:
            is_open = False
        if not is_open:
            if not depth:
                break
            depth -= 1
            continue
        quantity[depth] += 1
        count, row = quantity[depth], pool[at, 0]
        reached = total[depth] + count * pool[at, 1]
        is_spent = count > pool[at, 3] or units[depth] + count + left - 1 > terms.most_units
        # Before the last item the gap must be open, or that item would be spare.
        if is_spent or reached > (terms.gap + terms.room if left == 1 else terms.gap - 1):
            place[depth], quantity[depth] = at + 1, 0
            continue
        if left == 1 and reached < terms.gap:
            continue
        chosen[depth] = row
        if not _may_join(chosen, depth, categories, groups, terms.per_category):
            place[depth], quantity[depth] = at + 1, 0
            continue
        value = merit[depth] + merits[at, 0] + np.sqrt(count - 1) * merits[at, 1]
        if left > 1:
            depth += 1
            place[depth], quantity[depth], merit[depth] = at + 1, 0, value
            total[depth], units[depth] = reached, units[depth - 1] + count
            continue
        cheapest = terms.gap
        for part in range(length):
            cheapest = min(cheapest, pool[place[part], 1])
        if reached - cheapest < terms.gap and _differs(chosen, bundles, found, groups):
            value = min(value + np.log(_lift(tables, chosen)), merits[at, 0])
            if value > best:
                best = value
                for part in range(terms.most_units):
                    bundles[found, part, 0] = chosen[part] if part < length else 0
                    bundles[found, part, 1] = quantity[part] if part < length else 0
    return best


@inner
def _may_join(
    chosen: np.ndarray, last: int, categories: np.ndarray, groups: np.ndarray, per_category: int
) -> bool:
    category, group, alike = categories[chosen[last]], groups[chosen[last]], 1
    for at in range(last):
        alike += category >= 0 and categories[chosen[at]] == category
        if group >= 0 and groups[chosen[at]] == group:
            return False
    return alike <= max(per_category, 1)


@inner
def _differs(chosen: np.ndarray, bundles: np.ndarray, found: int, groups: np.ndarray) -> bool:
    """At most half of the items are shared with any bundle before it."""
    for earlier in range(found):
        shared = length = 0
        for part in range(bundles.shape[1]):
            if bundles[earlier, part, 1]:
                length += 1
                other = bundles[earlier, part, 0]
                for row in chosen:
                    shared += row == other or (groups[row] >= 0 and groups[row] == groups[other])
        if 2 * shared > min(length, len(chosen)):
            return False
    return True


@inner
def _lift(tables: Tables, chosen: np.ndarray) -> float:
    """1, plus the mean cosine of the pairs' sets of orders."""
    facts, overlap, pairs = tables.item_facts, 0.0, 0
    starts, items, values = tables.edge_starts, tables.edge_items, tables.edge_values
    for at, first in enumerate(chosen):
        for second in chosen[:at]:
            pairs += 1
            if max(first, second) < len(facts):
                orders = orders_together(starts, items, values, first, second)
                overlap += orders / np.sqrt(
                    (facts[first, ORDERS] + 5) * (facts[second, ORDERS] + 5)
                )
    return 1 + overlap / max(pairs, 1)
