"""From a trained autoencoder to vectors whose inner product is the similarity."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from cartfill_training.sdne.encoder import Encoder, through_layers

_ROWS_AT_ONCE = 65_536


def decoder_states(
    encoder: Encoder, decoder: Mapping[str, np.ndarray], rows: sp.csr_array
) -> np.ndarray:
    """What the output layer reads for each row, with a 1 for its bias."""
    states = through_layers(encoder.codes(rows), decoder, bool(encoder.arrays["is_sigmoid"]))
    return np.column_stack([states, np.ones(len(states), np.float32)])


def factor_rebuilt_graph(
    states: np.ndarray, output: np.ndarray, dimension: int
) -> tuple[np.ndarray, np.ndarray]:
    """Vectors Z with ZZ' nearest to the symmetrised `states @ output.T`, which is never formed.

    Also gives the matrix that takes a new node's state to its vector (Nyström's extension).
    """
    width = states.shape[1]
    slices = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(states), _ROWS_AT_ONCE)]

    def both(rows: slice) -> np.ndarray:
        return np.hstack([states[rows], output[rows]], dtype=np.float64)

    gram = np.sum([(part := both(rows)).T @ part for rows in slices], axis=0)
    spreads, axes = np.linalg.eigh(gram)
    kept = spreads > spreads[-1] * 1e-12
    roots, axes = np.sqrt(spreads[kept]), axes[:, kept]
    crossed = (axes[:width] * roots).T @ (axes[width:] * roots)
    values, turns = np.linalg.eigh((crossed + crossed.T) / 2)
    best = np.flatnonzero(values > abs(values).max() * 1e-9)[::-1][:dimension]

    mix = np.zeros((2 * width, dimension))
    mix[:, : len(best)] = (axes / roots) @ turns[:, best] * np.sqrt(values[best])
    vectors = np.vstack([(both(rows) @ mix).astype(np.float32) for rows in slices])
    placing = gram[width:] @ mix
    placing[:, : len(best)] /= values[best]
    return vectors, placing.astype(np.float32)
