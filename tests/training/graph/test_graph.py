import importlib.util
import shutil

import numpy as np
import pytest

from cartfill.settings import Settings
from cartfill_training.graph.pairs import build_graph
from helpers import interactions_of, needs


def weights(history, **graph):
    return build_graph(history, Settings(graph=graph)).matrix().toarray()


def test_a_larger_order_counts_less_for_each_pair():
    expected = [[0, 1.5, 0.5], [1.5, 0, 0.5], [0.5, 0.5, 0]]
    assert weights(interactions_of(["ab", "abc", "c"]), weight="count") == pytest.approx(
        np.array(expected)
    )


def test_recency_counts_from_the_newest_order():
    assert weights(interactions_of(["ab", "ac"], days=[10, 100]), half_life_days=90)[
        0
    ] == pytest.approx([0, 0.5, 1])


def test_amount_weighs_by_what_was_spent():
    row = weights(interactions_of(["ab", "ac"], spent=[1, 1, 4, 4]), weight="amount")[0]
    assert row[2] / row[1] == pytest.approx(4)


def test_each_row_keeps_its_strongest_edges():
    assert weights(interactions_of(["ab", "ac", "ac", "ad"]), neighbours=1)[0].tolist() == [
        0,
        0,
        2,
        0,
    ]


def test_an_order_of_1000_lines_neither_swamps_the_graph_nor_pairs_everything():
    found = weights(interactions_of([range(1000), [0, 1]]), neighbours=2000)
    assert found.sum(axis=1)[2:] == pytest.approx(1, rel=1e-4)
    assert found[0].argmax() == 1
    assert np.count_nonzero(found) <= 1000 * 100


def test_spark_gives_duckdbs_graph(monkeypatch):
    needs(importlib.util.find_spec("pyspark") and shutil.which("java"), "the spark extra and Java")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    random = np.random.default_rng(0)
    baskets = [
        random.choice(300, size, replace=False).tolist()
        for size in [*random.integers(1, 9, 500), 250]
    ]
    history = interactions_of(baskets, days=range(1, 502))
    light = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    spark = {"master": "local[2]", "options": light}
    ours, theirs = (
        build_graph(history, Settings(engine=engine, spark=spark, graph={"neighbours": 10}))
        for engine in ("duckdb", "spark")
    )
    for name, array in vars(ours).items():
        np.testing.assert_array_equal(getattr(theirs, name), array)
