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


def test_lightgbm_threads_sleep_while_they_wait():
    env = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-c", "import cartfill.cli, cartfill_training.ranking.ranker"]
    shown = subprocess.run(
        command, env=env | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True, text=True
    ).stderr
    spins = [line.split("=")[1].strip(" '") for line in shown.splitlines() if "SPINCOUNT" in line]
    assert "PASSIVE" in shown
    assert set(spins) <= {"0"}
