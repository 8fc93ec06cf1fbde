"""The two-tower cart encoder's forward pass. Its vector is the query of the ANN search."""

import numpy as np

from cartfill.kernels.compiling import compiled
from cartfill.model.arrays import CartEncoder


@compiled
def encode_cart(encoder: CartEncoder, cart: np.ndarray) -> np.ndarray:
    """The last axis is 1, and meets each item's bias."""
    vectors, hidden, output = encoder
    size = vectors.shape[1]
    pooled = np.zeros(size + 2, np.float32)
    for item in cart:
        for axis in range(size):
            pooled[axis] += vectors[item, axis] / np.sqrt(len(cart))
    pooled[size], pooled[size + 1] = np.log(max(len(cart), 1)), 1
    query = pooled[: size + 1].copy()
    query[size] = 1
    for unit in range(len(hidden)):
        state = np.float32(0)
        for axis in range(size + 2):
            state += hidden[unit, axis] * pooled[axis]
        if state > 0:
            for axis in range(size):
                query[axis] += state * output[unit, axis]
    return query
