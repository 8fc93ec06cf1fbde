"""A night's report: kept in the store, and sent to the webhook when the night was bad."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from cartfill.alerts import send_alert
from cartfill.settings.nightly import NightlySettings
from cartfill.store.models import Store
from cartfill_training.progress import log

EXIT_CODES = {"published": 0, "unchanged": 0, "held": 0, "failed": 1, "rejected": 3}
_REPORTS_KEPT = 365


class Report(BaseModel):
    outcome: Literal["published", "unchanged", "held", "rejected", "failed"] = "failed"
    reasons: list[str] = Field(default_factory=list)
    model_version: str | None = None
    """The model that serves after this night."""
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0
    data: dict[str, Any] | None = None
    quality: dict[str, Any] | None = None
    forced: bool = False


def save(report: Report, store: Store) -> None:
    path = store.reports / f"{report.started_at:%Y%m%dT%H%M%S.%fZ}.json"
    partial = store.reports / "partial"
    try:
        store.reports.mkdir(parents=True, exist_ok=True)
        partial.write_text(report.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(path)
        for old in sorted(store.reports.glob("*.json"))[:-_REPORTS_KEPT]:
            old.unlink()
    except OSError as error:
        log.warning("The report was not saved: %s", error.strerror)


def alert(report: Report, settings: NightlySettings) -> None:
    if EXIT_CODES[report.outcome]:
        text = f"cartfill's nightly run was {report.outcome}: {'; '.join(report.reasons)}"
        send_alert(text, settings, report.model_dump(mode="json"))
