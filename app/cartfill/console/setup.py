"""From an empty store to a live widget. Each step shows from the store itself, so any can be resumed."""

import io
import zipfile
from contextlib import suppress
from typing import Any
from zoneinfo import available_timezones

from fastapi import APIRouter, BackgroundTasks, HTTPException, Request, Response
from itsdangerous import BadSignature
from pydantic import BaseModel, ValidationError

from cartfill.console.context import Console
from cartfill.console.forms import amount_in, fault_in, origin_in
from cartfill.console.guard import Form, read_up_to
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.console.uploads import accepted_files
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError, RequestError
from cartfill.model.knowledge import knowledge
from cartfill.platforms import PLATFORMS, connecting
from cartfill.recommend.answer import answer
from cartfill.recommend.recommender import request_of
from cartfill.results.page import TEMPLATES
from cartfill.settings import Settings
from cartfill.store.merchandising import SINGLE, checked_edit
from cartfill.store.sightings import last_sightings

router, callbacks = APIRouter(), APIRouter()

PROMOTION = "shipping"
_INTEGRATIONS = TEMPLATES.parent / "integrations"
_APPROVAL_SECONDS, _EXAMPLES, _LARGEST_APPROVAL = 3600, 3, 4096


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
    kind, (address, key, secret) = (
        PLATFORMS[platform],
        (form.get(it, "").strip() for it in ("address", "key", "secret")),
    )
    try:
        address = connecting.checked_address(kind.full_address(address))
        if kind.approval_url and not (key or secret):
            if not page.address.startswith("https:"):
                raise CartfillError(
                    "the shop hands a key only to an HTTPS address, which this server lacks; paste a key instead"
                )
            with page.console.store.owner.editing() as owner:
                owner["connecting"] = {
                    "platform": platform,
                    "address": address,
                    "public_url": page.address,
                }
            ticket, back = (
                page.guard.signer("approval").sign(platform).decode(),
                f"{page.address}/admin/",
            )
            url = kind.approval_url(address, ticket, f"{back}setup", f"{back}approved")
            # Its pages may post only to the console itself, so a redirect would be stopped.
            (response := page.show("leaving.html", url=url, address=address)).headers["refresh"] = (
                f"0; url={url}"
            )
            return response
        _connect(page.console, platform, address, key, secret, page.address)
    except CartfillError as error:
        return _page(page, form, 422, RequestError(f"{platform}.address", str(error)))
    return go_to("setup")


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
        asked = owner.pop("connecting", None)
        owner["is_checking"] = bool(asked)
    if not asked:
        raise HTTPException(403, "This approval was not asked for.")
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
            owner |= {"notes": [f"Not connected: {error}."], "is_checking": False}


def _connect(
    console: Console, platform: str, address: str, key: str, secret: str, public_url: str
) -> None:
    notes = connecting.connect(console.store, platform, address, key, secret, public_url)
    with console.store.owner.editing() as owner:
        owner |= {"notes": notes, "is_checking": False}


@router.post("/confirm")
def confirm(page: Visit, form: Posted) -> Response:
    console, code = page.console, form.get("currency", "").strip().upper()
    threshold, cost = amount_in(form, "threshold"), amount_in(form, "shipping_cost")
    try:
        origins = [*console.settings.server.cors_origins, *origin_in(form, "origin")]
        changes = {"currency": code, "orders": {"timezone": form.get("timezone", "").strip()}}
        currency = Currency.of(Settings.model_validate(changes).currency)
        if (live := console.live()) and live.snapshot.currency.code not in (None, code):
            raise RequestError(
                "currency",
                f"must stay {live.snapshot.currency.code}, which the catalog's prices are in",
            )
        promotion = threshold and {"kind": "free_shipping", "threshold": threshold}
        experiment = console.store.merchandising.applied_to(console.settings).experiment.model_dump(
            mode="json"
        ) | {"shipping_cost": cost}
        checked_edit("experiment", SINGLE, experiment, console.settings, currency)
        if promotion:
            stored = console.store.merchandising.current().get(("promotion", PROMOTION))
            promotion = (
                stored.value
                if stored and (stored.value or {}).get("kind") == "free_shipping"
                else {}
            ) | promotion
            checked_edit("promotion", PROMOTION, promotion, console.settings, currency)
        console.change_settings(
            changes | {"server": {"cors_origins": list(dict.fromkeys(origins))}}
        )
    except (ValidationError, RequestError) as error:
        fault = fault_in(error)
        return _page(
            page, form, 422, RequestError(fault.field.removeprefix("orders."), fault.reason)
        )
    if promotion:
        console.replace("promotion", PROMOTION, promotion)
    if cost:
        console.replace("experiment", SINGLE, experiment)
    if not console.store.pointer():
        console.retrain()
    return go_to("setup")


@router.get("/cartfill-wordpress.zip")
def plugin(page: Visit) -> Response:
    with zipfile.ZipFile(
        archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
    ) as packed:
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
    owner, profile, live = store.owner.read(), store.merchandising.profile(), console.live()
    edited, saved = store.merchandising.applied_to(console.settings), owner.get("settings", {})
    promotion = edited.promotions.get(PROMOTION)
    known: dict[str, Any] = {
        "currency": console.currency.code or profile.currency or owner.get("currency_read"),
        "timezone": saved.get("orders", {}).get("timezone") or profile.timezone,
        "threshold": promotion.threshold
        if promotion
        else profile.thresholds.get(profile.home or ""),
        "shipping_cost": edited.experiment.shipping_cost,
        "origin": next(iter(console.settings.server.cors_origins), None),
    }
    job, has_model = console.jobs.status(), bool(store.pointer())
    # The model is being loaded, or a training that a restart cut off is about to begin again.
    is_coming = not live and (has_model or (job.get("was_cut_off") and console.is_self_run))
    return page.show(
        "setup.html",
        status,
        form={key: str(it) for key, it in known.items() if it is not None} | form,
        fault=fault,
        platforms=PLATFORMS,
        shop=shop,
        notes=owner.get("notes", []),
        files=accepted_files(store),
        profile=profile,
        has_data=bool(
            shop
            or accepted_files(store)
            or store.orders.position()
            or has_model
            or console.has_named_files()
        ),
        is_confirmed="currency" in saved or has_model,
        zones=sorted(available_timezones()),
        is_waiting=owner.get("is_checking") or job.get("is_running") or is_coming,
        knowledge=live and knowledge(live.snapshot.model.manifest.data["orders"]),
        examples=_examples(console) if live else [],
        address=page.address,
        promotion=promotion and PROMOTION,
        limit=console.settings.limits.upload_bytes,
        snippet=(_INTEGRATIONS / "shopify" / "cartfill.liquid").read_text(encoding="utf-8"),
        seen=last_sightings(store.activity).get("answered"),
    )


def _examples(console: Console) -> list[tuple[str, list[str]]]:
    snapshot, found = console.snapshot, []
    index = snapshot.catalog_index
    for row in index.sales_order[snapshot.is_eligible[index.sales_order]][:_EXAMPLES].tolist():
        reply = answer(
            snapshot,
            request_of([(item := index.items[row]).item_id], {"top_n": 3, "choices": True}),
        )
        found.append(
            (item.name or item.item_id, [it["name"] or it["item_id"] for it in reply["items"]])
        )
    return found
