"""Reading a Shopify shop, as an app of its owner's."""

import re
import time
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from cartfill.domain.catalog import Product
from cartfill.errors import CartfillError
from cartfill.platforms.shop_api import BusyError, Changes, Page, ShopApi, each_parsed, patiently
from cartfill.platforms.shopify.payloads import (
    Json,
    as_rest_order,
    as_rest_product,
    order_of,
    product_of,
)

VERSION = "2026-07"
OPERATIONS = Path(__file__).with_name("admin.graphql").read_text(encoding="utf-8")
TOPICS = "ORDERS_CREATE ORDERS_UPDATED PRODUCTS_CREATE PRODUCTS_UPDATE PRODUCTS_DELETE".split()
_NEEDED_SCOPES = ("read_products", "read_orders")


class TooCostlyError(CartfillError):
    """One query may cost only so much."""


class Shopify(ShopApi):
    _token, _expires_at, _page_size = "", 0.0, 50

    @cached_property
    def _scopes(self) -> set[str]:
        granted = self._run("Scopes")["currentAppInstallation"]["accessScopes"]
        return {re.sub("^write_", "read_", scope["handle"]) for scope in granted}

    def check(self) -> list[str]:
        if missing := [scope for scope in _NEEDED_SCOPES if scope not in self._scopes]:
            raise CartfillError(
                f"the app lacks {' and '.join(missing)}; add that, and reinstall it"
            )
        notes = {
            "read_all_orders": "Shopify gives only the last 60 days of orders without the scope"
            " read_all_orders. For the rest, name an order export in `train` and `nightly`.",
            "read_customers": "Without the scope read_customers, every shopper is a guest.",
        }
        return [note for scope, note in notes.items() if scope not in self._scopes]

    def page(self, stream: str, since: float | None, cursor: str | None) -> Page:
        search = since and f"updated_at:>='{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}'"
        asked: Json = {"first": self._page_size, "after": cursor, "search": search}
        if stream == "orders":
            asked["withCustomers"] = "read_customers" in self._scopes
        try:
            found = self._run(stream.title(), **asked)[stream]
        except TooCostlyError:
            if self._page_size == 1:
                raise
            self._page_size //= 2
            return self.page(stream, since, cursor)
        if stream == "products":
            read_at = self.shop_time
            changes = Changes(
                list(each_parsed(lambda it: self._whole(it, read_at), found["nodes"]))
            )
        else:
            read = list(each_parsed(self._order, found["nodes"]))
            links = [link for _, links in read for link in links]
            changes = Changes(orders=[order for order, _ in read], links=links)
        return Page(changes, _next(found))

    def product(self, product_id: str) -> Product:
        node = self._run("OneProduct", id=f"gid://shopify/Product/{int(product_id)}")["product"]
        if node is None:
            return Product(product_id, self.shop_time)
        return self._whole(node | {"variants": node["more"]}, self.shop_time)

    def register_webhooks(self, url: str) -> None:
        hooks = self._run("Webhooks")["webhookSubscriptions"]["nodes"]
        for topic in sorted(set(TOPICS) - {hook["topic"] for hook in hooks if hook["uri"] == url}):
            done = self._run("Subscribe", topic=topic, uri=url)["webhookSubscriptionCreate"]
            for error in done["userErrors"]:
                raise CartfillError(f"Shopify refused a webhook: {error['message']}")

    def _whole(self, node: Json, read_at: float) -> Product:
        page = node["variants"]
        while cursor := _next(page):
            page = self._run("OneProduct", id=node["id"], variantsAfter=cursor)["product"]["more"]
            node["variants"]["nodes"] += page["nodes"]
        return product_of(as_rest_product(node), read_at)

    def _order(self, node: Json) -> Any:
        page = node["lineItems"]
        while cursor := _next(page):
            page = self._run("MoreLines", id=node["id"], after=cursor)["order"]["lineItems"]
            node["lineItems"]["nodes"] += page["nodes"]
        return order_of(as_rest_order(node))

    @patiently
    def _run(self, operation: str, **variables: Any) -> Json:
        if time.monotonic() >= self._expires_at:
            self._log_in()
        address = self.connection.address
        reply = self._send(
            "POST",
            f"{address}/admin/api/{VERSION}/graphql.json",
            json={"query": OPERATIONS, "operationName": operation, "variables": variables},
            headers={"x-shopify-access-token": self._token},
        )
        if reply.status_code == 401:
            self._expires_at = 0
            raise BusyError(f"{address} refused the app's token", 0)
        if not reply.is_success:
            raise CartfillError(f"{address} answered {reply.status_code}")
        body = reply.json()
        for error in body.get("errors", []):
            code = error.get("extensions", {}).get("code")
            if code == "THROTTLED":
                cost = body["extensions"]["cost"]
                lack = cost["requestedQueryCost"] - cost["throttleStatus"]["currentlyAvailable"]
                seconds = max(lack, 1) / cost["throttleStatus"]["restoreRate"]
                raise BusyError(f"{address} keeps throttling us", seconds)
            kind = {"MAX_COST_EXCEEDED": TooCostlyError, "INTERNAL_SERVER_ERROR": BusyError}
            raise kind.get(code, CartfillError)(
                f"Shopify refused a query: {error['message'][:200]}"
            )
        return body["data"]

    def _log_in(self) -> None:
        address, key, secret = self.connection.address, self.connection.key, self.connection.secret
        form = {"grant_type": "client_credentials", "client_id": key, "client_secret": secret}
        reply = self._send("POST", f"{address}/admin/oauth/access_token", data=form)
        if not reply.is_success:
            raise CartfillError(
                f"{address} refused the client id and secret; is the app installed?"
            )
        self._token = reply.json()["access_token"]
        self._expires_at = time.monotonic() + 0.9 * reply.json().get("expires_in", 86_400)


def _next(page: Json) -> str | None:
    return page["pageInfo"]["endCursor"] if page["pageInfo"]["hasNextPage"] else None
