"""What is known of an item beside its orders: its words, its price, and the start of its id."""

from collections.abc import Iterator, Sequence
from math import log
from zlib import crc32

import numpy as np
import scipy.sparse as sp

from cartfill.domain.catalog import Item
from cartfill.recommend.inventory.tfidf import word_hashes

# Against 1 for all of an item's words together.
_PRICE_WEIGHT = _ID_WEIGHT = 0.3


def side_inputs(
    items: Sequence[Item], keys: np.ndarray | None = None
) -> tuple[np.ndarray, sp.csr_array]:
    """The inputs' hashes, and a row of weights for each item. By default, those that items share."""
    rows = [dict(_inputs(item)) for item in items]
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    hashes = np.fromiter((key for row in rows for key in row), np.uint32, len(owners))
    weights = np.fromiter((it for row in rows for it in row.values()), np.float32, len(owners))
    if keys is None:
        keys, counts = np.unique(hashes, return_counts=True)
        keys = keys[counts > 1]
    kept = np.isin(hashes, keys)
    places = owners[kept], keys.searchsorted(hashes[kept])
    return keys, sp.csr_array((weights[kept], places), shape=(len(items), len(keys)))


def _inputs(item: Item) -> Iterator[tuple[int, float]]:
    words = word_hashes(item.name, item.category)
    yield from ((word, len(words) ** -0.5) for word in words)
    if item.price:
        yield crc32(b"\1%d" % round(2 * log(item.price))), _PRICE_WEIGHT
    # Shops tend to number a product family alike.
    for cut in (1, 2):
        if start := item.item_id[:-cut]:
            yield crc32(f"\2{cut}{start}".encode()), _ID_WEIGHT
