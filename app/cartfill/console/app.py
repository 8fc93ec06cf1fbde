"""Putting the console together, and the way in and out."""

from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from cartfill.console import catalog, editing, measuring, models, overview, trying
from cartfill.console.context import Console, Posted, go_to, render
from cartfill.console.guard import COOKIE, Form, Guard, read_form, refuse_other_origins
from cartfill.errors import CartfillError
from cartfill.results.page import TEMPLATES
from cartfill.store.merchandising import ConflictError


def console_app(console: Console, password: str) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    app.state.console, app.state.guard = console, (guard := Guard(password, console.store.activity))
    for pages in (overview, trying, editing, catalog, models, measuring):
        app.include_router(pages.router)
    for kind in (HTTPException, CartfillError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    @app.get("/console.css")
    def style() -> Response:
        return FileResponse(TEMPLATES / "console.css")

    @app.get("/console.js")
    def script() -> Response:
        return FileResponse(TEMPLATES.parent / "console" / "console.js")

    @app.get("/icon.svg")
    def icon() -> Response:
        return FileResponse(TEMPLATES.parent / "console" / "icon.svg")

    @app.get("/login")
    def login_page() -> Response:
        return render("login.html", 200, message="")

    @app.post("/login", dependencies=[Depends(refuse_other_origins)])
    def log_in(request: Request, form: Annotated[Form, Depends(read_form)]) -> Response:
        guard.log_in(request, form.get("password", ""), response := go_to(""))
        return response

    @app.post("/logout")
    def log_out(_: Posted) -> Response:
        (response := go_to("login")).delete_cookie(COOKIE, path="/admin")
        return response

    return app


def _refusal(request: Request, error: Exception) -> Response:
    is_change = request.method != "GET"
    title = "That did not work" if is_change else "Nothing to show"
    if isinstance(error, HTTPException):
        template = "login.html" if error.status_code in (401, 429) else "refusal.html"
        return render(template, error.status_code, title=title, message=error.detail)
    if isinstance(error, RequestValidationError):
        return render(
            "refusal.html", 422, title=title, message="This address is not one of the console's."
        )
    message = f"{str(error)[:1].upper()}{str(error)[1:]}." + " Nothing was changed." * is_change
    return render(
        "refusal.html",
        409 if isinstance(error, ConflictError) else 503,
        title=title,
        message=message,
    )
