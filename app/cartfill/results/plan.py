"""Before an experiment: how long each rung will take, by the shop's own orders."""

from math import ceil, log1p, sqrt
from typing import Any

import numpy as np

from cartfill.model.folder import Model
from cartfill.results.ladder import RUNGS, SOUGHT_LIFT, SOUGHT_TAKE_UP
from cartfill.results.lift import Lift, visitors_needed

USUAL_CONVERSION = 0.3
"""Of those who see a cart, where the shop's own is not known."""
# The share of buyers who add a leading item unprompted, and who add anything after the cart page.
_UNPROMPTED, _LATE_ADDITIONS = 0.03, 0.1
_RECENT_DAYS, _FEWEST_ORDERS, _SOON_DAYS = 90, 20, 30


def plan(model: Model, conversion: float | None) -> dict[str, Any] | None:
    """None with too few dated orders to go by."""
    starts, spent, units, days = (
        model.arrays[f"basket_{it}"] for it in ("starts", "spent", "quantities", "days")
    )
    first = int(days.searchsorted(days.max(initial=0) - _RECENT_DAYS))
    if len(days) - first < _FEWEST_ORDERS or not days.any():
        return None
    daily = (len(days) - first) / max(days[-1] - days[first], 1)
    values = np.add.reduceat(spent, starts[first:-1].clip(max=len(spent) - 1), dtype=float)
    prices = spent[starts[first] :] / units[starts[first] :]
    values, prices = (np.minimum(it, np.quantile(it, 0.99)) for it in (values, prices))
    share = conversion or USUAL_CONVERSION
    # For each rung: one visitor's variance, and the effect that is sought, on one scale.
    designs = {
        "take_up": (share * (_UNPROMPTED + SOUGHT_TAKE_UP * 0.75), share * SOUGHT_TAKE_UP),
        "cart_growth": (
            share * (_LATE_ADDITIONS + SOUGHT_TAKE_UP) * np.mean(prices**2),
            share * SOUGHT_TAKE_UP * prices.mean(),
        ),
        "conversion": ((1 - share) / share, log1p(SOUGHT_LIFT)),
        "profit": (
            (1 - share) / share * np.mean(values**2) / values.mean() ** 2,
            log1p(SOUGHT_LIFT),
        ),
    }

    def orders(rung: str, holdout: float) -> int:
        variance, effect = designs[rung]
        error = sqrt(variance / holdout / (1 - holdout) / 1000)
        return int(float(f"{share * visitors_needed(Lift(0, 0, 0, error, 1000), effect):.2g}"))

    holdout = next((it for it in (0.1, 0.2) if orders("profit", it) / daily <= _SOON_DAYS), 0.5)
    return {
        "holdout": holdout,
        # A first reply on a product page comes before the cart is known, and loses the precision.
        "placements": ["cart"] if holdout == 0.5 else [],
        "orders_a_day": round(float(daily), 1),
        "conversion": round(share, 3),
        "is_conversion_assumed": not conversion,
        "rungs": [
            {
                "rung": name,
                "claim": claim,
                "orders": orders(name, holdout),
                "days": ceil(orders(name, holdout) / daily),
            }
            for name, claim in RUNGS.items()
        ],
    }
