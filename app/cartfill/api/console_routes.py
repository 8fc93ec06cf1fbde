"""The console's rights over HTTP, and the console itself."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from cartfill.api.bodies import KEYED, body_of, read_body
from cartfill.api.faults import Fault
from cartfill.api.keys import has_key, require_key
from cartfill.console.app import console_app
from cartfill.console.context import Console
from cartfill.domain.catalog import LONGEST_ID, ItemId
from cartfill.recommend.reply.explain import Explained, explain, unmatched_in
from cartfill.recommend.schemas import CartRequest
from cartfill.results.experiments import results_of
from cartfill.store.merchandising import Kind

_SECURED: dict[str, Any] = {"security": [{"key": []}]}
_Text = Annotated[str, Query(max_length=LONGEST_ID, pattern=r"^[^\x00]*$")]


class ExplainRequest(CartRequest):
    why_not: Annotated[list[ItemId], Field(max_length=50, fail_fast=True)] = Field(
        default_factory=list
    )
    """Items to explain, beside those that are suggested."""


class Undo(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    version: Annotated[int, Field(ge=0, lt=2**31)]
    """The one that was read, or 0 for something new. Any other is refused with 409."""


class Change(Undo):
    kind: Kind
    name: str
    value: dict[str, Any] | float | None
    """As in the settings file. null removes it."""


def add_console(app: FastAPI, console: Console) -> None:
    store, key = console.store, console.settings.console.api_key
    if (
        console.is_self_run
        or console.settings.console.password
        or store.keys.read().keys() & {"password", "claim"}
    ):
        app.mount("/admin", console_app(console))

    @app.get("/v1/catalog", responses=KEYED, openapi_extra=_SECURED)
    def read_catalog(
        request: Request,
        search: _Text = "",
        after: _Text = "",
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> dict[str, Any]:
        """Items by id. Pass `next` as `after` for more. `cost` needs the console's key."""
        require_key(request, "server.shop_key", console.settings.server.shop_key, key)
        found, currency = (
            store.catalog.search(search, after=after, most=limit + 1),
            console.snapshot.currency,
        )
        items = [item._asdict() for item in found[:limit]]
        for item in items:
            item |= {
                it: currency.text(currency.rounded(item[it]))
                for it in ("price", "cost")
                if item[it] is not None
            }
            if not has_key(request, key):
                del item["cost"]
        return {"items": items, "next": items[-1]["item_id"] if found[limit:] else None}

    async def authorise(request: Request) -> None:
        require_key(request, "console.api_key", key)

    router = APIRouter(
        prefix="/v1", dependencies=[Depends(authorise)], responses=KEYED | {409: {"model": Fault}}
    )

    @router.post("/explain", openapi_extra=body_of(ExplainRequest, is_keyed=True))
    async def explain_cart(request: Request) -> Explained:
        """A reply, with why each item is in it, and why others are not."""
        asked = ExplainRequest.model_validate_json(
            await read_body(request, console.settings.limits.body_bytes)
        )
        return await run_in_threadpool(explain, console.snapshot, asked, asked.why_not)

    @router.get("/merchandising", openapi_extra=_SECURED)
    def read_merchandising() -> dict[str, Any]:
        """What was changed here or in the console, what the settings file holds, and what matches nothing."""
        edits = store.merchandising.current().values(), store.merchandising.history(100)
        current, history = (
            [
                {
                    "version": it.number,
                    "kind": it.kind,
                    "name": it.name,
                    "value": it.value,
                    "at": it.at,
                }
                for it in each
            ]
            for each in edits
        )
        in_file = console.settings.model_dump(
            mode="json", include={"rules", "promotions", "experiment", "markets"}
        )
        problems = [
            {"name": name, "problem": problem}
            for name, problem in unmatched_in(console.snapshot, store.merchandising.profile())
        ]
        return {
            "current": current,
            "history": history,
            "settings_file": in_file,
            "problems": problems,
        }

    @router.put("/merchandising", openapi_extra=body_of(Change, is_keyed=True))
    async def change(request: Request) -> dict[str, int]:
        """Set or remove a promotion, a rule, a market, the margin weight or the experiment."""
        asked = Change.model_validate_json(
            await read_body(request, console.settings.limits.body_bytes)
        )
        return {"version": await run_in_threadpool(console.save, **asked.model_dump())}

    @router.post("/merchandising/undo", openapi_extra=body_of(Undo, is_keyed=True))
    async def undo(request: Request) -> dict[str, int]:
        """Take back the change that made this version."""
        asked = Undo.model_validate_json(
            await read_body(request, console.settings.limits.body_bytes)
        )
        return {"version": await run_in_threadpool(console.undo, asked.version)}

    @router.get("/results", openapi_extra=_SECURED)
    def results() -> dict[str, Any]:
        """As `cartfill results --json`."""
        return results_of(store, console.settings)

    app.include_router(router)
