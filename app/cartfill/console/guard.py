"""Logging in, and refusing whatever does not come from a logged-in page of the console."""

import hmac
import time
from functools import cached_property
from secrets import token_urlsafe
from urllib.parse import parse_qsl, urlsplit

from fastapi import HTTPException, Request, Response
from itsdangerous import BadSignature, TimestampSigner

from cartfill.store import activity
from cartfill.store.database import Database

COOKIE = "cartfill_console"
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " connect-src 'self'; img-src 'self' https: http:; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_SESSION_SECONDS = 12 * 3600
_FREE_GUESSES, _LONGEST_WAIT = 3, 60
_LARGEST_FORM = 200_000
_GUESSES = "console_guesses"

Form = dict[str, str]


class Guard:
    def __init__(self, password: str, database: Database) -> None:
        self._password, self._database = password.encode(), database

    @cached_property
    def _signer(self) -> TimestampSigner:
        """A new password ends every session."""
        return TimestampSigner(activity.own_key(self._database), salt=self._password)

    def session(self, request: Request) -> str:
        """The session's id, which its forms carry against cross-site requests."""
        refuse_other_origins(request)
        try:
            return self._signer.unsign(request.cookies.get(COOKIE, ""), _SESSION_SECONDS).decode()
        except BadSignature:
            raise HTTPException(401, "") from None

    async def form(self, request: Request, session: str) -> Form:
        form = await read_form(request)
        if not hmac.compare_digest(form.get("csrf", "").encode(), session.encode()):
            raise HTTPException(403, "This form is not from your session. Reload its page.")
        return form

    def log_in(self, request: Request, password: str, response: Response) -> None:
        """Wrong guesses are counted in the store, so that more workers allow no more of them."""
        with self._database.writing(create=True) as connection:
            failures, last = activity.state(connection, _GUESSES) or (0, 0)
            wait = min(2 ** min(failures - _FREE_GUESSES, 9), _LONGEST_WAIT) * (
                failures >= _FREE_GUESSES
            )
            if 0 < (left := last + wait - time.time()) <= wait:
                raise HTTPException(429, f"Too many wrong passwords. Wait {left + 1:.0f} seconds.")
            is_right = hmac.compare_digest(password.encode(), self._password)
            activity.set_state(
                connection, _GUESSES, None if is_right else (failures + 1, time.time())
            )
        if not is_right:
            raise HTTPException(401, "That is not the password.")
        is_https = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        value = self._signer.sign(token_urlsafe(18)).decode()
        response.set_cookie(
            COOKIE, value, path="/admin", secure=is_https, httponly=True, samesite="strict"
        )


def refuse_other_origins(request: Request) -> None:
    """A link from elsewhere may lead here. The cookie does not come along."""
    headers, origin = request.headers, request.headers.get("origin")
    if site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-mode") == "navigate"
        is_foreign = site not in ("same-origin", "none") and not is_link
    else:
        hosts = (headers.get("host"), headers.get("x-forwarded-host"))
        is_foreign = origin is not None and urlsplit(origin).netloc not in hosts
    if is_foreign:
        raise HTTPException(403, "The console takes no requests from other sites.")


async def read_form(request: Request) -> Form:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_FORM:
            raise HTTPException(413, "This form is too large.")
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
