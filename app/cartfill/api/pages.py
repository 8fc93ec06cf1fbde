"""The widget's script, and the demo shop."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from fastapi import Path as PathParameter
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from cartfill.api.routes import ready
from cartfill.api.watcher import Watcher

WEB = Path(__file__).parents[1] / "web"
_PRODUCTS_SHOWN = 24
_CATEGORIES_SHOWN = 16
_PICTURE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" width="200" height="200">
<rect width="100" height="100" fill="hsl({hue} 40% 92%)"/>
<text x="50" y="66" font-size="46" text-anchor="middle">&#{code};&#xFE0F;</text></svg>"""


def add_widget(app: FastAPI) -> None:
    @app.api_route("/widget.js", methods=["GET", "HEAD"], include_in_schema=False)
    async def widget() -> Response:
        headers = {"cache-control": "public, max-age=3600"}
        return FileResponse(WEB / "widget.js", headers=headers, media_type="text/javascript")


def add_demo_shop(app: FastAPI, watcher: Watcher) -> None:
    @app.get("/demo/products", include_in_schema=False)
    def products(search: Annotated[str, Query(max_length=200)] = "", category: str = "") -> Any:
        snapshot = ready(watcher).snapshot
        index, words = snapshot.catalog_index, search.casefold().split()
        rows = snapshot.scorer.eligible.arrays.by_sales.tolist()
        categories = Counter(filter(None, (index.items[row].category for row in rows[:5000])))
        found: list[dict[str, Any]] = []
        for row in rows:
            item, price = index.items[row], int(index.prices[row])
            label = f"{item.name} {item.item_id}".casefold()
            if category in ("", item.category) and all(word in label for word in words):
                price_text = snapshot.currency.text(price) if price >= 0 else None
                shown = {"item_id": item.item_id, "name": item.name, "image_url": item.image_url}
                found.append(shown | {"price": price_text})
                if len(found) == _PRODUCTS_SHOWN:
                    break
        return {
            "products": found,
            "categories": sorted(name for name, _ in categories.most_common(_CATEGORIES_SHOWN)),
            "currency": snapshot.currency.code,
            "digits": snapshot.currency.digits,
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
