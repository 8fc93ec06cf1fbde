"""Is it working, and is it paying?"""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response

from cartfill.console.context import Console, Visit
from cartfill.console.models import nights
from cartfill.platforms.connecting import connection_of
from cartfill.platforms.sync import last_sync
from cartfill.recommend.reply.explain import unmatched_in

router = APIRouter()
_OLD_MODEL_SECONDS, _OLD_SYNC_SECONDS = 3 * 86_400, 26 * 3600
_MOST_UNMATCHED = 5


@router.get("/")
def overview(page: Visit) -> Response:
    console, store = page.console, page.console.store
    live, shop, synced = console.live(), connection_of(store), last_sync(store)
    manifest, night = live and live.snapshot.model.manifest, next(iter(nights(store, 1)), None)
    if not live:
        return page.show("first_steps.html", shop=shop, orders=store.orders.position(), night=night)
    results = console.results()
    return page.show(
        "overview.html",
        manifest=manifest,
        on_offer=int(live.snapshot.is_eligible.sum()),
        shop=shop,
        synced=synced,
        night=night,
        results=results,
        attention=list(_needs_attention(console, bool(shop), synced, night)),
    )


def _needs_attention(
    console: Console, is_connected: bool, synced: dict[str, Any], night: dict[str, Any] | None
) -> Iterator[tuple[str, str, str | None]]:
    """What is wrong, what to do about it, and the page on which to do it."""
    snapshot, pointer = console.snapshot, console.store.stored_pointer()
    manifest, job = snapshot.model.manifest, "Check that `cartfill nightly --schedule` is running."
    age = (
        time.time() - datetime.fromisoformat(manifest.trained_at or manifest.created_at).timestamp()
    )
    if manifest.is_sample:
        yield (
            "This is the invented sample shop.",
            "Connect yours with `cartfill connect`, and train.",
            None,
        )
    if fault := synced.get("fault"):
        yield (
            f"The last sync failed: {fault}.",
            "If the shop's key has changed, connect it again.",
            None,
        )
    elif is_connected and time.time() - synced.get("at", 0) > _OLD_SYNC_SECONDS:
        yield "The shop has not been synced for over a day.", job, None
    if night and night["outcome"] in ("rejected", "failed"):
        what = f"The last night {'was ' * (night['outcome'] == 'rejected')}{night['outcome']}"
        advice = "The old model serves on. If the change is meant, run `cartfill nightly --force`."
        yield f"{what}: {'; '.join(night['reasons'])}.", advice, "models"
    if pointer and pointer.held:
        yield (
            "A rollback holds the model.",
            "To train again, run `cartfill nightly --force`.",
            "models",
        )
    elif age > _OLD_MODEL_SECONDS:
        yield f"The model is {age // 86_400:.0f} days old.", job, "models"
    if console.store.customers.secret and snapshot.shoppers.fault:
        yield "Every shopper is taken for a guest.", f"The cause: {snapshot.shoppers.fault}.", None
    for name, problem in unmatched_in(snapshot)[:_MOST_UNMATCHED]:
        yield f"{name}: {problem}", "Correct the spelling, or remove it.", "merchandising"
