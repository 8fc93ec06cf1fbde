"""The routes by which a shop tells of its orders, products and customers."""

import logging
from typing import Annotated, Any

from fastapi import BackgroundTasks, FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from cartfill.api.bodies import KEYED, body_of, read_body
from cartfill.api.keys import has_key, require_key
from cartfill.api.watcher import Watcher
from cartfill.domain.catalog import ItemId, Text
from cartfill.domain.orders import Order
from cartfill.errors import CartfillError, RequestError
from cartfill.platforms import PLATFORMS, connecting, sync
from cartfill.platforms.platform import Platform
from cartfill.platforms.shop_api import Connection
from cartfill.platforms.webhooks import is_signed, read_webhook

log = logging.getLogger("cartfill.serving")


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class OrderBatch(_Body):
    orders: Annotated[list[Order], Field(fail_fast=True)]


class Erasure(_Body):
    customer_ids: Annotated[list[ItemId], Field(min_length=1, max_length=1000, fail_fast=True)]


class PluginConnection(_Body):
    address: Text
    key: Text
    secret: Text
    public_url: Text


class Logged(TypedDict):
    received: int
    changed: int


def add_shop_routes(app: FastAPI, watcher: Watcher) -> None:
    store, largest = watcher.store, watcher.settings.limits.catalog_body_bytes

    async def keyed_body(request: Request) -> bytes:
        require_key(request, "server.shop_key", watcher.settings.server.shop_key)
        return await read_body(request, largest)

    def log_orders(body: bytes) -> Logged:
        orders = OrderBatch.model_validate_json(body).orders
        return {"received": len(orders), "changed": store.orders.add(orders)}

    @app.post("/v1/orders", responses=KEYED, openapi_extra=body_of(OrderBatch, is_keyed=True))
    async def post_orders(request: Request) -> Logged:
        """Orders, or later states of them. They are on disk when this answers. One bad order refuses all."""
        return await run_in_threadpool(log_orders, await keyed_body(request))

    @app.post("/v1/customers/erase", responses=KEYED, openapi_extra=body_of(Erasure, is_keyed=True))
    async def erase(request: Request) -> dict[str, int]:
        """Forget customers for good. Their orders stay, as a guest's."""
        customer_ids = Erasure.model_validate_json(await keyed_body(request)).customer_ids
        if not store.customers.secret:
            raise HTTPException(403, "no customer is stored while customers.secret is unset")
        await run_in_threadpool(store.customers.erase, customer_ids)
        if watcher.live:
            await run_in_threadpool(watcher.live.refresh_shoppers)
        return {"erased": len(customer_ids)}

    @app.post("/v1/connect/woocommerce", include_in_schema=False)
    async def connect(request: Request) -> dict[str, Any]:
        """For the WordPress plugin, which hands over a key that it has made."""
        if not has_key(request, watcher.settings.server.shop_key):
            raise HTTPException(401, "that is not this server's shop key")
        given = PluginConnection.model_validate_json(await keyed_body(request)).model_dump()
        try:
            notes = await run_in_threadpool(connecting.connect, store, "woocommerce", **given)
        except CartfillError as error:
            raise RequestError("address", str(error)) from None
        keys = [key.get_secret_value() for key in watcher.settings.customers.signing_keys]
        return {"notes": notes, "signing_key": next(iter(keys), None)}

    def take_webhook(
        platform: Platform, request: Request, body: bytes, later: BackgroundTasks
    ) -> None:
        shop = connecting.connection_of(store)
        if not (shop and shop.platform == platform.name and is_signed(shop, request.headers, body)):
            raise HTTPException(401, "the signature is not the connected shop's")
        changes = read_webhook(platform, request.headers, body)
        sync.apply(store, changes)
        if changes.to_read_again:
            later.add_task(read_again, shop, changes.to_read_again)

    def read_again(shop: Connection, product_id: str) -> None:
        try:
            sync.read_product_again(store, shop, product_id)
        except CartfillError as error:
            log.warning("A product waits for the next sync: %s", error)

    @app.post("/v1/webhooks/{platform}", include_in_schema=False)
    async def webhook(platform: str, request: Request, later: BackgroundTasks) -> None:
        body = await read_body(request, largest)
        if platform not in PLATFORMS:
            raise RequestError("platform", f"must be one of {', '.join(PLATFORMS)}")
        if not PLATFORMS[platform].is_ping(body):
            await run_in_threadpool(take_webhook, PLATFORMS[platform], request, body, later)
