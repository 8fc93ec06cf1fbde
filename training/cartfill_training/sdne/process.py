"""Running the torch stage in a process of its own.

On macOS torch crashes in one process with FAISS or LightGBM. Everywhere, its memory is returned.
"""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import scipy.sparse as sp

from cartfill.errors import CartfillError
from cartfill.scratch import scratch_folder
from cartfill.settings import Settings

Arrays = dict[str, np.ndarray]
GIVEN, RESULT, RECIPE, FAULT = "given.npz", "result.npz", "recipe.json", "fault.txt"


def run_torch(job: Literal["sdne", "shop", "polish"], given: Arrays, settings: Settings) -> Arrays:
    with scratch_folder() as folder:
        save_arrays(folder / GIVEN, given)
        recipe = settings.model_dump_json(include={"seed", "sdne", "cart_step"})
        (folder / RECIPE).write_text(recipe, encoding="utf-8")
        command = [sys.executable, "-P", "-m", "cartfill_training.sdne.worker", job, str(folder)]
        # The worker watches this pipe, and ends when we do, even if we are killed.
        with subprocess.Popen(command, stdin=subprocess.PIPE) as worker:
            status = worker.wait()
        if (folder / FAULT).exists():
            raise CartfillError((folder / FAULT).read_text(encoding="utf-8"))
        if status:
            hint = "; it may have run out of memory" if status < 0 else ""
            raise CartfillError(f"the SDNE process ended with status {status}{hint}")
        return load_arrays(folder / RESULT)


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
    return prefixed(name, {"data": matrix.data, "indices": matrix.indices, "starts": matrix.indptr})


def unpacked(name: str, arrays: Mapping[str, np.ndarray]) -> sp.csr_array:
    parts = under(name, arrays)
    size = len(parts["starts"]) - 1
    return sp.csr_array((parts["data"], parts["indices"], parts["starts"]), shape=(size, size))
