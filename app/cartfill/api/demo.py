"""The demo shop."""

import re
from collections import Counter
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from typing import Annotated, Any
from unicodedata import combining, normalize

from fastapi import FastAPI, Query, Request, Response
from fastapi import Path as PathParameter
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from cartfill.api.bodies import read_body
from cartfill.api.pages import WEB
from cartfill.api.routes import ready
from cartfill.api.watcher import Watcher
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill.scratch import is_scratch

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_OF_CONSOLE = re.compile("/v1/(explain|merchandising|results)").match
_DOCUMENTED = re.compile("/v1/(explain|merchandising|results|catalog|orders|customers)").match
_PRODUCTS_SHOWN = 24
_CATEGORIES_SHOWN = 16
_PICTURE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" width="200" height="200">
<rect width="100" height="100" fill="hsl({hue} 40% 92%)"/>
<text x="50" y="66" font-size="46" text-anchor="middle">&#{code};&#xFE0F;</text></svg>"""


def add_demo_shop(app: FastAPI, watcher: Watcher) -> None:
    @app.get("/demo/products", include_in_schema=False)
    def products(
        search: Annotated[str, Query(max_length=200)] = "",
        category: str = "",
        start: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Any:
        snapshot = ready(watcher).snapshot
        index, words = snapshot.catalog_index, _folded(search).split()
        rows = index.sales_order[index.available[index.sales_order]].tolist()

        def matches(row: int) -> bool:
            item = index.items[row]
            label = _folded(f"{item.name or ''} {item.item_id}") if words else ""
            return category in ("", *item.categories) and all(word in label for word in words)

        def described(row: int) -> dict[str, str | None]:
            item, price = index.items[row], int(index.prices[row])
            shown = {"item_id": item.item_id, "name": item.name, "image_url": item.image_url}
            return shown | {"price": snapshot.currency.text(price) if price >= 0 else None}

        found = list(islice(filter(matches, rows), start, start + _PRODUCTS_SHOWN + 1))
        categories = Counter(filter(None, (index.items[row].category for row in rows[:5000])))
        return {
            "products": list(map(described, found[:_PRODUCTS_SHOWN])),
            "has_more": len(found) > _PRODUCTS_SHOWN,
            "categories": sorted(name for name, _ in categories.most_common(_CATEGORIES_SHOWN)),
            "currency": snapshot.currency.code,
            "digits": snapshot.currency.digits,
            "has_prices": snapshot.has_prices,
            "store": _identity(watcher, snapshot),
            "promotion": next(iter(snapshot.promotions), None),
        }

    @app.post("/demo/checkout", include_in_schema=False)
    async def checkout(request: Request) -> Any:
        body = await read_body(request, watcher.settings.limits.body_bytes)
        return _bill(ready(watcher).snapshot, CartRequest.model_validate_json(body))

    @app.get("/demo/pictures/{code}.svg", include_in_schema=False)
    async def picture(code: Annotated[int, PathParameter(ge=0x2000, le=0x1FAFF)]) -> Response:
        """The sample shop's pictures are emoji, so that it needs no download."""
        drawing = _PICTURE.format(hue=code * 47 % 360, code=code)
        return Response(drawing, media_type="image/svg+xml")

    @app.get("/", include_in_schema=False)
    async def shop() -> Response:
        return FileResponse(WEB / "demo" / "index.html")

    app.add_middleware(LendingKeys, watcher=watcher)
    app.mount("/demo", StaticFiles(directory=WEB / "demo"))


def _bill(snapshot: Snapshot, asked: CartRequest) -> dict[str, Any]:
    """What a shop's own checkout would work out."""
    index, text = snapshot.catalog_index, snapshot.currency.text
    rows = [(row, it.quantity) for it in asked.cart if (row := index.row(it.item_id)) >= 0]
    lines = [(index.items[row], index.prices.item(row), units) for row, units in rows]
    priced = [line for line in lines if line[1] >= 0]
    pay = listed = sum(price * units for _, price, units in priced)
    promotion = snapshot.promotions.get(asked.promotion or "")
    if promotion and promotion.is_active(datetime.now(UTC)):
        counted = sum(promotion.counts_as(item, price) * units for item, price, units in priced)
        earned, _ = promotion.rewards_at(counted, snapshot.currency)
        pay = sum(promotion.pays(item, price) * units for item, price, units in priced)
        # Free shipping saves the cost of shipping, which this bill never held.
        if earned and earned.save and promotion.kind != "free_shipping":
            pay = max(pay - earned.save, 0)
    items = [
        {"item_id": it.item_id, "name": it.name, "price": text(price) if price >= 0 else None}
        for it, price, _ in lines
    ]
    return {"items": items, "pay": text(pay), "save": text(listed - pay)}


def _identity(watcher: Watcher, snapshot: Snapshot) -> str:
    """A browser keeps a cart for each store."""
    is_sample = snapshot.model.manifest.is_sample
    return "sample" if is_sample else sha256(bytes(watcher.store.root.resolve())).hexdigest()[:16]


class LendingKeys:
    """The sample's store is thrown away, so on this machine /docs may try the keyed routes as they stand."""

    def __init__(self, app: ASGIApp, watcher: Watcher) -> None:
        self._app, self._watcher = app, watcher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if key := self._key_for(scope):
            lent = (b"authorization", f"Bearer {key.get_secret_value()}".encode())
            scope["headers"] = [*scope["headers"], lent]
        await self._app(scope, receive, send)

    def _key_for(self, scope: Scope) -> SecretStr | None:
        live, settings = self._watcher.live, self._watcher.settings
        path, headers = scope.get("path", ""), dict(scope.get("headers", ()))
        if not _DOCUMENTED(path) or b"authorization" in headers:
            return None
        if settings.server.host not in _LOOPBACK or headers.get(b"sec-fetch-site") == b"cross-site":
            return None
        is_sample = live and live.snapshot.model.manifest.is_sample
        if not is_sample or not is_scratch(self._watcher.store.root):
            return None
        return settings.console.api_key if _OF_CONSOLE(path) else settings.server.shop_key


def _folded(text: str) -> str:
    return "".join(letter for letter in normalize("NFKD", text.casefold()) if not combining(letter))
