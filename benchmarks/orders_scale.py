"""From Parquet to the graph, at 10 and 100 million lines. Usage: orders_scale.py [MILLIONS...]

With CARTFILL_ENGINE=spark, Spark counts the pairs in local mode.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cartfill.settings import Settings
from cartfill_training.graph.pairs import build_graph
from cartfill_training.ingest.orders.reading import read_orders
from common import in_new_process, peak_gb, row, timed
from generated import LINES_PER_ORDER, order_items

ITEMS = 100_000
YEAR = 365 * 86_400


def write_orders(path: Path, millions: int) -> None:
    random, each, writer = np.random.default_rng(0), -(-(10**6) // LINES_PER_ORDER), None
    for part in range(millions):
        items = order_items(each, ITEMS, random).ravel()
        orders = part * each + np.arange(len(items)) // LINES_PER_ORDER
        table = pa.table(
            {
                "order_id": orders,
                "item_id": pa.array(items).cast(pa.string()),
                "quantity": random.integers(1, 4, len(items)),
                "unit_price": (items * 7919 % 5000 + 99) / 100,
                "ordered_at": np.datetime64("2025-01-01T00:00:00")
                + orders * YEAR // (each * millions),
            }
        )
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


def measure(path: Path) -> tuple[float, float, int, float]:
    settings = Settings(
        memory_limit="4GB",
        engine=os.environ.get("CARTFILL_ENGINE", "duckdb"),
        spark={"options": {"spark.driver.memory": "4g"}},
    )
    reading, orders = timed(lambda: read_orders([path], settings))
    pairing, graph = timed(lambda: build_graph(orders.history, settings))
    return reading, pairing, len(graph.items), peak_gb()


if __name__ == "__main__":
    row("Million lines", "Seconds to read and clean", "Seconds to count pairs", "Edges", "Peak GB")
    for millions in map(int, sys.argv[1:] or (10, 100)):
        with TemporaryDirectory() as folder:
            in_new_process(write_orders, Path(folder, "orders.parquet"), millions)
            row(millions, *in_new_process(measure, Path(folder, "orders.parquet")))
