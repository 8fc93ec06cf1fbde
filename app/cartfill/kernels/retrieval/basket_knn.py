"""The items of the past orders most like the cart.

Pairs cannot tell that three items together mark one kind of buyer. Whole orders can.
"""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.retrieval.scratch import Scratch, accumulate, summed, take_slot
from cartfill.kernels.topk import top_k
from cartfill.model.arrays import SALES, Tables
from cartfill.model.constants import Constants

_WEIGHT = 0.1


@inner
def retrieve(tables: Tables, constants: Constants, scratch: Scratch, cart: np.ndarray) -> None:
    baskets, priorities = _like_baskets(tables, constants, scratch, cart)
    chosen = top_k(priorities, int(constants.similar_orders))
    broad_total = sharp_total = 0.0
    for at in chosen:
        broad_total += np.exp((priorities[at] - priorities[chosen[0]]) * constants.breadth)
        sharp_total += np.exp(priorities[at] - priorities[chosen[0]])

    sums = scratch.sums
    items, basket_sums = tables.basket_items, scratch.basket_sums
    added, floors = np.zeros(sums.shape[1], np.float32), np.full(sums.shape[1], -np.inf, np.float32)
    for at in chosen:
        basket, priority, lag = baskets[at], priorities[at], priorities[at] - priorities[chosen[0]]
        start = tables.basket_starts[basket]
        size, overlap = tables.basket_starts[basket + 1] - start, basket_sums[basket, 1]
        damping = 1 / np.sqrt(size)
        broad = np.float32(np.exp(lag * constants.breadth) / broad_total * damping)
        sharp = np.float32(np.exp(lag) / sharp_total * damping)
        added[summed("share")], added[summed("knn_count")] = _WEIGHT * broad, 1
        added[summed("knn_broad")], added[summed("knn_sharp")] = broad, sharp
        floors[summed("knn_best")], floors[summed("knn_overlap")] = priority, overlap
        for entry in range(start, start + min(size, int(constants.items_per_order))):
            accumulate(sums, take_slot(scratch, items[np.uint64(entry)]), added, floors)
    for basket in baskets:
        basket_sums[basket, 0] = basket_sums[basket, 1] = 0


@inner
def _like_baskets(
    tables: Tables, constants: Constants, scratch: Scratch, cart: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The orders that share an item with the cart, and how like it each is.

    An order is the more alike, the likelier it is to have given the cart's items than the shop at
    large is: rare items count for more, and large orders for less.
    """
    sums, baskets, weights = scratch.basket_sums, scratch.met_baskets, tables.basket_weights
    mean_size, least = len(tables.basket_items) / len(weights), np.float32(constants.least_surprise)
    sale_baskets, count = tables.sale_baskets, 0
    for source in cart:
        surprise = np.float32(np.log(mean_size / (tables.item_facts[source, SALES] + 1e-9)))
        for entry in range(tables.sale_starts[source], tables.sale_starts[source + 1]):
            basket = np.uint32(sale_baskets[np.uint64(entry)])
            baskets[np.uint32(count)], count = basket, count + (sums[basket, 1] == 0)
            sums[basket, 0] += max(surprise - weights[basket, 1], least)
            sums[basket, 1] += 1
    priorities = np.empty(count, np.float32)
    for at in range(count):
        basket = np.uint32(baskets[at])
        priority = weights[basket, 0] + sums[basket, 0] * constants.sharpness
        priorities[at] = priority if weights[basket, 1] > 0 else -np.inf
    return baskets[:count], priorities
