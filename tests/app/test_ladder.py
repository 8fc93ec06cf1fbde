"""First replies, the measures built on them, and the ladder of claims."""

from collections import Counter

import numpy as np
import pytest

from cartfill.domain.experiments import Experiment
from cartfill.domain.money import Currency
from cartfill.domain.orders import Order
from cartfill.results.experiments import plan_for, results_of
from cartfill.results.lift import Arm, difference_of, lift_of
from cartfill.results.outcomes import Cohort, Outcomes, Purchase, Tally
from cartfill.results.page import BASIS, ladder_rows, results_page
from cartfill.results.summary import summarise
from cartfill.store import activity
from cartfill.store.models import Store
from helpers import KEY, api, ids, order, quick

CATALOG = """item_id,name,price,group_id,option:Colour
pot,Teapot,40.00,,
cup-red,Cup,10.00,cup,Red
cup-blue,Cup,10.00,cup,Blue
tray,Tray,90.00,,
"""
ORDERS = "order_id,item_id\n" + "".join(f"{n},pot\n{n},cup-red\n" for n in range(5))
ASKED = {"cart": [{"item_id": "pot"}], "gap": "10.00"}


@pytest.fixture
def shop(small_shop):
    store = small_shop(ORDERS, CATALOG, currency="USD")

    def settings(threshold=50, save=4, markets=(), **experiment):
        shipping = {"kind": "free_shipping", "threshold": threshold, "save": save}
        return quick(
            store=store,
            currency="USD",
            server={"shop_key": KEY},
            markets=dict(markets),
            promotions={
                "ship": shipping | {"markets": {it: {"threshold": 9000} for it in markets}}
            },
            experiment={"name": "spring", "holdout": 0.5, "window_hours": 1} | experiment,
        )

    return settings


def visitors_of(settings, count):
    """The held out, and the others."""
    return [
        [it for it in map(str, range(200)) if settings.experiment.variant_of(it) == variant][:count]
        for variant in ("holdout", "cartfill")
    ]


def ask(client, visitor, **fields):
    return client.post("/v1/recommendations", json=ASKED | {"visitor_id": visitor} | fields).json()


def enrolled(settings):
    with Store.of(settings).activity.reading() as (connection, _):
        return {row.visitor: row for row in connection.execute(activity.visitors.select())}


def log(settings, *orders):
    Store.of(settings).orders.add([Order.model_validate(it) for it in orders])


def close_windows(settings):
    with Store.of(settings).activity.writing() as connection:
        for column in (
            activity.visitors.c.enrolled_at,
            activity.orders.c.ordered_at,
            activity.experiments.c.started_at,
        ):
            connection.execute(column.table.update().values({column: column - 7200}))


def test_only_the_first_reply_is_kept_and_the_holdout_sees_none_of_it(shop):
    (held,), (treated,) = visitors_of(settings := shop(), 1)
    with api(settings) as client:
        hidden, shown = (ask(client, it, top_picks=4, top_swaps=1) for it in (held, treated))
        ask(client, held, cart=[{"item_id": "tray"}])
    assert ("cup" in str(hidden), ids(shown["items"])[0]) == (False, "cup-red")
    one, other = ((row.first_cart, row.leading) for row in enrolled(settings).values())
    assert (one == other, one[0], one[1]["items"][0]) == (True, 40, "cup-red")


def test_take_up_and_growth_are_exactly_what_followed_the_first_reply(shop):
    held, treated = visitors_of(settings := shop(), 40)
    with api(settings) as client:
        for visitor in held + treated:
            ask(client, visitor, top_n=1)
    # Another colour is taken up too, while the tray was never suggested.
    added = {held[0]: "cup-red", held[1]: "tray"} | dict.fromkeys(treated[:21], "cup-blue")
    orders = [order(it, "pot", price="40.00", visitor_id=it) for it in held[:30] + treated[:30]]
    for it in orders:
        if item_id := added.get(it["visitor_id"]):
            it["items"].append({"item_id": item_id, "unit_price": "10.00"})
    log(settings, *orders)
    assert results_of(Store.of(settings), settings)["lift"]["take_up"]["estimate"] is None
    close_windows(settings)
    found = results_of(Store.of(settings), settings)
    estimates = [found["lift"][it]["estimate"] for it in ("take_up", "cart_growth", "conversion")]
    assert estimates == [(21 - 1) / 40, (210 - 20) / 40, 0]
    assert ladder_rows(found)[0][2].startswith("+50.0% of visitors")
    assert BASIS in results_page(found)


def test_an_order_is_judged_by_the_terms_of_its_time(shop):
    _, treated = visitors_of(shop(), 2)
    for visitor, settings in zip(treated, (shop(50, 4), shop(70, 9)), strict=True):
        with api(settings) as client:
            ask(client, visitor)
        log(settings, order(visitor, "pot", price="60.00", visitor_id=visitor))
    figures = results_of(Store.of(settings), settings)["variants"]["cartfill"]
    assert (figures["rewarded_share"], figures["net_revenue_per_visitor"]) == (0.5, "58.00")


@pytest.mark.parametrize(("pickup", "net"), [(True, "60.00"), (None, "56.00")])
def test_a_pickup_is_no_free_shipment(shop, pickup, net):
    _, (visitor,) = visitors_of(settings := shop(), 1)
    with api(settings) as client:
        ask(client, visitor)
    log(settings, order("1", "pot", price="60.00", visitor_id=visitor, shipping="0", pickup=pickup))
    figures = results_of(Store.of(settings), settings)["variants"]["cartfill"]
    assert figures["net_revenue_per_visitor"] == net


def test_results_are_in_the_stores_currency_and_by_market(shop):
    settings = shop(markets={"jp": {"currency": "JPY", "countries": ["JP"], "rate": 150}})
    _, (abroad, at_home) = visitors_of(settings, 2)
    with api(settings) as client:
        ask(client, abroad, country="JP", gap="1500")
        ask(client, at_home)
    in_yen = {"price": "9000", "currency": "JPY", "country": "JP", "visitor_id": abroad}
    log(
        settings,
        order("1", "pot", **in_yen),
        order("2", "pot", **in_yen, rate="100"),
        order("3", "pot", price="7.00", visitor_id=at_home),
    )
    markets = results_of(Store.of(settings), settings)["markets"]
    figures = {name: it["cartfill"] for name, it in markets.items()}
    assert {name: (it["revenue"], it["rewarded_share"]) for name, it in figures.items()} == {
        "jp": ("150.00", 1),
        "": ("7.00", 0),
    }
    assert enrolled(settings)[abroad].first_cart == 40


def test_a_placement_that_is_not_tested_is_the_same_for_all_and_enrols_nobody(shop):
    (held, other), _ = visitors_of(settings := shop(placements=["cart"]), 2)
    with api(settings) as client:
        reply = ask(client, held, placement="drawer")
        assert ("variant" in reply, ids(reply["items"])[0]) == (False, "cup-red")
        assert ask(client, other)["items"] == []
    assert list(enrolled(settings)) == [other]


def test_companions_honour_the_holdout(shop):
    (held,), (treated,) = visitors_of(settings := shop(), 1)
    with api(settings) as client:
        hidden, shown = (
            client.get("/v1/companions", params={"item_id": "pot", "visitor_id": it}).json()
            for it in (held, treated)
        )
    assert (hidden["items"], ids(shown["items"])[0]) == ([], "cup-red")


def test_the_first_cart_takes_out_the_luck_of_who_was_held_out():
    carts = np.random.default_rng(0).lognormal(4, 0.8, (2, 2000))
    carts[1] *= 1.2
    plain = lift_of(*(Arm(2000, it + 5) for it in carts))
    adjusted = lift_of(*(Arm(2000, it + 5, it, (it.sum(), it @ it)) for it in carts))
    assert plain.low > 0
    assert (adjusted.low, adjusted.high) == pytest.approx((0, 0), abs=1e-6)


def test_daily_looks_seldom_claim_a_take_up_that_is_not_there():
    taken = np.random.default_rng(0).random((100, 2, 1000)) < 0.03
    claims = [
        any(
            it and not it.low < 0 < it.high
            for n in range(50, 1001, 50)
            for it in [difference_of(*(Arm(3 * n, arm[:n] * 1.0) for arm in arms))]
        )
        for arms in taken
    ]
    assert sum(claims) <= 5


def summary_of(visitors=20_000, buyers=0.3, taken=0.1, shipping=400, cost=0):
    """Carts are 40.00. With cartfill, a share `taken` of the buyers add 10.00 and ship free."""
    cohorts, purchases = {}, []
    for variant, share, takers in (("holdout", 0.3, 0), ("cartfill", buyers, taken)):
        cohort = Cohort(variant, 0, None)
        cohorts[cohort] = Tally(*[visitors] * 3, 4000 * visitors, 4000**2 * visitors)
        for number in range(count := round(visitors * share)):
            took = number < takers * count
            paid = 4000 + 1000 * took
            costed = (paid, paid * cost) if cost else (0, 0)
            about = f"{variant}{number}", cohort, 4000, took, paid, paid, costed
            purchases.append(Purchase(*about, took, 0, took, None))
    outcomes = Outcomes(cohorts, purchases, shipping, Counter())
    found = summarise(outcomes, Experiment(name="a", holdout=0.5), 9, False, Currency.of("USD"), 10)
    return found | {"states": [it["state"] for it in found["ladder"]]}


def test_lower_rungs_are_shown_first_and_are_not_worded_as_profit():
    found = summary_of(visitors=3000)
    assert found["states"] == ["shown", "shown", "not shown yet", "not shown yet"]
    assert found["summary"].startswith("It is too early to tell whether it pays")
    assert found["summary"].endswith("shoppers take the suggestions, and carts grow.")
    take_up, growth, conversion, profit = (it["more_orders"] for it in found["ladder"])
    assert (take_up, growth) == (None, None)
    # By hand: 0.3 * (0.7 / 0.3 * 4) * ((3.1 + 0.84) / log(1.05)) ** 2, less the 900 so far.
    assert (conversion, profit) == pytest.approx((17_000, 17_000), rel=0.1)


@pytest.mark.parametrize(
    ("terms", "profit", "words"),
    [
        ({"shipping": 200}, "shown", "raised revenue per visitor after rewards by about 20.0%"),
        ({"shipping": 1500}, "harmed", "lowered revenue per visitor after rewards by about 12.5%"),
        ({"shipping": 900, "cost": 0.5}, "harmed", "lowered margin per visitor after rewards by"),
        ({"shipping": None}, "shown", "but before the cost of any free shipping"),
    ],
)
def test_the_headline_is_what_the_owner_keeps(terms, profit, words):
    found = summary_of(visitors=10_000, taken=1, **terms)
    assert (found["lift"]["revenue_per_visitor"]["estimate"], found["states"][3]) == (0.25, profit)
    assert words in found["summary"]
    assert ("shipping_cost" in str(found["warnings"])) == (terms["shipping"] is None)


def test_harm_comes_before_any_good_news():
    found = summary_of(visitors=10_000, buyers=0.25, taken=1, shipping=100)
    assert found["states"][:3] == ["shown", "shown", "harmed"]
    assert found["summary"].startswith("Fewer visitors buy")
    assert "grow" not in found["summary"]


def test_a_small_shop_is_told_to_hold_out_half_on_the_cart_page(trained_store):
    plan = plan_for(Store(trained_store))
    assert (plan["holdout"], plan["placements"]) == (0.5, ["cart"])
    take_up, growth, _, profit = (it["orders"] for it in plan["rungs"])
    assert (take_up < 2000, growth < profit / 5) == (True, True)
