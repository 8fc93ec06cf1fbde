"""One request of a logged-in owner."""

from datetime import UTC, datetime
from time import time
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from cartfill.console.context import Console
from cartfill.console.forms import local_time
from cartfill.console.guard import HEADERS, Form, Guard
from cartfill.results.page import templates

_LAST_SECOND = datetime(9999, 12, 31, tzinfo=UTC).timestamp()
_OUTCOMES = {
    "published": "Went well",
    "unchanged": "Nothing new",
    "held": "Held back",
    "rejected": "Rejected",
    "failed": "Failed",
}


class Page:
    def __init__(self, request: Request) -> None:
        self.console: Console = request.app.state.console
        self.guard: Guard = request.app.state.guard
        self.request, self.session = request, self.guard.session(request)

    def show(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        common = {
            "csrf": self.session,
            "done": self.request.query_params.get("done", ""),
            "outcomes": _OUTCOMES,
            "when": self._when,
            "ago": _ago,
            "job": self.console.jobs.status(),
        }
        return render(template, status, **common | values)

    @property
    def address(self) -> str:
        """This server's, as the shop is to reach it."""
        headers, url = self.request.headers, self.request.url
        seen = f"{headers.get('x-forwarded-proto', url.scheme)}://{headers.get('x-forwarded-host', url.netloc)}"
        return (self.console.settings.server.public_url or seen).rstrip("/")

    def _when(self, moment: float | str | datetime) -> str:
        seconds = min(max(_seconds(moment), 0), _LAST_SECOND)
        at = local_time(datetime.fromtimestamp(seconds, UTC), self.console.zone)
        return f"{at.day} {at:%b %Y, %H:%M}"


Visit = Annotated[Page, Depends(Page)]


async def _posted(page: Visit) -> Form:
    return await page.guard.form(page.request, page.session)


Posted = Annotated[Form, Depends(_posted)]


def render(template: str, status: int, **values: Any) -> HTMLResponse:
    return HTMLResponse(templates.get_template(template).render(**values), status, HEADERS)


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(f"/admin/{path}", 303, HEADERS)


def _seconds(moment: float | str | datetime) -> float:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment.timestamp() if isinstance(moment, datetime) else moment


def _ago(moment: float | str | datetime) -> str:
    seconds = time() - _seconds(moment)
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if (count := int(seconds // size)) > 0:
            return f"{count:,} {unit}{'s' * (count > 1)} ago"
    return "just now"
