"""The model's arrays, grouped for the compiled loops. A field's name is its file's name.

An array added since format 1 needs a default, of its own dtype and rank, for the models that lack it.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

# Columns of `item_facts`. Sales are shares of the orders, so they compare across logs.
(
    ORDERS,
    SALES,
    SALES_60_DAYS,
    SALES_14_DAYS,
    SALES_3_DAYS,
    DAYS_SILENT,
    DAYS_ON_SALE,
    LOG_PRICE,
    LOG_ORDER_SIZE,
    LOG_QUANTITY,
    SEVERAL_SHARE,
    MOST_UNITS,
    DEGREE,
    RECENT_DEGREE,
    ID_RANK,
    SALES_RANK,
) = range(STATISTICS_COUNT := 16)

LEAVES = 32

# Columns of `edge_values`.
EDGE_WEIGHT, EDGE_RECENT, EDGE_ORDERS = range(3)


class Tables(NamedTuple):
    """`x_starts[i]:x_starts[i + 1]` is row i's slice of the other `x_` arrays."""

    item_facts: np.ndarray
    items_by_id: np.ndarray
    item_category: np.ndarray
    category_lift: np.ndarray
    edge_starts: np.ndarray
    edge_items: np.ndarray
    edge_values: np.ndarray
    walk_starts: np.ndarray
    walk_items: np.ndarray
    walk_shares: np.ndarray
    basket_starts: np.ndarray
    basket_items: np.ndarray
    basket_weights: np.ndarray
    """For each order, the log of its recency weight and of its size."""
    sale_starts: np.ndarray
    sale_baskets: np.ndarray
    """An item's newest orders."""
    word_starts: np.ndarray
    word_ids: np.ndarray
    word_weights: np.ndarray
    namesake_starts: np.ndarray
    namesake_items: np.ndarray
    """The inverted index: the best sellers that have each word."""
    ease_slot: np.ndarray
    ease_weights: np.ndarray
    sdne_vectors: np.ndarray
    target_vectors: np.ndarray
    prior_starts: np.ndarray = np.zeros(1, np.int64)
    prior_items: np.ndarray = np.empty(0, np.int32)
    prior_shares: np.ndarray = np.empty(0, np.float32)
    """The prior's ties between single items. All `prior_` arrays are empty in a large shop."""
    prior_base: np.ndarray = np.empty(0, np.float32)
    """Each item's share of what is added to any cart."""
    prior_rest: np.ndarray = np.empty(0, np.float32)
    """For each item of a cart, the factor on `prior_base` times the two lifts."""
    prior_kinds: np.ndarray = np.empty((0, 2), np.int32)
    """Each item's places in `prior_lifts`: that of its category, and that of its price band."""
    prior_lifts: np.ndarray = np.empty((0, 0), np.float32)
    prior_leaders: np.ndarray = np.empty(0, np.int32)
    """The items with the highest `prior_base`."""


class CartEncoder(NamedTuple):
    cart_vectors: np.ndarray
    cart_hidden: np.ndarray
    cart_output: np.ndarray


class Trees(NamedTuple):
    tree_features: np.ndarray
    tree_thresholds: np.ndarray
    tree_masks: np.ndarray
    tree_leaves: np.ndarray


class PriceOrder(NamedTuple):
    """What the ids in the FAISS index stand for."""

    index_rows: np.ndarray
    index_prices: np.ndarray
    index_axes: np.ndarray = np.empty((0, 0), np.float32)
    """The rotation before product codes. Empty for a flat index."""


class Shoppers(NamedTuple):
    """Customers are keyed hashes, in rising order. All are empty while shopper history is off."""

    shopper_keys: np.ndarray = np.empty(0, np.int64)
    shopper_starts: np.ndarray = np.zeros(1, np.int64)
    shopper_baskets: np.ndarray = np.empty(0, np.int32)
    """A shopper's orders, newest first."""
    alias_keys: np.ndarray = np.empty(0, np.int64)
    alias_customers: np.ndarray = np.empty(0, np.int64)
    peer_starts: np.ndarray = np.zeros(1, np.int64)
    peer_items: np.ndarray = np.empty(0, np.int32)
    peer_shares: np.ndarray = np.empty(0, np.float32)
    """What like shoppers buy."""
    rebuy_rates: np.ndarray = np.empty(0, np.float32)
    """For each item, the share of its buyers' later orders that hold it again."""


class Products(NamedTuple):
    """What is known of variants. The other tables have one row for each product."""

    size_counts: np.ndarray = np.frombuffer(b"{}", np.uint8)
    """A `SizeCounts`, as JSON."""
    variant_keys: np.ndarray = np.empty(0, np.uint32)
    variant_orders: np.ndarray = np.empty(0, np.float32)
    """By the checksum of a variant's id, in rising order."""
    shopper_sizes: np.ndarray = np.empty((0, 0), np.int32)
    """For each shopper, their latest sizes as places in `SizeCounts.sizes`, padded with -1."""
    merchant_links: np.ndarray = np.empty((0, 2), np.int32)


class Calibration(NamedTuple):
    """From the ranker's scores to true chances."""

    chance_weights: np.ndarray = np.array([1, 0, 0, 0, 0], np.float32)
    chain_weights: np.ndarray = np.array([1, 0.7, 0.5, 0, 0, 0.3, 0], np.float32)
    usual_chance: np.ndarray = np.zeros(1, np.float32)
    """That of a cart's best filler. 0 in a model that was not calibrated."""


FOR_SHOPPERS = "shopper_"
"""The prefix of the trees and the calibration that serve known shoppers."""

GROUPS = (Tables, CartEncoder, Trees, PriceOrder, Shoppers, Products, Calibration)
Group = TypeVar("Group", bound=NamedTuple)


def gather(group: type[Group], arrays: Mapping[str, np.ndarray], prefix: str = "") -> Group:
    """Raises KeyError for a missing array that has no default. One with the prefix comes first."""
    found = {**group._field_defaults, **arrays}
    return group._make(frozen(found.get(prefix + name, found[name])) for name in group._fields)


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, as a mapped file gives, so that each loop is compiled only once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
