"""Evaluating boosted trees on a block of candidates at once, without branches.

Each tree has 32 leaves, one bit each. A test that fails clears the bits of the leaves on its left,
and the lowest bit left is the candidate's leaf (QuickScorer; Lucchese and others, SIGIR 2015).
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cartfill.kernels.compiling import compiled
from cartfill.model.arrays import LEAVES, Trees

BLOCK = 32
_DE_BRUIJN = 0x077CB531


def leaf_slot(leaf: int) -> int:
    """Where `tree_leaves` keeps a leaf's value: the hash of its bit that `forest_sums` computes."""
    return ((_DE_BRUIJN << leaf) & 0xFFFFFFFF) >> 27


@intrinsic
def _run_tree(
    _: Any, features: Any, width: Any, tested: Any, thresholds: Any, masks: Any, alive: Any
) -> Any:
    """Write the surviving leaves of one tree, for one block. All but `width` are addresses.

    In LLVM's own vector types, because numba leaves this loop scalar, and twenty times slower.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        features, width, tested, thresholds, masks, alive = arguments
        whole, real = ir.IntType(32), ir.FloatType()
        wholes, reals = ir.VectorType(whole, BLOCK), ir.VectorType(real, BLOCK)

        def load(address: Any, place: Any, kind: Any) -> Any:
            offset = builder.mul(place, width.type(4))
            pointer = builder.inttoptr(builder.add(address, offset), kind.as_pointer())
            return builder.load(pointer, align=4)

        def in_every_lane(value: Any, kind: Any) -> Any:
            first = builder.insert_element(kind(None), value, whole(0))
            return builder.shuffle_vector(first, first, wholes(None))

        leaves = wholes([-1] * BLOCK)
        for node in map(width.type, range(LEAVES - 1)):
            row = builder.zext(load(tested, node, whole), width.type)
            values = load(features, builder.mul(row, width), reals)
            threshold = in_every_lane(load(thresholds, node, real), reals)
            cleared = builder.and_(leaves, in_every_lane(load(masks, node, whole), wholes))
            leaves = builder.select(builder.fcmp_ordered(">", values, threshold), cleared, leaves)
        builder.store(leaves, builder.inttoptr(alive, wholes.as_pointer()), align=4)

    return types.void(*[types.intp] * 6), generate


@compiled
def forest_sums(trees: Trees, features: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Of the trees from `start` to `stop`. `features` is contiguous float32, in whole blocks."""
    tested, thresholds, masks, leaves = trees
    width = features.shape[1]
    sums, alive = np.zeros(width, np.float32), np.empty(width, np.uint32)
    for tree in range(start, stop):
        offset = tree * tested.strides[0]
        for block in range(0, width, BLOCK):
            _run_tree(
                features.ctypes.data + 4 * block,
                width,
                tested.ctypes.data + offset,
                thresholds.ctypes.data + offset,
                masks.ctypes.data + offset,
                alive.ctypes.data + 4 * block,
            )
        for lane in range(width):
            lowest = np.uint32(alive[lane] & (~alive[lane] + np.uint32(1)))
            sums[lane] += leaves[tree, np.uint32(lowest * np.uint32(_DE_BRUIJN)) >> np.uint32(27)]
    return sums
