"""What needs the owner's attention."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from cartfill.errors import CartfillError
from cartfill.platforms.connecting import connection_of
from cartfill.platforms.sync import last_sync
from cartfill.recommend.reply.explain import unmatched_in
from cartfill.results.experiments import list_experiments
from cartfill.store.merchandising import SINGLE
from cartfill.store.reports import nights
from cartfill.store.sightings import last_sightings

if TYPE_CHECKING:
    from cartfill.console.context import Console

SILENT_SECONDS = 2 * 86_400
_OLD_MODEL_SECONDS, _OLD_SYNC_SECONDS = 3 * 86_400, 26 * 3600
_FIRST_VISITOR_SECONDS, _MOST_UNMATCHED = 86_400, 5
_BAD, _RESTORE = ("rejected", "failed"), ("Restore a backup.", "settings")


class Problem(NamedTuple):
    what: str
    advice: str
    page: str | None = None


def problems(console: "Console", night: dict[str, Any] | None) -> list[Problem]:
    found: list[Problem] = []
    checks = _of_store, _of_origins, of_widget, _of_shop, _of_experiment
    for check in (*(it(console) for it in checks), _of_model(console, night)):
        try:
            found.extend(check)
        except CartfillError as error:
            found.append(Problem(sentence(error), *_RESTORE))
    return list(dict.fromkeys(found))


def sentence(text: object) -> str:
    return f"{str(text)[:1].upper()}{str(text)[1:].rstrip('.')}."


def standing_fault(console: "Console") -> str | None:
    """Of the last job, unless a model or a night has come since."""
    job, store = console.jobs.status(), console.store
    since = [_seconds(it["started_at"]) for it in nights(store, 1) if it["outcome"] not in _BAD]
    if live := console.live():
        since.append(_seconds(live.snapshot.model.manifest.created_at))
    if job.get("fault") and job["started_at"] > max(since, default=0):
        return f"{job['title']} failed: {job['fault']}."
    return None


def _of_store(console: "Console") -> Iterator[Problem]:
    store, snapshot = console.store, console.snapshot
    with store.database.reading():
        pass
    # A deleted file of orders is made anew by the next write, so it shows only by being behind the model.
    if store.orders.position() < snapshot.model.manifest.log_position:
        yield Problem("The store has lost orders that the model learnt from.", *_RESTORE)
    elif console.has_lost_activity():
        yield Problem("The file of orders and events was deleted, and made anew.", *_RESTORE)
    if not snapshot.is_eligible.any():
        yield Problem(
            "Nothing is on offer.", "Check your stock and your rules.", "catalog?show=withdrawn"
        )
    if store.customers.secret and snapshot.shoppers.fault:
        yield Problem(
            "Every shopper is taken for a guest.", f"The cause: {snapshot.shoppers.fault}."
        )
    for name, problem in unmatched_in(snapshot, store.merchandising.profile())[:_MOST_UNMATCHED]:
        yield Problem(f"{name}: {problem}", "Correct it, or remove it.", "merchandising")


def turned_away(console: "Console") -> str | None:
    """An origin that is not allowed, and has asked since the last that is."""
    seen = last_sightings(console.store.activity)
    foreign, answered_at = seen.get("foreign"), seen.get("answered", {}).get("at", 0)
    allowed = (*console.settings.server.cors_origins, console.store.merchandising.profile().origin)
    if foreign and foreign["at"] > answered_at and foreign["origin"] not in allowed:
        return foreign["origin"]
    return None


def _of_origins(console: "Console") -> Iterator[Problem]:
    if origin := turned_away(console):
        advice = "If that is your shop, allow it."
        yield Problem(f"A widget on {origin} was turned away.", advice, "setup")


def of_widget(console: "Console") -> Iterator[Problem]:
    seen = last_sightings(console.store.activity)
    answered, refused = seen.get("answered", {}), seen.get("refused", {})
    answered_at, promotion = answered.get("at", 0), answered.get("detail")
    if refused.get("at", 0) > answered_at:
        what = f"The widget is hidden, because its request is refused: {refused['detail']}."
        advice = "Bring back what it asks for, and open your cart."
        yield Problem(what, advice, "merchandising")
    elif promotion and promotion not in console.snapshot.promotions:
        what = f"The widget asks for the promotion “{promotion}”, which is gone."
        yield Problem(what, "Bring it back.", "merchandising")
    elif answered_at and time.time() > answered_at + SILENT_SECONDS:
        what = "The widget has asked for nothing in two days."
        yield Problem(what, "Check your cart page.", "setup")
    elif not answered_at and console.is_self_run:
        yield Problem("No widget has asked from your shop yet.", "Put it in your cart.", "setup")


def _of_experiment(console: "Console") -> Iterator[Problem]:
    store, experiment = console.store, console.snapshot.experiment
    edit = store.merchandising.current().get(("experiment", SINGLE))
    asked_at = last_sightings(store.activity).get("answered", {}).get("at", 0)
    is_overdue = experiment.name and edit and asked_at > edit.at + _FIRST_VISITOR_SECONDS
    if is_overdue and all(row.id != experiment.id for row in list_experiments(store)):
        yield Problem(
            "The widget is in use, but the experiment has had no visitor.",
            "Set the widget to measure. If it waits for consent, your shop needs a consent banner that tells it.",
            "widget",
        )


def _of_shop(console: "Console") -> Iterator[Problem]:
    synced = last_sync(console.store)
    try:
        shop = connection_of(console.store)
    except CartfillError:
        yield Problem("The shop's credentials cannot be read.", "Connect it again.", "setup")
        return
    if fault := synced.get("fault"):
        yield Problem(
            f"The last sync failed: {fault.rstrip('.')}.",
            "If the shop's key has changed, connect it again.",
            "setup",
        )
    elif shop and time.time() - synced.get("at", 0) > _OLD_SYNC_SECONDS:
        yield Problem("The shop has not been synced for over a day.", _scheduler(console))


def _of_model(console: "Console", night: dict[str, Any] | None) -> Iterator[Problem]:
    manifest, pointer = console.snapshot.model.manifest, console.store.stored_pointer()
    trained_at = _seconds(manifest.trained_at or manifest.created_at)
    night_at = _seconds(night["started_at"]) if night else 0
    if manifest.is_sample:
        yield Problem("This is the invented sample shop.", "`cartfill start` sets up your own.")
    if night and night["outcome"] in _BAD and night_at > trained_at:
        is_rejected = night["outcome"] == "rejected"
        what = "The last training was rejected" if is_rejected else "The last training failed"
        advice = "The old model serves on." + " If the change is meant, train anyway." * is_rejected
        yield Problem(f"{what}: {'; '.join(night['reasons'])}.", advice, "models")
    elif fault := standing_fault(console):
        yield Problem(fault, "The old model serves on.", "models")
    if pointer and pointer.held:
        yield Problem("A rollback holds the model.", "Release it to train again.", "models")
    elif time.time() - max(trained_at, night_at) > _OLD_MODEL_SECONDS:
        yield Problem(
            f"The model is {(time.time() - trained_at) // 86_400:.0f} days old.",
            _scheduler(console),
            "models",
        )


def _scheduler(console: "Console") -> str:
    if console.is_self_run:
        return "See the server's log."
    return "Check that `cartfill nightly --schedule` is running."


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
