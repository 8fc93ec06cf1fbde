"""An evaluation as one self-contained HTML page."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from cartfill_training.evaluation.metrics import METRICS

GROUPS = {"all": "All items", "rare": "Rarely sold items"}


def write_report(result: dict[str, Any], path: Path) -> None:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    path.write_text(template.render(**result, metrics=METRICS, groups=GROUPS), encoding="utf-8")
