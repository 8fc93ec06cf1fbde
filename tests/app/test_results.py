"""Events, the holdout, and what is concluded from them."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from cartfill.domain.experiments import Experiment
from cartfill.domain.money import Currency
from cartfill.domain.orders import Order
from cartfill.results.experiments import end_experiment, expire_activity, results_of
from cartfill.results.lift import Arm, capped, is_mismatched, lift_of
from cartfill.results.page import results_page
from cartfill.results.thresholds import advise
from cartfill.store import activity
from cartfill.store.models import Store
from cartfill_training import train
from helpers import KEY, SECRET, api, order, patch, quick, run, wait_for

EXPERIMENT = {"name": "spring", "holdout": 0.5}
NAME = "<img src=x onerror=alert(1)>"
HELD, TREATED = (
    [it for it in map(str, range(40)) if Experiment(**EXPERIMENT).variant_of(it) == variant]
    for variant in ("holdout", "cartfill")
)


def settings_of(store, experiment=(), **more):
    shipping = {"ship": {"kind": "free_shipping", "threshold": 50, "save": 4}}
    fixed = {"server": {"shop_key": KEY}, "customers": {"secret": SECRET}, "promotions": shipping}
    return quick(store=store, experiment=EXPERIMENT | dict(experiment), **fixed, **more)


def visit(client, visitor, **fields):
    wait_for(lambda: "reply_id" in ask(client, TREATED[0]))
    return ask(client, visitor, **fields)


def ask(client, visitor, **fields):
    asked = {"cart": [{"item_id": "hand-grinder"}], "gap": "3.50", "visitor_id": visitor}
    return client.post("/v1/recommendations", json=asked | fields).json()


def report(client, visitor, reply, *actions, **changes):
    about = {
        "list": "items",
        "item_id": reply["items"][0]["item_id"],
        "evidence": reply["items"][0]["evidence"],
    }
    events = [{"action": action, **about, **changes} for action in actions]
    return client.post(
        "/v1/events", json={"visitor_id": visitor, "reply_id": reply["reply_id"], "events": events}
    )


def test_results_are_exactly_what_happened_and_outlast_it(tmp_path, shop_files, database):
    settings = settings_of(tmp_path, **database)
    train(*shop_files, settings=settings)
    patch(store := Store.of(settings), {"item_id": "grinder-brush", "name": NAME})
    with api(settings) as client:
        for visitor in TREATED[:2]:
            reply = visit(client, visitor)
            for _ in range(2):
                assert report(client, visitor, reply, "shown", "added").status_code == 202
        held = visit(client, HELD[0])
        assert (held["variant"], held["items"], held["bundles"], held["notes"][0]["code"]) == (
            "holdout",
            [],
            [],
            "holdout",
        )
        orders = [
            order(
                "1",
                "grinder-brush",
                "x",
                price="30.00",
                visitor_id=TREATED[0],
                discount="5",
                customer_id="7",
            ),
            order("2", "x", visitor_id=TREATED[1], status="cancelled"),
            order("3", "x", price="20.00", visitor_id=HELD[0], refunded="1.50"),
            order("4", "x", visitor_id=HELD[0], ordered_at="2020-01-01T00:00:00Z"),
            order("5", "x"),
        ]
        client.post("/v1/orders", json={"orders": orders})
    found = results_of(store, settings)
    figures = ("visitors", "orders", "revenue", "rewarded_share", "net_revenue_per_visitor")
    assert [[variant[it] for it in figures] for variant in found["variants"].values()] == [
        [1, 1, "18.50", 0, "18.50"],
        [2, 1, "55.00", 1, "25.50"],
    ]
    assert found["attribution"]["item"] == [
        {"key": "grinder-brush", "name": NAME, "shown": 2, "clicked": 0, "added": 2, "kept": 1}
    ]
    assert ("too early" in found["summary"], "no visitor id" in found["warnings"][0]) == (
        True,
        True,
    )
    assert (NAME in results_page(found), "&lt;img" in results_page(found)) == (False, True)

    store.customers.erase(["7"])
    frozen = end_experiment(store, settings)
    assert (
        frozen["attribution"]["total"]["shown"],
        frozen["variants"]["cartfill"]["visitors"],
    ) == (1, 1)
    with store.activity.writing() as connection:
        connection.execute(activity.events.update().values(at=0))
        connection.execute(activity.orders.delete())
    expire_activity(store, settings)
    with store.activity.reading() as (connection, _):
        assert not connection.execute(activity.events.select()).all()
    assert results_of(store, settings) == json.loads(json.dumps(frozen))
    with api(settings) as client:
        wait_for(lambda: "variant" not in ask(client, HELD[0]))


def test_an_event_must_point_to_a_suggestion_that_this_visitor_was_given(store):
    with api(settings_of(store, events={"per_second": 1})) as client:
        visitor, reply = TREATED[0], visit(client, TREATED[0])
        for forged in (reply["request_id"], "A" + reply["reply_id"][::-1][1:], "é"):
            assert (
                report(client, visitor, reply | {"reply_id": forged}, "shown").json()["field"]
                == "reply_id"
            )
        assert report(client, TREATED[1], reply, "shown").json()["field"] == "reply_id"
        assert (
            report(client, visitor, reply, "added", item_id="hand-grinder").json()["field"]
            == "events.0"
        )
        assert report(client, visitor, reply, "added", price="9").status_code == 422
        assert client.post("/v1/events", content=b" " * 40_000).status_code == 413
        assert report(client, visitor, reply, *["shown"] * 50).status_code == 429
        assert 'cartfill_dropped_total{kind="event"}' in client.get("/metrics").text


def test_events_cannot_fill_the_disk_and_a_locked_database_stops_no_answer(store):
    with api(settings_of(store, events={"most_stored": 3})) as client:
        visit(client, TREATED[0])
        with closing(sqlite3.connect(store / "activity.sqlite")) as lock:
            lock.execute("BEGIN IMMEDIATE")
            for visitor in TREATED[:9]:
                assert report(client, visitor, ask(client, visitor), "shown").is_success
    found = results_of(Store(store), settings_of(store))
    assert (found["attribution"]["total"]["shown"], found["variants"]["cartfill"]["visitors"]) == (
        3,
        9,
    )


@pytest.mark.parametrize(("sees", "evidence"), [("progress", set()), ("bestsellers", {"popular"})])
def test_a_holdout_may_see_the_bar_or_best_sellers(store, sees, evidence):
    settings = settings_of(store, {"holdout_sees": sees})
    visitor = next(
        it for it in map(str, range(40)) if settings.experiment.variant_of(it) == "holdout"
    )
    with api(settings) as client:
        reply = ask(client, visitor, top_n=2)
    assert (reply["gap"], {it["evidence"] for it in reply["items"]}, reply["notes"]) == (
        "3.50",
        evidence,
        [],
    )


def test_a_new_share_or_name_assigns_afresh():
    visitors = list(map(str, range(4000)))
    first, *others = (
        {it for it in visitors if Experiment(name=name, holdout=share).variant_of(it) == "holdout"}
        for name, share in (("a", 0.2), ("b", 0.2), ("a", 0.21))
    )
    assert len(first) == pytest.approx(800, abs=80)
    assert [len(first & other) for other in others] == pytest.approx([160, 160], abs=50)


def test_a_lift_is_found_and_one_huge_order_is_none():
    random = np.random.default_rng(0)
    one, other = (random.lognormal(4, 0.5, 3000) for _ in range(2))
    found = lift_of(Arm(10_000, one), Arm(10_000, other * 1.3))
    assert 0.1 < found.low < 0.3 < found.high < 0.5
    *arms, cap = capped(Arm(10_000, one), Arm(10_000, np.append(other, 1e6)))
    assert (abs(lift_of(*arms).estimate) < 0.05, cap < 500) == (True, True)
    assert lift_of(Arm(100, one[:29]), Arm(100, other[:50])) is None
    assert (is_mismatched(5100, 10_000, 0.5), is_mismatched(5300, 10_000, 0.5)) == (False, True)


def test_advice_on_a_threshold(shop_files):
    amounts = np.array([10, 10, 45, 10, 50, 80.0])
    advice = advise(
        np.array([0, 2, 3, 5, 6]),
        amounts,
        np.array([1, 1, 4.5, 1, 5, 8]),
        Currency.of("EUR"),
        6,
        [50],
    )
    assert advice["thresholds"] == [
        {
            "threshold": "50.00",
            "already_over": 0.5,
            "within_one_item": 0.25,
            "cost_per_order": "3.00",
            "cost_share": 0.0585,
        }
    ]
    assert "cannot tell" in run("thresholds", shop_files[0], "--shipping-cost", 5).stdout


def test_going_back_to_an_experiment_shows_it_and_says_what_is_left_out(store):
    for share in (0.5, 0.1, 0.5):
        with api(settings := settings_of(store, {"holdout": share})) as client:
            for visitor in HELD[:5] + TREATED[:5]:
                ask(client, visitor)
    orders = [order(it, "x", price="60", visitor_id=it) for it in HELD[:3] + TREATED[:3]]
    orders += [order("a", "x", price=None, visitor_id=HELD[0])]
    orders += [order("b", "x", currency="JPY", visitor_id=HELD[0])]
    Store.of(settings).orders.add([Order.model_validate(it) for it in orders])
    found = results_of(Store.of(settings), settings)
    assert (found["experiment"]["holdout"], found["unconverted_orders"]) == (0.5, 1)
    assert ["currency" in found["warnings"][0], "no price" in found["warnings"][1]] == [True] * 2
    # So few visitors say nothing of how long it will take.
    assert {found["more_days"], *(it["more_orders"] for it in found["ladder"])} == {None}
