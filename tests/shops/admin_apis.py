"""Mocks of the platforms' admin APIs, on a loopback port.

WooCommerce's records were saved from a real shop. Shopify's mock executes each query against
Shopify's published schema.
"""

import gzip
import json
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import graphql
from oauthlib import oauth1

from cartfill.platforms.shopify.client import VERSION
from helpers import FIXTURES, needs

SCHEMA = Path(__file__).parents[2] / f"build/shopify/admin_{VERSION}.json.gz"
KEY, SECRET = "the-key", "the-shops-secret"


@contextmanager
def listening(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
            status, reply, headers = answer(self, body)
            self.send_response(status)
            for name, value in {"content-type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class WooCommerce:
    def __init__(self):
        self.records = json.loads((FIXTURES / "woocommerce-rest.json").read_text())
        first = self.records["orders"][0]
        self._currency = first["currency"]
        self.records["orders"] = [first | {"id": at} for at in range(1, 251)]
        self.records |= {"webhooks": [], "customers": []}
        self.asked, self.fails_at, self.queries = [], None, {}
        self.host_drops, self.notice, self.footer, self._cache = None, b"", b"", {}

    def __call__(self, request, body):
        status, reply, headers = self._answer(request, body)
        if self.host_drops == "everything":
            return 403, b"<html>Access denied</html>", {}
        if self.host_drops == "query from its cache's key" and status == 200:
            reply, headers = self._cache.setdefault(urlsplit(request.path).path, (reply, headers))
        headers = {} if self.host_drops == "totals" else headers
        return status, self.notice + json.dumps(reply).encode() + self.footer, headers

    def _answer(self, request, body):
        if self.host_drops == "signature":
            return 401, {"code": "woocommerce_rest_cannot_view"}, {}
        url = urlsplit(request.path)
        route, query = url.path.removeprefix("/wp-json/wc/v3/"), dict(parse_qsl(url.query))
        signer = oauth1.Client(KEY, SECRET, signature_method="HMAC-SHA256", signature_type="QUERY")
        signer.nonce, signer.timestamp = query["oauth_nonce"], query["oauth_timestamp"]
        unsigned = (
            f"http://{request.headers['host']}{request.path.partition('oauth_nonce')[0][:-1]}"
        )
        if not signer.sign(unsigned, request.command)[0].endswith(request.path):
            return 401, {"code": "woocommerce_rest_authentication_error"}, {}
        query = self.queries[route] = {} if self.host_drops == "query" else query
        page, size = int(query.get("page", 1)), int(query.get("per_page", 10))
        start = int(query.get("offset", (page - 1) * size))
        self.asked.append((route, start))
        if (route, start) == self.fails_at or len(self.asked) % 7 == 0:
            return 503, {}, {"retry-after": "0"}
        if route == "webhooks/batch":
            self.records["webhooks"] += [hook | {"id": 1} for hook in json.loads(body)["create"]]
            for hook in self.records["webhooks"]:
                hook["status"] = "active"
            return 200, {}, {}
        if route == "data/currencies/current":
            return 200, {"code": self._currency}, {}
        if route not in self.records:
            kind, _, number = route.partition("/")
            record = next((it for it in self.records[kind] if str(it["id"]) == number), None)
            return (
                (200, record, {})
                if record
                else (404, {"code": "woocommerce_rest_shop_order_invalid_id"}, {})
            )
        found = [
            it for it in self.records[route] if (it["status"] == "trash") == ("status" in query)
        ]
        # Newest first, unless it is told otherwise.
        found.sort(key=lambda it: it["id"], reverse=self.host_drops in ("query", "order"))
        if "include" in query:
            found = [it for it in found if str(it["id"]) in query["include"].split(",")]
        if "_fields" in query:
            found = [{"id": it["id"]} for it in found]
        pages = {"x-wp-total": len(found), "x-wp-totalpages": -(-len(found) // size)}
        return 200, found[start : start + size], pages


@cache
def admin_schema():
    needs(SCHEMA.exists(), "Shopify's schema (make shopify-schema)")
    introspection = json.loads(gzip.decompress(SCHEMA.read_bytes()))["data"]
    return graphql.build_client_schema(introspection, assume_valid=True)


parsed = cache(graphql.parse)


def paged(nodes):
    def page(_, first, after=None, **__):
        stop = int(after or 0) + first
        return {
            "nodes": nodes[stop - first : stop],
            "pageInfo": {"hasNextPage": stop < len(nodes), "endCursor": str(stop)},
        }

    return page


def denied(*_, **__):
    raise graphql.GraphQLError("This app is not approved", extensions={"code": "ACCESS_DENIED"})


def money(amount, shown=None):
    shown = shown or {"amount": amount, "currencyCode": "EUR"}
    return {"shopMoney": {"amount": amount}, "presentmentMoney": shown}


class Shopify:
    """Every third query is throttled, a token lasts for five, and large pages cost too much."""

    def __init__(self, now):
        self.scopes = ["read_products", "read_orders", "read_customers"]
        self.products = [self._product(at, 120 if at == 1 else 1) for at in range(1, 31)]
        self.orders = [self._order(at, 30 if at == 1 else 2, now) for at in range(1, 61)]
        self.markets, self.zones, self.searches = [], [], []
        self.hooks, self.tokens, self._queries, self.denies_customers = [], 0, 0, False

    def _product(self, number, count):
        variants = [
            {
                "id": f"gid://shopify/ProductVariant/{number * 1000 + at}",
                "sku": f"p{number}-{at}",
                "price": "4.50",
            }
            | {"title": f"Size {at}" if count > 1 else "Default Title", "inventoryPolicy": "DENY"}
            | {"selectedOptions": [{"name": "Size", "value": f"Size {at}"}], "media": paged([])}
            | {"inventoryQuantity": 0 if number < 4 and count == 1 else 5}
            | {"inventoryItem": {"tracked": number != 2, "unitCost": {"amount": "1.2"}}}
            for at in range(count)
        ]
        return {
            **{
                "id": f"gid://shopify/Product/{number}",
                "title": f"Product {number}",
                "handle": f"p{number}",
            },
            **{
                "status": "ACTIVE",
                "productType": "Tea",
                "tags": ["green"],
                "publishedAt": "2026-01-01T00:00:00Z",
            },
            **{"isGiftCard": False, "requiresSellingPlan": False, "variants": paged(variants)},
            "collections": paged([{"title": "Gifts"}]),
        }

    def _order(self, number, count, now):
        lines = [
            {
                "sku": "renamed",
                "name": "Tea",
                "quantity": 1,
                "currentQuantity": 1,
                "originalUnitPriceSet": money("4.5"),
            }
            | {"variant": {"id": f"gid://shopify/ProductVariant/{((number + at) % 30 + 1) * 1000}"}}
            for at in range(count)
        ]
        return {
            **{"id": f"gid://shopify/Order/{number}", "name": f"#{1000 + number}", "test": False},
            **{
                "createdAt": now,
                "updatedAt": now,
                "displayFinancialStatus": "PAID",
                "currencyCode": "EUR",
            },
            **dict.fromkeys(
                ("totalRefundedSet", "totalRefundedShippingSet", "currentShippingPriceSet"),
                money("0.0"),
            ),
            **dict.fromkeys(
                ("subtotalPriceSet", "currentSubtotalPriceSet", "totalPriceSet"),
                money(str(4.5 * count)),
            ),
            "lineItems": paged(lines),
            "shippingLine": {"title": "Standard"},
            "shippingAddress": {"countryCodeV2": "DE"},
            "customAttributes": [
                {"key": "_cartfill_visitor", "value": "<b>" if number == 2 else f"v{number}"}
            ],
            "customer": {
                "id": "gid://shopify/Customer/7",
                "defaultEmailAddress": {"emailAddress": "a@shop.example"},
            },
        }

    def __call__(self, request, body):
        if request.path == "/admin/oauth/access_token":
            if dict(parse_qsl(body)) != {
                "grant_type": "client_credentials",
                "client_id": KEY,
                "client_secret": SECRET,
            }:
                return 400, {}, {}
            self.tokens, self._queries = self.tokens + 1, 0
            return 200, {"access_token": str(self.tokens), "expires_in": 86399}, {}
        self._queries += 1
        if request.headers["x-shopify-access-token"] != str(self.tokens) or self._queries > 5:
            return 401, {"errors": "Invalid API key or access token"}, {}
        asked = json.loads(body)
        self._asked = asked["variables"]
        if self._queries == 3 or asked["variables"].get("first", 0) > 25:
            code = "THROTTLED" if self._queries == 3 else "MAX_COST_EXCEEDED"
            cost = {
                "requestedQueryCost": 11,
                "throttleStatus": {"currentlyAvailable": 10, "restoreRate": 100},
            }
            return (
                200,
                {
                    "errors": [{"message": code, "extensions": {"code": code}}],
                    "extensions": {"cost": cost},
                },
                {},
            )
        root = {
            "currentAppInstallation": {"accessScopes": [{"handle": it} for it in self.scopes]},
            **{
                "products": paged(self.products),
                "orders": self._orders,
                "markets": paged(self.markets),
                "deliveryProfiles": paged(
                    [
                        {
                            "default": True,
                            "profileLocationGroups": [{"locationGroupZones": paged(self.zones)}],
                        }
                    ]
                ),
                "productVariants": paged([self._priced(it) for it in self.products]),
                "shop": {
                    "currencyCode": "EUR",
                    "ianaTimezone": "Europe/Berlin",
                    "url": "https://shop.example",
                    "shopAddress": {"countryCodeV2": "DE"},
                },
                "webhookSubscriptions": paged(self.hooks),
            },
            "product": lambda _, id: next((it for it in self.products if it["id"] == id), None),
            "order": lambda _, id: next(it for it in self.orders if it["id"] == id),
            "webhookSubscriptionCreate": self._subscribe,
        }
        options = {"variable_values": asked["variables"], "operation_name": asked["operationName"]}
        return (
            200,
            graphql.execute_sync(admin_schema(), parsed(asked["query"]), root, **options).formatted,
            {},
        )

    def _orders(self, info, **asked):
        self.searches.append(asked.get("query"))
        is_denied = self.denies_customers and self._asked["withCustomers"]
        return denied() if is_denied or not self.orders else paged(self.orders)(info, **asked)

    def _priced(self, product):
        may_see = "read_publications" in self.scopes
        return {
            "id": product["variants"](None, 1)["nodes"][0]["id"],
            "contextualPricing": {"price": {"amount": "700.0", "currencyCode": "JPY"}},
            "product": {"publishedInContext": product["handle"] != "p9" if may_see else denied},
        }

    def _subscribe(self, _, **given):
        self.hooks.append({"topic": given["topic"], "uri": given["webhookSubscription"]["uri"]})
        return {"userErrors": []}
