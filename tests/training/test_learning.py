"""Each learnt part earns its place on a shop with a planted answer."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest

from cartfill import Recommender
from cartfill.money import Currency
from cartfill.recommend.forest import LEAVES, forest_sums
from cartfill.recommend.offer import ANY_PRICE, NO_PRICE, Window
from cartfill.recommend.tables import CartEncoder, Trees, gather
from cartfill.recommend.vectors import VectorSearch, cart_query
from cartfill.settings import Settings
from cartfill.store.models import Store
from cartfill_training import fitting
from cartfill_training.evaluation.trial import all_on_offer
from cartfill_training.pipeline import update
from cartfill_training.ranking import ranker
from cartfill_training.ranking.index import build_index
from cartfill_training.ranking.trees import tree_arrays
from helpers import history_of, ids, quick

GROUPS, GROUP_SIZE = 40, 6


def manifest_of(folder):
    return Store(folder).manifest(Store(folder).current().version)


@pytest.fixture(scope="module")
def planted():
    """Items 0 and 1 of each group sell with the rest of it, and never with each other."""
    random = np.random.default_rng(0)
    draws = (random.choice(GROUP_SIZE, 3, replace=False) for _ in range(3000))
    baskets = [
        (picked + at % GROUPS * GROUP_SIZE)
        for at, picked in enumerate(draws)
        if not {0, 1} <= set(picked)
    ]
    history = history_of([[f"{item:03}" for item in basket] for basket in baskets])
    return fitting.fit_model(
        history, [], Currency.of(None), Settings(ranker={"enabled": False}, cart_step={"epochs": 3})
    )


def share_found(model):
    search, encoder = (
        VectorSearch(model, all_on_offer(model, [], quick()).scorer.offer),
        gather(CartEncoder, model.arrays),
    )
    anywhere = Window(NO_PRICE, ANY_PRICE, 0)
    firsts = range(0, GROUPS * GROUP_SIZE, GROUP_SIZE)
    return np.mean(
        [
            row + 1 in search.nearest(cart_query(encoder, np.array([row])), anywhere, 8)
            for row in firsts
        ]
    )


def test_sdne_and_faiss_find_a_companion_never_bought_with_the_item(planted):
    assert (
        GROUP_SIZE + 1
        not in planted.arrays["edge_items"][slice(*planted.arrays["edge_starts"][GROUP_SIZE:][:2])]
    )
    assert share_found(planted) >= 0.9
    shuffled = np.random.default_rng(0).permutation(planted.arrays["target_vectors"])
    index, arrays = build_index(shuffled, np.full(len(shuffled), NO_PRICE))
    assert share_found(replace(planted, index=index, arrays=planted.arrays | arrays)) <= 0.2


def test_the_compiled_forest_agrees_with_lightgbm():
    random = np.random.default_rng(0)
    features = random.normal(size=(2048, 5)).astype(np.float32).round(1)
    labels = features[:, 0] * features[:, 1] + random.normal(size=2048) > 0
    options = {"objective": "binary", "num_leaves": LEAVES, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(features, labels), 20)
    trees = gather(
        Trees, tree_arrays([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    )
    assert forest_sums(trees, features.T.copy()) == pytest.approx(
        booster.predict(features, raw_score=True), abs=1e-5
    )


def test_the_manifest_says_which_ranker_serves_and_why(trained_store, small_shop):
    learnt = manifest_of(trained_store)
    assert (learnt.ranker == "lightgbm") == (
        learnt.scores["ranker_ndcg"] > learnt.scores["blend_ndcg"]
    )
    small = manifest_of(
        small_shop("order_id,item_id\n1,a\n1,b\n2,a\n2,b\n", ranker={"enabled": True})
    )
    assert (small.ranker, small.ranker_reason[:14]) == ("blend", "too few orders")


def test_a_small_shop_serves_the_average_of_four_fits(monkeypatch):
    boosters, boost = [], ranker._boost

    def spy(training, *rest):
        boosters.append((boost(training, *rest), training[0].features))
        return boosters[-1][0]

    monkeypatch.setattr(ranker, "_boost", spy)
    trees_then_blend = iter([1, 0])
    monkeypatch.setattr(ranker, "_mean_ndcg", lambda *_: next(trees_then_blend))
    random = np.random.default_rng(0)
    baskets = [random.choice(12, 4, replace=False) + at % 5 * 12 for at in range(600)]
    history = history_of([[f"{item:02}" for item in basket] for basket in baskets])
    model = fitting.fit_model(history, [], Currency.of(None), quick(ranker={}))
    assert (model.manifest.ranker, len(boosters)) == ("lightgbm", 4)
    features = np.resize(boosters[0][1], (128, boosters[0][1].shape[1]))
    each = [booster.predict(features, raw_score=True) for booster, _ in boosters]
    assert np.ptp(each, axis=0).max() > 0.01
    assert forest_sums(gather(Trees, model.arrays), features.T.copy()) == pytest.approx(
        np.mean(each, axis=0), abs=1e-5
    )


def test_the_rankers_features_never_see_its_labels(monkeypatch):
    seen = {}

    def spy(scorer, later, settings):
        seen.update(features=len(scorer.tables.basket_weights), first_label=int(later.keys[0]))
        return fitting.Ranker("spied on")

    monkeypatch.setattr(fitting, "learn_ranker", spy)
    model = fitting.fit_model(
        history_of(["ab", "bc"] * 1000), [], Currency.of(None), quick(ranker={})
    )
    assert seen == {"features": 1760, "first_label": 1760}
    assert model.manifest.data["orders"] == 2000


def test_an_update_places_a_new_item_among_its_companions(store):
    partners = ["matcha-40-g", "bamboo-whisk", "tea-infuser"]
    lines = [
        (f"n{at}", item, "2026-09-02") for at in range(6) for item in ("new", partners[at % 3])
    ]
    before = Store(store).load(Store(store).current().version)
    version, added = update(
        [pd.DataFrame(lines, columns=["order_id", "item_id", "ordered_at"])], Settings(store=store)
    )
    model = Store(store).load(version)
    vectors = model.arrays["sdne_vectors"]
    assert (added, model.index.ntotal) == (1, len(before.item_ids) + 1)
    np.testing.assert_array_equal(vectors[:-1], before.arrays["sdne_vectors"])
    assert (vectors[:-1] @ vectors[-1])[
        [model.item_ids.index(item) for item in partners]
    ].min() > 0.4
    assert set(ids(Recommender(store).companions("new", 5)["items"])) & set(partners)
