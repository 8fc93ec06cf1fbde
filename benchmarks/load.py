"""Real servers on loopback, and wrk."""

import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

from cartfill.store.models import Store
from cartfill_training.evaluation.cases import draw_cases
from cartfill_training.interactions import Interactions

CARTFILL = [sys.executable, "-m", "cartfill"]
_REPLAY = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["content-type"] = "application/json"}, body)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(run, latency)
  local errors = run.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(run.requests, run.duration, failures, latency:percentile(99))
end
"""


def call(port: int, method: str, path: str, body: Any = None, **headers: str) -> Any:
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(method, path, body and json.dumps(body), headers)
    response = connection.getresponse()
    if response.status != 200:
        raise ConnectionError(f"{response.status} from {path}")
    return json.load(response)


@contextmanager
def serving(*command: object, until: str = "/readyz") -> Iterator[tuple[int, subprocess.Popen]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*map(str, command), "--port", str(port)], stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None:
                time.sleep(0.3)
                with suppress(ConnectionError, TimeoutError):
                    call(port, "GET", until)
                    break
            yield port, server
        finally:
            server.terminate()


def real_carts(store: Store) -> list[list[dict[str, str]]]:
    history = Interactions.of_model(store.load(store.current().version))
    cases = draw_cases(history.span(len(history) * 9 // 10, len(history)), 2000, 2, 0)
    return [[{"item_id": history.item_ids[row]} for row in case.cart] for case in cases]


def start_wrk(
    port: int, path: str, bodies: list[Any], seconds: int, folder: Path
) -> subprocess.Popen:
    (folder / "replay.lua").write_text(_REPLAY)
    (folder / "bodies").write_text("\n".join(map(json.dumps, bodies)))
    options = ["-t1", "-c16", f"-d{seconds}s", "-s", folder / "replay.lua"]
    command = ["wrk", *options, f"http://127.0.0.1:{port}{path}", "--", folder / "bodies"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


class Load(NamedTuple):
    rate: float
    requests: int
    failures: int
    p99: float
    """In milliseconds."""


def results_of(wrk: subprocess.Popen) -> Load:
    summary = wrk.communicate()[0].splitlines()[-1]
    requests, microseconds, failures, p99 = map(int, summary.split())
    return Load(requests / microseconds * 1e6, requests, failures, p99 / 1000)


def workers_of(server: subprocess.Popen) -> list[int]:
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    return [
        int(pid) for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()
    ]


def memory_of(pid: int, field: str) -> int:
    """A field of the process's smaps_rollup, in megabytes."""
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return round(int(re.findall(rf"^{field}:\s+(\d+)", text, re.M)[0]) / 1000)


def workers_memory(server: subprocess.Popen, field: str) -> list[int]:
    return [memory_of(pid, field) for pid in workers_of(server)]
