"""A night that is killed, or runs out of disk, at each of its stages."""

import os
import signal
import subprocess
import sys
import tempfile

import pandas as pd
import pytest

from cartfill import Recommender
from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.jobs.retraining import RetrainingJob
from helpers import COUNTING_ONLY_ENV, catalog_of, ids, quick

# Runs the real command, and kills it or stops its files from growing as it enters a function.
STRIKING = """
import os, pkgutil, resource, signal, sys
from cartfill.cli import main
owner, _, name = sys.argv.pop(1).rpartition(".")
owner, act = pkgutil.resolve_name(owner), sys.argv.pop(1)
original = getattr(owner, name)
# The catalog is first written to a copy, as a rehearsal.
spared = [1] if name == "import_items" else []
def struck(*arguments, **options):
    if spared and spared.pop():
        return original(*arguments, **options)
    if act == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    return original(*arguments, **options)
setattr(owner, name, struck)
main()
"""
STAGES = {
    "reading": "cartfill_training.ingest.orders.reading.parse_lines",
    "gate": "cartfill_training.jobs.retraining.compare_quality",
    "graph": "cartfill_training.graph.pairs._weighted_lines",
    "model folder": "cartfill.store.models.write_model",
    "checksums": "cartfill.model.folder._checksum",
    "catalog": "cartfill.store.catalog.CatalogWriter.import_items",
    "pointer": "pathlib.Path.replace",
}
STRIKES = [(stage, "kill") for stage in STAGES] + [
    (stage, "fill") for stage in ("reading", "model folder", "catalog")
]


@pytest.mark.parametrize(("stage", "act"), STRIKES)
def test_the_old_model_serves_and_the_next_night_clears_up(
    tmp_path, shop_files, monkeypatch, stage, act
):
    store, temporary = tmp_path / "store", tmp_path / "tmp"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    old = train(pd.read_csv(shop_files[0])[:9000], store=store, settings=quick())
    before = catalog_of(store)

    command = [
        sys.executable,
        "-c",
        STRIKING,
        STAGES[stage],
        act,
        "nightly",
        shop_files[0],
        "--catalog",
        shop_files[1],
    ]
    env = os.environ | COUNTING_ONLY_ENV | {"CARTFILL_STORE": str(store), "TMPDIR": str(temporary)}
    struck = subprocess.run(command, env=env, capture_output=True, text=True)
    assert struck.returncode == (-signal.SIGKILL if act == "kill" else 1), struck.stderr
    assert "Traceback" not in struck.stderr
    reply = Recommender(store).companions("hand-grinder", 3)
    assert (reply["model_version"], "grinder-brush" in ids(reply["items"])) == (old, True)
    assert stage == "pointer" or catalog_of(store) == before

    assert (
        RetrainingJob([shop_files[0]], shop_files[1], quick(store=store)).run().outcome
        == "published"
    )
    assert sorted(path.name for path in store.glob("models/*")) == Store(store).current().published
    assert {path.name for path in store.iterdir()} <= {
        "models",
        "reports",
        "catalog.sqlite",
        "current.json",
        "write.lock",
    }
    assert not list(temporary.iterdir())
