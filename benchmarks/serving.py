"""Requests a second beside implicit's BM25, one worker each. Usage: serving.py STORE [OTHER]

OTHER is the `cartfill` command of another release, to be timed in the same run.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from cartfill.store.models import Store
from common import row
from load import CARTFILL, real_carts, results_of, serving, start_wrk

ROUTE = "/v1/recommendations"

if __name__ == "__main__":
    store = Store(Path(sys.argv[1]))
    plain = [{"cart": cart} for cart in real_carts(store)]
    price = float(store.manifest(store.current().version).median_line_price or 0)
    with_gaps = [body | {"gap": f"{price * (1 + at % 5):.2f}"} for at, body in enumerate(plain)]
    with (
        TemporaryDirectory() as folder,
        ExitStack() as others,
        serving(*CARTFILL, "serve", "--store", store.root) as (ours, _),
        serving(sys.executable, Path(__file__).with_name("bm25_server.py"), store.root) as (
            peer,
            _,
        ),
    ):
        targets = {
            "empty route": (peer, "/empty", plain),
            "implicit BM25": (peer, ROUTE, plain),
            "cartfill": (ours, ROUTE, plain),
            "cartfill, with a gap and bundles": (ours, ROUTE, with_gaps),
        }
        for command in sys.argv[2:]:
            other, _ = others.enter_context(serving(command, "serve", "--store", store.root))
            targets[command] = (other, ROUTE, plain)
            targets[f"{command}, with a gap and bundles"] = (other, ROUTE, with_gaps)
        rounds = [
            [results_of(start_wrk(*target, 4, Path(folder))) for target in targets.values()]
            for _ in range(5)
        ]
    row("Server", "Requests a second, median of 5 rounds", "Failures")
    for name, runs in zip(targets, zip(*rounds, strict=True), strict=True):
        row(name, round(median(run[0] for run in runs)), sum(run[2] for run in runs))
