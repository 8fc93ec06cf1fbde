import json
from pathlib import Path

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cartfill.api.app import create_app
from cartfill.store.models import Store
from helpers import KEY, catalog_of, ids, quick

AUTHORISED = {"authorization": f"Bearer {KEY}"}
SHOP = "https://shop.example"


@pytest.fixture
def client(store):
    promotions = {"shipping": {"kind": "free_shipping", "threshold": 50}}
    server = {"api_key": KEY, "cors_origins": [SHOP]}
    with TestClient(create_app(quick(store=store, server=server, promotions=promotions))) as client:
        yield client


def test_a_gap_is_closed(client):
    request = {"cart": [{"item_id": "hand-grinder"}], "gap": 3.5, "max_overshoot": "0.40"}
    response = client.post("/v1/recommendations", json=request, headers={"x-request-id": "abc-1"})
    first = response.json()["items"][0]
    assert (first["item_id"], first["price"], first["overshoot"]) == (
        "grinder-brush",
        "3.90",
        "0.40",
    )
    assert response.json()["request_id"] == response.headers["x-request-id"] == "abc-1"


def test_an_id_may_hold_a_slash(client):
    client.patch(
        "/v1/catalog",
        json={"items": [{"item_id": "a/b", "name": "Hand grinder"}]},
        headers=AUTHORISED,
    )
    assert "grinder-brush" in ids(
        client.get("/v1/companions", params={"item_id": "a/b"}).json()["items"]
    )


BAD_BODIES = {
    "{}": "cart",
    '{"cart": [], "gapp": 1}': "gapp",
    '{"cart": [{"item_id": 5}]}': "cart.0.item_id",
    '{"cart": [{"item_id": "a", "quantity": 0}]}': "cart.0.quantity",
    '{"cart": [], "gap": NaN}': "gap",
    '{"cart": [], "gap": 1e999}': "gap",
    '{"cart": [], "gap": "-1"}': "gap",
    '{"cart": [], "gap": "1.001"}': "gap",
    '{"cart": [], "gap": 1, "threshold": 1}': "body",
    '{"cart": [], "promotion": "nope"}': "promotion",
    '{"cart": [], "top_n": 101}': "top_n",
    '{"cart": [], "max_bundle_size": 9}': "max_bundle_size",
    '{"cart": [{"item_id": "\\ud800"}]}': "body",
    '{"cart": ' + "[" * 100_000: "body",
    json.dumps({"cart": [{"item_id": "a" * 257}]}): "cart.0.item_id",
    json.dumps({"cart": [{"item_id": "a"}] * 1001}): "cart",
    "": "body",
}


def test_a_bad_request_is_a_422_that_names_the_field(client):
    for body, field in BAD_BODIES.items():
        response = client.post("/v1/recommendations", content=body)
        assert (response.status_code, response.json()["field"]) == (422, field), body[:60]
    assert client.get("/v1/companions").json()["field"] == "item_id"
    assert client.get("/v1/companions?item_id=a&topn=1").json()["field"] == "topn"


def test_a_huge_body_is_a_413(client):
    assert client.post("/v1/recommendations", content=b" " * 100_000_000).status_code == 413
    assert client.post("/v1/recommendations", content=iter([b" " * 500_000] * 3)).status_code == 413


def test_catalog_updates_are_off_without_a_key_and_need_the_right_one(client, store):
    with TestClient(create_app(quick(store=store))) as keyless:
        assert (
            keyless.patch("/v1/catalog", json={"items": []}, headers=AUTHORISED).status_code == 403
        )
    for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": b"Bearer \xff"}):
        assert client.patch("/v1/catalog", json={"items": []}, headers=headers).status_code == 401


@pytest.mark.parametrize(
    "bad", [{"price": "-1"}, {"price": "1.005"}, {"in_stock": "no"}, {"colour": "red"}]
)
def test_a_bad_row_refuses_the_whole_update(client, store, bad):
    before = catalog_of(store)
    items = [{"item_id": "peeler", "price": "1"}, {"item_id": "descaler", **bad}]
    response = client.patch("/v1/catalog", json={"items": items}, headers=AUTHORISED)
    assert (response.status_code, response.json()["field"]) == (422, f"items.1.{next(iter(bad))}")
    assert catalog_of(store) == before


def test_an_update_names_the_ids_that_it_added(client):
    items = [{"item_id": item_id, "in_stock": False} for item_id in ("peeler", "pee1er")]
    for added in (["pee1er"], []):
        reply = client.patch("/v1/catalog", json={"items": items}, headers=AUTHORISED).json()
        assert (reply["updated"], reply["added"]) == (2, added)


def test_only_listed_origins_are_allowed(client):
    for origin, allowed in ((SHOP, SHOP), ("https://other.example", None)):
        headers = {"origin": origin, "access-control-request-method": "POST"}
        response = client.options("/v1/recommendations", headers=headers)
        assert response.headers.get("access-control-allow-origin") == allowed


def test_a_server_with_no_model_is_alive_but_not_ready(tmp_path):
    with TestClient(create_app(quick(store=tmp_path))) as client:
        paths = ("/healthz", "/readyz", "/v1/companions?item_id=a", "/metrics")
        assert [client.get(path).status_code for path in paths] == [200, 503, 503, 200]


def test_the_documented_examples_run(client):
    operation = client.get("/openapi.json").json()["paths"]["/v1/recommendations"]["post"]
    examples = operation["requestBody"]["content"]["application/json"]["examples"]
    assert len(examples) == 4
    for example in examples.values():
        reply = client.post("/v1/recommendations", json=example["value"]).json()
        assert reply["unknown_items"] == []
        assert reply["items"] or reply["bundles"]


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(client):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    cases = st.one_of(
        schema.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
    )
    statuses = set()

    @settings(max_examples=250, suppress_health_check=list(HealthCheck))
    @given(cases)
    def check(case):
        sent = case.as_transport_kwargs(base_url="http://testserver", headers=AUTHORISED)
        sent["content"] = sent.pop("data", None)
        response = client.request(
            **{key: value for key, value in sent.items() if value is not None and key != "cookies"}
        )
        statuses.add(response.status_code)
        assert response.status_code < 500
        if response.status_code == 200:
            case.operation.validate_response(response)

    check()
    assert {200, 422} <= statuses


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_patch_never_starts_a_new_catalog(client, store, damage):
    damage(store / "catalog.sqlite")
    response = client.patch("/v1/catalog", json={"items": [{"item_id": "a"}]}, headers=AUTHORISED)
    assert (response.status_code, "missing or empty" in response.json()["detail"]) == (503, True)
    assert len(client.get("/v1/companions?item_id=peeler").json()["items"]) == 10


def test_a_hold_shows_in_the_metrics(client, store):
    assert "cartfill_model_held 0.0" in client.get("/metrics").text
    Store(store).roll_back(Store(store).current().version)
    assert "cartfill_model_held 1.0" in client.get("/metrics").text


def test_a_body_of_unstated_length_is_refused_in_json(client):
    response = client.post("/v1/recommendations", content=iter([b" " * 600_000] * 2))
    assert (response.status_code, response.json()["field"]) == (413, None)
