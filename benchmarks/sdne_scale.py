"""A million nodes and ten million edges, beside a tenth of that."""

from pathlib import Path
from resource import RUSAGE_CHILDREN
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy.sparse as sp

from cartfill.settings.training import SdneSettings
from common import in_new_process, peak_gb, random_graph, row, timed


def epoch_seconds() -> list[float]:
    """Medians at both sizes. They take turns, so that a drift in the machine's speed hits both."""
    from cartfill_training.sdne.encoder import training_inputs
    from cartfill_training.sdne.fitting import Trainer

    def trainer(nodes: int, epochs: int) -> Trainer:
        graph, settings = random_graph(nodes, 10 * nodes), SdneSettings(epochs=epochs)
        return Trainer(*training_inputs(graph, graph, settings), settings, 0)

    small, large = trainer(10**5, 9), trainer(10**6, 3)
    turns = np.array(
        [[timed(each.run_epoch)[0] for each in (small, small, large, small)] for _ in range(3)]
    )
    return [float(np.median(turns[:, [0, 1, 3]])), float(np.median(turns[:, 2]))]


def write_edges(path: Path) -> None:
    upper = sp.triu(random_graph(10**6, 10**7))
    pd.DataFrame({"a": upper.row, "b": upper.col, "w": upper.data}).to_csv(
        path, sep=" ", header=False, index=False
    )


def embed(path: Path) -> tuple[float, float]:
    from cartfill_training import Embedding

    seconds, _ = timed(lambda: Embedding.fit(path).save(path.with_suffix(".npz")))
    return seconds, peak_gb() + peak_gb(RUSAGE_CHILDREN)


if __name__ == "__main__":
    small, large = in_new_process(epoch_seconds)
    row("Seconds an epoch at 100,000 nodes", small, "at 1,000,000", large, "ratio", large / small)
    with TemporaryDirectory() as folder:
        in_new_process(write_edges, Path(folder, "edges"))
        seconds, peak = in_new_process(embed, Path(folder, "edges"))
    row("From the file to saved vectors, seconds", seconds, "peak GB of both processes", peak)
