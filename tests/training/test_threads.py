import os
import subprocess
import sys

from cartfill_training.threads import usable_cores


def test_omp_num_threads_only_lowers_the_cores_used(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = usable_cores()
    for limit, expected in (("1", 1), ("9999", cores), ("0", cores), ("", cores)):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        assert usable_cores() == expected


TRAINING = """
import os, sys, cartfill_training.jobs.pipeline as jobs
assert "OMP_WAIT_POLICY" not in os.environ
settings = jobs.Settings(sdne={"enabled": False}, ranker={"carts": 300, "trees": 4})
print("the job starts", file=sys.stderr, flush=True)
jobs.train(sys.argv[1], store=sys.argv[2], settings=settings)
"""


def test_a_job_makes_lightgbm_threads_sleep_and_an_import_changes_nothing(tmp_path, shop_files):
    env = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-c", TRAINING, shop_files[0], tmp_path]
    shown = subprocess.run(
        command,
        env=env | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
        check=True,
    ).stderr.partition("the job starts")[2]
    spins = [line.split("=")[1].strip(" '") for line in shown.splitlines() if "SPINCOUNT" in line]
    assert set(spins) == {"0"}
