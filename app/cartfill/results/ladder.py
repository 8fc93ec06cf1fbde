"""The ladder: four claims, each harder to show than the one before, in a shop owner's words."""

from collections.abc import Mapping
from math import ceil, log1p
from typing import Any

from cartfill.results.lift import Lift, visitors_needed

RUNGS = {
    "take_up": "Shoppers take the suggestions",
    "cart_growth": "Carts grow",
    "conversion": "As many visitors buy, to within 5%",
    "profit": "The shop earns more after the rewards' cost",
}
SOUGHT_LIFT = 0.05
SOUGHT_TAKE_UP = 0.1
"""The share of buyers who take a suggestion, where nothing yet says otherwise."""
_HARMS = {
    "take_up": "Shoppers who see the suggestions buy those items less often.",
    "cart_growth": "Carts end up smaller with cartfill.",
    "conversion": "Fewer visitors buy with cartfill.",
}
_AGAINST = {
    "nothing": "no widget",
    "progress": "the bare progress bar",
    "bestsellers": "best sellers",
}


def ladder(
    lifts: Mapping[str, Lift | None], orders_per_visitor: float, usual_item: float
) -> list[dict[str, Any]]:
    take_up = SOUGHT_TAKE_UP * orders_per_visitor
    sought = {"take_up": take_up, "cart_growth": take_up * usual_item}
    rungs = []
    for name, claim in RUNGS.items():
        lift, more = lifts[name], None
        state = _state(lift, -SOUGHT_LIFT if name == "conversion" else 0)
        if lift and state == "not shown yet":
            seen = lift.estimate if name in sought and lift.estimate > lift.standard_error else 0
            effect = seen or sought.get(name) or log1p(SOUGHT_LIFT)
            lacking = (visitors_needed(lift, effect) - lift.visitors) * orders_per_visitor
            more = int(float(f"{ceil(lacking):.2g}")) if lacking > 0 else None
        rungs.append({"rung": name, "claim": claim, "state": state, "more_orders": more})
    return rungs


def headline(
    rungs: list[dict[str, Any]], profit: Lift | None, measure: str, against: str, is_ended: bool
) -> str:
    """It opens with any harm, or else with what the owner keeps. `measure` names that figure."""
    state = {rung["rung"]: rung["state"] for rung in rungs}
    if profit is None:
        kept = (
            "The experiment ended with too few orders to tell."
            if is_ended
            else "It is too early to tell: each variant needs 30 buyers whose window has closed."
        )
    elif state["profit"] == "not shown yet":
        opening = "No clear effect" if is_ended else "It is too early to tell whether it pays"
        kept = f"{opening}: the change in {measure} lies between {profit.low:+.1%} and {profit.high:+.1%}."
    else:
        kept = (
            f"Against {_AGAINST[against]}, cartfill {'raised' if profit.estimate > 0 else 'lowered'} {measure}"
            f" by about {abs(profit.estimate):.1%} (between {profit.low:+.1%} and {profit.high:+.1%})."
        )
    harms = [harm for name, harm in reversed(_HARMS.items()) if state[name] == "harmed"]
    if harms or state["profit"] == "harmed":
        return " ".join([kept, *harms] if state["profit"] == "harmed" else [*harms, kept])
    shown = [RUNGS[name].lower() for name in ("take_up", "cart_growth") if state[name] == "shown"]
    return kept + (
        f" Shown so far: {', and '.join(shown)}." if shown and state["profit"] != "shown" else ""
    )


def _state(lift: Lift | None, floor: float) -> str:
    if lift and lift.low > floor:
        return "shown"
    return "harmed" if lift and lift.high < 0 else "not shown yet"
