"""What one item in an order says of another. Bundles are scored by the chain rule over this."""

from typing import NamedTuple

import numpy as np

from cartfill.kernels.compiling import compiled, inner, inner_no_refcounts
from cartfill.model.arrays import EDGE_ORDERS, LOG_ORDER_SIZE, ORDERS, frozen
from cartfill.model.folder import Model

PAIR_TERMS = 6
_FEWEST_ORDERS = 3
_LEAST_LIKENESS = 0.4
# Items of one kind must sell together clearly more than by chance to count as complements.
_CLEAR_LIFT = 1.25


class PairTables(NamedTuple):
    item_facts: np.ndarray
    item_category: np.ndarray
    category_lift: np.ndarray
    edge_starts: np.ndarray
    edge_items: np.ndarray
    edge_values: np.ndarray
    word_starts: np.ndarray
    word_ids: np.ndarray
    word_weights: np.ndarray
    ease_slot: np.ndarray
    ease_weights: np.ndarray
    cart_vectors: np.ndarray
    target_vectors: np.ndarray
    orders: int
    lines: int
    most_edges: int

    @classmethod
    def of(cls, model: Model) -> "PairTables":
        arrays = model.arrays
        counts = len(arrays["basket_days"]) or 1, len(arrays["basket_items"]) or 1
        most_edges = model.manifest.settings["graph"]["neighbours"]
        return cls._make(
            (*(frozen(arrays[name]) for name in cls._fields[:-3]), *counts, most_edges)
        )


@inner_no_refcounts
def orders_together(pairs: PairTables, first: int, second: int) -> float:
    """-1 when pruning may have dropped the edge at both ends."""
    starts, items, is_known = pairs.edge_starts, pairs.edge_items, False
    for source, target in ((first, second), (second, first)):
        low, high = starts[source], starts[source + 1]
        is_known |= high - low < pairs.most_edges
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if items[middle] < target else (low, middle)
        if low < starts[source + 1] and items[low] == target:
            return float(pairs.edge_values[low, EDGE_ORDERS])
    return 0.0 if is_known else -1.0


@inner_no_refcounts
def orders_by_chance(pairs: PairTables, first: int, second: int) -> float:
    """Large orders hold any two items more often, so their usual orders' size counts too."""
    statistics = pairs.item_facts
    others = (
        np.exp((statistics[first, LOG_ORDER_SIZE] + statistics[second, LOG_ORDER_SIZE]) / 2) - 1
    )
    return (
        statistics[first, ORDERS]
        * statistics[second, ORDERS]
        * max(1 / pairs.orders, others / pairs.lines)
    )


@inner
def is_bought_together(together: float, by_chance: float) -> bool:
    return together >= _FEWEST_ORDERS and together > by_chance


@inner_no_refcounts
def name_likeness(pairs: PairTables, first: int, second: int) -> float:
    starts, words, weights, alike = pairs.word_starts, pairs.word_ids, pairs.word_weights, 0.0
    for ours in range(starts[first], starts[first + 1]):
        for theirs in range(starts[second], starts[second + 1]):
            alike += weights[ours] * weights[theirs] * (words[ours] == words[theirs])
    return alike


@inner_no_refcounts
def describe_pair(
    pairs: PairTables, first: int, second: int, is_one_product: bool, terms: np.ndarray
) -> bool:
    """Fill in what `chain_weights` multiplies, after the second item's own log odds.

    Returns whether the two replace each other: they are of one kind, and do not sell together.
    """
    together, expected = (
        orders_together(pairs, first, second),
        orders_by_chance(pairs, first, second),
    )
    terms[0] = 1
    terms[1] = np.log((together + 1) / (expected + 1)) if together >= 0 else 0
    one, other = pairs.ease_slot[first], pairs.ease_slot[second]
    terms[2] = np.arcsinh(pairs.ease_weights[one, other] / 500) if min(one, other) >= 0 else 0
    terms[3] = name_likeness(pairs, first, second)
    one, other = pairs.item_category[first], pairs.item_category[second]
    is_tabled = min(one, other) >= 0 and max(one, other) < len(pairs.category_lift)
    terms[4] = pairs.category_lift[one, other] if is_tabled else 0
    affinity = np.float32(0)
    for axis in range(pairs.cart_vectors.shape[1]):
        affinity += pairs.cart_vectors[first, axis] * pairs.target_vectors[second, axis]
    terms[5] = affinity
    # A word in common is enough where the orders show that the two avoid each other.
    is_avoided = terms[3] > 0 and 0 <= together < expected - 2 * np.sqrt(expected)
    is_alike = terms[3] >= _LEAST_LIKENESS or is_avoided
    is_of_a_kind = is_one_product or is_alike or (one == other and one >= 0)
    return is_of_a_kind and not is_bought_together(together, _CLEAR_LIFT * expected)


@compiled
def describe_pairs(pairs: PairTables, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    terms = np.empty((len(firsts), PAIR_TERMS), np.float32)
    for at in range(len(firsts)):
        describe_pair(pairs, firsts[at], seconds[at], False, terms[at])
    return terms
