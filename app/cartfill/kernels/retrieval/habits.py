"""What a shopper has bought before, and what like shoppers buy."""

import numpy as np

from cartfill.kernels.compiling import inner, place_among
from cartfill.kernels.history import History
from cartfill.kernels.retrieval.scratch import Scratch, take_slot
from cartfill.model.arrays import Shoppers

HABITS = tuple(
    """
    in_cart priority last_age orders_since first_age orders week month season like_cart peers
    """.split()
)
habit = place_among(HABITS)
"""A named sum's column in `Scratch.habits`."""
HALF_LIFE = 120


@inner
def retrieve_habits(
    shoppers: Shoppers, scratch: Scratch, cart: np.ndarray, history: History
) -> np.ndarray:
    """Returns the items. Each has a `priority` for pre-ranking."""
    sums, (starts, items, ages, shopper, _) = scratch.habits, history
    first, last = shoppers.peer_starts[max(shopper, 0)], shoppers.peer_starts[shopper + 1]
    slots = scratch.slots
    found, count = np.empty(len(items) + last - first + 1, np.int64), 0
    for item in cart:
        sums[take_slot(scratch, item), habit("in_cart")] = 1
    overlaps, lines, like_lines, like_orders = np.zeros(len(ages), np.float32), 0.0, 1e-9, 0.5
    for order in range(len(ages)):
        size, weight = starts[order + 1] - starts[order], 0.5 ** (ages[order] / HALF_LIFE)
        for entry in range(starts[order], starts[order + 1]):
            overlaps[order] += sums[slots[items[entry]], habit("in_cart")]
        overlaps[order] *= overlaps[order] * weight / np.sqrt(size + 1)
        lines, like_lines = lines + size * weight, like_lines + size * overlaps[order]
        like_orders += overlaps[order]
    for order in range(len(ages)):
        age = np.float32(ages[order])
        week, month = np.float32(0.5 ** (age / 7)), np.float32(0.5 ** (age / 30))
        season = np.float32(0.5 ** (age / HALF_LIFE))
        priority = np.float32(season / (lines + 1e-9) + 0.5 * overlaps[order] / like_lines + 1e-20)
        like_cart = np.float32(overlaps[order] / like_orders)
        for entry in range(starts[order], starts[order + 1]):
            item = items[entry]
            slot = take_slot(scratch, item)
            if sums[slot, habit("priority")] == 0:
                found[count], count = item, count + 1
                sums[slot, habit("last_age")], sums[slot, habit("orders_since")] = age, order
            sums[slot, habit("priority")] += priority
            sums[slot, habit("first_age")] = age
            sums[slot, habit("orders")] += 1
            sums[slot, habit("week")] += week
            sums[slot, habit("month")] += month
            sums[slot, habit("season")] += season
            sums[slot, habit("like_cart")] += like_cart
    for entry in range(first, last):
        item = shoppers.peer_items[entry]
        slot = take_slot(scratch, item)
        found[count], count = item, count + (sums[slot, habit("priority")] == 0)
        sums[slot, habit("priority")] += 0.3 * shoppers.peer_shares[entry] + 1e-20
        sums[slot, habit("peers")] = shoppers.peer_shares[entry]
    return found[:count]
