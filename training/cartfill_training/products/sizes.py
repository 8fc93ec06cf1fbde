"""Learning which options must fit the shopper, and how one scale maps to another."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from zlib import crc32

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.sizes import Size, SizeCounts, is_named_a_size, sizes_of
from cartfill.model.arrays import Products
from cartfill_training.interactions import Interactions

_NEWEST_ORDERS, _MOST_LINES, _SIZES_PER_SHOPPER = 100_000, 12, 6
# A size's name is worth this many pairs, which agree this much more often than by chance.
_PAIRS_OF_DOUBT, _USUAL_AGREEMENT, _LEAST_AGREEMENT = 30, 0.8, 0.4
# Sizes that differ this much in price are amounts of a thing, as of a print or a drink.
_PRICE_SPREAD = 1.3
_FEWEST_REPEATS = 3


def size_tables(
    sold: Interactions, items: Sequence[Item], catalog: Sequence[Item], shopper_keys: np.ndarray
) -> dict[str, np.ndarray]:
    """`items` are those of `sold`."""
    if not any(item.is_variant for item in catalog):
        return Products()._asdict()
    read = [list(sizes_of(item)) if item.is_variant else [] for item in items]
    orders = np.bincount(sold.items, minlength=len(items))
    counts, recent = Counter[Size](), sold.newest(_NEWEST_ORDERS)
    for sizes, count in zip(read, orders.tolist(), strict=True):
        counts.update(dict.fromkeys(sizes, count))
    together = Counter(
        (one, other)
        for lines in _by_shopper(recent, read)
        for first, second in combinations(lines, 2)
        if items[first].group_id != items[second].group_id
        for one in read[first]
        for other in read[second]
    )
    fits = _fitting_scales(counts, together, catalog)
    place_of = {size: at for at, size in enumerate(it for it in counts if fits.get(it.scale))}
    fitting = [[place_of[it] for it in sizes if it in place_of] for sizes in read]
    learnt = SizeCounts(
        fits=fits,
        sizes=list(place_of),
        sold=[counts[size] for size in place_of],
        together=[
            (place_of[a], place_of[b], n)
            for (a, b), n in together.items()
            if a in place_of and b in place_of
        ],
    ).model_copy(update=_repeats(recent, items, fitting))
    keys = np.array([crc32(item.item_id.encode()) for item in items], np.uint32)
    return Products(
        np.frombuffer(learnt.model_dump_json().encode(), np.uint8),
        np.sort(keys),
        orders[np.argsort(keys)].astype(np.float32),
        _shoppers_sizes(sold, fitting, shopper_keys),
    )._asdict()


def _by_shopper(orders: Interactions, sizes: Sequence[Sequence[object]]) -> Iterator[list[int]]:
    """The latest lines with options of each known shopper, and of each guest's order."""
    lines: dict[int, list[int]] = defaultdict(list)
    for order in range(len(orders)):
        lines[orders.customer(order) or -order - 1] += [
            it for it in orders.basket(order).tolist() if sizes[it]
        ]
    return (each[-_MOST_LINES:] for each in lines.values())


def _fitting_scales(
    counts: Counter[Size], together: Counter[tuple[Size, Size]], catalog: Sequence[Item]
) -> dict[str, bool]:
    prices: dict[str, dict[str | None, list[float]]] = defaultdict(lambda: defaultdict(list))
    for item in catalog:
        for size in sizes_of(item) if item.is_variant else ():
            prices[size.scale][item.group_id].append(float(item.price or 1))
    pairs, agreed, sold = Counter[str](), Counter[str](), defaultdict(list)
    for (one, other), count in together.items():
        pairs[one.scale] += count * (one.scale == other.scale)
        agreed[one.scale] += count * (one == other)
    for size, count in counts.items():
        sold[size.scale].append(count)
    fits = {}
    for scale, products in prices.items():
        is_priced_apart = np.median([max(it) / min(it) for it in products.values()]) > _PRICE_SPREAD
        prior = _USUAL_AGREEMENT * (is_named_a_size(scale) and not is_priced_apart)
        by_chance = min(sum((count / (sum(sold[scale]) or 1)) ** 2 for count in sold[scale]), 0.9)
        beyond_chance = (agreed[scale] - by_chance * pairs[scale]) / (1 - by_chance)
        agreement = (beyond_chance + _PAIRS_OF_DOUBT * prior) / (pairs[scale] + _PAIRS_OF_DOUBT)
        # A family buys several sizes, but a size still has to fit somebody.
        fits[scale] = bool(agreement >= (_LEAST_AGREEMENT / 4 if prior else _LEAST_AGREEMENT))
    return fits


def _repeats(
    orders: Interactions, items: Sequence[Item], fitting: list[list[int]]
) -> dict[str, float]:
    repeats, lines = Counter[str](), 0
    for order in np.flatnonzero(orders.sizes > 1).tolist():
        variants = [
            it for it in orders.basket(order)[:_MOST_LINES].tolist() if items[it].is_variant
        ]
        lines += len(variants)
        for first, second in combinations(variants, 2):
            if items[first].group_id == items[second].group_id:
                repeats[
                    "another_taste" if fitting[first] == fitting[second] else "another_size"
                ] += 1
    return {
        name: min(2 * count / (lines + 20), 0.9)
        for name, count in repeats.items()
        if count >= _FEWEST_REPEATS
    }


def _shoppers_sizes(sold: Interactions, fitting: list[list[int]], keys: np.ndarray) -> np.ndarray:
    latest: dict[int, list[int]] = defaultdict(list)
    for order in np.flatnonzero(sold.customers)[::-1].tolist():
        if len(sizes := latest[sold.customer(order)]) < _SIZES_PER_SHOPPER:
            sizes += [size for item in sold.basket(order).tolist() for size in fitting[item]]
    table = np.full((len(keys), _SIZES_PER_SHOPPER), -1, np.int32)
    for row, key in enumerate(keys.tolist()):
        sizes = latest[key][:_SIZES_PER_SHOPPER]
        table[row, : len(sizes)] = sizes
    return table
