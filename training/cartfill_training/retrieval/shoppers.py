"""The tables of shopper history: each one's orders, what like shoppers buy, and what is bought again."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from cartfill.model.arrays import Shoppers
from cartfill_training.graph.matrices import (
    divide_rows,
    row_of_each_entry,
    strongest,
    sum_to_one,
    with_values,
)
from cartfill_training.interactions import Interactions

_HALF_LIFE = 120
_PEERS, _PEER_ITEMS = 60, 100
# These bound the work for each shopper, however many there are.
_ITEMS_COMPARED, _BUYERS_COMPARED = 150, 500
_MOST_PEER_ENTRIES = 20_000_000
_SHOPPERS_AT_ONCE = 1000
# An item's rate leans on its category's, and that on the shop's, by this many later orders.
_PRIOR_ORDERS = 30
# Among groceries, that alone would make a sofa look bought again.
_MOST_PRIOR_REBUYS = 2


def shopper_tables(history: Interactions, categories: np.ndarray) -> dict[str, np.ndarray]:
    orders = np.flatnonzero(history.customers)[::-1]
    if not len(orders):
        return Shoppers()._asdict()
    orders = orders[np.argsort(history.customers[orders], kind="stable")].astype(np.int32)
    keys, counts = np.unique(history.customers[orders], return_counts=True)
    starts = np.concatenate([[0], np.cumsum(counts)])
    baskets, weights = history.matrix(), history.recency(_HALF_LIFE)[orders].astype(np.float32)
    placed = sp.csr_array((weights + 1e-9, orders, starts), shape=(len(keys), len(history)))
    peers = _peer_items(placed @ baskets)
    return Shoppers(
        shopper_keys=keys,
        shopper_starts=starts,
        shopper_baskets=orders,
        peer_starts=peers.indptr.astype(np.int64),
        peer_items=peers.indices.astype(np.int32),
        peer_shares=peers.data,
        rebuy_rates=_rebuy_rates(baskets[orders], starts, categories),
    )._asdict()


def alias_tables(aliases: Mapping[int, int]) -> dict[str, np.ndarray]:
    keys, customers = np.array(sorted(aliases.items()), np.int64).reshape(-1, 2).T
    return {"alias_keys": keys, "alias_customers": customers}


def _peer_items(habits: sp.csr_array) -> sp.csr_array:
    """For each shopper, the purchases of those whose habits have the highest cosine with theirs."""
    shoppers = habits.shape[0]
    rarity = np.log1p(shoppers / np.bincount(habits.indices)[habits.indices]) ** 0.5
    profiles = strongest(with_values(habits, np.sqrt(habits.data) * rarity), _ITEMS_COMPARED)
    profiles = divide_rows(profiles, np.sqrt(profiles.multiply(profiles).sum(axis=1)))
    crowding = min(1, _MOST_PEER_ENTRIES / _PEER_ITEMS / shoppers)
    buyers = strongest(profiles.T.tocsr(), int(_BUYERS_COMPARED * crowding) + 1)
    shares, blocks = sum_to_one(strongest(habits, 2 * _ITEMS_COMPARED)), []
    for start in range(0, shoppers, _SHOPPERS_AT_ONCE):
        alike = profiles[start : start + _SHOPPERS_AT_ONCE] @ buyers
        alike.data *= alike.indices != row_of_each_entry(alike) + start
        peers = strongest(alike, _PEERS)
        items = sum_to_one(with_values(peers, peers.data**2 + 1e-12)) @ shares
        blocks.append(strongest(items, int(_PEER_ITEMS * crowding) + 1))
    return sp.vstack(blocks, "csr")


def _rebuy_rates(baskets: sp.csr_array, starts: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """`baskets` has each shopper's orders in a run, newest first."""
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    by_item = baskets.T.tocsr()
    items, orders = row_of_each_entry(by_item), by_item.indices
    buyers = owners[orders]
    is_first = np.append((items[1:] != items[:-1]) | (buyers[1:] != buyers[:-1]), True)
    again = np.bincount(items, ~is_first, len(categories))
    later = np.bincount(items, is_first * (orders - starts[buyers]), len(categories))
    usual = (again.sum() + 0.05) / (later.sum() + 1)
    codes = categories + 1
    of_category = _leaning(np.bincount(codes, again), np.bincount(codes, later), usual)
    return _leaning(again, later, of_category[codes]).astype(np.float32)


def _leaning(again: np.ndarray, later: np.ndarray, prior: np.ndarray) -> np.ndarray:
    orders = np.minimum(_PRIOR_ORDERS, _MOST_PRIOR_REBUYS / prior)
    return (again + orders * prior) / (later + orders)
