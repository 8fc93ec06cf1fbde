"""Finding the trained item whose words are most like some others."""

import numpy as np

from cartfill.kernels.compiling import compiled, inner
from cartfill.model.arrays import SALES_60_DAYS, Tables


@inner
def _likeness(tables: Tables, item: int, spread: np.ndarray) -> float:
    """The inner product of an item's words with weights spread over the vocabulary."""
    total = 0.0
    for entry in range(tables.word_starts[item], tables.word_starts[item + 1]):
        total += tables.word_weights[entry] * spread[tables.word_ids[entry]]
    return total


@compiled
def nearest_by_words(
    tables: Tables, starts: np.ndarray, ids: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each bag of words, the trained item most like it (or -1), and how alike they are."""
    nearest, alike = np.full(len(starts) - 1, -1, np.int64), np.zeros(len(starts) - 1, np.float32)
    spread = np.zeros(len(tables.namesake_starts), np.float32)
    for row in range(len(nearest)):
        best = 0.0
        for entry in range(starts[row], starts[row + 1]):
            spread[ids[entry]] += weights[entry]
        for word in ids[starts[row] : starts[row + 1]]:
            for at in range(tables.namesake_starts[word], tables.namesake_starts[word + 1]):
                item = tables.namesake_items[at]
                cosine = _likeness(tables, item, spread)
                # Of items about as alike, the one that sells more has more to lend.
                priority = cosine * (tables.item_facts[item, SALES_60_DAYS] + 1e-9) ** 0.08
                if priority > best:
                    best, nearest[row], alike[row] = priority, item, cosine
        for word in ids[starts[row] : starts[row + 1]]:
            spread[word] = 0
    return nearest, alike
