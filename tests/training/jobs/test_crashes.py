"""A night that is killed, or runs out of disk, at each of its stages."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile

import pandas as pd
import pytest

from cartfill import Recommender
from cartfill.scratch import scratch_folder
from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.jobs.retraining import RetrainingJob
from helpers import COUNTING_ONLY_ENV, catalog_of, ids, quick, wait_for

# Runs the real command, and kills it or stops its files from growing as it enters a function.
STRIKING = """
import os, pkgutil, resource, signal, sys
from cartfill.cli import main
owner, _, name = sys.argv.pop(1).rpartition(".")
owner, act = pkgutil.resolve_name(owner), sys.argv.pop(1)
original = getattr(owner, name)
# The catalog is first written to a copy, as a dry_run.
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


@pytest.fixture(scope="module")
def last_night(tmp_path_factory, shop_files):
    folder = tmp_path_factory.mktemp("last-night") / "store"
    return folder, train(pd.read_csv(shop_files[0])[:-100], store=folder, settings=quick())


@pytest.mark.parametrize(("stage", "act"), STRIKES)
def test_the_old_model_serves_and_the_next_night_clears_up(
    tmp_path, shop_files, last_night, monkeypatch, stage, act
):
    store, old = shutil.copytree(last_night[0], tmp_path / "store"), last_night[1]
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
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
    wait_for(lambda: not list(temporary.iterdir()), 5)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_no_copy_of_an_export_outlives_a_killed_command(tmp_path, number):
    code = """
import os, sys
from cartfill.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "rows.csv").write_text("an address")
    os.killpg(0, int(sys.argv[1]))
"""
    command, env = (
        [sys.executable, "-c", code, str(int(number))],
        os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert subprocess.run(command, env=env, start_new_session=True).returncode == -number
    wait_for(lambda: not list(tmp_path.iterdir()), 5)


def test_a_folder_left_by_a_power_cut_is_cleared_and_one_in_use_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder() as in_use:
        (left := tmp_path / "cartfill-scratch-left").mkdir()
        for folder in (in_use, left):
            os.utime(folder, (0, 0))
        with scratch_folder():
            assert (in_use.exists(), left.exists()) == (True, False)
