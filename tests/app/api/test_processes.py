"""A real server with two workers."""

import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPResponse

import pytest
from prometheus_client.parser import text_string_to_metric_families

from cartfill.store.models import Store
from helpers import KEY, everything_in, ids, running, wait_for

CART = {"cart": [{"item_id": "hand-grinder"}]}


@pytest.fixture
def server(tmp_path, store):
    env = {"CARTFILL_SERVER__API_KEY": KEY, "CARTFILL_SERVER__ACCESS_LOG": "true"}
    with running(tmp_path, "serve", "--store", store, "--workers", 2, env=env) as server:
        wait_for(lambda: len(workers_that_log(server, "Serving model")) == 2)
        yield server


def workers_that_log(server, words):
    return {entry["process"] for entry in server.log() if words in entry["message"]}


def ask_both_workers(server, request):
    replies, start = [], len(server.log())
    with ThreadPoolExecutor(8) as pool:
        while len({entry["process"] for entry in server.log()[start:]}) < 2:
            assert len(replies) < 5000
            replies += pool.map(lambda _: server.ask(json=request).json(), range(16))
    return replies


def republish(folder):
    store = Store(folder)
    with store.writing():
        return store.publish(store.load(store.current().version), lambda: None, keep=2)


def test_a_sell_out_reaches_every_worker_and_the_metrics_add_up(server):
    before = ask_both_workers(server, CART)
    assert all("grinder-brush" in ids(reply["items"]) for reply in before)
    update = {"items": [{"item_id": "grinder-brush", "in_stock": False}]}
    assert server.ask(
        "/v1/catalog", "PATCH", json=update, headers={"authorization": f"Bearer {KEY}"}
    ).is_success
    time.sleep(1)
    after = ask_both_workers(server, {"cart": [*CART["cart"], {"item_id": "nope"}], "gap": "3.50"})
    assert not any("grinder-brush" in ids(everything_in(reply)) for reply in after)

    families = text_string_to_metric_families(server.ask("/metrics", "GET").text)
    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    assert values["cartfill_request_seconds_count", "/v1/recommendations", "200"] == len(
        before + after
    )
    assert (
        values["cartfill_unknown_items_total",]
        == values["cartfill_gaps_total", "closed"]
        == len(after)
    )
    assert values["cartfill_model_age_seconds",] > 0
    assert {reply["request_id"] for reply in after} <= {
        entry.get("request_id") for entry in server.log()
    }
    assert KEY not in str(server.log())


def test_a_new_model_is_swapped_in_and_a_corrupt_one_is_not(server, store):
    good = republish(store)
    wait_for(lambda: len(workers_that_log(server, f"Serving model {good}")) == 2)
    source = Store(store)
    with source.writing():
        model = source.load(good)
        source.publish(
            model,
            lambda: (source.models / model.manifest.version / "items.faiss").write_text("x"),
            1,
        )
    wait_for(lambda: len(workers_that_log(server, "corrupt")) == 2)
    assert {reply["model_version"] for reply in ask_both_workers(server, CART)} == {good}


def test_a_request_in_hand_is_finished_on_shutdown(tmp_path, store):
    with running(tmp_path, "serve", "--store", store) as server:
        address = "127.0.0.1", int(server.url.rpartition(":")[2])
        with socket.create_connection(address) as connection:
            head = "POST /v1/recommendations HTTP/1.1\r\nhost: x\r\ncontent-length: 12\r\nexpect: 100-continue"
            connection.sendall(f"{head}\r\n\r\n".encode())
            assert b" 100 " in connection.recv(100)
            server.process.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            connection.sendall(b'{"cart": []}')
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert server.process.wait(30) == 0


def exchange(server, *parts):
    with socket.create_connection(
        ("127.0.0.1", int(server.url.rpartition(":")[2])), 20
    ) as connection:
        for part in parts:
            connection.sendall(part)
            time.sleep(0.02)
        reply = HTTPResponse(connection)
        reply.begin()
        return reply.status, json.loads(reply.read())


def test_odd_clients_get_right_answers_and_a_stalled_one_no_traceback(tmp_path, store):
    start, body = b"POST /v1/recommendations HTTP/1.1\r\nhost: x\r\n", json.dumps(CART).encode()
    offer = b"connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAMAAABk\r\n"
    length = b"content-length: %d\r\n\r\n" % len(body)
    with running(tmp_path, "serve", "--store", store) as server:
        for parts in ([start + offer + length + body], [start + offer + length, body]):
            status, reply = exchange(server, *parts)
            assert (status, len(reply["items"])) == (200, 10)
        assert exchange(server, start + b"a: " + b"x" * 70_000 + b"\r\n" + length)[0] == 431
        assert exchange(server, start + b"a: ", b"x" * 40_000, b"x" * 40_000)[0] == 431
        assert exchange(server, start + b"content-length: 2000000\r\n\r\n")[0] == 413
        assert server.ask("/healthz", "HEAD").status_code == 200
        with ThreadPoolExecutor(1) as pool:
            stalled = pool.submit(exchange, server, start + length)
            time.sleep(0.5)
            server.process.send_signal(signal.SIGTERM)
            assert stalled.result()[0] == 503
        assert server.process.wait(30) == 0
        assert not any("exception" in entry for entry in server.log())


def test_workers_end_with_a_killed_supervisor(server):
    server.process.kill()

    def is_free():
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", int(server.url.rpartition(":")[2]))),
        ):
            return True

    wait_for(is_free, 20)


def test_every_example_on_the_demos_docs_page_runs_as_it_stands(tmp_path):
    with running(tmp_path, "demo") as server:
        wait_for(lambda: "reply_id" in server.ask(json={"cart": [], "visitor_id": "v"}).json())
        found = {}
        for path, operations in server.ask("/openapi.json", "GET").json()["paths"].items():
            for method, it in operations.items():
                asked = {
                    p["name"]: p["example"] for p in it.get("parameters", ()) if "example" in p
                }
                content = it.get("requestBody", {}).get("content", {}).get("application/json", {})
                for name, body in content.get("examples", {"": {"value": None}}).items():
                    reply = server.ask(path, method, params=asked, json=body["value"])
                    found[method, path, name] = reply.status_code
    assert len(found) >= 17
    assert {call: status for call, status in found.items() if status >= 300} == {}
