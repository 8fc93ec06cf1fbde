"""Twenty model swaps, and sell-outs, under load on two workers. Usage: swaps.py STORE"""

import os
import secrets
import shutil
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cartfill.store.models import Store
from common import row
from load import CARTFILL, call, real_carts, results_of, serving, start_wrk, workers_memory

ROUTE = "/v1/recommendations"
QUIET_SECONDS = 1


def seconds_until(ask: Callable[[], Any], holds: Callable[[Any], bool]) -> float:
    """When the last reply that failed `holds` came. Connections at once reach both workers."""
    start = last_miss = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        while time.perf_counter() - last_miss < QUIET_SECONDS:
            if not all(list(pool.map(lambda _: holds(ask()), range(8)))):
                last_miss = time.perf_counter()
    return last_miss - start


def ids(reply: Any) -> list[str]:
    return [item["item_id"] for item in reply["items"]]


def main(folder: Path) -> None:
    store = Store(shutil.copytree(sys.argv[1], folder / "store"))
    bodies, first = (
        [{"cart": cart} for cart in real_carts(store)],
        store.load(store.current().version),
    )
    # Two models whose replies differ throughout, so that a mixed reply would match neither.
    models = [
        first,
        replace(first, arrays=first.arrays | {"tree_leaves": -first.arrays["tree_leaves"]}),
    ]
    key = os.environ["CARTFILL_SERVER__API_KEY"] = secrets.token_hex(16)
    with serving(*CARTFILL, "serve", "--store", store.root, "--workers", 2) as (port, server):
        wrk = start_wrk(port, ROUTE, bodies, 900, folder)
        model_of, lists, delays = {first.manifest.version: 0}, set(), []

        def ask() -> Any:
            reply = call(port, "POST", ROUTE, bodies[0])
            lists.add((model_of[reply["model_version"]], str(reply["items"])))
            return reply

        for swap in range(1, 21):
            with store.writing():
                version = store.publish(models[swap % 2], lambda: None, keep=2)
            model_of[version] = swap % 2
            delays.append(seconds_until(ask, lambda reply: reply["model_version"] == version))  # noqa: B023
            if swap in (4, 12, 20):
                row(
                    f"Each worker's own megabytes after swap {swap}",
                    workers_memory(server, "Anonymous"),
                )
        row(
            "Slowest swap, seconds",
            max(delays),
            "distinct replies (2 if none is mixed)",
            len(lists),
        )

        delays = []
        for item in ask()["items"]:
            update = {"items": [{"item_id": item["item_id"], "in_stock": False}]}
            call(port, "PATCH", "/v1/catalog", update, authorization=f"Bearer {key}")
            delays.append(seconds_until(ask, lambda reply: item["item_id"] not in ids(reply)))  # noqa: B023
        row("Slowest of ten sell-outs, seconds", max(delays))
        wrk.send_signal(signal.SIGINT)
        row("wrk: a second, in all, failed", *results_of(wrk)[:3])


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
