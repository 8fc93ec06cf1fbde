"""`cartfill start` through a retraining under load. Usage: small_server.py [PREFIX...]

PREFIX is put before the server's command, to give it a small machine's means. For example:
systemd-run --scope -p MemoryMax=800M -p MemorySwapMax=0 taskset -c 0
"""

import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd

from cartfill.console.jobs import Jobs
from cartfill.store.models import Store
from common import row
from generated import LINES_PER_ORDER, order_items
from load import CARTFILL, call, memory_of, real_carts, serving

ITEMS, ORDERS, NEW_ORDERS, RATE = 5000, 20_000, 300, 20
PASSWORD = "a password for this benchmark alone"


def order_lines() -> pd.DataFrame:
    random = np.random.default_rng(0)
    items = order_items(ORDERS, ITEMS, random).ravel()
    orders = np.arange(ORDERS).repeat(LINES_PER_ORDER)
    return pd.DataFrame(
        {
            "order_id": orders,
            "item_id": [f"item-{it}" for it in items],
            "unit_price": random.lognormal(2.5, 0.8, ITEMS).round(2)[items],
            "date": pd.Timestamp.now() - pd.to_timedelta(25 * (ORDERS - orders), "min"),
        }
    )


def megabytes(pid: int) -> float:
    """Of a process and all below it. A page that two of them share counts once."""
    with suppress(OSError, IndexError):
        below = " ".join(it.read_text() for it in Path(f"/proc/{pid}/task").glob("*/children"))
        return memory_of(pid, "Pss") + sum(map(megabytes, map(int, below.split())))
    return 0


def delay(port: int, body: dict, due: float) -> float:
    """From when it was due, so that a stall counts for every request behind it. NaN for a failure."""
    try:
        call(port, "POST", "/v1/recommendations", body)
    except OSError:
        return np.nan
    return 1000 * (time.monotonic() - due)


def retrain(port: int) -> None:
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/admin/", trust_env=False) as client:
        page = client.post("login", data={"password": PASSWORD}, follow_redirects=True).text
        client.post("train", data={"csrf": re.findall(r'name="csrf" value="(.+?)"', page)[0]})


if __name__ == "__main__":
    os.environ["CARTFILL_CONSOLE__PASSWORD"] = PASSWORD
    with TemporaryDirectory() as name, ThreadPoolExecutor(32) as pool:
        store, export, lines = Store(Path(name, "store")), Path(name, "orders.csv"), order_lines()
        lines[: -NEW_ORDERS * LINES_PER_ORDER].to_csv(export, index=False)
        with serving(*sys.argv[1:], *CARTFILL, "start", export, "--store", store.root) as (
            port,
            server,
        ):
            first, idle, jobs = store.current().version, megabytes(server.pid), Jobs(store)
            bodies = cycle({"cart": it, "gap": "12.40", "top_picks": 3} for it in real_carts(store))
            lines.to_csv(export, index=False)
            retrain(port)
            start, asked, peak = time.monotonic(), [], idle
            ended = np.inf
            while time.monotonic() < ended + 3:  # The worker then loads the new model.
                time.sleep(max((due := start + len(asked) / RATE) - time.monotonic(), 0))
                asked.append(pool.submit(delay, port, next(bodies), due))
                if len(asked) % 4 == 0:
                    peak = max(peak, megabytes(server.pid))
                    ended = ended if jobs.status().get("is_running") else min(ended, due)
            delays = np.array([it.result() for it in asked])
            row(
                "A new model was published",
                store.current().version != first,
                jobs.status()["fault"],
            )
            row("Seconds of retraining", round(ended - start))
            row("MB: serving alone, and the peak of all processes", round(idle), round(peak))
            row("Requests, and failures", len(delays), int(np.isnan(delays).sum()))
            row(
                "Milliseconds: median, 99th percentile",
                *np.nanpercentile(delays, (50, 99)).tolist(),
            )
