"""Models and nights, and rolling back."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from cartfill.console.health import standing_fault
from cartfill.console.page import Posted, Visit, go_to
from cartfill.errors import CartfillError
from cartfill.store.reports import nights

router = APIRouter()


@router.get("/models")
def models(page: Visit) -> Response:
    store = page.console.store
    pointer, manifests = store.pointer(), dict[str, Any]()
    for version in reversed(pointer.published) if pointer else ():
        manifests[version] = None
        with suppress(CartfillError):
            manifests[version] = store.manifest(version)
    return page.show(
        "models.html",
        pointer=pointer,
        manifests=manifests,
        nights=nights(store, 30),
        is_self_run=page.console.is_self_run,
        can_train=page.console.can_train(),
        job_fault=standing_fault(page.console),
        serving=(live := page.console.live()) and live.model_version,
    )


@router.post("/rollback")
def roll_back(page: Visit, form: Posted) -> Response:
    page.console.store.roll_back(form.get("version", ""))
    return go_to("models?done=rolled_back")


@router.post("/train")
def train(page: Visit, form: Posted) -> Response:
    has_begun = page.console.retrain(force=form.get("do") == "force")
    back = "models" if page.console.store.pointer() else "setup"
    return go_to(back if has_begun else f"{back}?done=busy")
