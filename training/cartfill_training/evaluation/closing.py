"""How often a real partial cart, under a threshold, gets a suggestion that closes its gap."""

from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency, parse_amount
from cartfill.errors import CartfillError
from cartfill.recommend.answer import answer
from cartfill.recommend.context.spend_target import minor_units
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill_training.evaluation.metrics import mean_of
from cartfill_training.interactions import Interactions

_CARTS, _FEWEST_LINES = 2000, 20
_TOO_LOW = "hardly a partial cart of the later orders is under this threshold; raise it"
_KINDS = ("items", "bundles", "top_ups")


def check_threshold(
    threshold: object, later: Interactions, catalog: Sequence[Item], currency: Currency
) -> None:
    """Refuse before the training what `measure_closing` would refuse after it."""
    amount = parse_amount(threshold)
    minor_units(amount, "threshold", currency)
    price_of = {item.item_id: float(item.price) for item in catalog if item.price}
    if not price_of:
        raise CartfillError(
            "a threshold needs prices, and neither the orders nor a catalog has any"
        )
    prices = np.array([price_of.get(item_id, np.inf) for item_id in later.item_ids])
    amounts = (prices[later.items] * later.quantities)[np.repeat(later.sizes > 1, later.sizes)]
    if (amounts < float(amount)).sum() < _FEWEST_LINES:
        raise CartfillError(_TOO_LOW)


def measure_closing(
    snapshot: Snapshot, later: Interactions, fields: Mapping[str, Any], seed: int
) -> dict[str, Any]:
    """`fields` are the request's: `threshold`, and any limits on bundles."""
    index, random = snapshot.catalog_index, np.random.default_rng(seed)
    closed, orders, gaps, overshoots, kinds = [], [], [], [], Counter[str]()
    for order in random.permutation(np.flatnonzero(later.sizes > 1))[:_CARTS].tolist():
        lines = random.permutation(np.arange(*later.starts[order : order + 2]))
        lines = lines[: random.integers(1, len(lines))][: snapshot.limits.cart_lines]
        cart = [
            {"item_id": later.item_ids[row], "quantity": min(max(round(units), 1), 1_000_000)}
            for row, units in zip(later.items[lines], later.quantities[lines].tolist(), strict=True)
            if index.prices[row] >= 0
        ]
        reply: Any = answer(snapshot, CartRequest.model_validate({"cart": cart, **fields}))
        if not Decimal(reply["gap"]):
            continue
        firsts = [reply[kind][0] for kind in _KINDS if reply[kind]]
        kinds.update(kind for kind in _KINDS if reply[kind])
        closed.append([bool(firsts)])
        orders.append(order)
        gaps.append(float(reply["gap"]))
        overshoots += [float(first["overshoot"]) for first in firsts[:1]]
    if not orders:
        raise CartfillError(_TOO_LOW)

    def amount(values: list[float], percentile: int) -> str | None:
        return (
            f"{np.percentile(values, percentile):.{snapshot.currency.digits}f}" if values else None
        )

    return {
        "threshold": str(fields["threshold"]),
        "carts": len(orders),
        "median_gap": amount(gaps, 50),
        "closed": mean_of(np.array(closed), orders)[0]._asdict(),
        "closed_by": {kind: round(kinds[kind] / len(orders), 4) for kind in _KINDS},
        "median_overshoot": amount(overshoots, 50),
        "p90_overshoot": amount(overshoots, 90),
    }
