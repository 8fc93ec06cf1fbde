"""A worker's own memory with 50,000 orders that no model has seen. Usage: new_orders.py STORE

STORE was trained with customers, under the secret that is in the environment. A copy is changed.
"""

import shutil
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from cartfill.domain.orders import Order
from cartfill.settings import load_settings
from cartfill.store.models import Store
from common import row
from load import CARTFILL, memory_of, serving

ORDERS, LINES = 50_000, 25


def own_megabytes(store: Store) -> int:
    with serving(*CARTFILL, "serve", "--store", store.root) as (_, server):
        return memory_of(server.pid, "Anonymous")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        store = Store.of(load_settings(), shutil.copytree(sys.argv[1], Path(name, "store")))
        before, random = own_megabytes(store), Random(0)
        lines = [{"item_id": it} for it in store.load(store.current().version).item_ids]
        for start in range(0, ORDERS, 1000):
            told = (
                {"order_id": f"new-{at}", "customer_id": f"c{at}"}
                | {"items": random.sample(lines, LINES)}
                for at in range(start, start + 1000)
            )
            store.orders.add(list(map(Order.model_validate, told)))
        row("MB of a worker's own: before, and after", before, own_megabytes(store))
