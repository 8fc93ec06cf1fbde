"""Items as weighted bags of words, from their names and categories."""

import re
from collections.abc import Iterable
from zlib import crc32

import numpy as np

from cartfill.compiled import compiled, inner
from cartfill.model.arrays import SALES_60_DAYS, Tables

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W{_UNSPACED}]+")
_is_unspaced = re.compile(f"[{_UNSPACED}]").match
_MOST_WORDS = 24


def word_hashes(name: str | None, category: str | None) -> list[int]:
    """Thai, Japanese and Chinese have no spaces, so pairs of characters stand in for words."""
    words = [f"\0{category}"] if category else []
    for word in _WORD.findall((name or "").casefold()):
        if _is_unspaced(word):
            words += [word[at : at + 2] for at in range(max(len(word) - 1, 1))]
        else:
            words.append(word.removesuffix("s") if len(word) > 3 else word)
    return [crc32(word.encode()) for word in list(dict.fromkeys(words))[:_MOST_WORDS]]


def hashed(texts: Iterable[tuple[str | None, str | None]]) -> tuple[np.ndarray, np.ndarray]:
    """Each (name, category)'s slice, and the hashes of their words."""
    rows = [word_hashes(*text) for text in texts]
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    return starts, np.fromiter((word for row in rows for word in row), np.uint32, starts[-1])


def weighed(
    starts: np.ndarray, hashes: np.ndarray, vocabulary: np.ndarray, rarity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Word ids, and TF-IDF weights of length 1 an item. A word never seen weighs nothing."""
    ids = np.minimum(np.searchsorted(vocabulary, hashes), len(vocabulary) - 1)
    known = vocabulary[ids] == hashes
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    lengths = np.sqrt(np.bincount(owners, np.where(known, rarity[ids], rarity.max()) ** 2))
    return ids.astype(np.int32), (known * rarity[ids] / lengths[owners]).astype(np.float32)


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
                merit = cosine * (tables.item_facts[item, SALES_60_DAYS] + 1e-9) ** 0.08
                if merit > best:
                    best, nearest[row], alike[row] = merit, item, cosine
        for word in ids[starts[row] : starts[row + 1]]:
            spread[word] = 0
    return nearest, alike
