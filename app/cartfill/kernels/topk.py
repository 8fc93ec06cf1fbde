"""Top-k selection."""

import numpy as np

from cartfill.kernels.compiling import compiled, inner_no_refcounts

# Up to here, ranking each value by counting those above it is quicker than sorting.
_MOST_COUNTED = 400
_LOWEST = -0x7F800001
"""The key of -inf."""


@compiled
def top_k(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` largest float32 values above -inf, largest first.

    Of equal values the earlier wins. It counts where it can, since that runs in vector registers.
    """
    bits, keys = values.view(np.int32), np.empty(len(values) + 1, np.int32)
    for place in range(len(bits)):
        keys[place] = bits[place] ^ ((bits[place] >> 31) & 0x7FFFFFFF)
    floor, places, size = _floor(keys[:-1], count), np.empty(len(keys), np.int64), 0
    for place in range(len(bits)):
        key = keys[place]
        keys[np.uint32(size)], places[np.uint32(size)] = key, place
        size += key > floor
    best = np.empty(min(size, count) + 1, np.int64)
    if size <= _MOST_COUNTED:
        for at in range(size):
            key, rank = keys[at], np.int32(0)
            for other in range(size):
                rank = np.int32(rank + (keys[other] > np.int32(key - (other < at))))
            best[min(int(rank), count)] = places[at]
        return best[:-1]
    for at in range(size):
        key, slot = keys[at], min(at, count)
        while slot and keys[slot - 1] < key:
            keys[slot], best[slot] = keys[slot - 1], best[slot - 1]
            slot -= 1
        keys[slot], best[slot] = key, places[at]
    return best[:-1]


@inner_no_refcounts
def _floor(keys: np.ndarray, count: int) -> np.int32:
    """By bisection, a key that at least `count` of `keys` exceed, and not many more."""
    low, high = np.int32(2**31 - 1), np.int32(_LOWEST)
    for place in range(len(keys)):
        key = keys[place]
        low, high = min(low, key if key > _LOWEST else np.int32(2**31 - 1)), max(high, key)
    floor = np.int32(_LOWEST)
    for _ in range(16 if len(keys) > 2 * count else 0):
        middle, above = np.int32((low + high) >> 1), np.int32(0)
        for place in range(len(keys)):
            above = np.int32(above + (keys[place] > middle))
        if above < count:
            high = middle
        else:
            floor = low = middle
            if above <= count + count // 4:
                break
    return floor


@compiled
def top_k_within(
    values: np.ndarray, prices: np.ndarray, low: int, high: int, count: int
) -> np.ndarray:
    """`top_k` among the places whose price is in a range."""
    fitting = np.empty(len(values), np.float32)
    for at in range(len(values)):
        fitting[at] = values[at] if low <= prices[at] <= high else -np.inf
    return top_k(fitting, count)
