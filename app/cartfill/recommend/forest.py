"""Evaluating boosted trees on a block of candidates at once, without branches.

Each tree has 32 leaves, one bit each. A test that fails clears the bits of the leaves on its left,
and the lowest bit left is the candidate's leaf (QuickScorer; Lucchese and others, SIGIR 2015).
"""

import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.features import BLOCK
from cartfill.recommend.tables import Trees

LEAVES = 32
_DE_BRUIJN = 0x077CB531


def leaf_slot(leaf: int) -> int:
    """Where `tree_leaves` keeps a leaf's value: the hash of its bit that `forest_sums` computes."""
    return ((_DE_BRUIJN << leaf) & 0xFFFFFFFF) >> 27


@compiled
def forest_sums(trees: Trees, features: np.ndarray) -> np.ndarray:
    tested, thresholds, masks, leaves = trees
    width = features.shape[1]
    flat, sums = features.ravel(), np.zeros(width, np.float32)
    alive = np.empty(BLOCK, np.uint32)
    for block in range(0, width, BLOCK):
        for tree in range(len(leaves)):
            for lane in range(BLOCK):
                alive[lane] = 0xFFFFFFFF
            for node in range(LEAVES - 1):
                first = np.uint64(tested[tree, node] * width + block)
                threshold, mask = thresholds[tree, node], masks[tree, node]
                for lane in range(BLOCK):
                    goes_right = flat[first + np.uint64(lane)] > threshold
                    alive[lane] &= mask if goes_right else np.uint32(0xFFFFFFFF)
            for lane in range(BLOCK):
                lowest = np.uint32(alive[lane] & (~alive[lane] + np.uint32(1)))
                slot = np.uint32(lowest * np.uint32(_DE_BRUIJN)) >> np.uint32(27)
                sums[np.uint64(block + lane)] += leaves[tree, slot]
    return sums
