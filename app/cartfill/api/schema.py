"""The OpenAPI document, with examples that run against the model being served."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from cartfill.api.bodies import BODIES
from cartfill.api.watcher import Watcher
from cartfill.recommend.answer import answer
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill.results.events import reply_id
from cartfill.store.merchandising import SINGLE

_EXAMPLE = "example"


def openapi(app: FastAPI, watcher: Watcher) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    _, bodies = models_json_schema(
        [(model, "validation") for model in sorted(BODIES, key=str)],
        ref_template="#/components/schemas/{model}",
    )
    document["components"]["schemas"] |= bodies["$defs"]
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    if watcher.live:
        _add_examples(document["paths"], watcher.live.snapshot, watcher)
    return document


def _add_examples(paths: dict[str, Any], snapshot: Snapshot, watcher: Watcher) -> None:
    index, text = snapshot.catalog_index, snapshot.currency.text
    on_offer = index.sales_order[snapshot.is_eligible[index.sales_order]]
    row = on_offer[0] if len(on_offer) else 0
    item_id, price = index.items[row].item_id, int(index.prices[row])
    cart, gap = {"cart": [{"item_id": item_id}], "top_n": 3}, 2 * snapshot.median_price
    requests: dict[str, Any] = {"Companions": cart}
    if price >= 0 and snapshot.has_prices:
        requests["A gap"] = cart | {"gap": text(gap)}
        requests["A threshold"] = cart | {"threshold": text(price + gap)}
        for name in snapshot.promotions:
            requests[f"Promotion {name}"] = cart | {"promotion": name}
    bodies: dict[str, Any] = {
        "/v1/catalog": {"items": []},
        "/v1/orders": {"orders": []},
        "/v1/customers/erase": {"customer_ids": ["nobody@shop.example"]},
        "/v1/explain": cart,
        "/v1/merchandising": {"kind": "rule", "name": _EXAMPLE, "value": None, "version": 0},
    }
    if snapshot.model.manifest.is_sample:  # These change the store, or tell of it.
        bodies["/v1/orders"] = {"orders": [{"order_id": _EXAMPLE, "items": [{"item_id": item_id}]}]}
        edits = watcher.store.merchandising.current()
        bodies["/v1/merchandising/undo"] = {
            "version": edit.number if (edit := edits.get(("margin", SINGLE))) else 0
        }
    if key := watcher.recorder.key:
        reply = answer(snapshot, CartRequest(cart=[]))
        bodies["/v1/events"] = {
            "visitor_id": _EXAMPLE,
            "reply_id": reply_id(key, _EXAMPLE, reply, 0),
            "events": [],
        }
    named = {path: {"An example": body} for path, body in bodies.items()} | {
        "/v1/recommendations": requests
    }
    for path, examples in named.items():
        operation = next(it for it in paths[path].values() if "requestBody" in it)
        content = operation["requestBody"]["content"]["application/json"]
        content["examples"] = {name: {"value": value} for name, value in examples.items()}
    paths["/v1/companions"]["get"]["parameters"][0]["example"] = item_id
