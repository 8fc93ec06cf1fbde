"""Link prediction as edges are removed, and as settings change. Usage: sdne_effects.py EDGES"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from cartfill.settings.training import SdneSettings
from cartfill_training.graph.edges import read_edges
from cartfill_training.graph_embedding.readout import decoder_states, factor_rebuilt_graph
from cartfill_training.sdne.encoder import training_inputs, with_own_ids
from cartfill_training.sdne.fitting import fit_sdne
from common import row
from graph_scores import hide_edges, mean_average_precision

CHANGES = [
    {},
    *({"alpha": alpha} for alpha in (0, 2, 20)),
    *({"beta": beta} for beta in (1, 3, 30)),
    *({"layers": layers} for layers in ([32, 16], [64, 32], [256, 128])),
    {"pretrain_epochs": 10},
    {"activation": "sigmoid"},
    {"activation": "sigmoid", "pretrain_epochs": 10},
]


def embed(graph: sp.csr_array, **changes: object) -> np.ndarray:
    settings = SdneSettings(epochs=40, first_order="edges", **changes)
    rows, pairs = training_inputs(graph, graph, settings)
    trainer = fit_sdne(rows, pairs, settings, 0)
    states = decoder_states(trainer.encoder(), trainer.decoder(), with_own_ids(rows, settings))
    return factor_rebuilt_graph(states, trainer.decoder()["output"], settings.layers[-1])[0]


if __name__ == "__main__":
    _, whole = read_edges(Path(sys.argv[1]))
    row("Edges removed", "SDNE link MAP", "Common neighbours")
    for share in (0.15, 0.4, 0.6, 0.8):
        left, hidden = hide_edges(whole, share, 1)
        # A whisper of noise breaks the ties between counts at random.
        noise = np.random.default_rng(0).normal(0, 0.01, (left.shape[0], 8)).astype(np.float32)
        counting = np.hstack([left.sign().toarray(), noise])
        row(
            share,
            *(mean_average_precision(vectors, hidden, left) for vectors in (embed(left), counting)),
        )
    row("Change", "Reconstruction MAP", "Link MAP")
    left, hidden = hide_edges(whole, 0.15, 1)
    for changes in CHANGES:
        vectors = embed(left, **changes)
        row(
            changes,
            mean_average_precision(vectors, left),
            mean_average_precision(vectors, hidden, left),
        )
