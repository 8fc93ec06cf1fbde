"""Where the sources add up what they know about each item, for one cart."""

from importlib import import_module
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cartfill.compiled import borrowing, place_among
from cartfill.model.arrays import Tables

summed = place_among(lambda: import_module("cartfill.recommend.retrieval").SUMS)
"""A named sum's column in `Scratch.sums`. A source creates a sum by naming it."""


class Scratch(NamedTuple):
    """Working arrays, all zero between requests. Only the pages in use take memory."""

    sums: np.ndarray
    """A row for each item. Up to 16 sums fit a cache line."""
    nominees: np.ndarray
    nominated: np.ndarray
    """One number: how many `nominees` there are."""
    basket_sums: np.ndarray
    met_baskets: np.ndarray
    word_spread: np.ndarray
    habits: np.ndarray
    category_shares: np.ndarray

    @classmethod
    def for_tables(cls, tables: Tables, sums: int, habits: int) -> "Scratch":
        items, baskets = len(tables.item_facts), len(tables.basket_weights)
        spare = np.zeros(items * sums + 16, np.float32)
        aligned = spare[-spare.ctypes.data % 64 // 4 :][: items * sums]
        return cls(
            aligned.reshape(items, sums),
            np.zeros(items + 1, np.int32),
            np.zeros(1, np.int64),
            np.zeros((baskets, 2), np.float32),
            np.zeros(baskets + 1, np.int32),
            np.zeros(len(tables.namesake_starts), np.float32),
            np.zeros((items, habits), np.float32),
            np.zeros(tables.item_category.max(initial=0) + 2, np.float32),
        )


@borrowing
def nominate(
    sums: np.ndarray, nominees: np.ndarray, count: int, item: np.uint32, share: SupportsFloat
) -> int:
    """Add an item to the `count` nominees, and return their new count.

    `share` adds to its pre-ranking score: about how much of the cart's next purchase it is.
    Whether an item is new here is a coin toss, so it is counted without a branch.
    """
    before = sums[item, summed("share")]
    nominees[count] = item
    sums[item, summed("share")] = before + max(np.float32(share), np.float32(1e-30))
    return count + (before == 0)


@intrinsic
def accumulate(_: Any, sums: Any, item: Any, added: Any, floors: Any) -> Any:
    """`sums[item] = maximum(sums[item] + added, floors)`, in one vector register."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = ir.VectorType(ir.FloatType(), len(import_module(__package__).SUMS))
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


@borrowing
def clear(scratch: Scratch) -> None:
    sums = scratch.sums
    for item in scratch.nominees[: scratch.nominated[0]]:
        for column in range(sums.shape[1]):
            sums[np.uint32(item), column] = 0
    scratch.nominated[0] = 0
