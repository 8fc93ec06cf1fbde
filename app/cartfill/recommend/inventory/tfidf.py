"""Items as weighted bags of words, from their names and categories."""

import re
from collections.abc import Iterable
from zlib import crc32

import numpy as np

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
