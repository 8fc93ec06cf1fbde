from typing import NamedTuple

import numpy as np
import pytest

from cartfill import CartfillError, Recommender
from cartfill.model.arrays import gather
from cartfill.store.models import Store
from helpers import format_1_store, scored


@pytest.fixture
def republished(tmp_path):
    """Publishes the format-1 model again after a change, and returns the store."""

    def publish(change):
        store = Store(format_1_store(tmp_path / change.__name__))
        model = store.load(store.current().version)
        change(model)
        with store.writing():
            store.publish(model, lambda: None, keep=1)
        return store.root

    return publish


def test_an_array_that_an_older_model_lacks_has_its_default():
    class Later(NamedTuple):
        old: np.ndarray
        new: np.ndarray = np.array([7])

    assert gather(Later, {"old": np.array([1])}) == ([1], [7])
    assert gather(Later, {"old": np.array([1]), "new": np.array([2])}) == ([1], [2])


def test_a_missing_array_with_no_default_is_named(republished):
    with pytest.raises(CartfillError, match="corrupt: it lacks 'edge_items'"):
        Recommender(republished(lambda model: model.arrays.pop("edge_items")))


@pytest.mark.parametrize(
    "spoil", [lambda tested: tested + 44, lambda tested: tested - 44, lambda tested: tested[:, :9]]
)
def test_trees_that_would_read_out_of_bounds_are_refused(republished, spoil):
    def change(model):
        model.arrays["tree_features"] = spoil(model.arrays["tree_features"])

    with pytest.raises(CartfillError, match="trees are malformed"):
        Recommender(republished(change))


def test_trees_find_their_features_by_name(republished):
    def reverse(model):
        model.manifest.features.reverse()
        model.arrays["tree_features"] = 43 - model.arrays["tree_features"]

    cart = ["hand-grinder"]
    assert scored(republished(reverse), cart) == scored(republished(lambda _: None), cart)


def test_a_model_is_served_with_its_own_constants(republished):
    def with_two_orders(model):
        model.manifest.constants["similar_orders"] = 2

    def most_orders(store):
        return max(found["orders_count"] for found in scored(store, ["hand-grinder"]).values())

    assert most_orders(republished(with_two_orders)) <= 2 < most_orders(republished(lambda _: None))
