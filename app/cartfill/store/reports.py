"""Reading the nights' reports."""

from contextlib import suppress
from typing import Any

import orjson

from cartfill.store.models import Store


def nights(store: Store, most: int) -> list[dict[str, Any]]:
    """Their reports, newest first."""
    reports = []
    for path in sorted(store.reports.glob("*.json"), reverse=True)[:most]:
        with suppress(OSError, ValueError):
            reports.append(orjson.loads(path.read_bytes()))
    return reports
