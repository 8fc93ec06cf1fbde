"""Models and nights, and rolling back."""

from contextlib import suppress
from typing import Any

import orjson
from fastapi import APIRouter, Response

from cartfill.console.context import Posted, Visit, go_to
from cartfill.errors import CartfillError
from cartfill.store.models import Store

router = APIRouter()


@router.get("/models")
def models(page: Visit) -> Response:
    store = page.console.store
    pointer, manifests = store.pointer(), dict[str, Any]()
    for version in reversed(pointer.published) if pointer else ():
        manifests[version] = None
        with suppress(CartfillError):
            manifests[version] = store.manifest(version)
    return page.show("models.html", pointer=pointer, manifests=manifests, nights=nights(store, 30))


@router.post("/rollback")
def roll_back(page: Visit, form: Posted) -> Response:
    page.console.store.roll_back(form.get("version", ""))
    return go_to("models?done=rolled_back")


def nights(store: Store, most: int) -> list[dict[str, Any]]:
    """Their reports, newest first."""
    reports = []
    for path in sorted(store.reports.glob("*.json"), reverse=True)[:most]:
        with suppress(OSError, ValueError):
            reports.append(orjson.loads(path.read_bytes()))
    return reports
