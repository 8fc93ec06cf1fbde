"""One model, in several countries and currencies."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from cartfill import CartfillError, Recommender
from cartfill.errors import RequestError
from cartfill_training import train
from cartfill_training.ingest.orders.reading import read_orders
from helpers import everything_in, ids, quick

CATALOG = """item_id,name,price,price:eu,not_sold_in
pot,Teapot,40.00,45.00,
cup,Cup,10.00,15.00,
tin,Tin,7.00,,
spoon,Spoon,3.33,,
knife,Knife,12.00,,eu
"""
ORDERS = "order_id,item_id\n" + "".join(f"{n},pot\n{n},knife\n" for n in range(4))
MARKETS = {
    "us": {"currency": "USD", "countries": ["US"]},
    "eu": {"currency": "EUR", "countries": ["DE", "AT"], "rate": "0.9"},
    "jp": {"currency": "JPY", "countries": ["JP"], "rate": 150},
    "kw": {"currency": "KWD", "countries": ["KW"], "rate": "0.307"},
}
ABROAD = {"us": {}, "eu": {"threshold": "60.00"}, "jp": {"threshold": 7500}}
PROMOTIONS = {
    "ship": {"kind": "free_shipping", "threshold": 50, "markets": ABROAD},
    "sale": {"kind": "free_shipping", "threshold": 100, "discounts": [{"percent": 15}]},
}
SETTINGS = quick(currency="USD", markets=MARKETS, promotions=PROMOTIONS)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("markets")
    (folder / "orders.csv").write_text(ORDERS)
    (folder / "catalog.csv").write_text(CATALOG)
    train(folder / "orders.csv", folder / "catalog.csv", folder / "store", SETTINGS)
    return folder / "store"


@pytest.fixture(scope="module")
def shop(store):
    return Recommender(store, SETTINGS)


@pytest.mark.parametrize(
    ("place", "currency", "gap", "first"),
    [
        ({}, "USD", "10.00", ("knife", "12.00", False)),
        ({"country": "US"}, "USD", "10.00", ("knife", "12.00", False)),
        ({"country": "at"}, "EUR", "15.00", ("cup", "15.00", False)),
        ({"currency": "EUR"}, "EUR", "15.00", ("cup", "15.00", False)),
        ({"country": "JP"}, "JPY", "1500", ("knife", "1800", True)),
        ({"country": "JP", "rate": 160}, "JPY", "1100", ("knife", "1920", True)),
    ],
)
def test_each_market_has_its_own_threshold_and_prices(shop, place, currency, gap, first):
    reply = shop.recommend(["pot"], promotion="ship", **place)
    found = tuple(map(reply["items"][0].get, ("item_id", "price", "estimated")))
    assert (reply["currency"], reply["gap"], found) == (currency, gap, first)


@pytest.mark.parametrize(
    "place", [{"country": "BR"}, {"country": "KW"}, {"country": "DE", "currency": "USD"}]
)
def test_where_the_promotion_has_no_terms_there_are_companions_and_no_promise(shop, place):
    reply = shop.recommend(["pot"], promotion="ship", top_n=2, **place)
    assert (reply["gap"], reply["promotion"]["next"], len(reply["items"])) == (None, None, 2)
    assert [it["code"] for it in reply["notes"]] == ["no_promise"]


@pytest.mark.parametrize(
    "place", [{"country": "DE"}, {"currency": "EUR"}, {"country": "DE", "currency": "USD"}]
)
def test_what_is_not_sold_in_a_market_is_never_offered_there(shop, place):
    for gap in (None, 5, 10, 17, 25, 200):
        offered = ids(everything_in(shop.recommend(["pot"], gap=gap, **place)))
        assert (bool(offered), "knife" in offered) == (True, False)


@settings(max_examples=60)
@given(st.sampled_from([("DE", 2, 30), ("JP", 0, 4500), ("KW", 3, 9)]), st.floats(0.05, 1))
def test_every_suggestion_adds_up_in_the_markets_minor_unit(shop, market, share):
    country, digits, most = market
    gap = round(Decimal(most * share), digits)
    reply = shop.recommend(["pot", "spoon"], gap=str(gap), country=country)
    for entry in reply["items"] + reply["top_ups"] + reply["bundles"]:
        parts = entry.get("items", [entry])
        total = sum(Decimal(it["price"]) * it.get("quantity", 1) for it in parts)
        assert (total >= gap, entry["overshoot"]) == (True, f"{total - gap:.{digits}f}")


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"currency": "EURO"}, "currency"),
        ({"country": "EU"}, "country"),
        ({"country": "DE", "rate": 0}, "rate"),
        ({"country": "DE", "rate": -1}, "rate"),
        ({"country": "DE", "rate": 90}, "rate"),
        ({"country": "DE", "rate": "0.009"}, "rate"),
        ({"currency": "CHF"}, "rate"),
        ({"rate": 2}, "rate"),
        ({"country": "JP", "gap": "10.50"}, "gap"),
    ],
)
def test_a_bad_request_is_refused_with_its_field(shop, fields, field):
    with pytest.raises(RequestError) as refusal:
        shop.recommend(["pot"], **fields)
    assert refusal.value.field == field


def test_bad_settings_are_refused_with_their_field(store):
    with pytest.raises(ValidationError, match=r"markets\.de\.countries: DE is also in markets\.eu"):
        quick(currency="USD", markets=MARKETS | {"de": {"currency": "EUR", "countries": ["DE"]}})
    # Fifty dollars are not carried over as fifty yen.
    unstated = {"ship": PROMOTIONS["ship"] | {"markets": {"jp": {}}}}
    with pytest.raises((CartfillError, ValidationError), match=r"promotions\.ship\.markets\.jp"):
        Recommender(store, quick(currency="USD", markets=MARKETS, promotions=unstated))


def test_a_lines_total_is_not_discounted_again(shop):
    line = {"item_id": "pot", "unit_price": "100.00"}
    for cart in ([line], [line | {"total": "85.00"}]):
        reply = shop.recommend(cart, promotion="sale")
        assert (reply["promotion"]["counted"], reply["gap"]) == ("85.00", "15.00")


MIXED = """order_id,item_id,unit_price,currency,exchange_rate
1,pot,40.00,USD,
2,pot,36.00,EUR,
3,pot,4000,JPY,100
4,pot,35.00,CHF,
4,tin,6.00,CHF,
"""


def test_orders_in_any_currency_train_together(tmp_path, small_shop):
    shop = Recommender(small_shop(MIXED, currency="USD", markets=MARKETS))
    assert shop.companions("tin", 1)["items"][0]["price"] == "40.00"
    history = read_orders([tmp_path / "orders.csv"], SETTINGS).history
    assert (len(history), history.spent[:3].tolist()) == (4, [40, 40, 40])


def test_a_shop_may_still_drop_or_refuse_other_currencies(tmp_path):
    (path := tmp_path / "orders.csv").write_text(MIXED)
    dropping, refusing = (
        quick(currency="USD", orders={"other_currencies": it}) for it in ("drop", "refuse")
    )
    assert len(read_orders([path], dropping).history) == 1
    with pytest.raises(CartfillError, match="currencies are mixed"):
        read_orders([path], refusing)
