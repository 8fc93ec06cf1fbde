"""Drawing carts from orders: a few items are shown, and the rest are the right answers."""

from typing import NamedTuple

import numpy as np

from cartfill_training.interactions import Interactions

_LARGEST_CART = 10


class Case(NamedTuple):
    order: int
    cart: np.ndarray
    bought: np.ndarray


def draw_cases(orders: Interactions, most: int, per_order: int, seed: int) -> list[Case]:
    """Up to `most` cases, spread evenly over the orders of two or more items."""
    random = np.random.default_rng(seed)
    usable = random.permutation(np.flatnonzero(orders.sizes > 1))
    cases = []
    for order in np.resize(usable, min(most, len(usable) * per_order)):
        basket = random.permutation(orders.basket(order)).astype(np.int64)
        shown = random.integers(1, min(len(basket) - 1, _LARGEST_CART) + 1)
        cases.append(Case(int(order), basket[:shown], basket[shown:]))
    return cases


def ndcg(hits: np.ndarray, wanted: int, depth: int = 10) -> float:
    """`hits` marks the right answers in a ranked list; `wanted` is how many there are."""
    gains = 1 / np.log2(np.arange(2, depth + 2))
    return float(gains[: len(hits)] @ hits[:depth] / gains[:wanted].sum())
