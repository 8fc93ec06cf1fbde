"""The costs of requests, stock changes and the console, recall, and memory, at 100,000 and 1,000,000 items.

Usage: catalog_scale.py STORE [ITEMS...]. The shops are generated, and trained briefly. They borrow STORE's
trees, which cost the same on any shop.
"""

import os
import sys
import time
from decimal import Decimal
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from cartfill.domain.catalog import DerivedItem, Item
from cartfill.domain.money import Currency
from cartfill.kernels.retrieval.cart_encoder import encode_cart
from cartfill.model.arrays import CartEncoder, Trees, gather
from cartfill.recommend.retrieval.ann import AnnSearch
from cartfill.recommend.retrieval.quotas import Window
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill.store.catalog import VIEWS
from cartfill.store.models import Store
from cartfill_training.fitting import fit_model
from cartfill_training.interactions import Interactions
from common import in_new_process, row, timed
from generated import LINES_PER_ORDER, order_items
from load import CARTFILL, real_carts, results_of, serving, start_wrk, workers_memory

PASSWORD = "a password for this benchmark alone"
BRIEF = Settings(
    memory_limit="4GB",
    ranker={"enabled": False},
    walks={"per_node": 2},
    sdne={"epochs": 1},
    cart_step={"epochs": 1},
)


def build(folder: Path, size: int) -> None:
    store, lender = Store(folder), Store(Path(sys.argv[1]))
    random = np.random.default_rng(0)
    items = order_items(size // 2, size, random).ravel().astype(np.int32)
    orders, ones = np.arange(size // 2), np.ones(len(items), np.float32)
    names, starts = (
        [f"item-{row}" for row in range(size)],
        np.arange(len(orders) + 1) * LINES_PER_ORDER,
    )
    history = Interactions(
        names,
        starts,
        items,
        ones,
        ones,
        20_000 + 365 * orders / len(orders),
        orders.astype(np.uint64),
    )
    prices = [
        Decimal(cents).scaleb(-2)
        for cents in random.lognormal(7, 1, size).astype(int).clip(1).tolist()
    ]
    model = fit_model(history, list(map(Item, names, prices)), Currency.of(None), BRIEF)
    model.arrays |= gather(Trees, lender.load(lender.current().version).arrays)._asdict()

    def write_catalog() -> None:
        with store.catalog.writing(create=True) as catalog:
            catalog.derive(
                [
                    DerivedItem(name, prices[at], f"The {name}", f"Shelf {at // 100}", False)
                    for at, name in enumerate(names)
                ],
                offer=True,
            )

    with store.writing():
        store.publish(model, write_catalog, keep=1)


def recalls(store: Store) -> list[float]:
    """Recall@50 where the window admits 1%, 10% and all of the items."""
    model = store.load(store.current().version)
    snapshot = Snapshot(model, Settings(), store.catalog.items())
    index = snapshot.catalog_index
    search, encoder, found = (
        AnnSearch(model, snapshot.scorer.eligible),
        gather(CartEncoder, model.arrays),
        [],
    )
    for at, cart in enumerate(real_carts(store)[:60]):
        query = encode_cart(encoder, np.array([index.row(line["item_id"]) for line in cart]))
        scores = model.arrays["target_vectors"] @ query
        for share in (0.01, 0.1, 1):
            low, high = np.quantile(
                index.prices, (1 - share) * at / 60 + np.array([0, share])
            ).astype(int)
            inside = np.flatnonzero((low <= index.prices) & (index.prices <= high))
            least = np.partition(scores[inside], -50)[-50]
            rows = search.nearest(query, Window(low, high, 0), 50)
            found.append((scores[rows[rows >= 0]] >= least).sum() / 50)
    return np.reshape(found, (-1, 3)).mean(axis=0).tolist()


def stock_change(store: Store, promotions: int) -> float:
    """Milliseconds for a worker to take one up."""
    scoped = {
        str(at): {"kind": "free_shipping", "threshold": 50, "exclude_categories": [f"Shelf {at}"]}
        for at in range(promotions)
    }
    model, items = store.load(store.current().version), store.catalog.items()
    snapshot = Snapshot(model, Settings(promotions=scoped), items)
    changes = (partial(snapshot.with_items, [it._replace(available=False)]) for it in items[:50])
    return 1000 * median(timed(change)[0] for change in changes)


def console_pages(port: int, item_id: str) -> None:
    pages = ["", f"try?item={item_id}&gap=12.40&q=item-777", "merchandising", "models", "results"]
    pages += ["catalog?q=nowhere", *(f"catalog?show={view}" for view in VIEWS)]
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}/admin/", trust_env=False, timeout=60
    ) as client:
        client.post("login", data={"password": PASSWORD})
        for page in pages:
            times = [1000 * timed(lambda: client.get(page).raise_for_status())[0] for _ in range(3)]  # noqa: B023
            row(f"  ms for /admin/{page}: first, then", times[0], max(times[1:]))


def measure(store: Store, folder: Path, has_console: bool) -> None:
    plain = [{"cart": cart} for cart in real_carts(store)]
    with_gaps = [body | {"gap": f"{5 + at % 40}.40"} for at, body in enumerate(plain)]
    with serving(*CARTFILL, "serve", "--store", store.root) as (port, _):
        rates = [
            results_of(start_wrk(port, "/v1/recommendations", bodies, 5, folder))[0]
            for bodies in (plain, with_gaps)
        ]
        if has_console:
            console_pages(port, plain[0]["cart"][0]["item_id"])
            asking = partial(start_wrk, port, "/v1/recommendations", with_gaps, 5, folder)
            usual, wrk = results_of(asking()).p99, asking()
            console_pages(port, plain[0]["cart"][0]["item_id"])
            row("  p99 in ms: usual, beside the console", usual, results_of(wrk).p99)
            row(
                "  ms a stock change: 0 and 10 promotions",
                *(stock_change(store, n) for n in (0, 10)),
            )
    row("  ms a request: no gap, gap", *(1000 / rate for rate in rates))
    row("  recall@50 at 1%, 10%, 100%", *recalls(store))
    with serving(*CARTFILL, "serve", "--store", store.root, "--workers", 2) as (port, server):
        time.sleep(3)
        results_of(start_wrk(port, "/v1/recommendations", with_gaps, 5, folder))
        row(
            "  MB a worker: shared, own",
            workers_memory(server, "Shared_Clean"),
            workers_memory(server, "Anonymous"),
        )


if __name__ == "__main__":
    os.environ["CARTFILL_CONSOLE__PASSWORD"] = PASSWORD
    for size in map(int, sys.argv[2:] or (10**5, 10**6)):
        with TemporaryDirectory() as name:
            store = Store(Path(name, "store"))
            in_new_process(build, store.root, size)
            row(
                f"{size:,} items; MB of model",
                sum(path.stat().st_size for path in store.models.glob("*/*")) // 10**6,
            )
            measure(store, Path(name), size == 10**5)
