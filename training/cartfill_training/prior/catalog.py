"""What the catalog alone says of which items go together."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cartfill.domain.catalog import Item
from cartfill.recommend.inventory.tfidf import hashed, weighed, word_hashes
from cartfill_training.graph.matrices import row_of_each_entry, strongest, sum_to_one, with_values

BANDS = 4
_MOST_CATEGORIES, _NAMESAKES, _ROWS_AT_ONCE = 500, 48, 1000
# A word on more items than this says little, and comparing them all would take too long.
_MOST_ITEMS_PER_WORD = 1000
# Likeness and cheapness count to this power, so that only the top of each matters.
_SHARPNESS = 4
_TAG_WEIGHT, _ID_REACH = 0.5, 6
_JOINING_WORDS = frozenset(word_hashes("and for of s und für et de pour y para e di per en", None))


class Structure(NamedTuple):
    categories: np.ndarray
    """0 for none, and for one that holds most of the shop."""
    kin: np.ndarray
    """For each two categories, whether their names say that they go together."""
    bands: np.ndarray
    cheapness: np.ndarray
    stated_sales: np.ndarray
    """These two are shares of 1, or all 0."""
    likeness: sp.csr_array
    """Of names and tags. A row adds up to less than 1: the fewer its namesakes, the less."""
    links: sp.csr_array
    """The merchant's own."""
    neighbours: sp.csr_array
    """By numbered ids, since shops tend to number a series in a row. Never within a category."""


def structure_of(items: Sequence[Item], row_of: Mapping[str, int]) -> Structure:
    """`row_of` takes any id that a merchant's link may name."""
    # Shops write one category in several ways, such as "Lock" and "locks".
    words_of = {it: tuple(word_hashes(it, None)) for it in {item.category for item in items}}
    sizes = Counter(words for item in items if (words := words_of[item.category]))
    kinds = [name for name, size in sizes.most_common(_MOST_CATEGORIES) if size <= 0.6 * len(items)]
    code_of = defaultdict(int, {name: code for code, name in enumerate(kinds, 1)})
    categories = np.array([code_of[words_of[item.category]] for item in items])
    prices = np.array([float(item.price or np.inf) for item in items])
    dearer = (len(items) - np.sort(prices).searchsorted(prices)) / len(items)
    # Variants with no options have a row each, and are still one product.
    rows = Counter(item.group_id for item in items)
    parts = np.array([rows[item.group_id] if item.group_id else 1 for item in items])
    pairs = [
        (row, row_of[name])
        for row, item in enumerate(items)
        for name in item.goes_with
        if row_of.get(name, row) != row
    ]
    places = np.array(pairs, np.int32).reshape(-1, 2).T
    links = sp.csr_array((np.ones(len(pairs)), tuple(places)), shape=(len(items),) * 2)
    return Structure(
        categories,
        _kin([(), *kinds]),
        np.minimum(((1 - dearer) * BANDS).astype(int), BANDS - 1),
        shares_of(dearer**_SHARPNESS / parts),
        shares_of(np.array([item.total_sales for item in items], float)),
        _likeness(items),
        sum_to_one(links + 0.25 * links.T) if pairs else links,
        _neighbours(items, categories),
    )


def shares_of(amounts: np.ndarray) -> np.ndarray:
    return amounts / (amounts.sum() or 1)


def _kin(names: Sequence[tuple[int, ...]]) -> np.ndarray:
    """ "Ski Boots" go with "Skis" and "Ski Poles". "Snowboard Boots" end alike, so they are rivals."""
    kin, holders = np.zeros((len(names),) * 2, bool), defaultdict(list)
    for code, words in enumerate(names):
        for word in set(words) - _JOINING_WORDS:
            holders[word].append(code)
    for codes in holders.values():
        kin[np.ix_(codes, codes)] = True
    last = np.array([words[-1] if words else -1 for words in names])
    return kin & (last != last[:, None])


def _neighbours(items: Sequence[Item], categories: np.ndarray) -> sp.csr_array:
    numbered = [row for row, item in enumerate(items) if re.search(r"\d{3}", item.item_id)]
    rows = np.array(sorted(numbered, key=lambda row: items[row].item_id), np.int64)
    ties = sp.csr_array((len(items),) * 2)
    for step in range(1, _ID_REACH + 1):
        one, other = rows[:-step], rows[step:]
        weights = ((categories[one] != categories[other]) | (categories[one] == 0)) / step
        ties += sp.csr_array((weights, (one, other)), shape=ties.shape)
    return sp.csr_array(ties + ties.T) / (2 * (1 / np.arange(1, _ID_REACH + 1)).sum())


def _likeness(items: Sequence[Item]) -> sp.csr_array:
    vectors = _words([(item.name, None) for item in items])
    if any(item.tags for item in items):
        tags = _words([(" ".join(item.tags), None) for item in items])
        vectors = sp.hstack([vectors * np.sqrt(1 - _TAG_WEIGHT**2), tags * _TAG_WEIGHT], "csr")
    turned, blocks = vectors.T.tocsr(), []
    for start in range(0, len(items), _ROWS_AT_ONCE):
        alike = vectors[start : start + _ROWS_AT_ONCE] @ turned
        alike.data *= alike.indices != row_of_each_entry(alike) + start
        alike.eliminate_zeros()
        blocks.append(strongest(alike, _NAMESAKES))
    alike = sp.vstack(blocks, "csr")
    sharp = with_values(alike, alike.data**_SHARPNESS)
    return with_values(sharp, sharp.data / (sharp.sum(axis=1) + 1)[row_of_each_entry(sharp)])


def _words(texts: list[tuple[str | None, str | None]]) -> sp.csr_array:
    starts, hashes = hashed(texts)
    vocabulary, counts = np.unique(np.append(hashes, np.uint32(0)), return_counts=True)
    ids, weights = weighed(starts, hashes, vocabulary, np.log(len(texts) / counts + 1) + 1)
    weights *= counts[ids] <= _MOST_ITEMS_PER_WORD
    vectors = sp.csr_array((weights, ids, starts), shape=(len(texts), len(vocabulary)))
    vectors.eliminate_zeros()
    return vectors
