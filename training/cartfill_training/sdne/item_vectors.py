"""A shop's vectors: SDNE on the graph and its walks, then the cart encoder."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from cartfill.model import arrays as columns
from cartfill.settings import Settings
from cartfill_training.graph.matrices import peak_at_one, strongest
from cartfill_training.interactions import Interactions
from cartfill_training.sdne.encoder import Encoder, training_inputs
from cartfill_training.sdne.process import Arrays, packed, prefixed, run_torch, under

_EDGES_PER_ROW = 40
_ROW_BUDGET = 200_000
_ORDER_HALF_LIFE = 90
_NEWEST_ORDERS = 2_000_000


def fit_embeddings(
    history: Interactions,
    graph: sp.csr_array,
    walked: sp.csr_array,
    facts: np.ndarray,
    settings: Settings,
) -> Arrays:
    if not settings.sdne.enabled:
        blank = np.zeros((len(facts), 1), np.float32)
        layers = {"cart_hidden": np.zeros((1, 3), np.float32), "cart_output": blank[:1]}
        targets = np.zeros((len(facts), 2), np.float32)
        return layers | {"sdne_vectors": blank, "cart_vectors": blank, "target_vectors": targets}
    rows, pairs = training_inputs(strongest(graph, _EDGES_PER_ROW), walked, settings.sdne)
    recent = history.newest(_NEWEST_ORDERS)
    orders = {
        "starts": recent.starts,
        "items": recent.items,
        "weights": recent.recency(_ORDER_HALF_LIFE) + 1e-6,
        "log_sales": _log_sales(facts),
    }
    given = packed("rows", rows) | packed("pairs", pairs) | prefixed("orders", orders)
    # The cart encoder goes on to adjust the vectors, so a shop needs fewer epochs than `embed` does.
    epochs = settings.sdne.epochs or min(30, max(3, _ROW_BUDGET // len(facts)))
    sdne = settings.sdne.model_copy(update={"epochs": epochs})
    return fold_in_maps(run_torch("shop", given, settings.model_copy(update={"sdne": sdne})), facts)


def fold_in_maps(fitted: Arrays, facts: np.ndarray) -> Arrays:
    """From the cart encoder's weights to the two vectors that serving reads for each item."""
    carts, targets = _mapped(fitted["sdne_vectors"], fitted)
    carts += fitted.pop("cart_own")
    targets += fitted.pop("target_own")
    return fitted | {"cart_vectors": carts, "target_vectors": _with_bias(targets, facts)}


def extend_embeddings(
    arrays: Mapping[str, np.ndarray],
    graph: sp.csr_array,
    walked: sp.csr_array,
    facts: np.ndarray,
    settings: Settings,
) -> Arrays:
    """Vectors for the items past the end of `arrays`, by one pass through SDNE's encoder."""
    known = len(arrays["sdne_vectors"])
    if settings.sdne.enabled:
        encoder = Encoder(under("encoder", arrays))
        edges = walked if settings.sdne.rows == "walks" else graph
        rows = peak_at_one(strongest(edges[known:][:, : encoder.size], _EDGES_PER_ROW))
        placed = encoder.directions(rows) * (np.diff(rows.indptr) > 0)[:, None]
        carts, targets = _mapped(placed, arrays)
    else:
        placed = carts = targets = np.zeros((len(facts) - known, 1), np.float32)
    targets = np.vstack([arrays["target_vectors"][:, :-1], targets])
    return {
        "sdne_vectors": np.vstack([arrays["sdne_vectors"], placed]),
        "cart_vectors": np.vstack([arrays["cart_vectors"], carts]),
        "target_vectors": _with_bias(targets, facts) * settings.sdne.enabled,
    }


def _mapped(sdne: np.ndarray, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return sdne @ arrays["cart_map"], sdne @ arrays["target_map"]


def _log_sales(facts: np.ndarray) -> np.ndarray:
    sales = facts[:, columns.SALES_60_DAYS]
    return np.log(sales / sales.mean() + 1e-3)


def _with_bias(targets: np.ndarray, facts: np.ndarray) -> np.ndarray:
    return np.column_stack([targets, _log_sales(facts)]).astype(np.float32)
