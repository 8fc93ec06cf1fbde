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
}


def figure_rows(results: dict[str, Any]) -> list[list[str]]:
    """Each figure's title, its value in each variant, and its lift."""
    rows = []
    for name, (title, form) in FIGURES.items() if results["variants"] else ():
        values = (variant[name] for variant in results["variants"].values())
        lift = results["lift"].get(name, {})
        span = (
            ""
            if lift.get("low") is None
            else "{estimate:+.1%} ({low:+.1%} to {high:+.1%})".format(**lift)
        )
        rows.append(
            [title, *("–" if it is None else form.format(Decimal(str(it))) for it in values), span]
        )
    return rows


templates = Environment(
    loader=FileSystemLoader([TEMPLATES, TEMPLATES.parent / "console"]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {"figure_rows": figure_rows, "breakdowns": BREAKDOWNS, "steps": STEPS}


def results_page(results: dict[str, Any]) -> str:
    return templates.get_template("results_file.html").render(results=results)
