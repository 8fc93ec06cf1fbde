"""The OpenAPI document, with examples that run against the model being served."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from cartfill.api.bodies import BODIES
from cartfill.recommend.snapshot import Snapshot


def openapi(app: FastAPI, snapshot: Snapshot | None) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    _, bodies = models_json_schema(
        [(model, "validation") for model in sorted(BODIES, key=str)],
        ref_template="#/components/schemas/{model}",
    )
    document["components"]["schemas"] |= bodies["$defs"]
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    if snapshot:
        _add_examples(document["paths"], snapshot)
    return document


def _add_examples(paths: dict[str, Any], snapshot: Snapshot) -> None:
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
    patches: dict[str, Any] = {"No change": {"items": []}}
    for operation, examples in (
        (paths["/v1/recommendations"]["post"], requests),
        (paths["/v1/catalog"]["patch"], patches),
    ):
        content = operation["requestBody"]["content"]["application/json"]
        content["examples"] = {name: {"value": value} for name, value in examples.items()}
    paths["/v1/companions"]["get"]["parameters"][0]["example"] = item_id
