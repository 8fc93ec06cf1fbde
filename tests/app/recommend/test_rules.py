"""Rules with tags and conditions, the margin weight, explanations, and their keyed API."""

import pytest

from cartfill import CartfillError, Recommender
from cartfill.recommend.inventory.packed import RowLookup
from helpers import KEY, api, bearer, everything_in, ids, patch, quick, run

CONSOLE_KEY = "the-key-of-the-console"
CART = [{"item_id": "hand-grinder"}]


def offered(store, cart=CART, **rules):
    return ids(Recommender(store, quick(rules=rules)).recommend(cart)["items"])


def test_categories_and_tags_match_in_any_case_and_rules_follow_the_cart_and_the_clock(store):
    patch(
        store,
        {"item_id": "grinder-brush", "tags": ["Meat"], "other_categories": ["Drinks > Alcohol"]},
    )
    patch(store, {"item_id": "nori-sheets", "tags": ["MEAT"]})
    assert "grinder-brush" not in offered(store, exclude_categories=["alcohol"])
    no_meat = {"r": {"action": "block", "tags": ["meat"], "unless_cart_has": {"tags": ["meat"]}}}
    assert "grinder-brush" not in offered(store, named=no_meat)
    assert "grinder-brush" in offered(store, ["hand-grinder", "nori-sheets"], named=no_meat)
    first = {"action": "pin", "items": ["sushi-rice"], "if_cart_has": {"items": ["hand-grinder"]}}
    assert offered(store, named={"r": first})[0] == "sushi-rice"
    assert (
        offered(store, named={"r": first | {"action": "boost", "factor": 1000}})[0] == "sushi-rice"
    )
    assert "sushi-rice" not in offered(store, ["grinder-brush"], named={"r": first})
    assert "sushi-rice" not in offered(
        store, named={"r": first | {"ends_at": "2020-01-01T00:00:00Z"}}
    )


def test_margin_moves_the_order_and_no_reply_gives_a_cost_away(store):
    likeliest, second, *_ = offered(store)
    patch(
        store,
        {"item_id": likeliest, "price": "9", "cost": "8.99"},
        {"item_id": second, "price": "9", "cost": "1"},
    )
    assert offered(store)[0] == likeliest
    reply = Recommender(store, quick(rules={"margin_weight": 1})).recommend(CART, top_n=100)
    plain = Recommender(store).recommend(CART, top_n=100)
    assert ids(reply["items"]).index(second) < ids(reply["items"]).index(likeliest)
    assert [it["score"] for it in reply["items"][:5]] == [it["score"] for it in plain["items"][:5]]
    costed = [item for item in everything_in(reply) if item["item_id"] == likeliest]
    assert costed and "8.99" not in str(reply)


@pytest.fixture
def client(store):
    in_file = {
        "block": ["sushi-rice"],
        "named": {"Of the file": {"action": "block", "tags": ["x"]}},
    }
    with api(
        quick(
            store=store, rules=in_file, server={"shop_key": KEY}, console={"api_key": CONSOLE_KEY}
        )
    ) as client:
        client.headers.update(bearer(CONSOLE_KEY))
        yield client


def test_why_not(client, store):
    client.patch(
        "/v1/catalog",
        json={"items": [{"item_id": "nori-sheets", "in_stock": False}]},
        headers=bearer(KEY),
    )
    asked = {"cart": CART, "gap": "3.50", "top_n": 1, "top_bundles": 0}
    listed = client.post("/v1/recommendations", json=asked | {"top_n": 2}).json()["items"]
    first, second = (it["item_id"] for it in listed)
    codes = {
        **{
            first: "suggested",
            "hand-grinder": "in_cart",
            "nori-sheets": "sold_out",
            "nope": "unknown",
        },
        **{"sushi-rice": "rule", "glass-coffee-server": "price_window", second: "ranked"},
    }
    found = client.post("/v1/explain", json=asked | {"why_not": list(codes)}).json()["asked"]
    assert {it["item_id"]: it["code"] for it in found} == codes
    assert "ranked 2nd" in found[-1]["message"]
    assert "rules.block" in found[4]["message"]
    assert (
        "It is sold out"
        in run("recommend", "hand-grinder", "--why-not", "nori-sheets", "--store", store).stdout
    )


def test_edits_have_versions_and_can_be_undone(client):
    def put(version, value, name="No brush"):
        return client.put(
            "/v1/merchandising",
            json={"kind": "rule", "name": name, "version": version, "value": value},
        )

    def has_brush():
        return "grinder-brush" in ids(
            client.post("/v1/recommendations", json={"cart": CART}).json()["items"]
        )

    block = {"action": "block", "items": ["grinder-brush"]}
    first = put(0, block).json()["version"]
    assert (has_brush(), put(0, block).status_code, put(0, block, "Of the file").status_code) == (
        False,
        409,
        422,
    )
    second = put(first, block | {"items": ["grinder-brsh"]}).json()["version"]
    assert (has_brush(), put(first, block).status_code) == (True, 409)
    problems = client.get("/v1/merchandising").json()["problems"]
    assert (
        problems[-1]["problem"]
        == 'the item "grinder-brsh" matches nothing; did you mean "grinder-brush"?'
    )
    assert client.post("/v1/merchandising/undo", json={"version": first}).status_code == 409
    assert client.post("/v1/merchandising/undo", json={"version": second}).is_success
    assert not has_brush()


def test_the_shop_key_reads_the_catalog_but_no_cost_rule_or_result(client, store):
    patch(store, {"item_id": "grinder-brush", "cost": "1.5"})
    path = "/v1/catalog?search=GRINDER+brush&limit=1"
    assert client.get(path).json()["items"][0]["cost"] == "1.50"
    client.headers.update(bearer(KEY))
    assert "cost" not in client.get(path).json()["items"][0]
    assert {client.get(f"/v1/{it}").status_code for it in ("merchandising", "results")} == {401}
    assert client.get("/admin/").status_code == 404
    with pytest.raises((CartfillError, ValueError), match="must differ"):
        quick(server={"api_key": KEY}, console={"password": KEY})


def test_catalog_check_flags_a_rule_that_matches_nothing(store):
    patch(store, {"item_id": "grinder-brush", "other_categories": ["Alcohol"]})
    found = run(
        "catalog",
        "check",
        "--platform",
        "plain",
        "--store",
        store,
        env={"CARTFILL_RULES__EXCLUDE_CATEGORIES": '["alkohol"]'},
    )
    assert (found.returncode, 'did you mean "alcohol"?' in found.stdout) == (1, True)


def test_a_large_lookup_gives_the_rows_of_a_dict():
    row_of = {f"item-{row}": row for row in range(100_001)}
    lookup = RowLookup().with_rows(row_of).with_rows({"new": 7, "item-5": -1})
    asked = ["item-0", "item-100000", "new", "item-5", "unknown"]
    assert list(map(lookup.get, asked)) == lookup.get_all(asked).tolist() == [0, 100_000, 7, -1, -1]
