import numpy as np
import pytest
import scipy.sparse as sp

from cartfill.settings.training import WalkSettings
from cartfill_training.graph.walks import Walker, walk_pairs

A, B, C, D, E = range(5)
GRAPH = sp.csr_array(([1.0, 7, 8, 4], ([A, A, C, C], [B, C, D, E])), shape=(5, 5))


def test_steps_follow_the_weights():
    walks = Walker(GRAPH).walk(np.full(200_000, A), 3, seed=0)
    through_c = walks[walks[:, 1] == C]
    assert len(through_c) / len(walks) == pytest.approx(7 / 8, abs=0.004)
    assert np.mean(through_c[:, 2] == D) == pytest.approx(8 / 12, abs=0.004)


def test_walks_depend_on_the_seed_and_not_on_the_threads():
    one, three, other = (
        Walker(GRAPH, threads).walk(np.full(999, A), 3, seed)
        for threads, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert (one == three).all()
    assert (one != other).any()


@pytest.mark.parametrize(("window", "is_paired"), [(1, False), (2, True)])
def test_a_window_pairs_items_that_were_never_bought_together(window, is_paired):
    pairs = walk_pairs(sp.csr_array(GRAPH + GRAPH.T), WalkSettings(window=window), seed=0)
    assert (pairs[A, D] > 0) == is_paired
    assert not pairs.diagonal().any()


def test_uniform_walks_ignore_the_weights():
    pairs = walk_pairs(GRAPH, WalkSettings(kind="uniform", length=2, per_node=20_000), seed=0)
    assert pairs[A, B] / pairs[A, C] == pytest.approx(1, abs=0.05)
