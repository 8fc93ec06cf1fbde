"""100,000 orders posted while a worker is killed, then a pull of 1,000,000 lines. Usage: order_log.py STORE"""

import json
import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlsplit

from cartfill.platforms import connecting, sync
from cartfill.settings import Settings
from cartfill.store.models import Store
from common import in_new_process, peak_gb, row, timed
from load import CARTFILL, call, real_carts, results_of, serving, start_wrk, workers_of

ORDERS, BATCH, CLIENTS, KEY = 100_000, 50, 4, "a shop key for this benchmark alone"
PULLED_ORDERS, LINES = 100_000, 10
RECORDED = Path(__file__).parents[1] / "tests/fixtures/woocommerce-rest.json"
ORDER = json.loads(RECORDED.read_text())["orders"][0]
ORDER["line_items"] = [ORDER["line_items"][0] | {"sku": f"item-{at}"} for at in range(LINES)]


def post_all(port: int, carts: list) -> int:
    """Each batch is sent until it is acknowledged, and never again. Returns the failed tries."""

    def post(first: int) -> int:
        numbers = range(first, first + BATCH)
        orders = [{"order_id": str(at), "items": carts[at % len(carts)]} for at in numbers]
        for failures in range(1000):
            with suppress(ConnectionError, HTTPException):
                call(port, "POST", "/v1/orders", {"orders": orders}, authorization=f"Bearer {KEY}")
                return failures
        raise SystemExit("the server takes no orders")

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(post, range(0, ORDERS, BATCH)))


def post_under_load(folder: Path) -> None:
    store = Store(shutil.copytree(sys.argv[1], folder / "store"))
    carts, os.environ["CARTFILL_SERVER__SHOP_KEY"] = real_carts(store), KEY
    bodies = [{"cart": cart, "gap": "8.40"} for cart in carts]
    with serving(*CARTFILL, "serve", "--store", store.root, "--workers", 2) as (port, server):

        def p99() -> float:
            return results_of(start_wrk(port, "/v1/recommendations", bodies, 2, folder)).p99

        time.sleep(5)
        usual, beside = median(p99() for _ in range(5)), []
        with ThreadPoolExecutor(1) as pool:
            posting = pool.submit(timed, lambda: in_new_process(post_all, port, carts))
            while not posting.done():
                beside.append(p99())
                if len(beside) == 2:
                    os.kill(workers_of(server)[0], signal.SIGKILL)
    logged = [order.order_id for order in store.orders.read()]
    row("Seconds to post; failed tries", *posting.result())
    row("Lost; doubled", len({*map(str, range(ORDERS))} - {*logged}), len(logged) - len({*logged}))
    row(
        "p99 in ms over 2 s: usual; median beside the orders; worst",
        usual,
        median(beside),
        max(beside),
    )


class Shop(BaseHTTPRequestHandler):
    """WooCommerce's REST API, with copies of one real order."""

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        size, start = int(query["per_page"]), int(query.get("offset", 0))
        total = PULLED_ORDERS * (url.path.endswith("orders") and "status" not in query)
        numbers = range(start, min(start + size, total))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("x-wp-total", str(total))
        self.end_headers()
        self.wfile.write(json.dumps([ORDER | {"id": at + 1} for at in numbers]).encode())

    def log_message(self, *_: object) -> None:
        pass


def pull(address: str, folder: Path) -> tuple[float, int, float]:
    connecting.connect(store := Store(folder), "woocommerce", address, "key", "secret", None)
    seconds, _ = timed(lambda: sync.sync(store, Settings()))
    return seconds, sum(len(order.lines) for order in store.orders.read()), peak_gb()


if __name__ == "__main__":
    with TemporaryDirectory() as name, ThreadingHTTPServer(("127.0.0.1", 0), Shop) as shop:
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        pulled = in_new_process(pull, f"http://127.0.0.1:{shop.server_port}", Path(name, "pulled"))
        row("A pull: seconds; lines; peak GB", *pulled)
        post_under_load(Path(name))
