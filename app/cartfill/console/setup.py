"""From an empty store to a live widget. Each step shows from the store itself, so any can be resumed."""

import io
import time
import zipfile
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from fastapi import APIRouter, BackgroundTasks, HTTPException, Request, Response
from itsdangerous import BadSignature
from pydantic import BaseModel, ValidationError

from cartfill.console.context import Console
from cartfill.console.forms import amount_in, fault_in, origins_in
from cartfill.console.guard import Form, read_up_to
from cartfill.console.health import of_widget, standing_fault, turned_away
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.console.uploads import accepted_files
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError, RequestError
from cartfill.model.knowledge import knowledge
from cartfill.platforms import PLATFORMS, connecting
from cartfill.platforms.platform import Platform
from cartfill.recommend.answer import answer
from cartfill.recommend.recommender import request_of
from cartfill.results.page import TEMPLATES
from cartfill.settings import Settings
from cartfill.store.merchandising import SINGLE, checked_edit
from cartfill.store.sightings import last_sightings

router, callbacks = APIRouter(), APIRouter()

PROMOTION = "shipping"
_INTEGRATIONS = TEMPLATES.parent / "integrations"
_APPROVAL_SECONDS, _CHECKING_SECONDS = 3600, 180
_EXAMPLES, _LARGEST_APPROVAL = 3, 4096


class Approval(BaseModel):
    user_id: str
    consumer_key: str
    consumer_secret: str


@router.get("/setup")
def setup(page: Visit) -> Response:
    return _page(page, {})


@router.post("/connect/{platform}")
def connect(page: Visit, platform: str, form: Posted) -> Response:
    if platform not in PLATFORMS:
        raise HTTPException(404, "There is no such platform.")
    kind = PLATFORMS[platform]
    address, key, secret = (form.get(it, "").strip() for it in ("address", "key", "secret"))
    try:
        address = connecting.checked_address(kind.full_address(address))
        if kind.approval_url and not (key or secret):
            return _ask_for_approval(page, kind, address)
        _connect(page.console, platform, address, key, secret, page.address)
    except CartfillError as error:
        return _page(page, form, 422, RequestError(platform, str(error)))
    return go_to("setup")


def _ask_for_approval(page: Page, platform: Platform, address: str) -> Response:
    if not (platform.approval_url and page.address.startswith("https:")):
        raise CartfillError(
            "the shop hands a key only to an HTTPS address, which this server lacks; paste a key instead"
        )
    asked = {"platform": platform.name, "address": address, "public_url": page.address}
    with page.console.store.owner.editing() as owner:
        owner["connecting"] = asked
    ticket, ours = page.guard.signer("approval").sign(platform.name), f"{page.address}/admin"
    url = platform.approval_url(address, ticket.decode(), f"{ours}/setup", f"{ours}/approved")
    # Our pages may post only to the console itself, so a redirect would be stopped.
    response = page.show("leaving.html", url=url, address=address)
    response.headers["refresh"] = f"0; url={url}"
    return response


@callbacks.post("/approved")
async def approved(request: Request, later: BackgroundTasks) -> None:
    """The shop's server calls this, with the ticket that the owner's browser took there."""
    console: Console = request.app.state.console
    try:
        given = Approval.model_validate_json(await read_up_to(request, _LARGEST_APPROVAL))
        request.app.state.guard.signer("approval").unsign(given.user_id, _APPROVAL_SECONDS)
    except (ValidationError, BadSignature):
        raise HTTPException(403, "This approval was not asked for.") from None
    with console.store.owner.editing() as owner:
        if not (asked := owner.pop("connecting", None)):
            raise HTTPException(403, "This approval was not asked for.")
        owner["checking_since"] = time.time()
    # The shop is waiting for this answer, and may have no worker left for our questions.
    later.add_task(
        _connect_approved,
        console,
        asked | {"key": given.consumer_key, "secret": given.consumer_secret},
    )


def _connect_approved(console: Console, given: dict[str, str]) -> None:
    try:
        _connect(console, **given)
    except CartfillError as error:
        with console.store.owner.editing() as owner:
            owner |= {"notes": [f"Not connected: {error}."], "checking_since": 0}


def _connect(
    console: Console, platform: str, address: str, key: str, secret: str, public_url: str
) -> None:
    notes = connecting.connect(console.store, platform, address, key, secret, public_url)
    with console.store.owner.editing() as owner:
        owner |= {"notes": notes, "checking_since": 0}
    if console.store.pointer():
        console.retrain()


@router.post("/confirm")
def confirm(page: Visit, form: Posted) -> Response:
    console = page.console
    try:
        changes = _confirmed_settings(console, form)
        edits = _confirmed_edits(console, form, Currency.of(changes["currency"]))
        console.change_settings(changes)
    except (ValidationError, RequestError) as error:
        fault = fault_in(error)
        field = fault.field.removeprefix("orders.")
        return _page(page, form, 422, RequestError(field, fault.reason))
    for (kind, name), value in edits.items():
        console.replace(kind, name, value)
    if console.store.pointer():
        return go_to("setup?done=confirmed")
    console.retrain()
    return go_to("setup")


def _confirmed_settings(console: Console, form: Form) -> dict[str, Any]:
    code, zone = form.get("currency", "").strip().upper(), form.get("timezone", "").strip()
    changes: dict[str, Any] = {"currency": code, "orders": {"timezone": zone}}
    Settings.model_validate(changes)
    live, profile = console.live(), console.store.merchandising.profile()
    if (fixed := (live and live.snapshot.currency.code) or profile.currency) not in (None, code):
        raise RequestError("currency", f"must stay {fixed}, which your prices are in")
    if "origin" in form:  # The field shows the first.
        origins = [*origins_in(form, "origin"), *console.settings.server.cors_origins[1:]]
        changes["server"] = {"cors_origins": list(dict.fromkeys(origins))}
    return changes


def _confirmed_edits(
    console: Console, form: Form, currency: Currency
) -> dict[tuple[str, str], Any]:
    """An emptied field takes back what it had set."""
    threshold, cost = amount_in(form, "threshold"), amount_in(form, "shipping_cost")
    edited = console.store.merchandising.applied_to(console.settings)
    stored = console.store.merchandising.current().get(("promotion", PROMOTION))
    promotion = (stored and stored.value) or {"kind": "free_shipping"}
    edits: dict[tuple[str, str], Any] = {}
    if promotion.get("kind") == "free_shipping" and PROMOTION not in console.settings.promotions:
        edits["promotion", PROMOTION] = threshold and promotion | {"threshold": threshold}
    if cost or edited.experiment.shipping_cost is not None:
        experiment = edited.experiment.model_dump(mode="json")
        edits["experiment", SINGLE] = experiment | {"shipping_cost": cost}
    settings = console.settings.model_copy(update={"markets": edited.markets})
    for (kind, name), value in edits.items():
        checked_edit(kind, name, value, settings, currency)
    return edits


@router.post("/allow")
def allow(page: Visit, form: Posted) -> Response:
    origins = [*page.console.settings.server.cors_origins, *origins_in(form, "origin")]
    page.console.change_settings({"server": {"cors_origins": list(dict.fromkeys(origins))}})
    return go_to("setup?done=allowed")


@router.get("/cartfill-wordpress.zip")
def plugin(page: Visit) -> Response:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for path in sorted((_INTEGRATIONS / "wordpress" / "cartfill").glob("*.php")):
            packed.write(path, f"cartfill/{path.name}")
        packed.writestr("cartfill/address.txt", page.address)
    return Response(
        archive.getvalue(),
        media_type="application/zip",
        headers={"content-disposition": 'attachment; filename="cartfill-wordpress.zip"'},
    )


def _page(page: Page, form: Form, status: int = 200, fault: RequestError | None = None) -> Response:
    console, store, shop = page.console, page.console.store, None
    with suppress(CartfillError):
        shop = connecting.connection_of(store)
    owner, job, has_model = store.owner.read(), console.jobs.status(), bool(store.pointer())
    live, files = console.live(), accepted_files(store)
    # The model is being loaded, or a training that a restart cut off is about to begin again.
    is_coming = not live and (has_model or (job.get("was_cut_off") and console.is_self_run))
    is_checking = time.time() < owner.get("checking_since", 0) + _CHECKING_SECONDS
    is_denied = page.request.query_params.get("success") == "0"
    return page.show(
        "setup.html",
        status,
        form=_known(console) | form,
        fault=fault,
        platforms=PLATFORMS,
        shop=shop,
        notes=["It was not approved in your shop."] if is_denied else owner.get("notes", []),
        files=files,
        profile=store.merchandising.profile(),
        has_data=bool(files or has_model or console.can_train()),
        is_confirmed="currency" in owner.get("settings", {}) or has_model,
        zones=_zones(),
        is_waiting=is_checking or job.get("is_running") or is_coming,
        job_fault=standing_fault(console),
        knowledge=live and knowledge(live.snapshot.model.manifest.data["orders"]),
        address=page.address,
        limit=console.settings.limits.upload_bytes,
        **(_of_last_steps(page) if live else {}),
    )


def _known(console: Console) -> Form:
    """What the owner has confirmed, else what the shop or its files say."""
    store, settings = console.store, console.settings
    owner, profile = store.owner.read(), store.merchandising.profile()
    edited = store.merchandising.applied_to(settings)
    promotion, is_confirmed = edited.promotions.get(PROMOTION), bool(store.pointer())
    has_zone = "timezone" in settings.orders.model_fields_set
    proposed = None if is_confirmed else profile.thresholds.get(profile.home or "")
    known = {
        "currency": console.currency.code or profile.currency or owner.get("currency_read"),
        "timezone": settings.orders.timezone if has_zone else profile.timezone,
        "threshold": promotion.threshold if promotion else proposed,
        "shipping_cost": edited.experiment.shipping_cost,
        "origin": next(iter(settings.server.cors_origins), None),
    }
    return {key: str(it) for key, it in known.items() if it is not None}


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _of_last_steps(page: Page) -> dict[str, Any]:
    console = page.console
    seen = last_sightings(console.store.activity).get("answered")
    return {
        "examples": _examples(console),
        "promotion": PROMOTION in console.snapshot.promotions and PROMOTION,
        "snippet": (_INTEGRATIONS / "shopify" / "cartfill.liquid").read_text(encoding="utf-8"),
        "is_local": urlsplit(page.address).hostname in ("127.0.0.1", "localhost", "0.0.0.0", "::1"),
        "seen": seen,
        "turned_away": turned_away(console),
        "troubles": list(of_widget(console)) if seen else [],
    }


def _examples(console: Console) -> list[tuple[str, list[str]]]:
    snapshot, found = console.snapshot, []
    index = snapshot.catalog_index
    for row in index.sales_order[snapshot.is_eligible[index.sales_order]][:_EXAMPLES].tolist():
        item = index.items[row]
        reply = answer(snapshot, request_of([item.item_id], {"top_n": 3, "choices": True}))
        names = [it["name"] or it["item_id"] for it in reply["items"]]
        found.append((item.name or item.item_id, names))
    return found
