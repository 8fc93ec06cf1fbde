"""What every page works with."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime
from time import monotonic, time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from cartfill.console.guard import HEADERS, Form, Guard
from cartfill.errors import CartfillError
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.snapshot import Snapshot
from cartfill.results.experiments import results_of
from cartfill.results.page import templates
from cartfill.settings import Settings
from cartfill.store.merchandising import checked_edit
from cartfill.store.models import Store

_PATIENCE_SECONDS = 0.15
# Results are worked out again only after this many times as long as they took.
_REST = 20


class Console:
    """Its methods are also the keyed API's."""

    def __init__(
        self, store: Store, settings: Settings, live: Callable[[], LiveSnapshot | None]
    ) -> None:
        self.store, self.settings, self.live = store, settings, live
        self.zone = ZoneInfo(settings.orders.timezone)
        self._worker = ThreadPoolExecutor(1)
        self._results: dict[str, Any] | None = None
        self._pending: Future[None] | None = None
        self._stale_at = 0.0

    @property
    def snapshot(self) -> Snapshot:
        if live := self.live():
            return live.snapshot
        raise CartfillError("there is no model yet; the overview has the first steps")

    def save(self, kind: str, name: str, value: Any, version: int) -> int:
        value = checked_edit(kind, name, value, self.settings, self.snapshot.currency)
        return self._applied(self.store.merchandising.save(kind, name, value, version))

    def undo(self, version: int) -> int:
        return self._applied(self.store.merchandising.undo(version))

    def results(self, is_outdated: bool = False) -> dict[str, Any] | None:
        """A page does not wait for a long count: it shows the last one, or none."""
        if (is_outdated or monotonic() >= self._stale_at) and not (
            self._pending and self._pending.running()
        ):
            self._pending = self._worker.submit(self._count)
        if self._pending and wait([self._pending], _PATIENCE_SECONDS).done:
            self._pending.result()
        return self._results

    def _count(self) -> None:
        start = monotonic()
        self._results = results_of(self.store, self.settings)
        self._stale_at = monotonic() + _REST * max(monotonic() - start - _PATIENCE_SECONDS, 0)

    def _applied(self, version: int) -> int:
        if live := self.live():
            live.refresh_catalog()
        return version


class Page:
    """One request of a logged-in merchant."""

    def __init__(self, request: Request) -> None:
        self.console: Console = request.app.state.console
        self.guard: Guard = request.app.state.guard
        self.request, self.session = request, self.guard.session(request)

    def show(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        done = self.request.query_params.get("done", "")
        common = {"csrf": self.session, "done": done, "when": self._when, "ago": _ago}
        return render(template, status, **common, **values)

    def _when(self, moment: float | str | datetime) -> str:
        at = datetime.fromtimestamp(_seconds(moment), self.console.zone)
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
