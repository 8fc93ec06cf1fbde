"""The widget's script, and the demo shop."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Annotated, Any
from unicodedata import combining, normalize

from fastapi import FastAPI, HTTPException, Query, Response
from fastapi import Path as PathParameter
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from cartfill.api.routes import ready
from cartfill.api.watcher import Watcher

WEB = Path(__file__).parents[1] / "web"
_CACHED = {"cache-control": "public, max-age=3600"}
_SHARED = _CACHED | {"access-control-allow-origin": "*"}
_PRODUCTS_SHOWN = 24
_CATEGORIES_SHOWN = 16
_PICTURE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" width="200" height="200">
<rect width="100" height="100" fill="hsl({hue} 40% 92%)"/>
<text x="50" y="66" font-size="46" text-anchor="middle">&#{code};&#xFE0F;</text></svg>"""


def add_widget(app: FastAPI) -> None:
    @app.api_route("/widget.js", methods=["GET", "HEAD"], include_in_schema=False)
    async def widget() -> Response:
        return FileResponse(WEB / "widget.js", headers=_CACHED, media_type="text/javascript")

    @app.get("/v1/widget/measure.js", include_in_schema=False)
    async def measure() -> Response:
        return FileResponse(WEB / "measure.js", headers=_SHARED, media_type="text/javascript")

    @app.get("/v1/widget/text/{language}.json", include_in_schema=False)
    async def text(language: Annotated[str, PathParameter(pattern="^[a-z]{2}$")]) -> Response:
        if not (path := WEB / "text" / f"{language}.json").exists():
            raise HTTPException(404)
        return FileResponse(path, headers=_SHARED)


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
            "promotion": next(iter(snapshot.promotions), None),
        }

    @app.get("/demo/pictures/{code}.svg", include_in_schema=False)
    async def picture(code: Annotated[int, PathParameter(ge=0x2000, le=0x1FAFF)]) -> Response:
        """The sample shop's pictures are emoji, so that it needs no download."""
        drawing = _PICTURE.format(hue=code * 47 % 360, code=code)
        return Response(drawing, media_type="image/svg+xml")

    @app.get("/", include_in_schema=False)
    async def shop() -> Response:
        return FileResponse(WEB / "demo" / "index.html")

    app.mount("/demo", StaticFiles(directory=WEB / "demo"))


def _folded(text: str) -> str:
    return "".join(letter for letter in normalize("NFKD", text.casefold()) if not combining(letter))
