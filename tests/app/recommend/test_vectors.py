from types import SimpleNamespace

import faiss
import numpy as np
import pytest

from cartfill.kernels.topk import top_k
from cartfill.model.folder import Model
from cartfill.recommend.inventory.eligible import EligibleItems
from cartfill.recommend.inventory.variants import Variants
from cartfill.recommend.retrieval.ann import AnnSearch
from cartfill.recommend.retrieval.quotas import Window
from cartfill_training.retrieval.ann_index import build_index


def search_of(vectors, trained_prices, prices):
    index, arrays = build_index(vectors, trained_prices)
    index = faiss.deserialize_index(faiss.serialize_index(index))
    rows = np.arange(len(vectors))
    catalog = SimpleNamespace(
        sales_order=rows, proxies=rows, discounts=np.ones(len(rows), np.float32), groups=rows
    )
    catalog.is_variant = np.zeros(len(rows), bool)
    is_offered, boosts = np.ones(len(rows), bool), catalog.discounts
    eligible = EligibleItems(prices, is_offered, catalog, Variants(catalog), boosts)
    return AnnSearch(Model(None, [], arrays | {"target_vectors": vectors}, index), eligible)


@pytest.mark.parametrize("size", [2000, 90_000])
def test_a_narrow_window_is_searched_exactly_even_after_prices_move(size):
    random = np.random.default_rng(0)
    vectors, trained = (
        random.normal(size=(size, 8)).astype(np.float32),
        random.integers(1, 100, size),
    )
    prices = np.where(random.random(size) < 0.1, random.integers(1, 100, size), trained)
    inside = np.flatnonzero(prices == 50)
    best = inside[np.argsort(-vectors[inside] @ vectors[0])[:5]]
    found = search_of(vectors, trained, prices).nearest(vectors[0], Window(50, 50, 0), 10)
    assert found[:5].tolist() == best.tolist()


def test_a_large_catalog_keeps_its_recall_in_windows_of_any_width():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(50_001, 17)).astype(np.float32)
    prices = random.permutation(len(vectors)) + 1
    search = search_of(vectors, prices, prices)
    for low, high in [(1, 50_001), (1, 1021), (1022, 2042), (7000, 12_000), (30_000, 10**9)]:
        inside = np.flatnonzero((low <= prices) & (prices <= high))
        # The best items of all lie just outside the window.
        for query in vectors[np.isin(prices, [low - 1, high + 1, 25_000])]:
            found = search.nearest(query, Window(low, high, 0), 50)
            best = inside[np.argsort(-vectors[inside] @ query)[:50]]
            assert len(np.intersect1d(found, inside)) == 50
            assert len(np.intersect1d(found, best)) >= 48


def test_a_middling_catalog_loses_next_to_nothing_to_its_bytes():
    random = np.random.default_rng(0)
    vectors, prices = random.normal(size=(5000, 65)).astype(np.float32), np.arange(5000)
    search = search_of(vectors, prices, prices)
    for low, high in [(0, 4999), (1000, 1999)]:
        best = low + np.argsort(-vectors[low : high + 1] @ vectors[0])[:50]
        assert len(np.intersect1d(search.nearest(vectors[0], Window(low, high, 0), 50), best)) >= 48


@pytest.mark.parametrize(
    ("size", "count"), [(0, 3), (5, 0), (5, 9), (300, 10), (3000, 96), (3000, 700)]
)
@pytest.mark.parametrize("digits", [0, 6])
def test_top_k_is_a_stable_sort_that_leaves_out_minus_infinity(size, count, digits):
    values = np.random.default_rng(0).normal(size=size).round(digits).astype(np.float32) + 0
    values[::3] = -np.inf
    order = np.argsort(-values, kind="stable")[:count]
    assert top_k(values, count).tolist() == order[values[order] > -np.inf].tolist()


def test_padding_is_never_read_as_the_last_item():
    prices = np.array([5, 9, 9])
    found = search_of(np.eye(3, dtype=np.float32), prices, prices).nearest(
        np.ones(3, np.float32), Window(1, 5, 0), 3
    )
    assert found.tolist() == [0, -1, -1]
