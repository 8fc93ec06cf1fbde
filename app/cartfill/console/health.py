"""What needs the owner's attention."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from cartfill.errors import CartfillError
from cartfill.platforms.connecting import connection_of
from cartfill.platforms.sync import last_sync
from cartfill.recommend.reply.explain import unmatched_in
from cartfill.store.sightings import last_sightings

if TYPE_CHECKING:
    from cartfill.console.context import Console

SILENT_SECONDS = 2 * 86_400
_OLD_MODEL_SECONDS, _OLD_SYNC_SECONDS = 3 * 86_400, 26 * 3600
_MOST_UNMATCHED = 5


class Problem(NamedTuple):
    what: str
    advice: str
    page: str | None = None


def problems(console: "Console", night: dict[str, Any] | None) -> list[Problem]:
    found: list[Problem] = []
    for check in (
        _of_store(console),
        _of_widget(console),
        _of_shop(console),
        _of_model(console, night),
    ):
        try:
            found.extend(check)
        except CartfillError as error:
            found.append(
                Problem(
                    f"{str(error)[:1].upper()}{str(error)[1:]}.", "Restore a backup.", "settings"
                )
            )
    return list(dict.fromkeys(found))


def _of_store(console: "Console") -> Iterator[Problem]:
    store, snapshot = console.store, console.snapshot
    with store.database.reading():
        pass
    # A deleted file of orders is made anew by the next write, so it shows only by being behind the model.
    if store.orders.position() < snapshot.model.manifest.log_position:
        yield Problem(
            "The store has lost orders that the model learnt from.", "Restore a backup.", "settings"
        )
    elif console.has_lost_activity():
        yield Problem(
            "The file of orders and events was deleted, and made anew.",
            "Restore a backup.",
            "settings",
        )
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


def _of_widget(console: "Console") -> Iterator[Problem]:
    seen = last_sightings(console.store.activity)
    answered_at = seen.get("answered", {}).get("at", 0)
    later = {outcome: it for outcome, it in seen.items() if it["at"] > answered_at}
    if (foreign := later.get("foreign")) and foreign[
        "origin"
    ] not in console.settings.server.cors_origins:
        yield Problem(
            f"A widget on {foreign['origin']} was turned away.",
            "If that is your shop, add its address.",
            "settings",
        )
    if refused := later.get("refused"):
        yield Problem(
            f"The widget is hidden, because its request is refused: {refused['detail']}.",
            "Bring back what it asks for.",
            "merchandising",
        )
    elif answered_at and time.time() > answered_at + SILENT_SECONDS:
        yield Problem(
            "The widget has asked for nothing in two days.", "Check your cart page.", "setup"
        )
    elif not answered_at and console.is_self_run:
        yield Problem("No widget has asked from your shop yet.", "Put it in your cart.", "setup")
    if (
        (asked := seen.get("answered", {}).get("detail"))
        and asked not in console.snapshot.promotions
        and not refused
    ):
        yield Problem(
            f"The widget asks for the promotion “{asked}”, which is gone.",
            "Bring it back.",
            "merchandising",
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
    manifest, pointer, job = (
        console.snapshot.model.manifest,
        console.store.stored_pointer(),
        console.jobs.status(),
    )
    trained_at = datetime.fromisoformat(manifest.trained_at or manifest.created_at).timestamp()
    night_at = datetime.fromisoformat(night["started_at"]).timestamp() if night else 0
    if manifest.is_sample:
        yield Problem("This is the invented sample shop.", "`cartfill start` sets up your own.")
    if night and night["outcome"] in ("rejected", "failed") and night_at > trained_at:
        what = f"The last night {'was ' * (night['outcome'] == 'rejected')}{night['outcome']}"
        yield Problem(
            f"{what}: {'; '.join(night['reasons'])}.",
            "The old model serves on. If the change is meant, train anyway.",
            "models",
        )
    elif job.get("fault") and job["started_at"] > max(trained_at, night_at):
        yield Problem(
            f"{job['title']} failed: {job['fault']}.", "The old model serves on.", "models"
        )
    if pointer and pointer.held:
        yield Problem("A rollback holds the model.", "Release it to train again.", "models")
    elif time.time() - max(trained_at, night_at) > _OLD_MODEL_SECONDS:
        yield Problem(
            f"The model is {(time.time() - trained_at) // 86_400:.0f} days old.",
            _scheduler(console),
            "models",
        )


def _scheduler(console: "Console") -> str:
    return (
        "See the server's log."
        if console.is_self_run
        else "Check that `cartfill nightly --schedule` is running."
    )
