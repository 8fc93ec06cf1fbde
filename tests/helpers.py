"""Small shops, the command line and real servers, for any test."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient

from cartfill.api.app import create_app
from cartfill.domain.catalog import ItemUpdate
from cartfill.kernels.features.names import FEATURES
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.query import make_query
from cartfill.recommend.schemas import CartRequest
from cartfill.settings import Settings
from cartfill.store.models import Store
from cartfill_training.interactions import Interactions

FIXTURES = Path(__file__).parent / "fixtures"
COMMAND = [sys.executable, "-m", "cartfill"]
KEY = "a-key-of-sixteen-characters"
SECRET = "a-secret-of-sixteen-characters"
COUNTING_ONLY = {"sdne": {"enabled": False}, "ranker": {"enabled": False}}
COUNTING_ONLY_ENV = {"CARTFILL_SDNE__ENABLED": "false", "CARTFILL_RANKER__ENABLED": "false"}


def quick(**overrides):
    """Settings that train in a moment, with no torch."""
    return Settings(**COUNTING_ONLY | overrides)


def needs(found, what):
    """Skip where a tool is missing, except in CI, which installs them all."""
    if not found:
        (pytest.fail if os.environ.get("CARTFILL_TEST_EVERYTHING") else pytest.skip)(
            f"needs {what}"
        )
    return found


def interactions_of(baskets, days=None, spent=None):
    ids = sorted({item for basket in baskets for item in basket})
    row_of = {item: row for row, item in enumerate(ids)}
    items = np.array([row_of[item] for basket in baskets for item in basket], np.int32)
    ones = np.ones(len(items), np.float32)
    return Interactions(
        ids,
        np.cumsum([0, *map(len, baskets)]),
        items,
        ones,
        ones if spent is None else np.array(spent, np.float32),
        np.zeros(len(baskets)) if days is None else np.array(days, float),
        np.arange(len(baskets), dtype=np.uint64),
    )


def _opened(store):
    return store if isinstance(store, Store) else Store(store)


def patch(store, *items):
    with _opened(store).catalog.writing(create=True) as catalog:
        catalog.patch([ItemUpdate(**item) for item in items])


def catalog_of(store):
    return {item.item_id: item for item in _opened(store).catalog.items()}


def ids(entries):
    return [entry["item_id"] for entry in entries]


def everything_in(reply):
    bundled = [item for bundle in reply["bundles"] for item in bundle["items"]]
    return reply["items"] + reply["partial"] + reply["top_ups"] + bundled


def run(*arguments, env=None, **options):
    command, env = [*COMMAND, *map(str, arguments)], os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, env=env, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, process, url, log):
        self.process, self.url, self._log = process, url, log

    def ask(self, path="/v1/recommendations", method="POST", **options):
        """On a new connection, so that requests spread over the workers."""
        return httpx.request(method, self.url + path, trust_env=False, verify=False, **options)

    def answers(self, path):
        assert self.process.poll() is None, self._log.read_text()
        try:
            return self.ask(path, "GET").status_code == 200
        except httpx.TransportError:
            return False

    def log(self):
        return [json.loads(line) for line in self._log.read_text().splitlines() if line[0] == "{"]


@contextmanager
def running(folder, *arguments, env=None, until="/readyz", port=None):
    port, log = port or free_port(), folder / "server.log"
    command = [*COMMAND, *map(str, arguments), "--port", str(port)]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stderr=errors, env=os.environ | (env or {})) as process,
    ):
        try:
            server = Server(process, f"http://127.0.0.1:{port}", log)
            wait_for(lambda: server.answers(until), 180)
            yield server
        finally:
            process.terminate()


@contextmanager
def api(settings):
    """The service in this process. Requests carry the shop key."""
    with TestClient(create_app(settings), headers=bearer(KEY)) as client:
        yield client


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def order(order_id, *item_ids, price="2.00", **fields):
    items = [{"item_id": item_id, "unit_price": price} for item_id in item_ids]
    return {"order_id": order_id, "items": items, **fields}


def format_1_store(folder):
    """A store as the first release wrote it."""
    shutil.unpack_archive(FIXTURES / "store-format-1.zip", folder)
    return folder


def format_2_store(folder):
    """A store as the second release wrote it, with shoppers hashed by SECRET and a connected shop."""
    shutil.unpack_archive(FIXTURES / "store-format-2.zip", folder)
    return folder


def scored(store, cart):
    """Each candidate's score and features by name, for a cart of ids with no gap."""
    snapshot = LiveSnapshot(Store(store), Settings()).snapshot
    query = make_query(snapshot, CartRequest(cart=[{"item_id": item_id} for item_id in cart]))
    rows, chances, _, features = query.scorer.score(query.cart, query.windows, query.barred)
    return {
        snapshot.catalog_index.items[row].item_id: {"score": chances.item(at)}
        | dict(zip(FEATURES, features[:, at].tolist(), strict=True))
        for at, row in enumerate(rows)
    }


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="seconds")
