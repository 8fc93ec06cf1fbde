"""What the widget and the plugin load, beside suggestions."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi import Path as PathParameter
from fastapi.responses import FileResponse

from cartfill.api.bodies import read_body
from cartfill.api.routes import ready
from cartfill.api.watcher import Watcher
from cartfill.console.context import look_of
from cartfill.platforms.sync import last_sync
from cartfill.recommend.schemas import CartRequest

WEB = Path(__file__).parents[1] / "web"
_LARGEST_BODY = 8192
_BRIEFLY = {"cache-control": "public, max-age=300"}
_SHARED = {"cache-control": "public, max-age=3600", "access-control-allow-origin": "*"}


def add_widget(app: FastAPI, watcher: Watcher) -> None:
    @app.api_route("/widget.js", methods=["GET", "HEAD"], include_in_schema=False)
    def widget() -> Response:
        look, currency = look_of(watcher.store), watcher.live and watcher.live.snapshot.currency
        stated = look.model_dump(exclude_defaults=True)
        stated |= {"on_accent": look.on_accent} if "accent" in stated else {}
        stated |= {"currency": currency.code, "digits": currency.digits} if currency else {}
        script = (
            f"window.cartfillLook={json.dumps(stated)};".encode() + (WEB / "widget.js").read_bytes()
        )
        return Response(script, headers=_BRIEFLY if currency else {}, media_type="text/javascript")

    @app.post("/v1/widget/offers", include_in_schema=False)
    async def offers(request: Request) -> list[dict[str, Any] | None]:
        """Each line's name and price now, or null where it is not on offer."""
        snapshot, body = ready(watcher).snapshot, await read_body(request, _LARGEST_BODY)
        asked, index = CartRequest.model_validate_json(body), snapshot.catalog_index
        prices = snapshot.prices_for(snapshot.markets.place_of(asked), None)

        def offer(row: int) -> dict[str, Any] | None:
            if row < 0 or not index.available[row] or (prices.listed(row) < 0 <= index.prices[row]):
                return None
            price = prices.listed(row)
            text = prices.currency.text(price) if price >= 0 else None
            return {"name": index.items[row].name, "price": text}

        return [offer(index.row(line.item_id)) for line in asked.cart]

    @app.get("/v1/widget/status", include_in_schema=False)
    def status() -> dict[str, bool]:
        synced = last_sync(watcher.store)
        return {
            "is_ready": bool(watcher.live),
            "is_synced": "at" in synced and "fault" not in synced,
        }

    @app.get("/v1/widget/measure.js", include_in_schema=False)
    async def measure() -> Response:
        return FileResponse(WEB / "measure.js", headers=_SHARED, media_type="text/javascript")

    @app.get("/v1/widget/text/{language}.json", include_in_schema=False)
    async def text(language: Annotated[str, PathParameter(pattern="^[a-z]{2}$")]) -> Response:
        if not (path := WEB / "text" / f"{language}.json").exists():
            raise HTTPException(404)
        return FileResponse(path, headers=_SHARED)
