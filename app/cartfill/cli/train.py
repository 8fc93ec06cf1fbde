"""`cartfill train`, `update` and `nightly`."""

import json
from dataclasses import replace
from typing import Annotated

from typer import Exit, Option

from cartfill.cli.options import Catalog, Complete, Config, MoreOrders, StoreFolder
from cartfill.settings import load_settings


def train(
    orders: MoreOrders = None,
    catalog: Catalog = None,
    store: StoreFolder = None,
    config: Config = None,
    complete: Complete = False,
) -> None:
    """Train a model on orders, and publish it."""
    settings = load_settings(config, store=store)
    from cartfill_training.jobs import pipeline

    version = pipeline.train(orders or [], catalog, settings=settings, complete=complete)
    print(f"Published {version} in {settings.store}")


def update(
    orders: MoreOrders = None,
    store: StoreFolder = None,
    config: Config = None,
    force: Annotated[
        bool, Option("--force", help="Replace a model that a rollback holds.")
    ] = False,
    gated: Annotated[bool, Option("--gated", hidden=True)] = False,
) -> None:
    """Add new orders and their new items to the current model, without retraining."""
    settings = load_settings(config, store=store)
    from cartfill_training.jobs import pipeline

    version, added = pipeline.update(orders or [], settings, force, gated)
    if version:
        print(f"Published {version} in {settings.store}; new items: {added:,}")
    else:
        print("The model already holds these orders; nothing was published")


def nightly(
    orders: MoreOrders = None,
    catalog: Catalog = None,
    store: StoreFolder = None,
    config: Config = None,
    force: Annotated[
        bool, Option("--force", help="Override the gate and a rollback, once.")
    ] = False,
    complete: Complete = False,
    schedule: Annotated[str | None, Option(help='A cron line, such as "0 3 * * *".')] = None,
    timezone: Annotated[str | None, Option(help="The schedule's zone.", show_default="UTC")] = None,
    sample_if_empty: Annotated[
        bool,
        Option("--sample-if-empty", help="Until there are order files, publish the sample shop."),
    ] = False,
    once: Annotated[bool, Option("--once", hidden=True)] = False,
) -> None:
    """Retrain, check and publish. Exits 0 if published or unchanged, 3 if rejected, 1 if failed."""
    settings = load_settings(
        config, store=store, nightly={"schedule": schedule, "timezone": timezone}
    )
    from cartfill.schedule import Schedule
    from cartfill.store.models import Store
    from cartfill_training.jobs.daytime import Daytime
    from cartfill_training.jobs.reports import EXIT_CODES
    from cartfill_training.jobs.retraining import RetrainingJob
    from cartfill_training.progress import log

    def run(night: RetrainingJob) -> int:
        report = night.run()
        print(json.dumps(report.model_dump(mode="json")), flush=True)
        log.info("%s", ": ".join(filter(None, [report.outcome, "; ".join(report.reasons)])))
        return EXIT_CODES[report.outcome]

    night, target = (
        RetrainingJob(orders or [], catalog, settings, force, complete, sample_if_empty),
        Store.of(settings),
    )
    if once or not settings.nightly.schedule:
        raise Exit(run(night))
    timetable = Schedule(settings.nightly.schedule, settings.nightly.timezone)
    if force or not target.pointer() or target.holds_sample():
        run(night)
    night = replace(night, force=False)
    timetable.run(lambda: run(night), Daytime(settings, lambda: run(night)).tick)
