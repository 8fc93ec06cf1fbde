"""The order log: what is posted, what is kept, and what a training reads."""

import shutil
from itertools import permutations

import pandas as pd
import pytest

from cartfill import CartfillError
from cartfill.domain.orders import Order
from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.ingest.orders.reading import read_orders
from cartfill_training.jobs.daytime import Daytime
from cartfill_training.jobs.inputs import known_to
from cartfill_training.jobs.pipeline import update
from helpers import FIXTURES, KEY, SECRET, api, bearer, ids, order, quick, run, running, wait_for


@pytest.fixture
def settings(tmp_path, database):
    return quick(
        store=tmp_path / "store", server={"shop_key": KEY, "api_key": KEY[::-1]}, **database
    )


def log(settings, *orders):
    Store.of(settings).orders.add([Order.model_validate(it, strict=False) for it in orders])


def baskets(settings, *files):
    history = read_orders(files, settings, known_to(Store.of(settings))).history
    return sorted(
        "".join(history.item_ids[row] for row in history.basket(at)) for at in range(len(history))
    )


def test_states_in_any_order_end_alike(settings):
    states = [("pending", 1, {"visitor_id": "v"}), ("paid", 2, {}), ("cancelled", 2, {})]
    for number, arrival in enumerate(permutations(states * 2, 4)):
        if len({state[0] for state in arrival}) == 3 and number % 9 == 0:
            for status, second, more in arrival:
                at = f"2026-03-02T10:00:0{second}Z"
                log(settings, order(str(number), "a", status=status, updated_at=at, **more))
    assert {(it.status, it.visitor) for it in Store.of(settings).orders.read()} == {
        ("cancelled", "v")
    }


def test_a_sale_is_what_it_is_in_a_file(settings):
    log(
        settings,
        order("1", "a", "b", status="on-hold"),
        order("2", "c", status="storniert"),
        order("3", "d", refunded="2.00"),
        order("4", "e", "f", refunded="2.00"),
        order("5", "g", "POSTAGE"),
    )
    assert baskets(settings) == ["ab", "ef", "g"]


def test_an_order_in_an_export_too_counts_once_and_two_platforms_stay_two(settings):
    export = pd.DataFrame(
        [
            ("#1001", "a", "paid"),
            ("#1002", "b", "paid"),
            ("#1003", "c", "refunded"),
            ("#1004", "d", "paid"),
        ],
        columns=["Name", "Lineitem sku", "Financial Status"],
    ).assign(**{"Lineitem name": "x", "Lineitem quantity": 1, "Created at": "2026-03-02"})
    log(
        settings,
        order("1001", "a", "e", source="shopify"),
        order("1001", "a", source="woocommerce"),
        order("#1002", "b", source="shopify", status="cancelled"),
        order("#1003", "c", source="shopify"),
        order("1004", "z"),
    )
    assert baskets(settings, export) == ["a", "ae", "d", "z"]


def test_a_bad_order_refuses_its_batch_and_only_the_shop_key_may_post(settings):
    with api(settings) as client:
        bad = client.post(
            "/v1/orders", json={"orders": [order("1", "a"), order("2", "a", price="-1")]}
        )
        assert (bad.status_code, bad.json()["field"]) == (422, "orders.1.items.0.unit_price")
        good = {
            "orders": [
                order("1", "a", customer_id="anna@shop.example", updated_at="2026-03-02T10:00:00Z")
            ]
        }
        assert client.post("/v1/orders", json=good, headers=bearer(KEY[::-1])).status_code == 401
        assert not list(Store.of(settings).orders.read())
        assert [client.post("/v1/orders", json=good).json()["changed"] for _ in range(2)] == [1, 0]
    assert [it.customer for it in Store.of(settings).orders.read()] == [None]


def test_old_orders_expire(settings):
    log(
        settings,
        *(
            order(year, "a", ordered_at=f"{year}-01-01T00:00:00Z")
            for year in ("2020", "2023", "2024")
        ),
    )
    Store.of(settings).orders.expire(730)
    assert sorted(it.order_id for it in Store.of(settings).orders.read()) == ["2023", "2024"]


def test_between_nights_new_orders_are_folded_in_behind_the_gate(tmp_path):
    settings = quick(store=tmp_path, nightly={"update_minutes": 1e-9})
    store, daytime = Store.of(settings), Daytime(settings, lambda: train(settings=settings))
    log(settings, *(order(str(at), "a", "b") for at in range(50)))
    daytime.tick()
    trained = store.current().version
    log(settings, order("new", "a", "c"))
    daytime.tick()
    assert (store.manifest(store.current().version).data["items"], store.benchmark()) == (
        3,
        trained,
    )
    log(settings, *(order(str(at), "x", "y") for at in range(50)))
    with pytest.raises(CartfillError, match="rewritten history"):
        update([], settings, is_gated=True)


def test_moved_to_postgresql_two_servers_share_a_sell_out(store, tmp_path, postgresql_url):
    log(quick(store=store), order("1", "a"))
    env = {
        "CARTFILL_STORE": str(store),
        "CARTFILL_DATABASE_URL": postgresql_url,
        "CARTFILL_SERVER__SHOP_KEY": KEY,
    }
    assert run("move-data", env=env).returncode == 0
    assert "already has rows" in run("move-data", env=env).stderr
    assert [it.order_id for it in Store(store, postgresql_url).orders.read()] == ["1"]
    (tmp_path / "other").mkdir()
    with (
        running(tmp_path, "serve", env=env) as one,
        running(tmp_path / "other", "serve", env=env) as other,
    ):

        def offered():
            return ids(other.ask(json={"cart": [{"item_id": "hand-grinder"}]}).json()["items"])

        assert "grinder-brush" in offered()
        sold_out = {"items": [{"item_id": "grinder-brush", "in_stock": False}]}
        assert one.ask("/v1/catalog", "PATCH", json=sold_out, headers=bearer(KEY)).is_success
        wait_for(lambda: "grinder-brush" not in offered(), 10)
        # With its tables out of reach, a server answers from memory.
        with Store(store, postgresql_url).database.writing() as connection:
            connection.exec_driver_sql("ALTER TABLE items RENAME TO lost")
        wait_for(lambda: any("cannot use the database" in it["message"] for it in other.log()))
        assert len(offered()) == 10


def test_the_activity_of_format_1_opens_whole(tmp_path):
    shutil.copy(FIXTURES / "activity-format-1.sqlite", tmp_path / "activity.sqlite")
    store = Store(tmp_path, secret=SECRET)
    (kept,) = store.orders.read()
    assert (kept.order_id, str(kept.revenue), kept.customer) == (
        "1001",
        "23.500",
        store.customers.key("77"),
    )
    assert store.customers.identities() == (
        {store.customers.key("a@shop.example"): kept.customer},
        {store.customers.key("9")},
    )


@pytest.mark.parametrize("step", [1, -1])
def test_a_later_state_keeps_what_it_does_not_mention(settings, step):
    placed = {"ordered_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z"}
    states = [
        order("1", "a", price="100", discount="30", refunded="20", **placed),
        order("1", status="shipped"),
    ]
    for state in states[::step]:
        log(settings, state)
    (kept,) = Store.of(settings).orders.read()
    assert (kept.status, kept.revenue, kept.ordered_at) == ("shipped", 50, 1767225600)


@pytest.mark.parametrize(
    "at", ["9999-12-31T23:59:59-05:00", "2620-01-01T00:00:00Z", "0001-01-01T00:00:00Z"]
)
def test_a_time_that_no_later_state_could_correct_is_refused(tmp_path, at):
    with api(quick(store=tmp_path, server={"shop_key": KEY})) as client:
        refused = client.post("/v1/orders", json={"orders": [order("1", "a", updated_at=at)]})
    assert refused.json()["field"] == "orders.0.updated_at"
