"""The tables of the items' words."""

from collections.abc import Sequence

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.recommend.inventory.tfidf import hashed, weighed

_ITEMS_PER_WORD = 48


def name_tables(items: Sequence[Item], sales_rank: np.ndarray) -> dict[str, np.ndarray]:
    starts, hashes = hashed((item.name, item.category) for item in items)
    # The added word keeps the vocabulary from being empty.
    vocabulary, counts = np.unique(np.append(hashes, np.uint32(0)), return_counts=True)
    rarity = np.log1p(len(items) / counts).astype(np.float32)
    ids, weights = weighed(starts, hashes, vocabulary, rarity)

    owners = np.repeat(np.arange(len(items), dtype=np.int32), np.diff(starts))
    order = np.lexsort((sales_rank[owners], ids))
    counts = np.bincount(ids, minlength=len(vocabulary))
    places = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    return {
        "vocabulary": vocabulary,
        "vocabulary_rarity": rarity,
        "word_starts": starts,
        "word_ids": ids,
        "word_weights": weights,
        "namesake_starts": np.concatenate([[0], np.cumsum(np.minimum(counts, _ITEMS_PER_WORD))]),
        "namesake_items": owners[order[places < _ITEMS_PER_WORD]],
    }
