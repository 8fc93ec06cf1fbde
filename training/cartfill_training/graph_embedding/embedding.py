"""SDNE's vectors for the nodes of any weighted graph."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
import scipy.sparse as sp

from cartfill.errors import CartfillError
from cartfill.settings import Settings
from cartfill_training.graph.edges import Edge, checked_weight, graph_of, read_edges
from cartfill_training.graph.matrices import peak_at_one, strongest, sum_to_one, unit_length
from cartfill_training.graph.walks import walk_pairs
from cartfill_training.graph_embedding.readout import decoder_states, factor_rebuilt_graph
from cartfill_training.progress import stage
from cartfill_training.sdne.encoder import Encoder, training_inputs, with_own_ids
from cartfill_training.threads import wait_passively
from cartfill_training.torch_process.process import (
    Arrays,
    load_arrays,
    packed,
    run_torch,
    save_arrays,
    under,
)

FORMAT = 1


class Embedding:
    """`vectors[i]` belongs to `ids[i]`, and an inner product is a similarity."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self.ids: list[str] = arrays["ids"].tolist()
        self.vectors: np.ndarray = arrays["vectors"]

    @classmethod
    def fit(cls, edges: str | Path | Iterable[Edge], settings: Settings | None = None) -> Self:
        """`edges` is a file of `a b [weight]` lines, or such tuples."""
        settings = settings or Settings()
        wait_passively()
        with stage("Reading the edges"):
            ids, graph = (
                read_edges(Path(edges)) if isinstance(edges, str | Path) else graph_of(edges)
            )
        sdne, walked = settings.sdne, graph
        if "walks" in (sdne.rows, sdne.first_order):
            with stage("Walking the graph"):
                walked = walk_pairs(graph, settings.walks, settings.seed)
        rows, pairs = training_inputs(graph, walked, sdne)
        with stage("Training SDNE"):
            arrays = run_torch("sdne", packed("rows", rows) | packed("pairs", pairs), settings)
        encoder, inputs = Encoder(under("encoder", arrays)), with_own_ids(rows, sdne)
        output = arrays.pop("decoder_output")
        if sdne.readout == "decoder":
            states = decoder_states(encoder, under("decoder", arrays), inputs)
            vectors, arrays["placing"] = factor_rebuilt_graph(states, output, sdne.layers[-1])
        else:
            vectors = encoder.directions(inputs)
        if sdne.polish_epochs:
            with stage("Polishing the vectors"):
                given = packed("pairs", pairs) | {"vectors": vectors}
                polished = run_torch("polish", given, settings)["vectors"]
            polished = polished if sdne.readout == "decoder" else unit_length(polished)
            # A new node is not polished, and gets the linear map that comes nearest.
            arrays["polishing"], vectors = np.linalg.lstsq(vectors, polished)[0], polished
        vectors[np.diff(graph.indptr) == 0] = 0
        arrays |= {"format": np.array(FORMAT), "smoothing": np.array(sdne.smoothing, np.float32)}
        if sdne.rows == "walks":
            arrays |= packed("walked", sum_to_one(walked))
        arrays |= {"ids": np.array(ids), "vectors": _smoothed(vectors, graph, vectors, arrays)}
        return cls(arrays)

    def embed_new(self, neighbours: Iterable[Mapping[str, float]]) -> np.ndarray:
        """A vector for each new node, from its edges to known nodes, by one encoder pass.

        Unknown neighbours are ignored. A node with no known neighbour gets zeros.
        """
        edges = self._rows(list(neighbours))
        arrays, rows = self._arrays, edges
        if walks := under("walked", arrays):
            shares = (walks["data"], walks["indices"], walks["starts"])
            reached = edges @ sp.csr_array(shares, shape=(len(self.ids),) * 2)
            rows = strongest(sp.csr_array(edges + reached), int(np.diff(walks["starts"]).max()))
        encoder, rows = Encoder(under("encoder", arrays)), peak_at_one(rows)
        if "placing" in arrays:
            vectors = decoder_states(encoder, under("decoder", arrays), rows) @ arrays["placing"]
        else:
            vectors = encoder.directions(rows)
        if "polishing" in arrays:
            vectors = vectors @ arrays["polishing"]
        vectors[np.diff(edges.indptr) == 0] = 0
        return _smoothed(vectors, edges, self.vectors, arrays)

    def save(self, path: str | Path) -> None:
        """An .npz file with `ids`, `vectors` and the weights that `embed_new` needs."""
        partial = Path(f"{path}.partial")
        try:
            save_arrays(partial, self._arrays)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            arrays = load_arrays(Path(path))
            if arrays["format"] > FORMAT:
                raise CartfillError(f"{path} has format {arrays['format']}; upgrade cartfill")
            return cls(arrays)
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise CartfillError(f"{path} is not a saved embedding: {error}") from None

    def _rows(self, nodes: list[Mapping[str, float]]) -> sp.csr_array:
        row_of = {node: row for row, node in enumerate(self.ids)}
        rows = sp.dok_array((len(nodes), len(self.ids)), dtype=np.float32)
        for row, weights in enumerate(nodes):
            for node, weight in weights.items():
                if str(node) in row_of:
                    rows[row, row_of[str(node)]] = checked_weight(weight, f"neighbour {node}")
        return rows.tocsr()


def _smoothed(
    vectors: np.ndarray, edges: sp.csr_array, known: np.ndarray, arrays: Arrays
) -> np.ndarray:
    if not (share := arrays["smoothing"]):
        return vectors
    mixed = (1 - share) * vectors + share * (sum_to_one(edges) @ known)
    return mixed if "placing" in arrays else unit_length(mixed)
