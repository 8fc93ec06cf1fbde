"""Reading a WooCommerce shop."""

from datetime import UTC, datetime
from itertools import count
from typing import Any

import httpx
from oauthlib import oauth1

from cartfill.domain.catalog import Product
from cartfill.errors import CartfillError
from cartfill.platforms.shop_api import Changes, Page, ShopApi, each_parsed, patiently
from cartfill.platforms.woocommerce.payloads import Json, has_variations, order_of, product_of

_PAGE = 100
_TOPICS = [
    f"{resource}.{event}"
    for resource in ("order", "product")
    for event in ("created", "updated", "deleted", "restored")
]


class WooCommerce(ShopApi):
    streams = ("products", "customers", "orders", "trashed orders")

    def check(self) -> list[str]:
        for route in ("products", "orders"):
            self._call("GET", route, per_page=1)
        return []

    def page(self, stream: str, since: float | None, cursor: str | None) -> Page:
        if stream == "customers" and since:  # It cannot be asked which have changed.
            return Page(Changes(), None)
        # A deletion moves later records forward, so each page starts at the last record read.
        offset, last_id = map(int, (cursor or "0 0").split())
        query: Json = {"per_page": _PAGE, "offset": offset, "orderby": "id", "order": "asc"}
        if since:
            after = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S")
            query |= {"modified_after": after, "dates_are_gmt": "true"}
        if stream == "trashed orders":
            query["status"] = "trash"
        found, headers = self._call("GET", stream.split()[-1], **query)
        total = int(headers.get("x-wp-total", 0))
        if offset and not (found and found[0]["id"] <= last_id):
            return Page(Changes(), f"{max(offset - _PAGE + 1, 0)} {last_id}", total)
        records = [record for record in found if record["id"] > last_id]
        if stream == "products":
            read_at = self.shop_time
            changes = Changes(list(each_parsed(lambda it: self._whole(it, read_at), records)))
        elif stream == "customers":
            changes = Changes(links=[(record["email"], str(record["id"])) for record in records])
        else:
            changes = Changes(orders=list(each_parsed(order_of, records)))
        if offset + len(found) >= total or len(found) < 2:
            return Page(changes, None, total)
        return Page(changes, f"{offset + len(found) - 1} {max(found[-1]['id'], last_id)}", total)

    def product(self, product_id: str) -> Product:
        return self._whole(self._call("GET", f"products/{int(product_id)}")[0], self.shop_time)

    def register_webhooks(self, url: str) -> None:
        """Also turns on again those that WooCommerce gave up on while we were down."""
        hooks, _ = self._call("GET", "webhooks", per_page=_PAGE, search="cartfill")
        id_of = {
            hook["topic"]: hook["id"] for hook in hooks if hook["name"].startswith("cartfill ")
        }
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

    def _whole(self, product: Json, read_at: float) -> Product:
        variations: list[Json] = []
        for number in count(1) if has_variations(product) else ():
            route = f"products/{int(product['id'])}/variations"
            found, headers = self._call("GET", route, per_page=_PAGE, page=number)
            variations += found
            if number >= int(headers.get("x-wp-totalpages", 0)):
                break
        return product_of(product, variations, read_at)

    @patiently
    def _call(
        self, method: str, route: str, body: Json | None = None, **query: Any
    ) -> tuple[Any, httpx.Headers]:
        address, key, secret = self.connection.address, self.connection.key, self.connection.secret
        url = str(httpx.URL(f"{address}/wp-json/wc/v3/{route}", params=query))
        if address.startswith("https:"):
            reply = self._send(method, url, json=body, auth=(key, secret))
        else:
            # Without HTTPS, WooCommerce takes a signature in place of the secret.
            signer = oauth1.Client(
                key, secret, signature_method="HMAC-SHA256", signature_type="QUERY"
            )
            reply = self._send(method, signer.sign(url, method)[0], json=body)
        if reply.status_code in (401, 403):
            right = "Read" if method == "GET" else "Read/Write"
            raise CartfillError(
                f"{address} refused the key; it must be a REST API key with {right}"
            )
        if not reply.is_success or "json" not in reply.headers.get("content-type", ""):
            raise CartfillError(
                f"{address} has no WooCommerce API at /wp-json/ (status {reply.status_code});"
                " check the address, and that its permalinks are not Plain"
            )
        return reply.json(), reply.headers
