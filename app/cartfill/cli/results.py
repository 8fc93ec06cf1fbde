"""`cartfill results` and `cartfill thresholds`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from cartfill.cli import options
from cartfill.cli.printing import print_json, print_table, printable
from cartfill.errors import CartfillError
from cartfill.settings import load_settings

_ROWS_PRINTED = 10


def results(
    experiment: Annotated[
        str | None, Option(help="Its name or id. Unset: the current one.")
    ] = None,
    end: Annotated[bool, Option("--end", help="End it, and freeze its figures.")] = False,
    html: Annotated[Path | None, Option("--html", help="Write a page with plots.")] = None,
    store: options.StoreFolder = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Show whether it pays: the holdout's lift, and what was shown, added and kept."""
    from cartfill.results.attribution import BREAKDOWNS, STEPS
    from cartfill.results.experiments import end_experiment, results_of
    from cartfill.results.page import (
        BASIS,
        MARKET_HEADINGS,
        figure_rows,
        ladder_rows,
        market_rows,
        plan_sentence,
        results_page,
    )

    options.check_writable(html)
    found = (end_experiment if end else results_of)(*options.open_store(config, store), experiment)
    if html:
        html.write_text(results_page(found), encoding="utf-8")
    if as_json:
        return print_json(found)
    print(*map(printable, [found["summary"], *found["warnings"]]), "", sep="\n")
    if plan := found.get("plan"):
        print(plan_sentence(plan))
        print_table(
            "The plan",
            ["Claim", "Orders", "Days"],
            [(it["claim"], it["orders"], it["days"]) for it in plan["rungs"]],
        )
    print_table("What is shown", ["", "", ""], ladder_rows(found))
    header = [found["currency"] or "", "Holdout", "cartfill", "Lift"]
    print_table("The experiment", header, figure_rows(found))
    print_table("Markets", MARKET_HEADINGS, market_rows(found))
    if found["variants"]:
        print(BASIS)
    if found.get("capped_at"):
        print(f"In the lift, a visitor counts for at most {found['capped_at']}.\n")
    for name, title in BREAKDOWNS.items() if found["attribution"] else ():
        rows = (
            map(row.get, ("name", *STEPS))
            for row in found["attribution"].get(name, [])[:_ROWS_PRINTED]
        )
        print_table("Attribution", [title, *map(str.capitalize, STEPS)], rows)
    return None


def thresholds(
    orders: options.MoreOrders = None,
    shipping_cost: Annotated[
        float | None, Option(min=0, max=1e12, help="What one shipment costs you.")
    ] = None,
    threshold: Annotated[
        list[float] | None, Option(min=0, max=1e12, help="One to judge. Unset: some round amounts.")
    ] = None,
    store: options.StoreFolder = None,
    config: options.Config = None,
    as_json: options.Json = False,
    market: Annotated[str | None, Option(help="Only the orders in this market's currency.")] = None,
) -> None:
    """Show what past orders say of thresholds for free shipping. It trains nothing."""
    from cartfill.results.thresholds import advise
    from cartfill_training.ingest.orders.reading import read_orders
    from cartfill_training.jobs.inputs import known_to

    settings = load_settings(config)
    source = options.open_store(config, store)[0] if store or not orders else None
    settings = source.merchandising.applied_to(settings) if source else settings
    if market and market not in settings.markets:
        raise CartfillError(f"there is no market {market}")
    only = settings.markets[market].currency if market else None
    read = read_orders(orders or [], settings, replace(known_to(source), only_currency=only))
    lines = read.history.starts, read.history.spent, read.history.quantities
    advice = advise(*lines, read.currency, shipping_cost, threshold or ())
    if as_json:
        return print_json(advice)
    spread = [(f"{at}% of orders are under", value) for at, value in advice["percentiles"].items()]
    spread += [("the mean order", advice["mean"]), ("a usual item", advice["usual_item"])]
    print_table(f"{advice['orders']:,} orders", ["", advice["currency"] or ""], spread)
    rows = [
        (
            row["threshold"],
            f"{row['already_over']:.1%}",
            f"{row['within_one_item']:.1%}",
            f"{row['cost_per_order']} ({row['cost_share']:.1%} of revenue)"
            if row["cost_per_order"]
            else f"{row['already_over']:.2f} × a shipment; give --shipping-cost",
        )
        for row in advice["thresholds"]
    ]
    header = ["Threshold", "Already over", "Within one item", "Shipping cost for each order"]
    print_table("Thresholds", header, rows)
    if count := advice["unpriced_orders"]:
        print(f"Orders with no price or no rate are left out: {count:,}.")
    return print(advice["caveat"])
