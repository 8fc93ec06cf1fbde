"""Reading a Shopify shop, as an app of its owner's."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from cartfill.domain.catalog import Product
from cartfill.domain.markets import ShopProfile
from cartfill.errors import CartfillError
from cartfill.platforms.shop_api import (
    BusyError,
    Changes,
    DeniedError,
    Page,
    ShopApi,
    each_parsed,
    patiently,
)
from cartfill.platforms.shopify.markets import prices_of, profile_of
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
_NOTES_WITHOUT = {
    "read_all_orders": "Shopify gives only the last 60 days of orders without the scope"
    " read_all_orders. For the rest, add an order export.",
    "read_customers": "Without the scope read_customers, every shopper is a guest.",
    "read_markets": "Without the scope read_markets, its markets are not read.",
    "read_publications": "Without the scope read_publications, all is offered in every market.",
    "read_shipping": "Without the scope read_shipping, its thresholds are not read.",
}
_TURN_ON = "Turn on protected customer data for the app, under Settings, Access requests"
_ORDERS_DENIED = f"Shopify withholds the orders, so only products are read. {_TURN_ON}."
_EMAILS_DENIED = (
    f"Shopify withholds shoppers' emails, so orders are read without. {_TURN_ON}: Email."
)


class TooCostlyError(CartfillError):
    """One query may cost only so much."""


_FAULTS = {
    "ACCESS_DENIED": DeniedError,
    "MAX_COST_EXCEEDED": TooCostlyError,
    "INTERNAL_SERVER_ERROR": BusyError,
}


class Shopify(ShopApi):
    streams = ("products", "prices", "orders")
    _token, _expires_at, _page_size = "", 0.0, 50
    _are_emails_withheld = _are_customers_withheld = False

    @cached_property
    def _scopes(self) -> set[str]:
        granted = self._run("Scopes")["currentAppInstallation"]["accessScopes"]
        return {re.sub("^write_", "read_", scope["handle"]) for scope in granted}

    def check(self) -> list[str]:
        if missing := [scope for scope in _NEEDED_SCOPES if scope not in self._scopes]:
            raise CartfillError(
                f"the app lacks {' and '.join(missing)}; add that, and reinstall it"
            )
        notes = [note for scope, note in _NOTES_WITHOUT.items() if scope not in self._scopes]
        try:
            # Guests' orders deny nothing, so one order would be too few to tell.
            self._page_of(self._orders, None, None)
        except DeniedError as error:
            return [*notes, str(error)]
        return [*notes, _EMAILS_DENIED] if self._are_emails_withheld else notes

    def reach(self, stream: str) -> str | None:
        if stream == "prices":
            markets = self.profile().markets.items()
            return " ".join(sorted(f"{name}:{it.currency}" for name, it in markets)) or None
        return "all" if stream == "orders" and "read_all_orders" in self._scopes else None

    def profile(self) -> ShopProfile:
        return self._profile

    @cached_property
    def _profile(self) -> ShopProfile:
        markets, zones, cursor = [], [], None
        while "read_markets" in self._scopes:
            page = self._run("Markets", after=cursor)["markets"]
            markets += page["nodes"]
            if not (cursor := _next(page)):
                break
        if markets and "read_shipping" in self._scopes:
            with suppress(DeniedError):
                zones = self._run("DeliveryZones")["deliveryProfiles"]["nodes"]
        return profile_of(self._run("Shop")["shop"], markets, zones)

    def page(self, stream: str, since: float | None, cursor: str | None) -> Page:
        if stream == "prices":  # They cannot be asked for by their time.
            return Page(Changes(), None) if since else self._prices(cursor)
        if stream == "products":
            found = self._page_of(self._products, since, cursor)
            read_at = self.shop_time
            products = each_parsed(lambda it: self._whole(it, read_at), found["nodes"])
            return Page(Changes(list(products)), _next(found))
        found = self._page_of(self._orders, since, cursor)
        read = list(each_parsed(self._order, found["nodes"]))
        links = [link for _, links in read for link in links]
        return Page(Changes(orders=[order for order, _ in read], links=links), _next(found))

    def _page_of(self, ask: Callable[..., Json], since: float | None, cursor: str | None) -> Json:
        search = since and f"updated_at:>='{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}'"
        while True:
            try:
                return ask(first=self._page_size, after=cursor, search=search)
            except TooCostlyError:
                if self._page_size == 1:
                    raise
                self._page_size //= 2

    def _products(self, **asked: Any) -> Json:
        return self._run("Products", **asked)["products"]

    def _orders(self, **asked: Any) -> Json:
        if "read_customers" in self._scopes and not self._are_customers_withheld:
            with suppress(DeniedError):  # A denied field may take the whole reply with it.
                return self._run("Orders", withCustomers=True, **asked)["orders"]
            self._are_emails_withheld = self._are_customers_withheld = True
        try:
            return self._run("Orders", withCustomers=False, **asked)["orders"]
        except DeniedError:
            raise DeniedError(_ORDERS_DENIED) from None

    def _prices(self, cursor: str | None) -> Page:
        """The cursor is a market's place, and Shopify's own cursor within that market."""
        abroad = sorted(self._profile.markets.keys() - {self._profile.home})
        place, _, after = (cursor or "0").partition(" ")
        if int(place) >= len(abroad):
            return Page(Changes(), None)
        market = self._profile.markets[name := abroad[int(place)]]
        page = self._run(
            "MarketPrices",
            after=after or None,
            country=market.countries[0],
            withPublications="read_publications" in self._scopes,
        )["productVariants"]
        following = f"{place} {_next(page)}" if _next(page) else str(int(place) + 1)
        prices = prices_of(page["nodes"], market.currency)
        return Page(Changes(market_prices={name: prices}), following)

    def product(self, product_id: str) -> Product:
        node = self._run("OneProduct", id=f"gid://shopify/Product/{int(product_id)}")["product"]
        if node is None:
            return Product(product_id, self.shop_time)
        return self._whole(node | {"variants": node["more"]}, self.shop_time)

    def register_webhooks(self, url: str) -> list[str]:
        hooks = self._run("Webhooks")["webhookSubscriptions"]["nodes"]
        for topic in sorted(set(TOPICS) - {hook["topic"] for hook in hooks if hook["uri"] == url}):
            done = self._run("Subscribe", topic=topic, uri=url)["webhookSubscriptionCreate"]
            for error in done["userErrors"]:
                raise CartfillError(f"Shopify refused a webhook: {error['message']}")
        return []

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
            self._judge(error, body)
        return body["data"]

    def _judge(self, error: Json, body: Json) -> None:
        """Raises, unless the error is a denied field beside good data."""
        code, data = error.get("extensions", {}).get("code"), body.get("data")
        if code == "ACCESS_DENIED" and data and all(data.values()):
            self._are_emails_withheld |= "customer" in error.get("path", ["customer"])
            return
        if code == "THROTTLED":
            cost = body["extensions"]["cost"]
            lack = cost["requestedQueryCost"] - cost["throttleStatus"]["currentlyAvailable"]
            seconds = max(lack, 1) / cost["throttleStatus"]["restoreRate"]
            raise BusyError(f"{self.connection.address} keeps throttling us", seconds)
        raise _FAULTS.get(code, CartfillError)(f"Shopify refused a query: {error['message'][:200]}")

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
