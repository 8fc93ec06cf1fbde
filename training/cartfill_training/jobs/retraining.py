"""One night. Nothing is written until the gate has passed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cartfill.errors import CartfillError
from cartfill.model.folder import Model
from cartfill.platforms.connecting import connection_of
from cartfill.platforms.sync import sync
from cartfill.results.experiments import expire_activity
from cartfill.settings import Settings
from cartfill.store.customers import NO_SECRET
from cartfill.store.models import Store, StoreBusyError
from cartfill_training.fitting import NonFiniteError, fit_model, refit_model
from cartfill_training.ingest.tables.sources import NoFilesError, Source
from cartfill_training.interactions import Interactions
from cartfill_training.jobs import reports
from cartfill_training.jobs.inputs import Inputs, read_inputs
from cartfill_training.jobs.pipeline import publish, train_sample
from cartfill_training.jobs.quality_check import compare_quality
from cartfill_training.jobs.reports import Report
from cartfill_training.jobs.structural_checks import check_catalog, check_orders
from cartfill_training.products.pooling import catalog_digest
from cartfill_training.progress import log

# An export may cover a shorter period than before, but one this short must prove its quality.
_SHORTEST_UNPROVEN, _CANCELLED = 0.6, 3


@dataclass(frozen=True)
class RetrainingJob:
    sources: Sequence[Source]
    catalog: Path | None
    settings: Settings
    force: bool = False
    complete: bool = False
    sample_if_empty: bool = False

    def run(self) -> Report:
        store, report, start = (
            Store.of(self.settings),
            Report(forced=self.force),
            time.monotonic(),
        )
        try:
            with store.writing():
                report.model_version = pointer.version if (pointer := store.pointer()) else None
                if store.customers.lack_their_secret():
                    raise CartfillError(NO_SECRET)
                if connection_of(store):
                    sync(store, self.settings, is_thorough=True)
                expire_activity(store, self.settings)
                self._decide(store, report)
        except StoreBusyError as error:  # The other job writes this night's report.
            report.reasons = [str(error)]
            return report
        except NonFiniteError as error:
            report.outcome, report.reasons = "rejected", [str(error)]
        except (CartfillError, OSError) as error:
            report.outcome, report.reasons = "failed", [str(error)]
        except Exception as error:  # Nobody is watching, so even a bug must end in a report.
            log.exception("The night failed")
            report.outcome, report.reasons = (
                "failed",
                [f"unexpected {type(error).__name__}; see the log"],
            )
        report.seconds = round(time.monotonic() - start, 1)
        reports.save(report, store)
        reports.alert(report, self.settings.nightly)
        return report

    def _decide(self, store: Store, report: Report) -> None:
        settings, pointer, is_sample = self.settings, store.pointer(), store.holds_sample()
        try:
            inputs = read_inputs(self.sources, self.catalog, settings, self.complete, store)
        except NoFilesError as error:
            if not self.sample_if_empty or (pointer and not is_sample):
                raise
            report.model_version = pointer.version if pointer else train_sample(store, settings)
            report.outcome = "unchanged" if pointer else "published"
            report.reasons = [f"{error}, so the invented sample shop is served"]
            return
        history, items = inputs.orders.history, inputs.items_after(store)
        report.data = history.summary() | {"dropped": inputs.orders.dropped}

        benchmark = checked = None
        if pointer and not (is_sample or self.force):
            current = store.load(pointer.version)
            if current.manifest.is_sample:  # A rollback holds it, and it says nothing of this shop.
                current = store.load(pointer.published[-1])
            seen = Interactions.of_model(current)
            report.reasons = [
                *_check_currency(current, inputs),
                *check_orders(seen, history, settings.nightly),
                *check_catalog(store.catalog.items(), items, settings.nightly),
            ]
            is_same = _has_nothing_new(current, inputs, settings)
            if current.manifest.catalog_digest and current.constants().prior_weight:
                is_same &= current.manifest.catalog_digest == catalog_digest(items)
            is_short = len(history) < _SHORTEST_UNPROVEN * len(seen) - _CANCELLED
            if not (report.reasons or is_short) and (pointer.held or is_same):
                inputs.write_to(store)
                report.outcome = "held" if pointer.held else "unchanged"
                held = "a rollback holds this model until --force or `cartfill train`"
                report.reasons = [held if pointer.held else "no new orders and no new settings"]
                return
            if not (report.reasons or pointer.held):
                benchmark = store.benchmark()
                report.quality, checked = compare_quality(
                    store.load(benchmark), history, items, inputs.currency, settings
                )
                if report.quality["orders"] >= settings.nightly.fewest_new_orders:
                    benchmark = None
            report.reasons = report.reasons or _judge(report, is_short, len(history), len(seen))
            if report.reasons:
                report.outcome = "rejected"
                return

        fit = partial(refit_model, checked) if checked else fit_model
        model = fit(history, items, inputs.currency, settings)
        report.model_version = publish(model, inputs, store, settings, benchmark)
        report.outcome = "published"


def _has_nothing_new(current: Model, inputs: Inputs, settings: Settings) -> bool:
    manifest = current.manifest
    return (
        not manifest.is_update
        and manifest.settings == settings.recipe()
        and manifest.reading == inputs.orders.reading
        and Interactions.of_model(current).digest() == inputs.orders.history.digest()
    )


def _check_currency(current: Model, inputs: Inputs) -> list[str]:
    was, now = current.manifest.currency, inputs.currency.code
    return [f"the currency changed from {was} to {now}"] if was and was != now else []


def _judge(report: Report, is_short: bool, orders: int, before: int) -> list[str]:
    quality = report.quality or {}
    if quality.get("result") == "worse":
        return [f"quality fell: NDCG {quality['new_ndcg']}, against {quality['current_ndcg']}"]
    if is_short and quality.get("result") != "passed":
        return [f"truncated export: {orders:,} orders, where the model has {before:,}"]
    return []
