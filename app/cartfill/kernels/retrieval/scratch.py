"""Where the sources add up what they know about each item, for one cart."""

from typing import Any, NamedTuple, SupportsFloat, SupportsInt

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cartfill.kernels.compiling import inner_no_refcounts, place_among
from cartfill.model.arrays import Tables

SUMS = tuple(
    """
    share edge_share edge_share_max edge_supported edge_recent edge_weight together together_max
    links walk_share text_match knn_count knn_broad knn_sharp knn_best knn_overlap
    """.split()
)
summed = place_among(SUMS)
"""A named sum's column in `Scratch.sums`."""


TIED, WHOLE = range(2)
"""The columns of `Scratch.prior`."""


class Scratch(NamedTuple):
    """Working arrays, all zero between requests. Only the pages in use take memory.

    Each item that a request meets gets the next slot, so a large catalog's sums stay small and in
    the processor's cache. Slot 0 stays zero, and stands for every other item.
    """

    slots: np.ndarray
    """Each item's row of `sums` and of `habits`."""
    items: np.ndarray
    """The item in each slot, up to the last. It alone is never cleared."""
    last_slot: np.ndarray
    """One number."""
    sums: np.ndarray
    """Up to 16 of them fit a cache line."""
    basket_sums: np.ndarray
    met_baskets: np.ndarray
    word_spread: np.ndarray
    habits: np.ndarray
    category_shares: np.ndarray
    prior: np.ndarray

    @classmethod
    def for_tables(cls, tables: Tables, sums: int, habits: int) -> "Scratch":
        slots, baskets = len(tables.item_facts) + 1, len(tables.basket_weights)
        spare = np.zeros(slots * sums + 16, np.float32)
        aligned = spare[-spare.ctypes.data % 64 // 4 :][: slots * sums]
        return cls(
            np.zeros(slots, np.uint32),
            np.zeros(slots, np.uint32),
            np.zeros(1, np.uint32),
            aligned.reshape(slots, sums),
            np.zeros((baskets, 2), np.float32),
            np.zeros(baskets + 1, np.int32),
            np.zeros(len(tables.namesake_starts), np.float32),
            np.zeros((slots, habits), np.float32),
            np.zeros(tables.item_category.max(initial=0) + 2, np.float32),
            np.zeros((slots, 2), np.float32),
        )


@inner_no_refcounts
def take_slot(scratch: Scratch, item: SupportsInt) -> np.uint32:
    """Whether an item is new here is a coin toss, so there is no branch."""
    slot = scratch.slots[np.uint32(item)]
    is_new = np.uint32(slot == 0)
    scratch.last_slot[0] = last = np.uint32(scratch.last_slot[0] + is_new)
    scratch.slots[np.uint32(item)] = slot = np.uint32(slot + last * is_new)
    scratch.items[slot] = item
    return slot


@inner_no_refcounts
def nominate(scratch: Scratch, item: SupportsInt, share: SupportsFloat) -> np.uint32:
    """Make an item a nominee, and return its slot.

    `share` adds to its pre-ranking score: about how much of the cart's next purchase it is.
    """
    slot = take_slot(scratch, item)
    scratch.sums[slot, summed("share")] += max(np.float32(share), np.float32(0))
    return slot


@intrinsic
def accumulate(_: Any, sums: Any, slot: Any, added: Any, floors: Any) -> Any:
    """`sums[slot] = maximum(sums[slot] + added, floors)`, in one vector register."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = ir.VectorType(ir.FloatType(), len(SUMS))
        table, more, least = (
            context.make_array(signature.args[at])(context, builder, arguments[at]).data
            for at in (0, 2, 3)
        )
        width = ir.IntType(64)(row.count)
        table = builder.gep(table, [builder.mul(builder.zext(arguments[1], width.type), width)])
        place, more, least = (builder.bitcast(it, row.as_pointer()) for it in (table, more, least))
        total = builder.fadd(builder.load(place, align=4), builder.load(more, align=4))
        floor = builder.load(least, align=4)
        builder.store(
            builder.select(builder.fcmp_ordered(">", total, floor), total, floor), place, align=4
        )

    return types.void(sums, types.uint32, added, floors), generate


@inner_no_refcounts
def clear(scratch: Scratch) -> None:
    used = scratch.last_slot[0] + 1
    for slot in range(1, used):
        scratch.slots[scratch.items[slot]] = 0
    scratch.sums[:used] = 0
    scratch.habits[:used] = 0
    scratch.prior[:used] = 0
    scratch.last_slot[0] = 0
