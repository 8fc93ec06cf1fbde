"""What the learnt models say: the cart encoder, EASE and SDNE."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    tables, cart, query = context.tables, context.cart, context.cart_vector
    targets, slots, ease = tables.target_vectors, tables.ease_slot, tables.ease_weights
    vectors, bias, each = tables.sdne_vectors, len(query) - 1, 1 / max(len(cart), 1)
    for at in range(len(items)):
        item, affinity = np.uint32(items[at]), np.float32(0)
        for axis in range(bias):
            affinity += query[axis] * targets[item, axis]
        out[feature("cart_step"), at] = affinity + targets[item, bias]
        out[feature("cart_step_affinity"), at] = affinity
    for source in cart:
        slot = slots[source]
        for at in range(len(items) if slot >= 0 else 0):
            other = slots[np.uint32(items[at])]
            weight = np.float32(ease[np.uint32(slot), np.uint32(max(other, 0))] * (other >= 0))
            out[feature("ease"), at] += weight * each
            out[feature("ease_max"), at] = max(out[feature("ease_max"), at], weight)
    for at in range(len(items)):
        item, nearest, total = np.uint32(items[at]), np.float32(-1), np.float32(0)
        for place in range(len(cart)):
            source, cosine = np.uint32(cart[place]), np.float32(0)
            for axis in range(vectors.shape[1]):
                cosine += vectors[source, axis] * vectors[item, axis]
            total, nearest = total + cosine, max(nearest, cosine)
        out[feature("sdne_mean"), at], out[feature("sdne_max"), at] = total * each, nearest
