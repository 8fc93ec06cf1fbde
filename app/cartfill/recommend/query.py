"""A request, resolved against a snapshot. Every later stage reads this."""

from dataclasses import dataclass

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.recommend.retrieval import quotas
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.scorer import Scorer
from cartfill.recommend.selection.spend_target import (
    Line,
    SpendTarget,
    find_spend_target,
    minor_units,
)
from cartfill.recommend.snapshot import Snapshot

_LINES_SCORED = 50


@dataclass(slots=True)
class Query:
    """Items are rows of the catalog index."""

    request: CartRequest
    lines: list[Line]
    target: SpendTarget
    scorer: Scorer
    """Its prices are what each item counts for towards the target."""
    cart_rows: np.ndarray
    cart: np.ndarray
    """The trained items that stand for `cart_rows`."""
    excluded: set[int]
    barred: np.ndarray
    """What must not be suggested: the cart, its variants where a rule says so, and `excluded`."""
    windows: list[quotas.Window]
    """Where candidates come from. The first is that of the reply's `items`."""
    pins: list[int]


def make_query(snapshot: Snapshot, request: CartRequest) -> Query:
    request.check_limits(snapshot.limits)
    index, lines = snapshot.catalog_index, _read_cart(request, snapshot)
    target = find_spend_target(request, lines, snapshot)
    scorers = snapshot.promotion_scorers
    scorer = scorers[request.promotion or ""] if target.promotion else snapshot.scorer

    known = list(dict.fromkeys(line.row for line in lines if line.row >= 0))
    excluded = {index.row_of[name] for name in request.exclude if name in index.row_of}
    barred = [*known, *excluded, *snapshot.diversity.variants_of(known)]
    cart_rows = np.array(known[-_LINES_SCORED:], np.int64)
    proxies = dict.fromkeys(index.proxies[cart_rows].tolist())
    cart = np.array([proxy for proxy in proxies if proxy >= 0], np.int64)

    gap, room = target.window()
    if gap:
        windows = [
            quotas.fillers(gap, room, request.top_n),
            quotas.bundle_parts(gap, request.top_n),
            quotas.dear_bundle_parts(gap, request.max_bundle_size),
        ]
    else:
        windows = [quotas.companions(request.top_n)]
    (low, high, _), prices = windows[0], scorer.eligible.arrays.prices
    pins = [row for row in snapshot.pins if low <= prices[row] <= high and row not in barred]
    barred_rows = np.array(barred, np.int64)
    return Query(
        request, lines, target, scorer, cart_rows, cart, excluded, barred_rows, windows, pins
    )


def _read_cart(request: CartRequest, snapshot: Snapshot) -> list[Line]:
    index, lines = snapshot.catalog_index, []
    for place, line in enumerate(request.cart):
        row = index.row_of_variant.get(line.variant_id or "", index.row_of.get(line.item_id, -1))
        total = None
        if line.total is not None:
            total = minor_units(line.total, f"cart.{place}.total", snapshot.currency)
            price = total // line.quantity
        elif line.unit_price is not None:
            price = minor_units(line.unit_price, f"cart.{place}.unit_price", snapshot.currency)
        else:
            price = index.prices.item(row) if row >= 0 else -1
        item = index.items[row] if row >= 0 else Item(line.item_id)
        lines.append(Line(item, row, line.quantity, price, total))
    return lines
