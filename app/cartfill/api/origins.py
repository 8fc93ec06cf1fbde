"""Which pages may ask for suggestions."""

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from cartfill.api.watcher import Watcher


def is_allowed(watcher: Watcher, origin: str) -> bool:
    """The settings' origins, and the connected shop's own."""
    listed = watcher.settings.server.cors_origins
    return origin in listed or "*" in listed or origin == watcher.shop_origin


class Origins(CORSMiddleware):
    """Its list changes while the server runs."""

    def __init__(self, app: ASGIApp, watcher: Watcher) -> None:
        everyone = ["*"] * ("*" in watcher.given.server.cors_origins)
        super().__init__(app, allow_origins=everyone, allow_methods=["GET", "POST"])
        self._watcher = watcher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin = (headers := dict(scope.get("headers", ()))).get(b"origin")
        if origin is None or not scope["path"].startswith("/v1/"):
            return await self.app(scope, receive, send)
        scope["origin"] = text = origin.decode("latin-1")
        is_ours = text.partition("://")[2] == headers.get(b"host", b"").decode("latin-1")
        if not (
            is_ours
            or headers.get(b"sec-fetch-site") == b"same-origin"
            or self.is_allowed_origin(text)
        ):
            self._watcher.sightings.note("foreign", text)
        return await super().__call__(scope, receive, send)

    def is_allowed_origin(self, origin: str) -> bool:
        return is_allowed(self._watcher, origin)
