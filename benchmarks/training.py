"""Seconds to train and to start. Usage: training.py COMMAND [COMMAND] -- ORDERS...

Each command is a release's `cartfill`. A small generated shop is timed first, then each ORDERS.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from cartfill_sample import write_shop
from common import row, timed
from load import serving


def run(*command: object) -> float:
    return timed(lambda: subprocess.run([*map(str, command)], check=True, capture_output=True))[0]


def start(*command: object, until: str = "/readyz") -> float:
    running = serving(*command, until=until)
    seconds, _ = timed(running.__enter__)
    running.__exit__(None, None, None)
    return seconds


def measure(command: str, folder: Path, shops: list[str]) -> dict[str, float]:
    orders, _ = write_shop(folder, 12_000)
    lines = pd.read_csv(orders, dtype=str)
    lines[: len(lines) * 97 // 100].to_csv(yesterday := folder / "yesterday.csv", index=False)
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "compiled")
    store, seconds = ["--store", folder / "store"], {}
    # As `make install` does. A release without the command compiles when it first runs.
    compiling = timed(
        lambda: subprocess.run([command, "compile"], capture_output=True, check=False)
    )
    seconds["compile, while installing"] = compiling[0] * (compiling[1].returncode == 0)
    seconds["first demo"] = start(command, "demo")
    seconds["train, 300 items and 12,000 orders"] = run(command, "train", yesterday, *store)
    seconds["night with a quality check"] = run(command, "nightly", orders, *store)
    report = max((folder / "store" / "reports").iterdir()).read_text()
    seconds["NDCG in that check, times 100"] = 100 * json.loads(report)["quality"]["new_ndcg"]
    seconds["serve, compiled"] = start(command, "serve", *store)
    for at, shop in enumerate(shops):
        seconds[f"train, {Path(shop).stem}"] = run(
            command, "train", shop, "--store", folder / str(at)
        )
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "empty")
    seconds["serve, nothing compiled"] = start(command, "serve", *store)
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "also empty")
    seconds["its first answer"] = start(command, "serve", *store, until="/v1/companions?item_id=a")
    return seconds


if __name__ == "__main__":
    commands, found = sys.argv[1 : sys.argv.index("--")], []
    for command in commands:
        with TemporaryDirectory() as name:
            found.append(measure(command, Path(name), sys.argv[len(commands) + 2 :]))
    row("Seconds", *commands)
    for job in found[0]:
        row(job, *(round(seconds[job], 1) for seconds in found))
