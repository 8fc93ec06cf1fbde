from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from cartfill import CartfillError, Recommender, RequestError
from cartfill.domain.promotions import Promotion
from cartfill.domain.rules import Rules
from cartfill.recommend.answer import answer
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.recommender import request_of
from cartfill.recommend.schemas import CartRequest
from cartfill.settings import Settings
from cartfill.store.models import Store
from helpers import catalog_of, everything_in, ids, patch, quick

BEANS = "coffee-beans-250-g-house-blend"


@pytest.fixture(scope="module")
def recommender(trained_store):
    return Recommender(trained_store)


def codes(reply):
    return [note["code"] for note in reply["notes"]]


def csv_of(baskets):
    lines = (f"{order},{item}" for order, basket in enumerate(baskets) for item in basket)
    return "\n".join(["order_id,item_id", *lines])


@pytest.mark.parametrize(
    ("item", "companion"),
    [
        ("hand-grinder", "grinder-brush"),
        ("matcha-40-g", "bamboo-whisk"),
        ("sushi-rice", "nori-sheets"),
    ],
)
def test_planted_companions_come_first(recommender, item, companion):
    found = {entry["item_id"]: entry for entry in recommender.companions(item, 3)["items"]}
    assert (found[companion]["evidence"], found[companion]["because"]) == ("bought_together", item)


def test_a_threshold_leaves_the_gap_that_the_subtotal_lacks(recommender):
    cart = [{"item_id": BEANS, "quantity": 2}, {"item_id": "descaler", "unit_price": "1.10"}]
    reply = recommender.recommend(cart, threshold=50)
    assert (reply["subtotal"], reply["gap"], reply["max_overshoot"]) == ("24.10", "25.90", "12.95")
    met = recommender.recommend(cart, threshold="20")
    assert (met["gap"], met["bundles"], len(met["items"])) == ("0.00", [], 10)


def test_empty_and_unknown_carts_get_best_sellers(recommender):
    empty, unknown = recommender.recommend([]), recommender.recommend(["nope", "nope"])
    assert ids(empty["items"]) == ids(unknown["items"])
    assert {item["evidence"] for item in empty["items"]} == {"popular"}
    assert (unknown["unknown_items"], unknown["subtotal"], codes(unknown)) == (
        ["nope"],
        None,
        ["no_known_items"],
    )


def test_a_cart_of_500_lines_gets_nothing_that_it_holds(recommender, trained_store):
    known = list(catalog_of(trained_store))[:250]
    reply = recommender.recommend(known + [f"other-{at}" for at in range(250)])
    assert len(reply["items"]) == 10
    assert not set(ids(reply["items"])) & set(known)


def test_a_price_that_is_needed_is_asked_for(recommender):
    with pytest.raises(RequestError) as raised:
        recommender.recommend([BEANS, "nope"], threshold="50")
    assert raised.value.field == "cart.1.unit_price"
    assert (
        recommender.recommend([{"item_id": "nope", "unit_price": 8}], threshold=50)["gap"]
        == "42.00"
    )


def test_a_huge_gap_is_narrowed(recommender):
    reply = recommender.recommend(["hand-grinder"], gap="5000")
    assert "nothing_closes" in codes(reply)
    assert len(reply["partial"]) == 10


def test_only_items_bought_in_numbers_are_topped_up(recommender):
    reply = recommender.recommend([BEANS, "hand-grinder"], gap="22", max_overshoot="20")
    assert [(item["item_id"], item["quantity"], item["total"]) for item in reply["top_ups"]] == [
        (BEANS, 2, "23.00")
    ]


def test_evidence_is_true_of_the_orders(recommender, shop_files, trained_store):
    lines, catalog = pd.read_csv(shop_files[0]), catalog_of(trained_store)
    product_of = {key: it.group_id if it.is_variant else key for key, it in catalog.items()}
    of_product = lines.groupby(lines.item_id.map(product_of)).order_id.agg(set)
    orders_of = pd.Series(product_of).map(of_product).dropna()
    sales, kinds = orders_of.map(len), set()
    for item_id in orders_of.index[::5]:
        for item in everything_in(recommender.recommend([item_id], gap="15")):
            kinds.add(item["evidence"])
            if item["evidence"] == "bought_together":
                assert item["because"] == item_id
                assert len(orders_of[item_id] & orders_of[item["item_id"]]) >= 3
            if item["evidence"] == "popular":
                assert sales[item["item_id"]] >= of_product.map(len).median()
    assert {"bought_together", "inferred", "similar", "popular"} <= kinds


def test_threads_get_the_answers_that_one_thread_gets(recommender, trained_store):
    def ask(item_id):
        return everything_in(recommender.recommend([item_id], gap="9"))

    known = list(catalog_of(trained_store))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, known)) == list(map(ask, known))


def test_stock_prices_and_new_items_take_effect_on_refresh(store):
    recommender = Recommender(store)
    brush = {
        "item_id": "new",
        "name": "Grinder brush, large",
        "category": "Coffee",
        "price": "777.00",
    }
    patch(
        store,
        {"item_id": "grinder-brush", "in_stock": False},
        {"item_id": BEANS, "price": "778"},
        brush,
    )
    recommender.refresh()
    assert set(ids(recommender.recommend(["hand-grinder"], gap="777")["items"])) == {BEANS, "new"}
    companions = ids(recommender.companions("hand-grinder", 20)["items"])
    assert "grinder-brush" not in companions
    assert "new" in companions
    assert "hand-grinder" in ids(recommender.companions("new")["items"])


def test_without_prices_companions_work_and_a_gap_is_refused(small_shop):
    recommender = Recommender(small_shop(csv_of(["ab", "ab", "cd"])))
    first = recommender.recommend(["a"])["items"][0]
    assert (first["item_id"], first["price"]) == ("b", None)
    with pytest.raises(RequestError, match="gap: the catalog has no prices"):
        recommender.recommend(["a"], gap="5")


def test_a_pair_seen_once_does_not_outrank_a_well_supported_one(small_shop):
    baskets = (
        [["a", "steady", f"other{at}"] for at in range(8)]
        + [["steady", "z"]] * 30
        + [["a", "fluke"]]
    )
    assert ids(Recommender(small_shop(csv_of(baskets))).recommend(["a"])["items"])[0] == "steady"


def test_the_only_closing_pair_is_found_among_hundreds_of_cheap_items(small_shop):
    cheap = [f"c{at}" for at in range(400)]
    catalog = ["item_id,price", *(f"{name},1" for name in ["a", *cheap]), "p,61", "q,39"]
    catalog += [f"d{at},{70 + at % 20}" for at in range(100)]
    baskets = [["a", name, f"d{at % 100}"] for at, name in enumerate(cheap)]
    recommender = Recommender(small_shop(csv_of(baskets), "\n".join(catalog)))
    (bundle,) = recommender.recommend(["a"], gap="100", max_overshoot="0")["bundles"]
    assert set(ids(bundle["items"])) == {"p", "q"}


def test_pins_lead_and_boosts_lift(trained_store):
    rules = {"pin": ["herb-pot", "peeler"], "boost": {"corkscrew": 1000}}
    reply = Recommender(trained_store, quick(rules=rules)).recommend(["hand-grinder"])
    assert ids(reply["items"])[:2] == ["herb-pot", "peeler"]
    assert "corkscrew" in ids(reply["items"])
    assert [item["evidence"] == "pinned" for item in reply["items"][:3]] == [True, True, False]


def test_a_promotion_states_what_is_earned_and_what_a_suggestion_costs(trained_store):
    tiers = [{"threshold": 20, "save": 2}, {"threshold": 45, "save": 7}]
    promotion = {"kind": "tiers", "tiers": tiers, "discounts": [{"percent": 10, "items": [BEANS]}]}
    recommender = Recommender(trained_store, quick(promotions={"spring": promotion}))
    reply = recommender.recommend(["hand-grinder"], promotion="spring")
    standing = reply["promotion"]
    assert (reply["gap"], standing["earned"]["save"], standing["next"]["save"]) == (
        "6.00",
        "2.00",
        "7.00",
    )
    (beans,) = (item for item in reply["items"] if item["item_id"] == BEANS)
    assert [beans[key] for key in ("price", "counts_as", "overshoot", "extra_cost")] == [
        "11.50",
        "10.35",
        "4.35",
        "5.35",
    ]


def test_a_promotion_that_has_ended_promises_nothing(trained_store):
    over = {"kind": "free_shipping", "threshold": 99, "ends_at": "2020-01-01T00:00:00Z"}
    reply = Recommender(trained_store, quick(promotions={"old": over})).recommend(
        [BEANS], promotion="old"
    )
    assert (reply["gap"], reply["promotion"]["active"], codes(reply)) == (
        None,
        False,
        ["promotion_inactive"],
    )


def test_a_promotion_too_precise_for_the_currency_is_refused_by_name(trained_store):
    with pytest.raises(CartfillError, match=r"promotions\.fine"):
        Recommender(
            trained_store,
            quick(promotions={"fine": {"kind": "free_shipping", "threshold": "1.005"}}),
        )


def test_merchandising_changes_apart_from_the_model_and_the_catalog(trained_store):
    before = LiveSnapshot(Store(trained_store), Settings()).snapshot
    request = CartRequest(cart=[{"item_id": "hand-grinder"}])
    first, second = ids(answer(before, request)["items"])[:2]
    shipping = Promotion(kind="free_shipping", threshold="50")
    after = before.with_merchandising(
        quick(rules=Rules(block=[first]), promotions={"shipping": shipping})
    )
    assert after.catalog_index is before.catalog_index
    assert after.scorer.prepared is before.scorer.prepared
    assert ids(answer(after, request)["items"])[0] == second
    assert answer(after, request.model_copy(update={"promotion": "shipping"}))["gap"] == "11.00"
    assert ids(answer(before, request)["items"])[0] == first


def test_a_stopgap_keeps_to_the_gap_and_the_stock_and_says_what_it_is(store):
    patch(store, {"item_id": "grinder-brush", "in_stock": False})
    live = LiveSnapshot(Store(store), Settings(), is_stopgap=True)
    asked = request_of(["hand-grinder"], {"gap": "3.50", "max_overshoot": "9", "top_picks": 2})
    reply = answer(live.snapshot, asked)
    assert "warming_up" in codes(reply)
    assert len(reply["items"]) == 10
    assert reply["items"][0]["evidence"] == "bought_together"
    assert all(3.5 <= float(it["price"]) <= 12.5 for it in reply["items"])
    assert not {"grinder-brush", "hand-grinder"} & set(ids(everything_in(reply)))
    live.load_model(live.model_version)
    assert "warming_up" not in codes(answer(live.snapshot, asked))


def test_a_catalog_read_in_small_parts_gives_the_same_answers(store, monkeypatch):
    unsold = ({"item_id": f"new-{at}", "name": "Coffee scoop", "price": "4"} for at in range(9))
    patch(store, *unsold, {"item_id": "grinder-brush", "variant_id": "71", "prices": {"eu": "3"}})
    settings = quick(markets={"eu": {"currency": "EUR", "countries": ["DE"], "rate": "0.9"}})
    carts = [BEANS], ["new-8"], ["kitchen-trousers-m"], [{"item_id": "?", "variant_id": "71"}]

    def answers():
        shop = Recommender(store, settings)
        asked = {"gap": "9", "country": "DE", "choices": True, "top_swaps": 2}
        return [shop.recommend(cart, **asked) | {"request_id": None} for cart in carts]

    whole = answers()
    monkeypatch.setattr("cartfill.store.catalog._ROWS_A_PAGE", 5)
    monkeypatch.setattr("cartfill.recommend.inventory.catalog_index._ITEMS_AT_ONCE", 7)
    assert answers() == whole
    assert whole[-1]["subtotal"] == "3.00"
