"""The far side of `process.run_torch`."""

import os
import signal
import sys
import threading
from pathlib import Path

import torch

from cartfill.errors import CartfillError
from cartfill.settings import Settings
from cartfill_training.graph_embedding.polishing import polish
from cartfill_training.item_vectors.cart_encoder import fit_cart_encoder
from cartfill_training.sdne.descent import pick_device
from cartfill_training.sdne.encoder import with_own_ids
from cartfill_training.sdne.fitting import fit_sdne
from cartfill_training.torch_process import process
from cartfill_training.torch_process.process import Arrays, prefixed, under, unpacked

# Their steps are so short that waking another thread costs more than it saves.
_MOST_ITEMS_ON_ONE_THREAD = 1000


def _fit_graph(given: Arrays, settings: Settings) -> Arrays:
    rows, pairs = unpacked("rows", given), unpacked("pairs", given)
    trainer = fit_sdne(rows, pairs, settings.sdne, settings.seed)
    return prefixed("encoder", trainer.encoder().arrays) | prefixed("decoder", trainer.decoder())


def _fit_shop(given: Arrays, settings: Settings) -> Arrays:
    rows, pairs = unpacked("rows", given), unpacked("pairs", given)
    if rows.shape[0] <= _MOST_ITEMS_ON_ONE_THREAD:
        torch.set_num_threads(1)
    encoder = fit_sdne(rows, pairs, settings.sdne, settings.seed).encoder()
    vectors = encoder.directions(with_own_ids(rows, settings.sdne)) * settings.cart_step.reads_sdne
    orders = under("orders", given) | {"sdne": vectors}
    device = pick_device(settings.sdne.device)
    state = fit_cart_encoder(
        orders,
        unpacked("sides", given),
        settings.cart_step,
        settings.seed,
        device,
    )
    return {"sdne_vectors": vectors} | prefixed("encoder", encoder.arrays) | state


def _polish(given: Arrays, settings: Settings) -> Arrays:
    return {"vectors": polish(given, unpacked("pairs", given), settings.sdne, settings.seed)}


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job, folder = sys.argv[1], Path(sys.argv[2])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    settings = Settings.model_validate_json((folder / process.RECIPE).read_bytes())
    fit = {"shop": _fit_shop, "sdne": _fit_graph, "polish": _polish}[job]
    try:
        result = fit(process.load_arrays(folder / process.GIVEN), settings)
        process.save_arrays(folder / process.RESULT, result)
    except (CartfillError, OSError) as error:
        (folder / process.RESULT).unlink(missing_ok=True)
        (folder / process.FAULT).write_text(str(error), encoding="utf-8")
    os._exit(0)  # Unloading torch takes a second, and its caller is waiting.
