import numba
import numpy as np
import pytest

from cartfill.kernels.ranking.cascade import add_trees
from cartfill.model.arrays import Trees, gather
from cartfill_training.ranker.trees import tree_arrays


def stump(feature, threshold, gain):
    leaves = {"left_child": {"leaf_value": 0}, "right_child": {"leaf_value": gain}}
    return {"split_index": 0, "split_feature": feature, "threshold": threshold} | leaves


@pytest.mark.parametrize("first_trees", [0, 1])
def test_the_finalists_get_every_tree_and_the_listed_always_have_some(first_trees):
    trees = gather(Trees, tree_arrays([stump(0, 63.5, 10), stump(1, 0.5, 1)]))
    places = np.arange(96)
    features = np.array([places, places % 2], np.float32)
    logits = (places / 100).astype(np.float32)
    whole = logits + 10 * (places > 63) + places % 2
    numba.njit(lambda *given: add_trees(*given))(trees, first_trees, features, places < 20, logits)
    is_exact = np.isclose(logits, whole)
    assert places[is_exact].tolist() == (
        [*range(10, 20), *range(74, 96)] if first_trees else [*places]
    )
