"""Turning a LightGBM model into the arrays that `cartfill.kernels.ranking.trees` reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cartfill.kernels.ranking.trees import leaf_slot
from cartfill.model.arrays import LEAVES, Trees

_ALL_LEAVES = 2**LEAVES - 1


def tree_arrays(roots: Sequence[dict[str, Any]]) -> dict[str, np.ndarray]:
    """`roots` are the `tree_structure` entries of `Booster.dump_model()`."""
    nodes = (len(roots), LEAVES - 1)
    trees = Trees(
        np.zeros(nodes, np.int32),
        np.full(nodes, np.inf, np.float32),
        np.full(nodes, _ALL_LEAVES, np.uint32),
        np.zeros((len(roots), LEAVES), np.float32),
    )
    for tree, root in enumerate(roots):
        _write(trees, tree, root, 0)
    return trees._asdict()


def _write(trees: Trees, tree: int, node: dict[str, Any], first_leaf: int) -> int:
    """Write a subtree whose leaves start at `first_leaf`. Returns the leaf after its last."""
    if "leaf_value" in node:
        trees.tree_leaves[tree, leaf_slot(first_leaf)] = node["leaf_value"]
        return first_leaf + 1
    middle = _write(trees, tree, node["left_child"], first_leaf)
    # Rounded down, so that a float32 feature falls on the same side as it does in LightGBM.
    threshold = np.float32(node["threshold"])
    if float(threshold) > node["threshold"]:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    place = tree, node["split_index"]
    trees.tree_features[place] = node["split_feature"]
    trees.tree_thresholds[place] = threshold
    trees.tree_masks[place] = _ALL_LEAVES ^ (2**middle - 2**first_leaf)
    return _write(trees, tree, node["right_child"], middle)
