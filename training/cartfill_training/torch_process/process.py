"""Running the torch stage in a process of its own.

On macOS torch crashes in one process with FAISS or LightGBM. Everywhere, its memory is returned.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import scipy.sparse as sp

from cartfill.errors import CartfillError
from cartfill.scratch import scratch_folder
from cartfill.settings import Settings
from cartfill_training.threads import usable_cores

Arrays = dict[str, np.ndarray]
Job = Literal["sdne", "shop", "polish"]
GIVEN, RESULT, RECIPE, FAULT = "given.npz", "result.npz", "recipe.json", "fault.txt"
# Collecting garbage while torch loads finds none, and takes a quarter of the time.
_WORKER = "import gc; gc.set_threshold(100_000); from cartfill_training.torch_process import worker; worker.main()"


def run_torch(job: Job, given: Arrays, settings: Settings) -> Arrays:
    with torch_job(job, given, settings) as result:
        return result()


@contextmanager
def torch_job(
    job: Job, given: Arrays, settings: Settings, is_aside: bool = False
) -> Iterator[Callable[[], Arrays]]:
    """Gives a function that waits for the result. A job aside has no progress bar, and half the cores."""
    with scratch_folder() as folder:
        save_arrays(folder / GIVEN, given)
        del given
        recipe = settings.model_dump_json(include={"seed", "sdne", "cart_step"})
        (folder / RECIPE).write_text(recipe, encoding="utf-8")
        command = [sys.executable, "-P", "-c", _WORKER, job, str(folder)]
        aside = {"OMP_NUM_THREADS": str(-(-usable_cores() // 2)), "TTY_INTERACTIVE": "0"}

        def result() -> Arrays:
            status = worker.wait()
            if (folder / FAULT).exists():
                raise CartfillError((folder / FAULT).read_text(encoding="utf-8"))
            if status:
                hint = "; it may have run out of memory" if status < 0 else ""
                raise CartfillError(f"the SDNE process ended with status {status}{hint}")
            return load_arrays(folder / RESULT)

        # The worker watches this pipe, and ends when we do, even if we are killed.
        environment = os.environ | aside if is_aside else None
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as worker:
            yield result


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> Arrays:
    with np.load(path) as saved:
        return dict(saved)


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    start = f"{prefix}_"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def packed(name: str, matrix: sp.csr_array) -> Arrays:
    parts = {"data": matrix.data, "indices": matrix.indices, "starts": matrix.indptr}
    return prefixed(name, parts | {"shape": np.array(matrix.shape)})


def unpacked(name: str, arrays: Mapping[str, np.ndarray]) -> sp.csr_array:
    parts = under(name, arrays)
    return sp.csr_array(
        (parts["data"], parts["indices"], parts["starts"]), shape=tuple(parts["shape"])
    )
