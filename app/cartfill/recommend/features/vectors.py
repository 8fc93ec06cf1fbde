"""What the learnt models say: the cart encoder, EASE and SDNE."""

import numpy as np

from cartfill.compiled import inner
from cartfill.recommend.features.context import Context, feature


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    tables, cart, query = context.tables, context.cart, context.cart_vector
    targets, slots, ease = tables.target_vectors, tables.ease_slot, tables.ease_weights
    vectors, bias, each = tables.sdne_vectors, len(query) - 1, 1 / max(len(cart), 1)
    for at, item in enumerate(items):
        affinity = np.float32(0)
        for axis in range(bias):
            affinity += query[axis] * targets[item, axis]
        out[feature("cart_step"), at] = affinity + targets[item, bias]
        out[feature("cart_step_affinity"), at] = affinity
    for source in cart:
        for at, item in enumerate(items):
            if slots[source] >= 0 and slots[item] >= 0:
                weight = np.float32(ease[slots[source], slots[item]])
                out[feature("ease"), at] += weight * each
                out[feature("ease_max"), at] = max(out[feature("ease_max"), at], weight)
    for at, item in enumerate(items):
        nearest = np.float32(-1)
        for source in cart:
            cosine = np.float32(0)
            for axis in range(vectors.shape[1]):
                cosine += vectors[source, axis] * vectors[item, axis]
            out[feature("sdne_mean"), at] += cosine * each
            nearest = max(nearest, cosine)
        out[feature("sdne_max"), at] = nearest
