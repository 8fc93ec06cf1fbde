"""Prometheus metrics. Workers write to files in one folder, and any of them reports the sum."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from cartfill.model.folder import Manifest
from cartfill.recommend.schemas import Reply

_OWN = CollectorRegistry()
_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

REQUEST_SECONDS = Histogram(
    "cartfill_request_seconds",
    "Time to answer",
    ["route", "status"],
    buckets=_BUCKETS,
    registry=_OWN,
)
LOAD_FAILURES = Counter(
    "cartfill_load_failures", "Attempts to load a model or the catalog that failed", registry=_OWN
)
_DROPPED = Counter(
    "cartfill_dropped", "Events and visitors that were not logged", ["kind"], registry=_OWN
)
_ANSWERS = Counter("cartfill_answers", "Answers, by their basis", ["basis"], registry=_OWN)
_GAPS = Counter("cartfill_gaps", "Open gaps, by outcome", ["outcome"], registry=_OWN)
_CART_LINES = Counter("cartfill_cart_lines", "Lines in the carts asked about", registry=_OWN)
_UNKNOWN = Counter("cartfill_unknown_items", "Cart items that were not known", registry=_OWN)
_BY_MODEL, _BY_FALLBACK = _ANSWERS.labels("model"), _ANSWERS.labels("fallback")
_CLOSED, _LEFT_OPEN = _GAPS.labels("closed"), _GAPS.labels("open")


def count_dropped(kind: str, count: int) -> None:
    _DROPPED.labels(kind).inc(count)


def count_answer(reply: Reply, cart_lines: int) -> None:
    codes = [note["code"] for note in reply["notes"]]
    (_BY_FALLBACK if "no_known_items" in codes else _BY_MODEL).inc()
    _CART_LINES.inc(cart_lines)
    if reply["unknown_items"]:
        _UNKNOWN.inc(len(reply["unknown_items"]))
    if reply["max_overshoot"] is not None:
        (_LEFT_OPEN if "nothing_closes" in codes else _CLOSED).inc()


class _ModelFacts(Collector):
    def __init__(self, manifest: Manifest, is_held: bool) -> None:
        self._manifest, self._is_held = manifest, is_held

    def collect(self) -> Iterator[GaugeMetricFamily]:
        manifest = self._manifest
        trained_at = datetime.fromisoformat(manifest.trained_at or manifest.created_at)
        age = (datetime.now(UTC) - trained_at).total_seconds()
        yield GaugeMetricFamily("cartfill_model_age_seconds", "Time since the last training", age)
        yield GaugeMetricFamily("cartfill_model_held", "1 while a rollback holds", self._is_held)
        labels = ["version", "ranker", "sample"]
        facts = GaugeMetricFamily("cartfill_model_info", "The serving model", labels=labels)
        facts.add_metric([manifest.version, manifest.ranker, str(manifest.is_sample).lower()], 1)
        yield facts


def exposition(manifest: Manifest | None, is_held: bool) -> bytes:
    registry = CollectorRegistry()
    if manifest:
        registry.register(_ModelFacts(manifest, is_held))
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(registry) + generate_latest(_OWN)
    multiprocess.MultiProcessCollector(registry)
    return generate_latest(registry)
