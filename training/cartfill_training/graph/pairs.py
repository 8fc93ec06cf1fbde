"""The co-purchase graph: which items were bought together, how strongly and how often."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from cartfill.model.arrays import EDGE_WEIGHT
from cartfill.settings import Settings
from cartfill.settings.training import GraphSettings
from cartfill_training.database import megabytes, quoted, scratch_database
from cartfill_training.interactions import Interactions

_RECENT_HALF_LIFE = 21
_ORDERS_PER_FILE = 1_000_000
# Weights are summed as whole numbers, so the result does not depend on threads or engine.
_UNIT = 2**30
_BYTES_PER_PAIR = 200

# Runs on DuckDB and on Spark. A pair weighs the product of its two lines' factors.
PAIRS_QUERY = """
    SELECT source, target, weight, recent, orders FROM (
        SELECT *, row_number() OVER (PARTITION BY source ORDER BY weight DESC, target) AS place
        FROM (
            SELECT a.item AS source, b.item AS target,
                CAST(sum(CAST(ceil(a.factor * b.factor * {unit}) AS BIGINT)) AS BIGINT) AS weight,
                CAST(sum(CAST(ceil(a.recent * b.recent * {unit}) AS BIGINT)) AS BIGINT) AS recent,
                count(*) AS orders
            FROM lines AS a JOIN lines AS b ON a.basket = b.basket AND a.item <> b.item
            WHERE a.item % {slices} = {slice}
            GROUP BY a.item, b.item
        ) AS pairs
    ) AS ranked WHERE place <= {neighbours}
"""


@dataclass(frozen=True)
class Graph:
    starts: np.ndarray
    items: np.ndarray
    values: np.ndarray
    """For each edge: its weight, its weight in recent weeks, and its number of orders."""
    degrees: np.ndarray
    """For each item: the first two of those, summed before pruning."""

    def matrix(self) -> sp.csr_array:
        size = len(self.degrees)
        parts = (self.values[:, EDGE_WEIGHT].copy(), self.items, self.starts)
        return sp.csr_array(parts, shape=(size, size))


def build_graph(history: Interactions, settings: Settings) -> Graph:
    query = partial(PAIRS_QUERY.format, unit=_UNIT, neighbours=settings.graph.neighbours)
    size = len(history.item_ids)
    degrees = np.zeros((size, 2))
    if history.sizes.max(initial=0) < 2:
        no_edges = np.empty(0, np.int32), np.empty((0, 3), np.float32)
        return Graph(np.zeros(size + 1, np.int64), *no_edges, degrees.astype(np.float32))
    with scratch_database(settings) as (database, folder):
        lines, edges = folder / "lines", folder / "edges"
        lines.mkdir()
        for part, (table, degree) in enumerate(_weighted_lines(history, settings.graph)):
            pq.write_table(table, lines / f"{part}.parquet")
            degrees += degree
        if settings.engine == "spark":
            from cartfill_training.graph.spark import run_on_spark

            run_on_spark(query(slices=1, slice=0), lines, edges, settings.spark)
        else:
            edges.mkdir()
            database.execute(f"""
                SET preserve_insertion_order = false;
                CREATE VIEW lines AS FROM read_parquet({quoted(lines / "*.parquet")});
            """)
            slices = _slices(history, settings)
            for part in range(slices):
                target = quoted(edges / f"{part}.parquet")
                database.execute(f"COPY ({query(slices=slices, slice=part)}) TO {target}")
        database.close()
        return _read_edges(edges, degrees.astype(np.float32))


def _slices(history: Interactions, settings: Settings) -> int:
    """DuckDB spills, but fails on groups far past its limit. So it takes some items at a time."""
    pairs = int(history.sizes @ np.minimum(history.sizes - 1, settings.graph.largest_group))
    distinct = min(pairs, len(history.item_ids) ** 2)
    return 1 + distinct * _BYTES_PER_PAIR // (megabytes(settings.memory_limit) * 10**6)


def _weighted_lines(
    history: Interactions, settings: GraphSettings
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Each line with its factors, and what the lines add to the items' degrees.

    A pair weighs 1 / (size - 1), so a line adds the same to its item's degree in any order. A large
    order is dealt into groups, which keeps that sum and bounds the cost by the lines.
    """
    half_life = settings.half_life_days if settings.weight == "recency" else np.inf
    typical_spend = np.median(history.spent[-1_000_000:])
    for first in range(0, len(history), _ORDERS_PER_FILE):
        part = history.span(first, min(first + _ORDERS_PER_FILE, len(history)))
        orders = np.repeat(np.arange(len(part)), part.sizes)
        groups = -(-part.sizes // settings.largest_group)
        baskets = np.cumsum(groups)[orders] - 1 - _dealt(part, orders, groups)
        sizes = np.bincount(baskets)[baskets]
        paired = sizes > 1
        ages, sharing = history.ages[first + orders], 1 / np.maximum(sizes - 1, 1)
        factor = np.sqrt(0.5 ** np.minimum(ages / half_life, 20) * sharing)
        recent = np.sqrt(0.5 ** np.minimum(ages / _RECENT_HALF_LIFE, 20) * sharing)
        if settings.weight == "amount":
            factor *= np.sqrt(np.clip(part.spent / typical_spend, 0.01, 100))
        columns = {"basket": baskets + history.starts[first], "item": part.items}
        table = pa.table(columns | {"factor": factor, "recent": recent}).filter(pa.array(paired))
        degrees = [
            np.bincount(part.items, f * (np.bincount(baskets, f)[baskets] - f), len(part.item_ids))
            for f in (factor, recent)
        ]
        yield table, np.column_stack(degrees)


def _dealt(part: Interactions, orders: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each line's group within its order, by a shuffle that differs from order to order."""
    dealt = np.zeros(len(orders), np.int64)
    lines = np.flatnonzero(groups[orders] > 1)
    mixed = (part.keys[orders[lines]] + part.items[lines].astype(np.uint64)) * 0x9E3779B97F4A7C15
    mixed = (mixed ^ (mixed >> 32)) * 0xBF58476D1CE4E5B9
    dealt[lines[np.lexsort((mixed, orders[lines]))]] = lines % groups[orders[lines]]
    return dealt


def _read_edges(folder: Path, degrees: np.ndarray) -> Graph:
    files = sorted(folder.glob("*.parquet"))

    def column(name: str) -> np.ndarray:
        return pq.read_table(files, columns=[name]).column(name).to_numpy()

    sources, targets = column("source"), column("target")
    order = np.argsort(sources.astype(np.int64) * len(degrees) + targets)
    values = np.empty((len(order), 3), np.float32)
    for place, (name, unit) in enumerate([("weight", _UNIT), ("recent", _UNIT), ("orders", 1)]):
        values[:, place] = (column(name) / unit).astype(np.float32)[order]
    starts = np.concatenate([[0], np.cumsum(np.bincount(sources, minlength=len(degrees)))])
    return Graph(starts, targets[order].astype(np.int32), values, degrees)
