"""Bundles that close a gap, by the chance that the order will hold all of their items.

By the chain rule, that is the likeliest item's chance, times each further one's given those before
it. A further unit of an item counts by the share of its orders that held several.
"""

from typing import NamedTuple

import numpy as np

from cartfill.kernels.compiling import Handle, compiled, inner, inner_no_refcounts
from cartfill.kernels.ranking.chain import PAIR_TERMS, PairTables, describe_pair
from cartfill.model.arrays import SEVERAL_SHARE

# On log odds: the most that other items may add, and how much of that the search hopes for.
_MOST_GAIN, _HOPED_GAIN = 3.0, 0.7
# Even where orders hold both now and then, offering one with the other looks foolish.
_SUBSTITUTE = -2.5
# Columns of `log_chances`. `_IN_COMPANY` alone holds log odds.
_ALONE, _SEVERAL, _IN_COMPANY, _HOPED = range(4)


# Columns of the pool of parts. `_DEAREST` is the highest price from that part on.
_ROW, _PRICE, _DEAREST, _MOST_UNITS = range(4)


class Parts(NamedTuple):
    """Arrays over the catalog index's rows."""

    unit_caps: np.ndarray
    proxies: np.ndarray
    products: np.ndarray
    categories: np.ndarray
    groups: np.ndarray
    """This and `categories` are -1 where no diversity rule applies."""


class Terms(NamedTuple):
    gap: int
    max_overshoot: int
    most_units: int
    most_of_one: int
    per_category: int
    """0 for no cap."""
    bundles: int
    steps: int
    bonus: float = 0.0
    """On each further item's log odds, in the score and not in the chance."""


@compiled
def best_bundles(
    pairs_handle: Handle,
    weights: np.ndarray,
    parts: Parts,
    rows: np.ndarray,
    prices: np.ndarray,
    chances: np.ndarray,
    terms: Terms,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best bundles: their (row, quantity, price) padded with zeros, their scores and chances."""
    pairs, unit_caps = pairs_handle.value, parts.unit_caps
    # The parts that are under the gap, likeliest first.
    places = np.empty(len(rows), np.int64)
    size = 0
    for at in range(len(rows)):
        if 0 < prices[at] < terms.gap and unit_caps[rows[at]]:
            slot = size
            while slot and chances[places[slot - 1]] < chances[at]:
                places[slot] = places[slot - 1]
                slot -= 1
            places[slot] = at
            size += 1
    pool, log_chances = np.zeros((size + 1, 4), np.int64), np.empty((size, 4))
    for at in range(size - 1, -1, -1):
        row = pool[at, _ROW] = rows[places[at]]
        pool[at, _PRICE] = prices[places[at]]
        pool[at, _DEAREST] = max(pool[at, _PRICE], pool[at + 1, _DEAREST])
        pool[at, _MOST_UNITS] = min(unit_caps[row], terms.most_of_one)
        several = pairs.item_facts[row, SEVERAL_SHARE] if row < len(pairs.item_facts) else 0
        chance = min(chances[places[at]], 0.99)
        log_chances[at, _ALONE], log_chances[at, _SEVERAL] = (
            np.log(chance),
            np.log(max(several, 0.001)),
        )
        log_chances[at, _IN_COMPANY] = odds = (
            weights[0] * np.log(chance / (1 - chance)) + weights[1]
        )
        log_chances[at, _HOPED] = _log_chance(odds + terms.bonus + _HOPED_GAIN)
    gains = np.zeros((size, size), np.float32)

    bundles, scores = (
        np.zeros((terms.bundles, terms.most_units, 3), np.int64),
        np.zeros(terms.bundles),
    )
    wholes = np.zeros(terms.bundles)
    for found in range(terms.bundles):
        best = whole = -np.inf
        for length in range(1 if terms.most_of_one > 1 else 2, terms.most_units + 1):
            better, chance = _search(
                pairs, weights, parts, pool, log_chances, gains, terms, length, bundles, found, best
            )
            if better > best:
                best, whole = better, chance
        if best == -np.inf:
            return bundles[:found], scores[:found], wholes[:found]
        scores[found], wholes[found] = np.exp(best), np.exp(whole)
    return bundles, scores, wholes


@inner
def _search(
    pairs: PairTables,
    weights: np.ndarray,
    parts: Parts,
    pool: np.ndarray,
    log_chances: np.ndarray,
    gains: np.ndarray,
    terms: Terms,
    length: int,
    bundles: np.ndarray,
    found: int,
    best: float,
) -> tuple[float, float]:
    """Branch and bound over bundles of `length` distinct items. A better one replaces ours.

    Returns the logs of the best score, and of that bundle's chance.
    """
    # At each depth: the part being tried, and what the parts before it add up to.
    place = np.zeros(length, np.int64)
    quantity = np.zeros(length, np.int64)
    chosen = np.zeros(length, np.int64)
    total = np.zeros(length, np.int64)
    units = np.zeros(length, np.int64)
    log_chance_so_far = np.zeros(length)
    bonuses = np.zeros(length)
    depth, whole = 0, -np.inf
    categories, groups, scratch = parts.categories, parts.groups, np.empty(PAIR_TERMS, np.float32)
    steps = terms.steps // terms.most_units
    while steps > 0:
        at, left = place[depth], length - depth
        # Most items fail on price alone, which needs none of the work below.
        lacking = terms.gap - total[depth]
        least = -(-lacking // terms.most_of_one) if left == 1 else 0
        most = lacking + terms.max_overshoot if left == 1 else lacking - 1
        while at < len(log_chances) and not least <= pool[at, _PRICE] <= most:
            at, quantity[depth] = at + 1, 0
        steps -= 1 + at - place[depth]
        place[depth] = at
        if at + left <= len(log_chances):
            free = min(terms.most_units - units[depth], left * terms.most_of_one)
            can_close = total[depth] + free * pool[at, _DEAREST] >= terms.gap
            hoped = (left - 1) * log_chances[at, _HOPED] + log_chances[
                at, _HOPED if depth else _ALONE
            ]
            is_open = can_close and log_chance_so_far[depth] + hoped > best
        else:
            is_open = False
        if not is_open:
            if not depth:
                break
            depth -= 1
            continue
        quantity[depth] += 1
        count, row = quantity[depth], pool[at, _ROW]
        reached = total[depth] + count * pool[at, _PRICE]
        is_spent = (
            count > pool[at, _MOST_UNITS] or units[depth] + count + left - 1 > terms.most_units
        )
        # Before the last item the gap must be open, or that item would be spare.
        if is_spent or reached > (terms.gap + terms.max_overshoot if left == 1 else terms.gap - 1):
            place[depth], quantity[depth] = at + 1, 0
            continue
        if left == 1 and reached < terms.gap:
            continue
        chosen[depth] = row
        if not _may_join(chosen, depth, categories, groups, terms.per_category):
            place[depth], quantity[depth] = at + 1, 0
            continue
        gain = 0.0
        for part in range(depth):
            before = place[part]
            if not gains[before, at]:
                gains[before, at] = _gain(pairs, weights, parts, pool[before, _ROW], row, scratch)
            gain += gains[before, at] / np.sqrt(depth)
        odds = log_chances[at, _IN_COMPANY] + min(gain, _MOST_GAIN)
        given = _log_chance(odds + terms.bonus) if depth else log_chances[at, _ALONE]
        value = log_chance_so_far[depth] + given
        value += np.sqrt(count - 1) * log_chances[at, _SEVERAL]
        if value + (left - 1) * log_chances[min(at + 1, len(log_chances) - 1), _HOPED] <= best:
            continue
        bonus = bonuses[depth] + given - _log_chance(odds) if depth else 0.0
        if left > 1:
            depth += 1
            bonuses[depth] = bonus
            place[depth], quantity[depth], log_chance_so_far[depth] = at + 1, 0, value
            total[depth], units[depth] = reached, units[depth - 1] + count
            continue
        cheapest = terms.gap
        for part in range(length):
            cheapest = min(cheapest, pool[place[part], _PRICE])
        is_better = reached - cheapest < terms.gap and log_chances[at, _ALONE] > best
        if is_better and _differs(chosen, bundles, found, parts.products):
            best, whole = (
                min(value, log_chances[at, _ALONE]),
                min(value - bonus, log_chances[at, _ALONE]),
            )
            for part in range(terms.most_units):
                bundles[found, part, 0] = chosen[part] if part < length else 0
                bundles[found, part, 1] = quantity[part] if part < length else 0
                bundles[found, part, 2] = pool[place[part], _PRICE] if part < length else 0
    return best, whole


@inner_no_refcounts
def _may_join(
    chosen: np.ndarray, last: int, categories: np.ndarray, groups: np.ndarray, per_category: int
) -> bool:
    category, group, alike = categories[chosen[last]], groups[chosen[last]], 1
    for at in range(last):
        alike += category >= 0 and categories[chosen[at]] == category
        if group >= 0 and groups[chosen[at]] == group:
            return False
    return alike <= max(per_category, 1)


@inner_no_refcounts
def _differs(chosen: np.ndarray, bundles: np.ndarray, found: int, products: np.ndarray) -> bool:
    """At most half of the products are shared with any bundle before it, in whichever variant."""
    for earlier in range(found):
        shared = length = 0
        for part in range(bundles.shape[1]):
            if bundles[earlier, part, 1]:
                length += 1
                other = bundles[earlier, part, 0]
                for row in chosen:
                    shared += row == other or 0 <= products[row] == products[other]
        if 2 * shared > min(length, len(chosen)):
            return False
    return True


@inner_no_refcounts
def _gain(
    pairs: PairTables, weights: np.ndarray, parts: Parts, first: int, second: int, terms: np.ndarray
) -> float:
    """What the first row adds to the second's log odds. Never exactly 0."""
    one, other, product = parts.proxies[first], parts.proxies[second], parts.products[first]
    is_one_product = product >= 0 and product == parts.products[second]
    if min(one, other) < 0:
        return _SUBSTITUTE if is_one_product else 1e-9
    gain = _SUBSTITUTE if describe_pair(pairs, one, other, is_one_product, terms) else 1e-9
    for at in range(1, PAIR_TERMS):
        gain += weights[at + 1] * terms[at]
    return gain


@inner
def _log_chance(log_odds: float) -> float:
    return -np.log1p(np.exp(-log_odds))
