"""Each learnt part earns its place on a shop with a planted answer."""

import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from cartfill import Recommender
from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.kernels.ranking.trees import forest_sums
from cartfill.kernels.retrieval.cart_encoder import encode_cart
from cartfill.model.arrays import LEAVES, STATISTICS_COUNT, CartEncoder, Trees, gather
from cartfill.recommend.answer import answer
from cartfill.recommend.inventory.eligible import ANY_PRICE, NO_PRICE
from cartfill.recommend.retrieval.ann import AnnSearch
from cartfill.recommend.retrieval.quotas import Window
from cartfill.recommend.schemas import CartRequest
from cartfill.settings import Settings
from cartfill.store.models import Store
from cartfill_training import fitting
from cartfill_training.fitting import all_on_offer
from cartfill_training.item_vectors.fitting import fold_in_maps
from cartfill_training.jobs.pipeline import update
from cartfill_training.ranker import learning as ranker
from cartfill_training.ranker.trees import tree_arrays
from cartfill_training.retrieval.ann_index import build_index
from helpers import ids, interactions_of, quick

GROUPS, GROUP_SIZE = 40, 6
TORCH_ENCODER = """
import sys, numpy as np, scipy.sparse as sp, torch
from cartfill_training.item_vectors.cart_encoder import CartNetwork

torch.manual_seed(0)
sdne = torch.randn(30, 8).numpy()
network = CartNetwork(sdne, sp.csr_array(np.tri(30, 5, dtype=np.float32)), torch.device("cpu")).eval()
state = {name: weights.normal_().numpy() for name, weights in network.state().items()}
carts = np.tri(6, 30, dtype=np.float32)[:, ::-1]
queries, _ = network.encode(sp.csr_array(carts / np.sqrt(carts.sum(axis=1, keepdims=True))))
np.savez(sys.argv[1], carts=carts, queries=queries.detach(), sdne_vectors=sdne, **state)
"""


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
    history = interactions_of([[f"{item:03}" for item in basket] for basket in baskets])
    return fitting.fit_model(
        history, [], Currency.of(None), Settings(ranker={"enabled": False}, cart_step={"epochs": 3})
    )


def share_found(model):
    search, encoder = (
        AnnSearch(model, all_on_offer(model, []).scorer.eligible),
        gather(CartEncoder, model.arrays),
    )
    anywhere = Window(NO_PRICE, ANY_PRICE, 0)
    firsts = range(0, GROUPS * GROUP_SIZE, GROUP_SIZE)
    return np.mean(
        [
            row + 1 in search.nearest(encode_cart(encoder, np.array([row])), anywhere, 8)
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


def test_the_embedding_places_an_item_that_only_sold_alone_by_its_name():
    draw = np.random.default_rng(0)
    kinds = ("tea", "bike", "paint", "dog", "bread")
    # Ids that say nothing of the kind.
    names = {f"{draw.integers(10**9)}": f"{kinds[at % 5]} {at}" for at in range(105)}
    old, new = [*names][:100], [*names][100:]
    baskets = [draw.choice(old[at % 5 :: 5], 3, replace=False).tolist() for at in range(2000)]
    catalog, money = (
        [Item(item_id, name=name) for item_id, name in names.items()],
        Currency.of(None),
    )
    settings = Settings(ranker={"enabled": False})
    model = fitting.fit_model(interactions_of(baskets), catalog, money, settings)
    later = interactions_of(baskets + [[it] for it in new]).on_items(model.item_ids + new)
    arrays = fitting.extend_model(model, later, catalog, money, settings).arrays
    for row, kind in enumerate(kinds, 100):
        scores = arrays["target_vectors"] @ encode_cart(
            gather(CartEncoder, arrays), np.array([row])
        )
        assert {names[later.item_ids[it]].split()[0] for it in np.argsort(-scores)[:10]} == {kind}


def test_the_compiled_forest_agrees_with_lightgbm():
    random = np.random.default_rng(0)
    features = random.normal(size=(2048, 5)).astype(np.float32).round(1)
    labels = features[:, 0] * features[:, 1] + random.normal(size=2048) > 0
    options = {"objective": "binary", "num_leaves": LEAVES, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(features, labels), 20)
    trees = gather(
        Trees, tree_arrays([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    )
    assert forest_sums(trees, features.T.copy(), 0, len(trees.tree_leaves)) == pytest.approx(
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
    assert (small.ranker, "few orders" in small.ranker_reason) == ("blend", True)


def test_a_small_shop_serves_the_average_of_four_fits(monkeypatch):
    boosters, boost = [], ranker._boost

    def spy(training, *rest):
        boosters.append((boost(training, *rest), training[0].features))
        return boosters[-1][0]

    monkeypatch.setattr(ranker, "_boost", spy)
    trees_then_blend = iter([1, 0])
    monkeypatch.setattr(ranker, "_mean_ndcg", lambda *_: next(trees_then_blend))
    random = np.random.default_rng(0)
    baskets = [random.choice(12, 4, replace=False) + at % 5 * 12 for at in range(1100)]
    history = interactions_of([[f"{item:02}" for item in basket] for basket in baskets])
    model = fitting.fit_model(history, [], Currency.of(None), quick(ranker={}))
    assert (model.manifest.ranker, len(boosters)) == ("lightgbm", 4)
    features = np.resize(boosters[0][1], (128, boosters[0][1].shape[1]))
    each = [booster.predict(features, raw_score=True) for booster, _ in boosters]
    assert np.ptp(each, axis=0).max() > 0.01
    trees = gather(Trees, model.arrays)
    assert forest_sums(trees, features.T.copy(), 0, len(trees.tree_leaves)) == pytest.approx(
        np.mean(each, axis=0), abs=1e-5
    )


def test_the_trees_learn_what_the_baseline_score_cannot_know(monkeypatch):
    """A cart's owner always goes on to buy at its price, and all else is chance."""
    random = np.random.default_rng(0)
    monkeypatch.setattr(fitting, "prior_weight", lambda _: 0.0)  # The prior knows price bands.
    names = [f"{number:04}" for number in random.permutation(1500)]
    catalog = [Item(name, Decimal(4 ** (at % 5))) for at, name in enumerate(names)]
    baskets = [
        [names[at] for at in random.choice(300, 4, replace=False) * 5 + order % 5]
        for order in range(1500)
    ]
    earlier, later = interactions_of(baskets).split_newest(0.2)

    def share_at_the_carts_price(**ranker):
        model = fitting.fit_model(earlier, catalog, Currency.of(None), quick(ranker=ranker))
        snapshot = all_on_offer(model, catalog)
        carts = ([{"item_id": later.item_ids[row]}] for row in later.items[:200])
        replies = (answer(snapshot, CartRequest(cart=cart, top_n=30)) for cart in carts)
        return np.mean(
            [it["price"] == reply["subtotal"] for reply in replies for it in reply["items"]]
        )

    assert share_at_the_carts_price() > share_at_the_carts_price(enabled=False) + 0.1


def test_the_compiled_cart_encoder_agrees_with_torch(tmp_path):
    # In a process of its own, as in training.
    subprocess.run([sys.executable, "-c", TORCH_ENCODER, tmp_path / "found.npz"], check=True)
    found = dict(np.load(tmp_path / "found.npz"))
    encoder = gather(
        CartEncoder,
        found
        | fold_in_maps(
            found, sp.csr_array(np.tri(30, 5, dtype=np.float32)), np.ones((30, STATISTICS_COUNT))
        ),
    )
    for cart, expected in zip(found["carts"], found["queries"], strict=True):
        assert encode_cart(encoder, np.flatnonzero(cart)) == pytest.approx(
            [*expected, 1], rel=1e-3, abs=1e-4
        )


def test_the_rankers_features_never_see_its_labels(monkeypatch):
    seen = {}

    def spy(snapshot, later, settings):
        seen.update(
            features=len(snapshot.scorer.prepared.tables.basket_weights),
            first_label=int(later.keys[0]),
        )
        return fitting.Ranker("spied on")

    monkeypatch.setattr(fitting, "learn_ranker", spy)
    model = fitting.fit_model(
        interactions_of(["ab", "bc"] * 1000), [], Currency.of(None), quick(ranker={})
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


def test_a_training_that_would_not_fit_says_so_before_it_starts(monkeypatch):
    monkeypatch.setattr("cartfill_training.memory_needs.most_megabytes", lambda: 300)
    monkeypatch.setattr(fitting, "build_graph", lambda *_: pytest.fail("it started"))
    history = interactions_of([[f"a{at}", f"b{at}"] for at in range(3000)])
    with pytest.raises(CartfillError, match=r"6,000 items needs at least 416 MB.* allows 300 MB"):
        fitting.fit_model(history, [], Currency.of(None), quick())
