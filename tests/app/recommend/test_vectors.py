import faiss
import numpy as np
import pytest

from cartfill.model.folder import Model
from cartfill.recommend.eligible import EligibleItems
from cartfill.recommend.retrieval.ann import AnnSearch
from cartfill.recommend.retrieval.quotas import Window
from cartfill_training.retrieval.ann_index import build_index


def search_of(vectors, trained_prices, prices):
    index, arrays = build_index(vectors, trained_prices)
    index = faiss.deserialize_index(faiss.serialize_index(index))
    rows = np.arange(len(vectors))
    eligible = EligibleItems(
        prices, np.ones(len(rows), bool), rows, rows, np.ones(len(rows), np.float32)
    )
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


def test_padding_is_never_read_as_the_last_item():
    prices = np.array([5, 9, 9])
    found = search_of(np.eye(3, dtype=np.float32), prices, prices).nearest(
        np.ones(3, np.float32), Window(1, 5, 0), 3
    )
    assert found.tolist() == [0, -1, -1]
