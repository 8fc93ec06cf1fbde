"""Sparse SDNE beside the dense `paper` preset. Usage: sdne_speed.py EDGES"""

import sys
from pathlib import Path

import numpy as np

from cartfill.settings.training import SdneSettings
from cartfill_training.graph.edges import read_edges
from cartfill_training.graph_embedding.readout import decoder_states, factor_rebuilt_graph
from cartfill_training.sdne.encoder import training_inputs, with_own_ids
from cartfill_training.sdne.fitting import Trainer
from common import random_graph, row, timed
from graph_scores import mean_average_precision

PAPER = {"preset": "paper"}


def epoch_seconds() -> None:
    graph = random_graph(20_000, 200_000)
    row("20,000 nodes", "Seconds an epoch")
    same_layers = {"layers": [500, 100]}
    for name, sdne in (
        ("paper", PAPER),
        ("sparse", {}),
        ("sparse, the paper's layers", same_layers),
    ):
        settings = SdneSettings(**sdne, pretrain_epochs=0, epochs=10)
        trainer = Trainer(*training_inputs(graph, graph, settings), settings, 0)
        row(name, min(timed(trainer.run_epoch)[0] for _ in range(2 if sdne is PAPER else 5)))


def time_to_quality(edges: Path) -> None:
    """Each run has a schedule of its own. Both presets get both readouts."""
    _, graph = read_edges(edges)
    row("Preset", "Epochs", "Seconds", "MAP, encoder", "MAP, decoder")
    for name, sdne, runs in (("sparse", {}, (2, 5, 10, 20, 40)), ("paper", PAPER, (10, 40))):
        for epochs in runs:
            settings = SdneSettings(**sdne, epochs=epochs)
            rows, pairs = training_inputs(graph, graph, settings)
            seconds, trainer = timed(lambda: Trainer(rows, pairs, settings, 0))  # noqa: B023
            seconds += sum(timed(trainer.run_epoch)[0] for _ in range(epochs))
            encoder, decoder, inputs = (
                trainer.encoder(),
                trainer.decoder(),
                with_own_ids(rows, settings),
            )
            states = decoder_states(encoder, decoder, inputs)
            rebuilt, _ = factor_rebuilt_graph(states, decoder["output"], settings.layers[-1])
            readouts: tuple[np.ndarray, ...] = encoder.directions(inputs), rebuilt
            row(
                name,
                epochs,
                seconds,
                *(mean_average_precision(vectors, graph) for vectors in readouts),
            )


if __name__ == "__main__":
    epoch_seconds()
    time_to_quality(Path(sys.argv[1]))
