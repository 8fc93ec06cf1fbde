"""Top-k selection."""

import numpy as np

from cartfill.compiled import compiled, inner


@compiled
def top_k(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` largest float32 values above -inf, largest first."""
    floor = _floor(values, count)
    places, kept = np.empty(count + 1, np.int64), np.empty(count + 1, np.float32)
    size = 0
    for place in range(len(values) if count else 0):
        value = values[place]
        if value > floor:
            slot = size
            while slot and kept[slot - 1] < value:
                kept[slot], places[slot] = kept[slot - 1], places[slot - 1]
                slot -= 1
            kept[slot], places[slot] = value, place
            size = min(size + 1, count)
            if size == count:
                floor = kept[count - 1]
    return places[:size]


@inner
def _floor(values: np.ndarray, count: int) -> np.float32:
    """A value that at least `count` of `values` exceed, and not many more.

    Found by bisection, because counting runs in vector registers and sorting does not.
    """
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for value in values:
        low, high = min(low, value if value > -np.inf else low), max(high, value)
    floor = np.float32(-np.inf)
    for _ in range(12 if len(values) > 4 * count else 0):
        middle, above = np.float32(low / 2 + high / 2), 0
        for place in range(len(values)):
            above += values[place] > middle
        if above < count:
            high = middle
        else:
            floor = low = middle
            if above <= count + count // 4:
                break
    return floor
