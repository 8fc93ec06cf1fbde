"""Results as HTML. The console shows the same parts."""

from decimal import Decimal
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cartfill.results.attribution import BREAKDOWNS, STEPS

TEMPLATES = Path(__file__).parents[1] / "web" / "templates"
FIGURES = {
    "visitors": ("Visitors", "{:,}"),
    "orders": ("Orders", "{:,}"),
    "conversion": ("Visitors who ordered", "{:.1%}"),
    "order_value": ("Order value", "{:,}"),
    "rewarded_share": ("Orders that reached the reward", "{:.1%}"),
    "revenue": ("Revenue", "{:,}"),
    "revenue_per_visitor": ("Revenue per visitor", "{:,}"),
    "net_revenue_per_visitor": ("… after the cost of rewards", "{:,}"),
    "margin_per_visitor": ("… and of the goods", "{:,}"),
}
MARKET_HEADINGS = ["Market", "Variant", "Visitors", "Orders", "Revenue", "A visitor, after rewards"]
_OF_MARKETS = ("visitors", "orders", "revenue", "net_revenue_per_visitor")
_SPAN = "{estimate:+.1%} ({low:+.1%} to {high:+.1%})"
BASIS = "Revenue is that of the goods, without tax added at checkout and without shipping."


def figure_rows(results: dict[str, Any]) -> list[list[str]]:
    """Each figure's title, its value in each variant, and its lift."""
    rows = []
    for name, (title, _) in FIGURES.items() if results["variants"] else ():
        if name == "margin_per_visitor" and not results["variants"]["cartfill"].get(name):
            continue
        values = (_figure(name, variant[name]) for variant in results["variants"].values())
        lift = results["lift"].get(name, {})
        span = "" if lift.get("low") is None else _SPAN.format(**lift)
        rows.append([title, *values, span])
    return rows


def ladder_rows(results: dict[str, Any]) -> list[list[str]]:
    """Each rung's claim, its state, and what is known of it."""
    has_margin = (results.get("lift") or {}).get("margin_per_visitor", {}).get("low") is not None
    kept = "margin" if has_margin else "net_revenue"
    forms = {
        "take_up": ("take_up", "{:+.1%}", "of visitors"),
        "cart_growth": ("cart_growth", "{:+.2f}", f"{results['currency'] or ''} a visitor".strip()),
        "conversion": ("conversion", "{:+.1%}", ""),
        "profit": (f"{kept}_per_visitor", "{:+.1%}", ""),
    }
    rows = []
    for rung in results.get("ladder") or ():
        measure, form, unit = forms[rung["rung"]]
        lift = results["lift"].get(measure, {})
        notes = []
        if lift.get("low") is not None:
            estimate, low, high = (form.format(lift[it]) for it in ("estimate", "low", "high"))
            notes.append(f"{estimate} {unit}".strip() + f" ({low} to {high}).")
        if rung["more_orders"]:
            notes.append(f"About {rung['more_orders']:,} more orders are needed.")
        rows.append([rung["claim"], rung["state"], " ".join(notes)])
    return rows


def market_rows(results: dict[str, Any]) -> list[list[str]]:
    """Under `MARKET_HEADINGS`."""
    return [
        [market or "No market", variant, *(_figure(it, figures.get(it)) for it in _OF_MARKETS)]
        for market, variants in results.get("markets", {}).items()
        for variant, figures in variants.items()
    ]


def _figure(name: str, value: object) -> str:
    return "–" if value is None else FIGURES[name][1].format(Decimal(str(value)))


def plan_sentence(plan: dict[str, Any]) -> str:
    traffic = "assuming that" if plan["is_conversion_assumed"] else "as"
    return (
        f"At {plan['orders_a_day']:g} orders a day, {traffic} {plan['conversion']:.0%} of those who see a"
        f" cart order, hold out {plan['holdout']:.0%}{' on the cart page alone' * bool(plan['placements'])}."
        " If one buyer in ten takes a suggestion and the shop gains 5%, each claim takes about this long."
    )


templates = Environment(
    loader=FileSystemLoader([TEMPLATES, TEMPLATES.parent / "console"]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {"figure_rows": figure_rows, "breakdowns": BREAKDOWNS, "steps": STEPS}
templates.globals |= {"ladder_rows": ladder_rows, "market_rows": market_rows}
templates.globals |= {"plan_sentence": plan_sentence, "basis": BASIS}
templates.globals["market_headings"] = MARKET_HEADINGS


def results_page(results: dict[str, Any]) -> str:
    return templates.get_template("results_file.html").render(results=results)
