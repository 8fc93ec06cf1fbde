"""Logging in, and refusing whatever does not come from a logged-in page of the console."""

import hashlib
import hmac
import time
from contextlib import suppress
from ipaddress import ip_address, ip_network
from secrets import token_urlsafe
from urllib.parse import parse_qsl, urlsplit

from fastapi import HTTPException, Request, Response
from itsdangerous import BadSignature, TimestampSigner
from pydantic import SecretStr

from cartfill.errors import RequestError
from cartfill.json_file import JsonFile
from cartfill.store.models import Store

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
_LOGOUTS = "console_logouts"
_MOST_CLIENTS = 1000
SHORTEST_PASSWORD = 12

Form = dict[str, str]


class Guard:
    """The password is the settings' where they have one. Else it is the owner's own, kept as a hash."""

    def __init__(self, store: Store, fixed: SecretStr | None) -> None:
        self._store = store
        # Not in the database, since the owner must get in to restore that.
        self._guesses = JsonFile(store.root / "guesses.json")
        self.fixed = fixed.get_secret_value() if fixed else None

    @property
    def is_claimed(self) -> bool:
        return bool(self.fixed or self._store.keys.read().get("password"))

    def session(self, request: Request) -> str:
        """The session's id, which its forms carry against cross-site requests."""
        refuse_other_origins(request)
        cookie = request.cookies.get(COOKIE, "")
        with suppress(BadSignature):
            session = self.signer("session").unsign(cookie, _SESSION_SECONDS).decode()
            if self.is_claimed and session not in self._store.keys.read().get(_LOGOUTS, {}):
                return session
        raise HTTPException(401, "")

    def signer(self, purpose: str) -> TimestampSigner:
        """A new password ends every session. A lost or restored database ends none."""
        if "sessions" not in (keys := self._store.keys.read()):
            with self._store.keys.editing() as keys:
                keys.setdefault("sessions", token_urlsafe(32))
        return TimestampSigner(
            keys["sessions"], salt=f"{purpose} {self.fixed or keys.get('password')}"
        )

    async def form(self, request: Request, session: str) -> Form:
        form = await read_form(request)
        require_session(form.get("csrf", ""), session)
        return form

    def check_password(self, request: Request, password: str) -> None:
        """Wrong guesses are counted by client, and in the store, so that more workers allow no more."""
        client, now = _client_of(request), time.time()
        with self._guesses.editing() as guesses:
            failures, last = guesses.pop(client, (0, 0))
            wait = _wait_after(failures)
            if 0 < (left := last + wait - now) <= wait:
                raise HTTPException(429, f"Too many wrong passwords. Wait {left + 1:.0f} seconds.")
            if not (is_right := self._is_password(password)):
                guesses[client] = failures + 1, now
            for oldest in list(guesses)[:-_MOST_CLIENTS]:
                del guesses[oldest]
        if not is_right:
            raise HTTPException(401, "That is not the password.")

    def log_in(self, request: Request, response: Response, session: str | None = None) -> None:
        is_https = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        value = self.signer("session").sign(session or token_urlsafe(18)).decode()
        # Lax, so that the way back from a shop's approval page is logged in.
        response.set_cookie(
            COOKIE, value, path="/admin", secure=is_https, httponly=True, samesite="lax"
        )

    def log_out(self, session: str) -> None:
        with self._store.keys.editing() as keys:
            recent = {
                it: at
                for it, at in keys.get(_LOGOUTS, {}).items()
                if at > time.time() - _SESSION_SECONDS
            }
            keys[_LOGOUTS] = recent | {session: time.time()}

    def set_password(self, password: str, claim: str | None = None) -> None:
        """`claim` is the token of the one-time link, where nobody is logged in."""
        with self._store.keys.editing() as keys:
            if claim is not None and not hmac.compare_digest(_digest(claim), keys.get("claim", "")):
                raise RequestError(
                    "link", "has been used or replaced. `cartfill reset-password` prints a new one"
                )
            if len(password) < SHORTEST_PASSWORD:
                raise RequestError("password", f"needs at least {SHORTEST_PASSWORD} characters")
            keys.pop("claim", None)
            keys["password"] = _hashed(password, token_urlsafe(12))

    def _is_password(self, password: str) -> bool:
        if self.fixed:
            return hmac.compare_digest(password.encode(), self.fixed.encode())
        stored = self._store.keys.read().get("password", "")
        return hmac.compare_digest(_hashed(password, stored.partition(" ")[0]), stored)


def new_claim(store: Store) -> str:
    """Forget the password, and return the token with which a new one may be set once."""
    with store.keys.editing() as keys:
        keys.pop("password", None)
        keys["claim"] = _digest(token := token_urlsafe(24))
    return token


def require_session(given: str, session: str) -> None:
    if not hmac.compare_digest(given.encode(), session.encode()):
        raise HTTPException(403, "This form is not from your session. Reload its page.")


def _wait_after(failures: int) -> int:
    """In seconds."""
    beyond = failures - _FREE_GUESSES
    return 0 if beyond < 0 else min(2 ** min(beyond, 9), _LONGEST_WAIT)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _hashed(password: str, salt: str) -> str:
    digest = hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=2)
    return f"{salt} {digest.hex()}"


def _client_of(request: Request) -> str:
    """A proxy is believed only on a private network. One IPv6 client holds a whole /64."""
    client = request.client.host if request.client else ""
    with suppress(ValueError):
        if ip_address(client).is_private:
            client = request.headers.get("x-forwarded-for", client).rpartition(",")[2].strip()
        client = client.removeprefix("::ffff:")  # An IPv4 client of a socket that takes both.
        return str(ip_network((client, 64 if ":" in client else 32), strict=False))
    return client[:64]


def refuse_other_origins(request: Request) -> None:
    """A link from elsewhere may lead here, since no GET changes anything."""
    headers, origin = request.headers, request.headers.get("origin")
    if site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-mode") == "navigate"
        is_foreign = site not in ("same-origin", "none") and not is_link
    else:
        hosts = (headers.get("host"), headers.get("x-forwarded-host"))
        is_foreign = origin is not None and urlsplit(origin).netloc not in hosts
    if is_foreign:
        raise HTTPException(403, "The console takes no requests from other sites.")


async def read_up_to(request: Request, most: int) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > most:
            raise HTTPException(413, "This form is too large.")
    return body


async def read_form(request: Request) -> Form:
    body = await read_up_to(request, _LARGEST_FORM)
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
