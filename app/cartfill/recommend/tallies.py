"""What the graph, the walks, similar orders and names say about items, summed over a cart."""

from typing import NamedTuple

import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.largest import largest
from cartfill.recommend.tables import (
    DEGREE,
    EDGE_ORDERS,
    EDGE_RECENT,
    EDGE_WEIGHT,
    ID_RANK,
    RECENT_DEGREE,
    SALES,
    Tables,
)

# Columns of `Scratch.tallies`: one cache line an item.
(
    IS_MET,
    SHARE_SUM,
    SHARE_MAX,
    SUPPORTED_SUM,
    RECENT_SUM,
    WEIGHT_SUM,
    TOGETHER_SUM,
    TOGETHER_MAX,
    LINKS,
    WALK_SUM,
    ORDERS_BROAD,
    ORDERS_SHARP,
    ORDERS_BEST,
    ORDERS_OVERLAP,
    ORDERS_COUNT,
    NAMESAKE,
) = range(TALLY_COUNT := 16)

_SIMILAR_ORDERS = 100
_ITEMS_PER_ORDER = 400
_NAMESAKES_PER_WORD = 12
_ID_REACH = 6
# Under 1, because a cart's items are not independent evidence.
_SHARPNESS = 0.6
# A pair seen once keeps a sixth of its share.
_DOUBT, _PRIOR = np.float32(0.75), np.float32(0.5)


class Scratch(NamedTuple):
    """Working arrays, all zero between requests. Only the pages in use take memory."""

    tallies: np.ndarray
    met: np.ndarray
    basket_tallies: np.ndarray
    met_baskets: np.ndarray
    word_spread: np.ndarray

    @classmethod
    def for_tables(cls, tables: Tables) -> "Scratch":
        items, baskets = len(tables.item_facts), len(tables.basket_weights)
        return cls(
            np.zeros((items, TALLY_COUNT), np.float32),
            np.zeros(items + 1, np.int32),
            np.zeros((baskets, 2), np.float32),
            np.zeros(baskets + 1, np.int32),
            np.zeros(len(tables.namesake_starts), np.float32),
        )


@compiled
def tally(tables: Tables, scratch: Scratch, cart: np.ndarray) -> int:
    """Fill `scratch.tallies`. Returns how many items `scratch.met` lists.

    Whether an item was met before is a coin toss, so it is counted without a branch.
    """
    tallies, met, facts = scratch.tallies, scratch.met, tables.item_facts
    edge_items, edge_values = tables.edge_items, tables.edge_values
    found = 0
    for source in cart:
        per_weight = np.float32(1) / facts[source, DEGREE]
        per_recent = np.float32(1) / facts[source, RECENT_DEGREE]
        for edge in range(tables.edge_starts[source], tables.edge_starts[source + 1]):
            item, orders = np.uint32(edge_items[edge]), edge_values[edge, EDGE_ORDERS]
            met[found], found = item, found + (tallies[item, IS_MET] == 0)
            tallies[item, IS_MET] = 1
            share = edge_values[edge, EDGE_WEIGHT] * per_weight
            tallies[item, SHARE_SUM] += share
            tallies[item, SHARE_MAX] = max(tallies[item, SHARE_MAX], share)
            tallies[item, SUPPORTED_SUM] += share * (orders - _DOUBT) / (orders + _PRIOR)
            tallies[item, RECENT_SUM] += edge_values[edge, EDGE_RECENT] * per_recent
            tallies[item, WEIGHT_SUM] += edge_values[edge, EDGE_WEIGHT]
            tallies[item, TOGETHER_SUM] += orders
            tallies[item, TOGETHER_MAX] = max(tallies[item, TOGETHER_MAX], orders)
            tallies[item, LINKS] += 1
        for entry in range(tables.walk_starts[source], tables.walk_starts[source + 1]):
            item = tables.walk_items[entry]
            met[found], found = item, found + (tallies[item, IS_MET] == 0)
            tallies[item, IS_MET] = 1
            tallies[item, WALK_SUM] += tables.walk_shares[entry]
        for entry in range(tables.word_starts[source], tables.word_starts[source + 1]):
            word, weight = tables.word_ids[entry], tables.word_weights[entry]
            first = tables.namesake_starts[word]
            for at in range(
                first, min(first + _NAMESAKES_PER_WORD, tables.namesake_starts[word + 1])
            ):
                item = tables.namesake_items[at]
                met[found], found = item, found + (tallies[item, IS_MET] == 0)
                tallies[item, IS_MET] = 1
                tallies[item, NAMESAKE] += weight * weight
        rank = int(facts[source, ID_RANK])
        for item in tables.items_by_id[max(rank - _ID_REACH, 0) : rank + _ID_REACH + 1]:
            met[found], found = item, found + (tallies[item, IS_MET] == 0)
            tallies[item, IS_MET] = 1
            tallies[item, NAMESAKE] += 0.5
    return _tally_similar_orders(tables, scratch, cart, found)


@compiled
def _tally_similar_orders(tables: Tables, scratch: Scratch, cart: np.ndarray, found: int) -> int:
    """Pairs cannot tell that three items together mark one kind of buyer. Whole orders can.

    An order is the more like the cart, the likelier it is to have given the cart's items than the
    shop at large is: rare items count for more, and large orders for less.
    """
    sums, baskets, weights = scratch.basket_tallies, scratch.met_baskets, tables.basket_weights
    mean_size = len(tables.basket_items) / len(weights)
    sale_baskets, count = tables.sale_baskets, 0
    for source in cart:
        surprise = np.float32(np.log(mean_size / (tables.item_facts[source, SALES] + 1e-9)))
        for entry in range(tables.sale_starts[source], tables.sale_starts[source + 1]):
            basket = np.uint32(sale_baskets[entry])
            baskets[count], count = basket, count + (sums[basket, 1] == 0)
            sums[basket, 0] += max(surprise - weights[basket, 1], np.float32(0.5))
            sums[basket, 1] += 1

    merits = np.empty(count, np.float32)
    for at in range(count):
        basket = np.uint32(baskets[at])
        merit = weights[basket, 0] + sums[basket, 0] * _SHARPNESS
        merits[at] = merit if weights[basket, 1] > 0 else -np.inf
    chosen = largest(merits, _SIMILAR_ORDERS)
    broad_total = sharp_total = 0.0
    for at in chosen:
        broad_total += np.exp((merits[at] - merits[chosen[0]]) * 0.4)
        sharp_total += np.exp(merits[at] - merits[chosen[0]])

    tallies, met, items = scratch.tallies, scratch.met, tables.basket_items
    for at in chosen:
        basket, merit = baskets[at], merits[at]
        start = tables.basket_starts[basket]
        size, overlap = tables.basket_starts[basket + 1] - start, sums[basket, 1]
        damping = 1 / np.sqrt(size)
        broad = np.float32(np.exp((merit - merits[chosen[0]]) * 0.4) / broad_total * damping)
        sharp = np.float32(np.exp(merit - merits[chosen[0]]) / sharp_total * damping)
        for entry in range(start, start + min(size, _ITEMS_PER_ORDER)):
            item = np.uint32(items[entry])
            met[found], found = item, found + (tallies[item, IS_MET] == 0)
            tallies[item, IS_MET] = 1
            tallies[item, ORDERS_BROAD] += broad
            tallies[item, ORDERS_SHARP] += sharp
            tallies[item, ORDERS_BEST] = max(tallies[item, ORDERS_BEST], merit)
            tallies[item, ORDERS_OVERLAP] = max(tallies[item, ORDERS_OVERLAP], overlap)
            tallies[item, ORDERS_COUNT] += 1
    for basket in baskets[:count]:
        sums[basket, 0] = sums[basket, 1] = 0
    return found
