"""Putting the console together."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from cartfill.console import (
    appearance,
    care,
    catalog,
    editing,
    logging_in,
    measuring,
    models,
    overview,
    setup,
    trying,
    uploads,
)
from cartfill.console.context import Console
from cartfill.console.guard import Guard
from cartfill.console.health import sentence
from cartfill.console.page import Page, go_to, render
from cartfill.errors import CartfillError, RequestError
from cartfill.results.page import TEMPLATES
from cartfill.store.merchandising import ConflictError

GUARDED = (overview, setup, uploads, trying, editing, catalog, models, measuring, appearance, care)
_PAGE_OF_FORM = {"settings": "settings", "confirm": "setup", "connect": "setup"}
_FILES = {
    "console.css": TEMPLATES,
    "console.js": TEMPLATES.parent / "console",
    "icon.svg": TEMPLATES.parent / "console",
}


def console_app(console: Console) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    app.state.console = console
    app.state.guard = Guard(console.store, console.settings.console.password)
    for pages in (*GUARDED, logging_in):
        app.include_router(pages.router)
    app.include_router(setup.callbacks)
    for kind in (HTTPException, CartfillError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    for name, folder in _FILES.items():
        app.add_route(f"/{name}", _serving(folder / name))
    return app


def _serving(path: Path) -> Callable[[Request], Response]:
    return lambda _: FileResponse(path)


def _status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    if isinstance(error, ConflictError):
        return 409
    return 422 if isinstance(error, RequestError | RequestValidationError) else 503


async def _refusal(request: Request, error: Exception) -> Response:
    is_change, status = request.method != "GET", _status_of(error)
    if isinstance(error, HTTPException):
        message = error.detail
    elif isinstance(error, CartfillError):
        message = sentence(error) + " Nothing was changed." * is_change
    else:
        message = "This address is not one of the console's."
    if status == 405 and not is_change:  # The way back to a form's answer.
        page = request.url.path.removeprefix("/admin/").partition("/")[0]
        return go_to(_PAGE_OF_FORM.get(page, ""))
    if status == 401:
        return await logging_in.ask_for_password(request)
    shown = {"title": "That did not work" if is_change else "Nothing to show", "message": message}
    with suppress(HTTPException, CartfillError):
        return Page(request).show("refusal.html", status, **shown)
    return render("refusal.html", status, **shown)
