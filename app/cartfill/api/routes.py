"""The routes under /v1."""

import hmac
from typing import Annotated, Any

import orjson
from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from cartfill.api import metrics
from cartfill.api.faults import Fault
from cartfill.api.watcher import Watcher
from cartfill.domain.catalog import LONGEST_ID, ItemUpdate, check_prices
from cartfill.errors import CartfillError, RequestError
from cartfill.recommend.answer import answer
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.schemas import CartLine, CartRequest, Reply
from cartfill.settings import Settings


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


def add_routes(app: FastAPI, watcher: Watcher, settings: Settings) -> None:
    limits = settings.limits
    faults: dict[int | str, Any] = {status: {"model": Fault} for status in (413, 422, 503)}

    def answered(asked: CartRequest, request: Request) -> Response:
        reply = answer(ready(watcher).snapshot, asked, request.scope["request_id"])
        metrics.count_answer(reply, len(asked.cart))
        return Response(orjson.dumps(reply), media_type="application/json")

    # An answer takes less time than a hop to a thread, so these run on the event loop. Bodies go
    # straight to pydantic, which refuses deep nesting and lone surrogates as it parses.
    @app.post(
        "/v1/recommendations",
        response_model=Reply,
        responses=faults,
        openapi_extra=_body_of(CartRequest),
    )
    async def recommendations(request: Request) -> Response:
        """A cart's best companions, or the items and bundles that close its gap."""
        return answered(
            CartRequest.model_validate_json(await read_body(request, limits.body_bytes)), request
        )

    @app.get("/v1/companions", response_model=Reply, responses=faults)
    async def companions(
        request: Request,
        item_id: Annotated[str, Query(min_length=1, max_length=LONGEST_ID)],
        top_n: Annotated[int, Query(ge=1)] = 10,
    ) -> Response:
        """The best companions of one item, for its page."""
        if unknown := request.query_params.keys() - {"item_id", "top_n"}:
            raise RequestError(min(unknown)[:80], "unknown key")
        return answered(CartRequest(cart=[CartLine(item_id=item_id)], top_n=top_n), request)

    @app.patch(
        "/v1/catalog",
        responses=faults | {401: {"model": Fault}, 403: {"model": Fault}},
        openapi_extra=_body_of(CatalogPatch) | {"security": [{"key": []}]},
    )
    async def patch_catalog(request: Request) -> Patched:
        """Change prices, stock and details, or add items. One bad row refuses them all."""
        _authorise(request, settings)
        return await run_in_threadpool(
            _patch, watcher, await read_body(request, limits.catalog_body_bytes)
        )


async def read_body(request: Request, limit: int) -> bytes:
    """A body over the limit is refused before it is read, where its length is declared."""
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    if declared <= limit:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                break
    if max(declared, len(body)) > limit:
        raise HTTPException(413, f"the body is over {limit:,} bytes")
    return bytes(body)


def _body_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _authorise(request: Request, settings: Settings) -> None:
    if settings.server.api_key is None:
        raise HTTPException(403, "catalog updates are off until server.api_key is set")
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    expected = settings.server.api_key.get_secret_value().encode()
    if not (hmac.compare_digest(key.encode("latin-1"), expected) and scheme.lower() == "bearer"):
        detail = "send the key as `Authorization: Bearer KEY`"
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _patch(watcher: Watcher, body: bytes) -> Patched:
    updates, live = CatalogPatch.model_validate_json(body).items, ready(watcher)
    for place, reason in check_prices(updates, live.snapshot.currency):
        raise RequestError(f"items.{place}.price", reason)
    with watcher.store.catalog.writing([update.item_id for update in updates]) as catalog:
        added = catalog.patch(updates)
    live.refresh_catalog()
    return {"updated": len(updates), "added": added, "revision": catalog.revision}
