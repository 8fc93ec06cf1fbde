"""Requests a second beside implicit's BM25. Usage: serving.py ORDERS STORE [COMMAND STORE]

STORE was trained on ORDERS, with their `customer_id` and the secret that is in the environment.
COMMAND is another release's `cartfill`, to be timed in the same run on a store of its own.
"""

import hmac
import json
import os
import sys
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

from cartfill.settings import Settings
from cartfill.store.models import Store
from common import row
from load import CARTFILL, call, real_carts, results_of, serving, start_wrk

ROUTE, KEY = "/v1/recommendations", "a signing key for this benchmark alone"
# Many short rounds, since a virtual machine's speed drifts within seconds.
ROUNDS, SECONDS = 15, 1


def token_of(customer_id: str) -> str:
    signed = f"{customer_id}.{int(time.time()) + 3600}"
    return f"{signed}.{hmac.digest(KEY.encode(), signed.encode(), 'sha256').hex()}"


def milliseconds(port: int, bodies: list[dict]) -> float:
    connection, times = HTTPConnection("127.0.0.1", port), []
    for body in map(json.dumps, bodies):
        start = time.perf_counter()
        connection.request("POST", ROUTE, body.encode())
        (response := connection.getresponse()).read()
        times.append(time.perf_counter() - start)
        assert response.status == 200
    return 1000 * median(times)


def compare_largest(port: int, usual: list[dict], item_ids: list[str], price: float) -> None:
    limits = Settings().limits
    parts = {
        "cart": [{"item_id": it} for it in item_ids[: limits.cart_lines]],
        "exclude": (item_ids[::2] * limits.exclude)[: limits.exclude],
    }
    most = {"top_n": limits.top_n, "top_picks": 100, "top_bundles": 10, "max_bundle_size": 8}
    row("Request", "Milliseconds")
    row("usual, with a gap and picks", milliseconds(port, usual[:500]))
    row(
        "longest exclude",
        milliseconds(port, [it | {"exclude": parts["exclude"]} for it in usual[:50]]),
    )
    largest = (
        parts | most | {"max_quantity": 8, "gap": f"{price * it:.2f}"} for it in (1, 5, 20, 60)
    )
    row("every limit at once", max(milliseconds(port, [usual[0] | body] * 15) for body in largest))


if __name__ == "__main__":
    store = Store(Path(sys.argv[2]))
    model = store.load(store.current().version)
    price = float(model.manifest.median_line_price or 0)
    customers = pd.read_parquet(sys.argv[1]).groupby("order_id")["customer_id"].first().dropna()
    plain = [{"cart": cart} for cart in real_carts(store)]
    with_gaps = [body | {"gap": f"{price * (1 + at % 5):.2f}"} for at, body in enumerate(plain)]
    known = [
        body | {"top_picks": 3, "customer_token": token_of(it)}
        for body, it in zip(with_gaps, customers[::-1], strict=False)
    ]
    logged = [body | {"visitor_id": f"visitor{at}"} for at, body in enumerate(known)]
    abroad = [body | {"choices": True, "top_swaps": 3, "country": "DE"} for body in logged]
    os.environ["CARTFILL_CURRENCY"] = model.manifest.currency or "GBP"
    os.environ["CARTFILL_MARKETS"] = json.dumps(
        {"eu": {"countries": ["DE"], "currency": "EUR", "rate": "1.15"}}
    )
    os.environ["CARTFILL_CUSTOMERS__SIGNING_KEYS"] = json.dumps([KEY])
    os.environ["CARTFILL_EXPERIMENT"] = json.dumps({"name": "speed", "holdout": 0.001})
    with TemporaryDirectory() as folder, ExitStack() as stack:

        def port_of(*command: object) -> int:
            return stack.enter_context(serving(*command))[0]

        ours, two = (
            port_of(*CARTFILL, "serve", "--store", store.root, "--workers", n) for n in (1, 2)
        )
        peer = port_of(sys.executable, Path(__file__).with_name("bm25_server.py"), store.root)
        assert not {"token_refused", "shoppers_off"} & {
            it["code"] for it in call(ours, "POST", ROUTE, logged[0])["notes"]
        }
        targets = {
            "empty route": (peer, "/empty", plain),
            "implicit BM25": (peer, ROUTE, plain),
            "companions": (ours, ROUTE, plain),
            "with a gap and bundles": (ours, ROUTE, with_gaps),
            "and picks, and a known shopper": (ours, ROUTE, known),
            "and an experiment, and reply ids": (ours, ROUTE, logged),
            "the same, two workers": (two, ROUTE, logged),
            "one worker, with choices, swaps and a market": (ours, ROUTE, abroad),
        }
        if sys.argv[3:]:
            for name in [name for name in os.environ if name.startswith("CARTFILL_")]:
                del os.environ[name]
            other = port_of(sys.argv[3], "serve", "--store", sys.argv[4])
            targets["other release, companions"] = (other, ROUTE, plain)
            targets["other release, with a gap and bundles"] = (other, ROUTE, with_gaps)
        rounds = [
            [results_of(start_wrk(*target, SECONDS, Path(folder))) for target in targets.values()]
            for _ in range(ROUNDS)
        ]
        row("Server", f"Requests a second, median of {ROUNDS} rounds", "Times BM25", "Failures")
        for at, (name, runs) in enumerate(zip(targets, zip(*rounds, strict=True), strict=True)):
            rate, ratio = (
                median(it.rate for it in runs),
                median(it[at].rate / it[1].rate for it in rounds),
            )
            row(name, round(rate), round(ratio, 2), sum(run.failures for run in runs))
        compare_largest(ours, known, model.item_ids, price)
