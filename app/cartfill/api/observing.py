"""A request id, a timing and a log line for each request."""

import asyncio
import logging
import re
from collections.abc import Awaitable
from functools import cache
from random import Random
from time import perf_counter

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cartfill.api.faults import fault_reply
from cartfill.api.metrics import REQUEST_SECONDS

log = logging.getLogger("cartfill.serving")
_random = Random()
_is_request_id = re.compile(rb"[\w.:-]{1,128}").fullmatch


@cache
def _timer(route: str, status: int) -> Histogram:
    return REQUEST_SECONDS.labels(route, status)


class Observing:
    """Logs the route's pattern and never the URL, a header or the body: they may hold secrets."""

    def __init__(self, app: ASGIApp, log_everything: bool) -> None:
        self._app, self._log_everything = app, log_everything

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = perf_counter(), 500
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = (
            given.decode() if given and _is_request_id(given) else _random.randbytes(8).hex()
        )
        scope["request_id"] = request_id

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            return send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        except asyncio.CancelledError:  # A shutdown gave up waiting for the body.
            if status == 500:
                await fault_reply(503, "the server is shutting down")(scope, receive, send_with_id)
            return None
        finally:
            seconds, route = perf_counter() - start, getattr(scope.get("route"), "path", "other")
            _timer(route, status).observe(seconds)
            if route != "/readyz" and (status >= 400 or self._log_everything):
                facts = {"request_id": request_id, "method": scope["method"], "route": route}
                facts |= {"status": status, "milliseconds": round(seconds * 1000, 2)}
                log.log(logging.ERROR if status >= 500 else logging.INFO, "request", extra=facts)
