"""Is it working, and is it paying?"""

from contextlib import suppress

from fastapi import APIRouter, Response

from cartfill.console.health import problems
from cartfill.console.page import Visit, go_to
from cartfill.errors import CartfillError
from cartfill.model.knowledge import knowledge
from cartfill.platforms.connecting import connection_of
from cartfill.platforms.sync import last_sync
from cartfill.store.reports import nights
from cartfill.store.sightings import last_sightings

router = APIRouter()


@router.get("/")
def overview(page: Visit) -> Response:
    console, store = page.console, page.console.store
    if not (live := console.live()):
        return go_to("setup")
    manifest, night = live.snapshot.model.manifest, next(iter(nights(store, 1)), None)
    shop, synced, seen, results = None, {}, {}, None
    with suppress(CartfillError):  # The list of problems names it.
        seen, synced, results = last_sightings(store.activity), last_sync(store), console.results()
        shop = connection_of(store)
    return page.show(
        "overview.html",
        manifest=manifest,
        knowledge=knowledge(manifest.data["orders"]),
        on_offer=int(live.snapshot.is_eligible.sum()),
        has_experiment=bool(live.snapshot.experiment.name or (results and results["variants"])),
        is_newest=manifest.version == store.current().published[-1],
        seen=seen.get("answered"),
        shop=shop,
        synced=synced,
        night=night,
        results=results,
        attention=problems(console, night),
    )
