"""What 50 markets cost, at 100,000 items. Usage: markets.py STORE

The shop is that of catalog_scale.py, and borrows STORE's trees. Each market has its own price for
a tenth of the items.
"""

import json
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from babel import Locale

from cartfill.domain.catalog import ItemUpdate
from cartfill.store.models import Store
from catalog_scale import build
from common import in_new_process, row
from load import CARTFILL, memory_of, real_carts, results_of, serving, start_wrk

ITEMS, MARKETS, ROUNDS = 100_000, 50, 5
COUNTRIES = [it for it in Locale("en").territories if it.isalpha() and it >= "F"][:MARKETS]


def add_prices(store: Store) -> None:
    with store.catalog.writing() as writer:
        writer.patch(
            [
                ItemUpdate(
                    item_id=it.item_id,
                    prices=dict.fromkeys(COUNTRIES[at % 10 :: 10], str(it.price)),
                )
                for at, it in enumerate(writer.items())
            ]
        )


if __name__ == "__main__":
    with TemporaryDirectory() as name, ExitStack() as stack:
        one, many = Store(Path(name, "one")), Store(Path(name, "many"))
        in_new_process(build, one.root, ITEMS)
        shutil.copytree(one.root, many.root)
        add_prices(many)
        os.environ["CARTFILL_CURRENCY"] = "USD"
        servers = [stack.enter_context(serving(*CARTFILL, "serve", "--store", one.root))]
        os.environ["CARTFILL_MARKETS"] = json.dumps(
            {it: {"countries": [it], "currency": "EUR", "rate": "0.9"} for it in COUNTRIES}
        )
        servers.append(stack.enter_context(serving(*CARTFILL, "serve", "--store", many.root)))
        at_home = [
            {"cart": it, "gap": f"{5 + at % 40}.40"} for at, it in enumerate(real_carts(one))
        ]
        abroad = [it | {"country": COUNTRIES[at % MARKETS]} for at, it in enumerate(at_home)]
        rounds = [
            [
                results_of(start_wrk(port, "/v1/recommendations", bodies, 3, Path(name)))
                for (port, _), bodies in zip(servers, (at_home, abroad), strict=True)
            ]
            for _ in range(ROUNDS)
        ]
        row("Markets", "Milliseconds a request", "Failures", "A worker's own MB")
        for count, runs, (_, server) in zip(
            (1, MARKETS), zip(*rounds, strict=True), servers, strict=True
        ):
            milliseconds = 1000 / median(it.rate for it in runs)
            row(
                count,
                milliseconds,
                sum(it.failures for it in runs),
                memory_of(server.pid, "Anonymous"),
            )
