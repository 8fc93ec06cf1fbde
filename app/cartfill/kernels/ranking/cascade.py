"""The cascade: the first trees score every candidate, and the others only the finalists."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.ranking.trees import BLOCK, forest_sums
from cartfill.kernels.topk import top_k
from cartfill.model.arrays import Trees


@inner
def add_trees(
    trees: Trees, first_trees: int, features: np.ndarray, is_listed: np.ndarray, logits: np.ndarray
) -> None:
    """`is_listed` marks the candidates for the reply's `items`. The others are bundles' parts."""
    size, count = len(is_listed), len(trees.tree_leaves)
    places = (size // 3 + BLOCK - 1) // BLOCK * BLOCK
    first = min(first_trees, count) if first_trees and size > 2 * BLOCK else count
    sums = forest_sums(trees, features, 0, first)
    for at in range(size):
        logits[at] += sums[at]
    if first == count:
        return
    # The best of the listed go on however well the parts score.
    priorities = np.empty(size, np.float32)
    for at in range(size):
        priorities[at] = logits[at] if is_listed[at] else -np.inf
    sure = top_k(priorities, places // 3)
    for at in range(size):
        priorities[at] = logits[at]
    for at in sure:
        priorities[at] = np.inf
    finalists, theirs = top_k(priorities, places), np.zeros((len(features), places), np.float32)
    for feature in range(len(features)):
        for at in range(len(finalists)):
            theirs[feature, at] = features[feature, np.uint32(finalists[at])]
    sums, mean = forest_sums(trees, theirs, first, count), np.float32(0)
    for at in range(len(finalists)):
        mean += sums[at] / len(finalists)
    for at in range(size):
        logits[at] += mean
    for at in range(len(finalists)):
        logits[finalists[at]] += sums[at] - mean
