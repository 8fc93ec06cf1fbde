"""`cartfill evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError
from typer import Option

from cartfill.cli import options
from cartfill.cli.printing import print_json, print_table
from cartfill.errors import first_fault
from cartfill.settings import load_settings


def evaluate(
    orders: options.MoreOrders = None,
    catalog: options.Catalog = None,
    store: options.StoreFolder = None,
    config: options.Config = None,
    threshold: Annotated[str | None, Option(help="Also measure how often this is reached.")] = None,
    max_quantity: options.MaxQuantity = None,
    max_bundle_size: options.MaxBundleSize = None,
    html: Annotated[
        Path | None, Option("--html", "--report", help="Write a report with plots.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compare cartfill with simpler methods on your newest orders."""
    settings = load_settings(config)
    options.check_writable(html)
    from cartfill.recommend.schemas import CartRequest
    from cartfill_training.evaluation import report, trial
    from cartfill_training.jobs.inputs import read_inputs

    fields = options.given(
        threshold=threshold, max_quantity=max_quantity, max_bundle_size=max_bundle_size
    )
    try:
        CartRequest.model_validate({"cart": [], **fields})
    except ValidationError as error:
        raise first_fault(error) from None
    source = options.open_store(config, store)[0] if store or not orders else None
    inputs = read_inputs(orders or [], catalog, settings, store=source)
    items = inputs.items_after(source)
    closing = fields if threshold else None
    result = trial.evaluate(inputs.orders.history, items, inputs.currency, settings, closing)
    if html:
        report.write_report(result, html)
    if as_json:
        print_json(result)
    else:
        _print_result(result)


def _print_result(result: dict[str, Any]) -> None:
    from cartfill_training.evaluation.metrics import METRICS
    from cartfill_training.evaluation.report import GROUPS, PICKS
    from cartfill_training.evaluation.slices import SLICES

    def shown(found: dict[str, float] | None) -> str:
        return "{value:.3f} ({low:.3f}-{high:.3f})".format(**found) if found else "-"

    trained, tested = result["trained_on"], result["tested_on"]
    print(
        f"Trained on {trained['orders']:,} orders; asked about {tested['carts']:,} carts from later ones."
    )
    print(result["verdict"], *result["notes"], "In brackets: 95% intervals.\n", sep="\n")
    for group, scores in result["scores"].items():
        rows = [(name, *map(shown, row.values())) for name, row in scores.items()]
        print_table(GROUPS[group], ["Method", *METRICS.values()], rows)
    if picks := result["picks"]:
        print_table("Bought whole", ["", ""], [(PICKS[key], shown(picks[key])) for key in PICKS])
        bands = (band.values() for band in picks["calibration"])
        print_table("The first pick's chance", ["Stated", "Really bought"], bands)
    rows = [(SLICES[key], *map(shown, it["ndcg"].values())) for key, it in result["slices"].items()]
    print_table("NDCG where there is little to count", ["", *result["scores"]["all"]], rows)
    rows = [(name, *found.values()) for name, found in result["sources"].items()]
    print_table("Right answers among the candidates", ["Source", "Recall", "Only here"], rows)
    header = ["rules.margin_weight", "Bought, of three", "Their margin"]
    print_table("Weighting by margin, for each cart", header, map(dict.values, result["margin"]))
    if closing := result["closing"]:
        facts = [
            ("partial carts under it", closing["carts"]),
            ("median gap", closing["median_gap"]),
            ("share closed", shown(closing["closed"])),
            *((f"  by {kind}", f"{share:.3f}") for kind, share in closing["closed_by"].items()),
            ("median overshoot", closing["median_overshoot"]),
            ("90th percentile of overshoot", closing["p90_overshoot"]),
        ]
        print_table(f"Reaching {closing['threshold']} {result['currency'] or ''}", ["", ""], facts)
    examples = [
        (
            "; ".join(example["cart"]),
            "; ".join("* " * item["bought"] + item["name"] for item in example["suggested"]),
        )
        for example in result["examples"]
    ]
    print_table("Examples (* was really bought)", ["Cart", "Suggested"], examples)
