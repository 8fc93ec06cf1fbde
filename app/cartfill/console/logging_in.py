"""The way in and out."""

import json
from contextlib import suppress
from secrets import token_urlsafe
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from cartfill.console.guard import COOKIE, Form, Guard, read_form, refuse_other_origins
from cartfill.console.page import Posted, Visit, go_to, render
from cartfill.errors import RequestError

router = APIRouter(dependencies=[Depends(refuse_other_origins)])
Unguarded = Annotated[Form, Depends(read_form)]
_NEVER_KEPT = ("csrf", "password", "old_password", "secret", "smtp_password")


async def ask_for_password(request: Request) -> Response:
    """It keeps where the owner was going, and the form that they were sending."""
    url, form = request.url, {}
    if request.headers.get("content-type", "").startswith("application/x-www-form"):
        form = {key: it for key, it in (await read_form(request)).items() if key not in _NEVER_KEPT}
    goal = url.path.removeprefix("/admin/") + f"?{url.query}" * bool(url.query)
    return _login_page(request, 401, {"goal": goal, "kept": json.dumps(form) if form else ""})


def _login_page(request: Request, status: int, form: Form, message: str = "") -> Response:
    guard: Guard = request.app.state.guard
    return render("login.html", status, form=form, message=message, is_claimed=guard.is_claimed)


@router.get("/login")
def login_page(request: Request) -> Response:
    return _login_page(request, 200, {})


@router.post("/login")
def log_in(request: Request, form: Unguarded) -> Response:
    guard: Guard = request.app.state.guard
    try:
        guard.check_password(request, form.get("password", ""))
    except HTTPException as error:
        return _login_page(request, error.status_code, form, error.detail)
    session, goal = token_urlsafe(18), form.get("goal", "").lstrip("/")
    response: Response = go_to(goal)
    with suppress(ValueError, TypeError):
        response = render(
            "resend.html",
            200,
            goal=goal,
            form=dict(json.loads(form.get("kept", ""))) | {"csrf": session},
        )
    guard.log_in(request, response, session)
    return response


@router.get("/claim")
def claim_page() -> Response:
    return render("claim.html", 200, message="", token="")


@router.post("/claim")
def claim(request: Request, form: Unguarded) -> Response:
    guard: Guard = request.app.state.guard
    try:
        guard.set_password(form.get("password", ""), token := form.get("token", ""))
    except RequestError as error:
        return render(
            "claim.html",
            422,
            message=f"The {error.field} {error.reason}.".replace("`", ""),
            token=token,
        )
    guard.log_in(request, response := go_to(""))
    return response


@router.post("/logout")
def log_out(page: Visit, _: Posted) -> Response:
    page.guard.log_out(page.session)
    (response := go_to("login")).delete_cookie(COOKIE, path="/admin")
    return response
