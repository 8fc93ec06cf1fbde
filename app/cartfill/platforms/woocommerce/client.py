"""Reading a WooCommerce shop."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

import httpx
from babel.numbers import is_currency
from oauthlib import oauth1

from cartfill.domain.catalog import Product
from cartfill.domain.markets import ShopProfile
from cartfill.domain.orders import Order
from cartfill.errors import CartfillError
from cartfill.platforms.shop_api import MALFORMED, Changes, Page, ShopApi, each_parsed, patiently
from cartfill.platforms.woocommerce.payloads import Json, has_variations, order_of, product_of

_PAGE = 100
_PORTS = (None, 80, 443, 8080)
# Without these, it lists only the role `customer`, and WPML only one language.
_FILTERS: dict[str, Json] = {
    "customers": {"role": "all"},
    "products": {"lang": "all"},
    "trashed orders": {"status": "trash"},
}
_QUERY_DROPPED = (
    " drops the query string of requests to /wp-json/. Ask its host to pass it on; with nginx,"
    " try_files must end in /index.php?$args"
)
_CACHED = (
    " answers with another page than we asked for. Its host or a cache drops the query string, or a"
    " part of it; have /wp-json/ left out of the cache, and its requests passed on whole"
)
_PHP_NOTICE = re.compile(r"(Notice|Warning|Deprecated|Fatal error|database error)(</\w+>)?:")
_HOLDS_JSON = re.compile(r'\[\{"id":|\{"(id|code)":|\[\]\s*$')
_TOPICS = [
    f"{resource}.{event}"
    for resource in ("order", "product")
    for event in ("created", "updated", "deleted", "restored")
]


class _PageRead(NamedTuple):
    stream: str
    offset: int
    ids: list[int]


class _NoSuchRecordError(CartfillError):
    """The API works, and has no record of this id."""


def approval_url(address: str, ticket: str, return_url: str, callback_url: str) -> str:
    asked = {"app_name": "cartfill", "scope": "read_write", "user_id": ticket}
    asked |= {"return_url": return_url, "callback_url": callback_url}
    return str(httpx.URL(f"{address}/wc-auth/v1/authorize", params=asked))


class WooCommerce(ShopApi):
    streams = ("products", "customers", "orders", "trashed orders")
    _has_basic_auth = True
    _last_page = _PageRead("", 0, [])

    def check(self) -> list[str]:
        for route in ("products", "orders"):
            self._probe(route)
        return []

    def _probe(self, route: str) -> None:
        """It fails where the query is dropped. Where a cache ignores that, its bare id comes back later."""
        self._call("GET", route, per_page=1, _fields="id")

    def page(self, stream: str, since: float | None, cursor: str | None) -> Page:
        if stream == "customers" and since:  # It cannot be asked which have changed.
            return Page(Changes(), None)
        # A deletion moves later records forward, so each page starts at the last record read.
        offset, last_id = map(int, (cursor or "0 0").split())
        found, total = self._records(stream, since, offset)
        if offset and not (found and found[0]["id"] <= last_id):
            return Page(Changes(), f"{max(offset - _PAGE + 1, 0)} {last_id}", total)
        records = [record for record in found if record["id"] > last_id]
        if stream == "products":
            read_at = self.shop_time
            changes = Changes(list(each_parsed(lambda it: self._whole(it, read_at), records)))
        elif stream == "customers":
            changes = Changes(links=[(record["email"], str(record["id"])) for record in records])
        else:
            changes = Changes(orders=list(each_parsed(self._order, records)))
        if len(found) < 2 or (total is not None and offset + len(found) >= total):
            return Page(changes, None, total)
        return Page(changes, f"{offset + len(found) - 1} {max(found[-1]['id'], last_id)}", total)

    def _records(
        self, stream: str, since: float | None, offset: int
    ) -> tuple[list[Json], int | None]:
        """A page by id, and the total if the host passes it on. Raises if it is not the page asked for."""
        route, before = stream.split()[-1], self._last_page
        if stream != before.stream:
            self._probe(route)
        query: Json = {"per_page": _PAGE, "offset": offset, "orderby": "id", "order": "asc"}
        if since:
            after = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S")
            query |= {"modified_after": after, "dates_are_gmt": "true"}
        found, headers = self._call("GET", route, **query, **_FILTERS.get(stream, {}))
        total = int(headers["x-wp-total"]) if "x-wp-total" in headers else None
        ids = [record["id"] for record in found]
        self._last_page = _PageRead(stream, offset, ids)
        is_repeat = (stream, ids) == (before.stream, before.ids) and offset > before.offset
        is_probes = found and found[0].keys() <= {"id", "_links"}
        if (is_repeat and ids[1:]) or is_probes:
            raise CartfillError(self.connection.address + _CACHED)
        if ids != sorted(ids) and total != len(ids):  # The cursor would skip records.
            raise CartfillError(
                f"{self.connection.address} does not list its {route} by id, as we ask. A plugin"
                " that sorts posts does that; have it leave the REST API alone"
            )
        return found, total

    def product(self, product_id: str) -> Product:
        return self._whole(self._call("GET", f"products/{int(product_id)}")[0], self.shop_time)

    def register_webhooks(self, url: str) -> list[str]:
        """Also turns on again those that WooCommerce gave up on while we were down."""
        id_of = {hook["topic"]: hook["id"] for hook in self._webhooks()}
        fields = {"delivery_url": url, "secret": self.connection.webhook_secret, "status": "active"}
        batch = {
            "update": [fields | {"id": id_of[topic]} for topic in _TOPICS if topic in id_of],
            "create": [
                fields | {"topic": topic, "name": f"cartfill {topic}"}
                for topic in _TOPICS
                if topic not in id_of
            ],
        }
        done, _ = self._call("POST", "webhooks/batch", batch)
        for hook in (hook for hooks in done.values() for hook in hooks if "error" in hook):
            raise CartfillError(f"WooCommerce refused a webhook: {hook['error']['code']}")
        if httpx.URL(url).port in _PORTS:
            return []
        return [
            f"WordPress calls no port but 80, 443 and 8080, so its webhooks will not reach {url}."
            " Put cartfill behind HTTPS. Until then, changes arrive with each sync."
        ]

    def webhooks_have_lapsed(self) -> bool:
        is_reachable = httpx.URL(self.connection.public_url or "").port in _PORTS
        return is_reachable and any(it["status"] == "disabled" for it in self._webhooks())

    def deleted_among(self, order_ids: Sequence[str]) -> Iterator[str]:
        numbers = [order_id for order_id in order_ids if order_id.isdecimal()]
        for start in range(0, len(numbers), _PAGE):
            asked = numbers[start : start + _PAGE]
            found, _ = self._call(
                "GET", "orders", include=",".join(asked), per_page=_PAGE, _fields="id"
            )
            for order_id in sorted(set(asked).difference(str(order["id"]) for order in found)):
                try:
                    self._call("GET", f"orders/{order_id}")
                except _NoSuchRecordError:
                    yield order_id

    def profile(self) -> ShopProfile:
        address, currency = httpx.URL(self.connection.address), ""
        with suppress(CartfillError, *MALFORMED):  # The owner is asked for what it does not say.
            currency = self._call("GET", "data/currencies/current")[0]["code"]
        origin = f"{address.scheme}://{address.netloc.decode()}"
        return ShopProfile(currency=currency if is_currency(currency) else None, origin=origin)

    def _webhooks(self) -> list[Json]:
        hooks, _ = self._call("GET", "webhooks", per_page=_PAGE, search="cartfill")
        return [hook for hook in hooks if hook["name"].startswith("cartfill ")]

    def _order(self, order: Json) -> Order:
        """Only a refund's own record says how much of it was for shipping."""
        if order.get("refunds") and order["status"] != "refunded" and order.get("shipping_lines"):
            with suppress(_NoSuchRecordError):
                refunds, _ = self._call("GET", f"orders/{int(order['id'])}/refunds", per_page=_PAGE)
                order = order | {"refunds": [it | {"total": it["amount"]} for it in refunds]}
        return order_of(order)

    def _whole(self, product: Json, read_at: float) -> Product:
        variations: list[Json] = []
        for number in count(1) if has_variations(product) else ():
            route = f"products/{int(product['id'])}/variations"
            found, headers = self._call("GET", route, per_page=_PAGE, page=number)
            if found and found[0] in variations:
                raise CartfillError(self.connection.address + _QUERY_DROPPED)
            variations += found
            pages = int(headers.get("x-wp-totalpages", number + (len(found) == _PAGE)))
            if not found or number >= pages:
                break
        return product_of(product, variations, read_at)

    @patiently
    def _call(
        self, method: str, route: str, body: Json | None = None, **query: Any
    ) -> tuple[Any, httpx.Headers]:
        address, key, secret = self.connection.address, self.connection.key, self.connection.secret
        url = str(httpx.URL(f"{address}/wp-json/wc/v3/{route}", params=query))
        reply = None
        if address.startswith("https:") and self._has_basic_auth:
            reply = self._send(method, url, json=body, auth=(key, secret))
        if reply is None or reply.status_code == 401:
            # Without HTTPS, or where the host drops `Authorization`, WooCommerce takes a signature.
            signer = oauth1.Client(
                key, secret, signature_method="HMAC-SHA256", signature_type="QUERY"
            )
            reply = self._send(method, signer.sign(url, method)[0], json=body)
            self._has_basic_auth = not reply.is_success
        found = self._read(reply, method)
        if isinstance(found, list) and len(found) > query.get("per_page", _PAGE):
            raise CartfillError(address + _QUERY_DROPPED)
        return found, reply.headers

    def _read(self, reply: httpx.Response, method: str) -> Any:
        address, status = self.connection.address, reply.status_code
        try:
            found = reply.json()
        except ValueError:
            found = None
        code = found.get("code", "") if isinstance(found, dict) and not reply.is_success else ""
        if found is None and (fault := _fault_of_host(reply)):
            raise CartfillError(f"{address} {fault}")
        if status == 401 and code == "woocommerce_rest_cannot_view":  # It saw no signature.
            raise CartfillError(address + _QUERY_DROPPED)
        if status in (401, 403):
            right = "Read" if method == "GET" else "Read/Write"
            raise CartfillError(
                f"{address} refused the key; it must be a REST API key with {right}"
            )
        if status == 404 and code.endswith("invalid_id"):
            raise _NoSuchRecordError(f"{address} has no such record")
        if not reply.is_success or found is None:
            raise CartfillError(
                f"{address} has no WooCommerce API at /wp-json/ (status {status});"
                " check the address, and that its permalinks are not Plain"
            )
        return found


def _fault_of_host(reply: httpx.Response) -> str | None:
    """Why a reply is no JSON, where it shows."""
    if reply.status_code in (401, 403) and not _HOLDS_JSON.search(reply.text):
        return (
            f"turns us away before WooCommerce sees the key (status {reply.status_code}). Have its"
            " firewall, security plugin or site password let /wp-json/wc/ through"
        )
    if _PHP_NOTICE.search(reply.text[:2000] + reply.text[-2000:]):
        return (
            "prints a PHP notice beside its data. Turn off display_errors in PHP, and"
            " WP_DEBUG_DISPLAY in wp-config.php"
        )
    if _HOLDS_JSON.search(reply.text) and not re.match(r"(?i)\s*<(!doctype|html)", reply.text):
        return "prints other text beside its data. Turn plugins off in turn to find which one does"
    return None
