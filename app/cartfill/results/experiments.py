"""An experiment's results, ending one, and letting old activity expire."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cartfill.domain.experiments import Experiment
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.results.attribution import read_attribution
from cartfill.results.outcomes import read_outcomes
from cartfill.results.plan import plan
from cartfill.results.summary import summarise
from cartfill.settings import Settings
from cartfill.store.activity import events, experiments, orders, read_state, visitors
from cartfill.store.database import NoDatabaseError
from cartfill.store.models import Store

SIMULATED = "is_simulated"
_DAY = 86_400
_MOST_UNLINKED, _FEWEST_BUYERS = 0.2, 30


def list_experiments(store: Store) -> list[Any]:
    """Rows with an `id`, a `design`, and the times. Newest first."""
    with suppress(NoDatabaseError), store.activity.reading() as (connection, _):
        return list(
            connection.execute(experiments.select().order_by(experiments.c.started_at.desc()))
        )
    return []


def results_of(store: Store, settings: Settings, name: str | None = None) -> dict[str, Any]:
    """Of the experiment with this name or id. With none at all, attribution alone."""
    row = _chosen(store, settings, name)
    if row and row.results:
        return row.results
    return _computed(store, store.merchandising.applied_to(settings), row, is_ended=False)


def end_experiment(store: Store, settings: Settings, name: str | None = None) -> dict[str, Any]:
    """Freeze its figures. The servers stop holding visitors out."""
    if not (row := _chosen(store, settings, name)):
        raise CartfillError("no experiment has had a visitor, so there is none to end")
    if row.results:
        return row.results
    results = _computed(store, store.merchandising.applied_to(settings), row, is_ended=True)
    with store.activity.writing() as connection:
        frozen = {"ended_at": time.time(), "results": results}
        connection.execute(experiments.update().filter_by(id=row.id, ended_at=None).values(frozen))
        connection.execute(visitors.delete().filter_by(experiment=row.id))
    return results


def expire_activity(store: Store, settings: Settings) -> None:
    """First ends the experiments that are over, or whose orders are about to go."""
    now, current = time.time(), _chosen(store, settings, None)
    for row in list_experiments(store):
        with store.activity.reading() as (connection, _):
            last = sa.select(sa.func.max(visitors.c.enrolled_at)).filter_by(experiment=row.id)
            closes_at = (connection.scalar(last) or 0) + row.design["window_hours"] * 3600
        is_old = row.started_at < now - (settings.orders.keep_days - 1) * _DAY
        if not row.ended_at and (is_old or (row.id != current.id and closes_at < now)):
            end_experiment(store, settings, row.id)
    store.orders.expire(settings.orders.keep_days)
    with suppress(NoDatabaseError), store.activity.writing() as connection:
        has_aged = visitors.c.enrolled_at < now - settings.orders.keep_days * _DAY
        connection.execute(visitors.delete().where(has_aged))
        connection.execute(
            events.delete().where(events.c.at < now - settings.events.keep_days * _DAY)
        )


def _chosen(store: Store, settings: Settings, name: str | None) -> Any:
    """The one that is set, which may be an older one taken up again. Else the newest."""
    set_id = store.merchandising.applied_to(settings).experiment.id
    rows = [row for row in list_experiments(store) if name in (None, row.id, row.design["name"])]
    if name and not rows:
        raise CartfillError(f"no experiment named {name} has had a visitor")
    return min(rows, key=lambda row: row.id != set_id, default=None)


def _computed(store: Store, settings: Settings, row: Any, is_ended: bool) -> dict[str, Any]:
    manifest = store.open_usable(store.manifest)
    currency, now = Currency.of(settings.currency or manifest.currency), time.time()
    results: dict[str, Any] = {
        "summary": "No experiment has had a visitor yet, so the lift is unknown.",
        "currency": currency.code,
        "simulated": bool(read_state(store.activity, SIMULATED)),
        **dict.fromkeys(("experiment", "variants", "lift", "attribution", "ladder", "plan")),
        "warnings": [],
    }
    with suppress(NoDatabaseError), store.activity.reading() as (connection, _):
        start = row.started_at if row else 0
        results["attribution"] = read_attribution(connection, store.catalog, start, settings)
        if row:
            # How rewards are priced may be corrected while it runs.
            experiment = (
                settings.experiment
                if settings.experiment.id == row.id
                else Experiment(**row.design)
            )
            outcomes = read_outcomes(
                connection, store.catalog, experiment, (start, now), settings, currency
            )
            results |= summarise(
                outcomes,
                experiment,
                (now - start) / _DAY,
                is_ended,
                currency,
                float(manifest.median_line_price or 1),
            )
            times = {"started_at": _text(start), "ended_at": _text(now) if is_ended else None}
            results["experiment"] = {"id": row.id} | experiment.model_dump(mode="json") | times
            counted = sa.select(sa.func.count(), sa.func.count(orders.c.visitor))
            placed, linked = connection.execute(counted.where(orders.c.ordered_at >= start)).one()
            results["orders_without_visitor"] = placed - linked
            if placed - linked > _MOST_UNLINKED * placed:
                results["warnings"].append(
                    f"{placed - linked:,} of {placed:,} orders have no visitor id, and count for neither"
                    " variant. Check that the id reaches the order."
                )
    if not row:
        results["plan"] = plan_for(store)
    if results["simulated"]:
        results["summary"] = f"Simulated visitors, with a planted lift. {results['summary']}"
    return results


def plan_for(store: Store) -> dict[str, Any] | None:
    """By the newest model's orders, and by the widget's visitors where enough of them have ordered."""
    conversion = None
    with suppress(NoDatabaseError), store.activity.reading() as (connection, _):
        seen = sa.select(events.c.visitor).distinct().subquery()
        bought = sa.select(sa.func.count(orders.c.visitor.distinct())).where(
            orders.c.visitor.in_(seen.select())
        )
        if (buyers := connection.scalar(bought) or 0) >= _FEWEST_BUYERS:
            conversion = min(
                buyers / (connection.scalar(sa.select(sa.func.count()).select_from(seen)) or 1), 0.9
            )
    return plan(store.newest(), conversion)


def _text(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
