"""An evaluation as one self-contained HTML page."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from cartfill_training.evaluation.metrics import METRICS
from cartfill_training.evaluation.slices import SLICES

GROUPS = {
    "all": "All items",
    "rare": "Rarely sold items",
    "known": "Known shoppers",
    "guests": "Guests and new shoppers",
}
PICKS = {
    "first_pick": "The first pick",
    "first_item": "Always the first item",
    "first_bundle": "Always the first bundle",
}
_MEANINGS = {
    "ndcg": "How high among ten suggestions the shopper's next purchases stood. 1 is perfect.",
    "hit": "The share of carts where at least one of ten suggestions was really bought.",
    "fill": "The share of carts where one of five items that close the gap was really bought.",
    "bundle": "The share of the first bundle's items that were really bought.",
    "coverage": "The share of your range that gets suggested at all.",
}
_METHODS = {
    "cartfill": "All that cartfill knows, as it would answer a shopper.",
    "bestsellers": "The items that sell most, whatever is in the cart.",
    "pair counts": "The items that were most often in an order with the cart's.",
    "buy it again": "What this shopper has bought before.",
    "embedding alone": "One part of cartfill: the item vectors, as tuned to carts.",
    "SDNE alone": "One part of cartfill: the item vectors straight from the graph of what sells together.",
}


def write_report(result: dict[str, Any], path: Path) -> None:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    words = {"metrics": METRICS, "meanings": _MEANINGS, "groups": GROUPS, "pick_names": PICKS}
    path.write_text(
        template.render(**result, **words, slice_names=SLICES, methods=_METHODS), encoding="utf-8"
    )
