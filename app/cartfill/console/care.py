"""Daily care: backups, erasures, shopper history, alerts, the password and keys."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_urlsafe
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from cartfill.alerts import send_alert
from cartfill.console.forms import origins_in
from cartfill.console.guard import HEADERS, Form
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.console.uploads import pseudonym, upload_salt, waiting_file
from cartfill.errors import CartfillError, RequestError
from cartfill.platforms import connecting
from cartfill.settings.nightly import NightlySettings
from cartfill.store.backup import back_up, restore

router = APIRouter()


@router.get("/settings")
def settings(page: Visit) -> Response:
    return _page(page, {})


@router.post("/settings/{task}")
def submit(page: Visit, task: str, form: Posted) -> Response:
    if task not in _TASKS:
        raise HTTPException(404, "There is no such form.")
    try:
        return _TASKS[task](page, form) or go_to(f"settings?done={task}")
    except RequestError as error:
        return _page(page, form, 422, error)


def _backup(page: Page, form: Form) -> Response:
    if path := _backups(page).get(form.get("file", "")):
        return FileResponse(path, headers=HEADERS, filename=path.name)
    folder = Path(tempfile.mkdtemp(dir=page.console.store.root))
    path = folder / f"cartfill-{datetime.now(UTC):%Y-%m-%d}.zip"
    try:
        connecting.seal_connection(page.console.store)
        back_up(page.console.store, path)
    except BaseException:
        shutil.rmtree(folder)
        raise
    clear = BackgroundTask(shutil.rmtree, folder)
    return FileResponse(path, headers=HEADERS, filename=path.name, background=clear)


def _restore(page: Page, form: Form) -> Response:
    kept = _backups(page).get(form.get("file", ""))
    archive = kept or waiting_file(page.console.store, "backup")
    try:
        notes = restore(page.console.store, archive)
    finally:
        if not kept:
            archive.unlink()
    page.console.note_restore()
    return _page(page, {}, done="restore", notes=notes)


def _erase(page: Page, form: Form) -> None:
    if not (customer := form.get("customer", "").strip()):
        raise RequestError("customer", "is needed")
    store = page.console.store
    # A file that was uploaded while history was off knows them by its pseudonym alone.
    store.customers.erase([customer, pseudonym(upload_salt(store), customer)])
    if live := page.console.live():
        live.refresh_shoppers()


def _history(page: Page, form: Form) -> None:
    """Turned off, it keeps its secret aside, so that erasures still hold if it is turned on again."""
    console, is_on = page.console, form.get("do") == "on"
    with console.store.keys.editing() as keys:
        secret = keys.setdefault("customer_secret", token_urlsafe(32))
        signing_key = keys.setdefault("signing_key", token_urlsafe(32))
    if is_on != bool(console.settings.customers.secret):
        console.store.customers.reset(force=True)
        chosen = {"secret": secret, "signing_keys": [signing_key]} if is_on else None
        console.change_settings({"customers": chosen}, are_secret=True)
        connecting.read_again(console.store)
        if console.can_train():
            console.retrain_as_meant()


def _origins(page: Page, form: Form) -> None:
    page.console.change_settings({"server": {"cors_origins": origins_in(form, "origins")}})


def _alerts(page: Page, form: Form) -> Response | None:
    email, host, user, webhook = (
        form.get(it, "").strip() for it in ("email", "smtp_host", "smtp_user", "webhook")
    )
    if bool(email) != bool(host):
        raise RequestError("smtp_host" if email else "email", "is needed too")
    if webhook and not webhook.startswith(("https://", "http://")):
        raise RequestError("webhook", "must start with https://")
    changes = {
        "notify": _mail_url(email, host, user, form.get("smtp_password", "")) if email else None,
        "webhook": webhook or None,
    }
    for setting, field in (("notify", "smtp_host"), ("webhook", "webhook")):
        alone = NightlySettings.model_validate({setting: changes[setting]})
        if not send_alert("cartfill will send its alerts here.", alone):
            raise RequestError(field, "did not take a test message")
    page.console.change_settings({"nightly": changes}, are_secret=True)
    return None if email or webhook else go_to("settings?done=alerts_off")


def _mail_url(email: str, host: str, user: str, password: str) -> str:
    """For Apprise. A password goes only over TLS, which port 465 speaks from the start."""
    name, _, port = host.partition(":")
    route = {"from": email, "to": email, "smtp": name}
    if not user:
        return f"mailto://{quote(host, ':')}?{urlencode(route)}"
    route["mode"] = "ssl" if port == "465" else "starttls"
    return (
        f"mailtos://{quote(user, '')}:{quote(password, '')}@{quote(host, ':')}?{urlencode(route)}"
    )


def _password(page: Page, form: Form) -> Response:
    if page.guard.fixed:
        raise CartfillError(
            "the password is in the server's settings, and can be changed only there"
        )
    try:
        page.guard.check_password(page.request, form.get("old_password", ""))
    except HTTPException as error:
        raise RequestError("old_password", error.detail.rstrip(".")) from None
    page.guard.set_password(form.get("password", ""))
    page.guard.log_in(page.request, response := go_to("settings?done=password"))
    return response


def _keys(page: Page, _: Form) -> None:
    console, signing_key = page.console, token_urlsafe(32)
    changes: dict[str, Any] = {"server": {"shop_key": token_urlsafe(32)}}
    if console.settings.customers.secret:
        changes["customers"] = {"signing_keys": [signing_key]}
    with console.store.keys.editing() as keys:
        keys["signing_key"] = signing_key
    console.change_settings(changes, are_secret=True)


def _disconnect(page: Page, form: Form) -> None:
    connecting.disconnect(page.console.store, forget=form.get("do") == "forget")
    with page.console.store.owner.editing() as owner:
        owner.pop("notes", None)


_TASKS: dict[str, Callable[[Page, Form], Response | None]] = {
    "backup": _backup,
    "restore": _restore,
    "erase": _erase,
    "history": _history,
    "origins": _origins,
    "alerts": _alerts,
    "password": _password,
    "keys": _keys,
    "disconnect": _disconnect,
}


def _backups(page: Page) -> dict[str, Path]:
    found = sorted((page.console.store.root / "backups").glob("*.zip"), reverse=True)
    return {path.name: path for path in found}


def _page(
    page: Page, form: Form, status: int = 200, fault: RequestError | None = None, **shown: Any
) -> Response:
    console, is_connected, shop_origin = page.console, False, None
    with suppress(CartfillError):  # This page is where a broken database is restored.
        is_connected = connecting.is_connected(console.store)
        shop_origin = console.store.merchandising.profile().origin
    typed = {key: it for key, it in form.items() if "password" not in key}
    return page.show(
        "care.html",
        status,
        form={"origins": "\n".join(console.settings.server.cors_origins)} | typed,
        fault=fault,
        settings=console.settings,
        given=console.given,
        is_password_fixed=bool(page.guard.fixed),
        is_self_run=console.is_self_run,
        is_connected=is_connected,
        shop_origin=shop_origin,
        backups=list(_backups(page)),
        **{"notes": []} | shown,
    )
