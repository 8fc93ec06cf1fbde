"""A shop's vectors: SDNE on the graph and its walks, then the cart encoder."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp

from cartfill.domain.catalog import Item
from cartfill.model import arrays as columns
from cartfill.settings import Settings
from cartfill_training.graph.matrices import peak_at_one, strongest, sum_to_one
from cartfill_training.interactions import Interactions
from cartfill_training.item_vectors.side_inputs import side_inputs
from cartfill_training.sdne.encoder import Encoder, training_inputs
from cartfill_training.torch_process.process import Arrays, packed, prefixed, torch_job, under

_EDGES_PER_ROW = 40
_ROW_BUDGET, _MOST_EPOCHS = 100_000, 10
_ORDER_HALF_LIFE = 150
_NEWEST_ORDERS = 2_000_000
_PERIOD_DAYS, _MOST_PERIODS, _FEWEST_PERIOD_ORDERS = 14, 26, 300
# Of an item's bias, this share comes from the sales of the period, and the rest from a longer time.
_PERIOD_SHARE = 0.7


@contextmanager
def embedding(
    history: Interactions,
    items: Sequence[Item],
    graph: sp.csr_array,
    walked: sp.csr_array,
    statistics: np.ndarray,
    settings: Settings,
    is_aside: bool = False,
) -> Iterator[Callable[[], Arrays]]:
    """Starts the fit, and gives a function that waits for it."""
    if not settings.sdne.enabled:
        blank = np.zeros((len(statistics), 1), np.float32)
        layers = {"cart_hidden": np.zeros((1, 3), np.float32), "cart_output": blank[:1]}
        targets = np.zeros((len(statistics), 2), np.float32)
        yield (
            lambda: (
                layers | {"sdne_vectors": blank, "cart_vectors": blank, "target_vectors": targets}
            )
        )
        return
    rows, pairs = training_inputs(strongest(graph, _EDGES_PER_ROW), walked, settings.sdne)
    keys, sides = side_inputs(items)
    given = packed("rows", rows) | packed("pairs", pairs) | packed("sides", sides)
    given |= prefixed("orders", _orders(history.newest(_NEWEST_ORDERS), statistics))
    # The cart encoder goes on to adjust the vectors, so a shop needs fewer epochs than `embed` does.
    epochs = settings.sdne.epochs or min(_MOST_EPOCHS, max(2, _ROW_BUDGET // len(statistics)))
    sdne = settings.sdne.model_copy(update={"epochs": epochs})
    with torch_job("shop", given, settings.model_copy(update={"sdne": sdne}), is_aside) as fitted:
        del given, rows, pairs
        yield lambda: fold_in_maps(fitted(), sides, statistics) | {"side_keys": keys}


def _orders(history: Interactions, statistics: np.ndarray) -> Arrays:
    periods = np.minimum(history.ages // _PERIOD_DAYS, _MOST_PERIODS - 1).astype(np.int32)
    # In a slow shop, a fortnight's sales are mostly chance.
    periods = np.minimum(
        periods, np.arange(len(history), dtype=np.int32)[::-1] // _FEWEST_PERIOD_ORDERS
    )
    placed = sp.csr_array((np.ones(len(periods), np.float32), (periods, np.arange(len(periods)))))
    shares = (sum_to_one(placed) @ history.matrix()).toarray()
    return {
        "starts": history.starts,
        "items": history.items,
        "weights": history.recency(_ORDER_HALF_LIFE) + 1e-6,
        "periods": periods,
        "log_sales": _log_sales(shares, statistics),
    }


def fold_in_maps(fitted: Arrays, sides: sp.csr_array, statistics: np.ndarray) -> Arrays:
    """From the cart encoder's weights to the two vectors that serving reads for each item."""
    carts, targets = _mapped(fitted["sdne_vectors"], sides, fitted)
    carts += fitted.pop("cart_own")
    targets += fitted.pop("target_own")
    return fitted | {
        "cart_vectors": carts,
        "target_vectors": _with_bias(targets, statistics, fitted),
    }


def extend_embeddings(
    arrays: Mapping[str, np.ndarray],
    items: Sequence[Item],
    graph: sp.csr_array,
    walked: sp.csr_array,
    statistics: np.ndarray,
    settings: Settings,
) -> Arrays:
    """Vectors for the items past the end of `arrays`, by one pass through SDNE's encoder."""
    known = len(arrays["sdne_vectors"])
    if settings.sdne.enabled:
        encoder = Encoder(under("encoder", arrays))
        edges = walked if settings.sdne.rows == "walks" else graph
        rows = peak_at_one(strongest(edges[known:][:, : encoder.size], _EDGES_PER_ROW))
        placed = encoder.directions(rows) * (np.diff(rows.indptr) > 0)[:, None]
        placed *= settings.cart_step.reads_sdne
        _, sides = side_inputs(items[known:], arrays.get("side_keys", np.empty(0, np.uint32)))
        carts, targets = _mapped(placed, sides, arrays)
    else:
        placed = carts = targets = np.zeros((len(statistics) - known, 1), np.float32)
    targets = np.vstack([arrays["target_vectors"][:, :-1], targets])
    return {
        "sdne_vectors": np.vstack([arrays["sdne_vectors"], placed]),
        "cart_vectors": np.vstack([arrays["cart_vectors"], carts]),
        "target_vectors": _with_bias(targets, statistics, arrays) * settings.sdne.enabled,
    }


def _mapped(
    sdne: np.ndarray, sides: sp.csr_array, arrays: Mapping[str, np.ndarray]
) -> list[np.ndarray]:
    return [
        sdne @ arrays[f"{tower}_map"] + (sides @ arrays[f"{tower}_sides"] if sides.nnz else 0)
        for tower in ("cart", "target")
    ]


def _log_sales(in_period: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    sales = _PERIOD_SHARE * in_period + (1 - _PERIOD_SHARE) * statistics[:, columns.SALES_60_DAYS]
    return np.log(sales / sales.mean(axis=-1, keepdims=True).clip(1e-30) + 1e-3)


def _with_bias(
    targets: np.ndarray, statistics: np.ndarray, arrays: Mapping[str, np.ndarray]
) -> np.ndarray:
    # A model with no side inputs is of the first release, whose bias was the 60 days' sales alone.
    recent = columns.SALES_14_DAYS if "cart_sides" in arrays else columns.SALES_60_DAYS
    return np.column_stack([targets, _log_sales(statistics[:, recent], statistics)]).astype(
        np.float32
    )
