"""The routes under /v1."""

from functools import partial
from typing import Annotated, cast

import orjson
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from cartfill.api import metrics
from cartfill.api.bodies import FAULTS, KEYED, body_of, read_body
from cartfill.api.keys import has_key, require_key
from cartfill.api.measuring import answer_visitor
from cartfill.api.origins import is_allowed
from cartfill.api.shortcut import Shortcut
from cartfill.api.watcher import Watcher
from cartfill.domain.catalog import LONGEST_ID, ItemUpdate, check_prices
from cartfill.domain.orders import VisitorId
from cartfill.errors import CartfillError, RequestError
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.schemas import CartLine, CartRequest, Reply


class CatalogPatch(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    items: Annotated[list[ItemUpdate], Field(fail_fast=True)]


class Patched(TypedDict):
    updated: int
    added: list[str]
    revision: int


def ready(watcher: Watcher) -> LiveSnapshot:
    if watcher.live is None:
        raise CartfillError("no model is loaded yet")
    return watcher.live


def add_routes(app: FastAPI, watcher: Watcher) -> None:
    limits = watcher.settings.limits

    def answered(asked: CartRequest, request: Request) -> Response:
        is_trusted = partial(has_key, request, watcher.settings.server.shop_key)
        if asked.customer_id and not is_trusted():
            detail = "customer_id needs server.shop_key; a browser sends customer_token"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        snapshot, request_id = ready(watcher).snapshot, request.scope["request_id"]
        origin = request.scope.get("origin")
        is_widget = origin and is_allowed(watcher, origin)
        try:
            reply = answer_visitor(snapshot, watcher.recorder, asked, request_id, is_trusted)
        except RequestError as error:
            if origin and is_widget and error.field in ("promotion", "rate"):
                watcher.sightings.note("refused", origin, str(error))
            raise
        if origin and is_widget:
            watcher.sightings.note("answered", origin, asked.promotion or "")
        metrics.count_answer(reply, len(asked.cart))
        return Response(orjson.dumps(reply), media_type="application/json")

    # An answer takes less time than a hop to a thread, so these run on the event loop. Bodies go
    # straight to pydantic, which refuses deep nesting and lone surrogates as it parses.
    @app.post(
        "/v1/recommendations",
        response_model=Reply,
        responses=FAULTS,
        openapi_extra=body_of(CartRequest),
    )
    async def recommendations(request: Request) -> Response:
        """A cart's best companions, or the items and bundles that close its gap."""
        return answered(
            CartRequest.model_validate_json(await read_body(request, limits.body_bytes)), request
        )

    app.add_middleware(Shortcut, route=cast(APIRoute, app.routes[-1]))

    @app.get("/v1/companions", response_model=Reply, responses=FAULTS)
    async def companions(
        request: Request,
        item_id: Annotated[str, Query(min_length=1, max_length=LONGEST_ID)],
        top_n: Annotated[int, Query(ge=1)] = 10,
        visitor_id: VisitorId | None = None,
    ) -> Response:
        """The best companions of one item, for its page."""
        if unknown := request.query_params.keys() - {"item_id", "top_n", "visitor_id"}:
            raise RequestError(min(unknown)[:80], "unknown key")
        return answered(
            CartRequest(
                cart=[CartLine(item_id=item_id)],
                top_n=top_n,
                visitor_id=visitor_id,
                placement="product",
            ),
            request,
        )

    @app.patch(
        "/v1/catalog",
        responses=KEYED,
        openapi_extra=body_of(CatalogPatch, is_keyed=True),
    )
    async def patch_catalog(request: Request) -> Patched:
        """Change prices, stock and details, or add items. One bad row refuses them all."""
        server = watcher.settings.server
        require_key(request, "server.api_key", server.api_key, server.shop_key)
        return await run_in_threadpool(
            _patch, watcher, await read_body(request, limits.catalog_body_bytes)
        )


def _patch(watcher: Watcher, body: bytes) -> Patched:
    updates, live = CatalogPatch.model_validate_json(body).items, ready(watcher)
    for place, reason in check_prices(updates, live.snapshot.currency):
        raise RequestError(f"items.{place}.price", reason)
    with watcher.store.catalog.writing([update.item_id for update in updates]) as catalog:
        added = catalog.patch(updates)
    live.refresh_catalog()
    return {"updated": len(updates), "added": added, "revision": catalog.revision}
