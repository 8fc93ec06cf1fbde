"""Shopper history, and the privacy around it."""

import hmac
import random
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from cartfill import CartfillError, Recommender
from cartfill.domain.customers import customer_key
from cartfill.domain.money import Currency
from cartfill.domain.orders import Order
from cartfill.recommend.context.history import HistoryLookup
from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.fitting import fit_model
from cartfill_training.ingest.orders.reading import read_orders
from cartfill_training.ranker.samples import Histories
from helpers import KEY, SECRET, api, ids, order, quick, run, wait_for

SIGNING, OLD_SIGNING = "the-new-signing-key", "the-old-signing-key"
ANNA = "shopper-3@shop.example"
CART = [{"item_id": "bread"}]


def orders():
    """Each shopper keeps to one coffee, and buys one sofa in their life."""
    draw, start = random.Random(0), datetime.now(UTC) - timedelta(days=60)
    lines = [
        (at, item, 3, start + timedelta(hours=at), f"Shopper-{at % 40}@shop.example")
        for at in range(1400)
        for item in {"bread", f"coffee-{at % 40 % 20}", f"snack-{draw.randrange(9)}"}
        | ({"sofa"} if at // 40 == 34 - at % 40 % 30 else set())
    ]
    return pd.DataFrame(
        lines, columns=["order_id", "item_id", "price", "ordered_at", "customer_id"]
    )


def settings_of(folder, secret=SECRET, **more):
    customers = {"secret": secret, "signing_keys": [SIGNING, OLD_SIGNING]}
    return quick(store=folder / "store", customers=customers, server={"shop_key": KEY}, **more)


@pytest.fixture
def shop(tmp_path):
    train(orders(), settings=(settings := settings_of(tmp_path)))
    return settings


def token(customer_id, key=SIGNING, lifetime=60):
    signed = f"{customer_id}.{int(time.time()) + lifetime}"
    return f"{signed}.{hmac.digest(key.encode(), signed.encode(), 'sha256').hex()}"


def own_items(reply):
    return {item["item_id"] for item in reply["items"] if item["evidence"] == "bought_before"}


def ask(client, **fields):
    return client.post("/v1/recommendations", json={"cart": CART, "top_n": 40, **fields}).json()


def test_a_shopper_is_offered_what_they_buy_again_and_no_second_sofa(shop):
    recommender = Recommender(settings=shop)
    guest, known = (
        ids(recommender.recommend(CART, top_n=40, **it)["items"])
        for it in ({}, {"customer_id": ANNA})
    )
    assert (known[0], guest.index("coffee-3") > 3) == ("coffee-3", True)
    guests, hers = (
        next(it["score"] for it in reply["items"] if it["item_id"] == "sofa")
        for reply in (recommender.recommend(CART, top_n=40, customer_id=it) for it in (None, ANNA))
    )
    assert hers < guests
    assert ids(recommender.recommend(CART, top_n=40, customer_id="new")["items"]) == guest


def test_known_shoppers_get_their_own_trees_and_guests_the_same_as_without(tmp_path):
    replies = []
    for name, secret in (("with", SECRET), ("without", None)):
        settings = settings_of(tmp_path / name, secret, ranker={"carts": 1500, "trees": 40})
        train(orders(), settings=settings)
        replies.append(Recommender(settings=settings).recommend(CART)["items"])
        scores = (store := Store.of(settings)).manifest(store.current().version).scores
        assert (scores.get("shopper_ranker_ndcg", 0) > 1.3 * scores["ranker_ndcg"]) == bool(secret)
    assert replies[0] == replies[1]


def test_no_order_is_in_its_own_history_nor_is_a_later_one(tmp_path):
    lines = [
        (at, item, f"2026-01-{at // 2 + 1:02}", "7")
        for at in range(40)
        for item in ("a", f"only-{at}")
    ]
    frame = pd.DataFrame(lines, columns=["order_id", "item_id", "ordered_at", "customer_id"])
    history = read_orders([frame], settings_of(tmp_path)).history
    earlier, later = history.span(0, 20), history.span(20, 40)
    histories = Histories(HistoryLookup(fit_model(earlier, [], Currency.of(None), quick())), later)
    for at in range(20):
        for is_fresh in (False, True):
            seen = {history.item_ids[row] for row in histories.of(at, is_fresh).items}
            assert seen == {"a", *(f"only-{it}" for it in range(20 + is_fresh * at // 2 * 2))}


def test_only_the_key_or_a_good_token_names_a_shopper(shop):
    with api(shop) as client:
        guest = ask(client)["items"]
        assert "coffee-3" in own_items(ask(client, customer_id=ANNA))
        client.headers.pop("authorization")
        for key in (SIGNING, OLD_SIGNING):
            assert "coffee-3" in own_items(ask(client, customer_token=token(ANNA, key)))
        assert "shop_key" in ask(client, customer_id=ANNA)["detail"]
        swapped = token("someone").replace("someone", ANNA)
        for bad in (token(ANNA, lifetime=-1), token(ANNA, SECRET), swapped, ANNA, "é.é.é"):
            reply = ask(client, customer_token=bad)
            assert (reply["items"], reply["notes"][-1]["code"]) == (guest, "token_refused")


def test_a_new_order_shapes_the_next_answer_until_it_is_cancelled(shop):
    with api(shop) as client:
        for status, expected in (("paid", {"coffee-9"}), ("cancelled", set())):
            placed = order("n1", "coffee-9", customer_id="77", status=status)
            client.post("/v1/orders", json={"orders": [placed]})
            wait_for(lambda: own_items(ask(client, customer_id="77")) == expected)  # noqa: B023


def test_an_erasure_outlasts_a_rollback_an_old_export_and_a_later_order(shop):
    store = Store.of(shop)
    store.orders.add([], [("3003", ANNA)])
    train(orders(), settings=shop)
    with api(shop) as client:
        assert own_items(ask(client, customer_id="3003"))
        assert client.post("/v1/customers/erase", json={"customer_ids": ["3003"]}).is_success
        assert not own_items(ask(client, customer_id=ANNA))
        client.post(
            "/v1/orders", json={"orders": [order("n", "sofa", customer_id=ANNA, visitor_id="v")]}
        )
    assert [(it.customer, it.visitor) for it in store.orders.read()] == [(None, None)]
    store.roll_back()
    assert not own_items(Recommender(settings=shop).recommend(CART, customer_id=ANNA))
    keys = store.load(train(orders(), settings=shop)).arrays["basket_customers"]
    assert (len(set(keys.tolist())), customer_key(SECRET, ANNA) in keys) == (40, False)
    stored = b"".join(path.read_bytes() for path in shop.store.rglob("*") if path.is_file())
    assert b"shop.example" not in stored


def test_another_secret_is_refused_and_changing_it_names_the_erasures(shop, tmp_path):
    env = {"CARTFILL_STORE": str(shop.store), "CARTFILL_CUSTOMERS__SECRET": SECRET}
    assert run("customers", "erase", "shopper-4@shop.example", env=env).returncode == 0
    wrong = settings_of(tmp_path, "another-secret-altogether")
    with pytest.raises(CartfillError, match=r"customers\.secret is not the one"):
        train(orders(), settings=wrong)
    assert (
        Recommender(settings=wrong).recommend(CART, customer_id=ANNA)["notes"][-1]["code"]
        == "shoppers_off"
    )
    assert "1 erased ids would be known again" in run("customers", "reset", env=env).stderr
    assert "erase the 1 ids again" in run("customers", "reset", "--force", env=env).stdout
    # The old model's hashes are no longer covered by erasures, so nobody may use them.
    assert not own_items(
        Recommender(settings=shop).recommend(CART, customer_id="shopper-4@shop.example")
    )
    train(orders(), settings=wrong)
    assert own_items(Recommender(settings=wrong).recommend(CART, customer_id=ANNA))


@pytest.mark.parametrize(
    ("heading", "value", "identity"),
    [
        ("Customer ID", "17850.0", "17850"),
        ("Email", " A@Shop.example", "a@shop.example"),
        ("customer_id", "0", None),
        ("customer_id", "Guest", None),
        ("Customer", "C-17", "c-17"),
        ("Customer", "Anna", None),
        ("Customer Name", "anna77", None),
    ],
)
def test_what_is_an_identity(tmp_path, heading, value, identity):
    frame = pd.DataFrame({"order_id": ["1"], "item_id": ["a"], heading: [value]})
    assert read_orders([frame], settings_of(tmp_path)).history.customer(0) == customer_key(
        SECRET, identity
    )
    assert not np.any(read_orders([frame], quick()).history.customers)


def test_an_erasure_covers_every_email_of_a_customer_number(tmp_path):
    store = Store.of(settings_of(tmp_path))
    for at, email in enumerate(("old@shop.example", "new@shop.example", "third@shop.example")):
        placed = Order.model_validate(order(str(at), "a", customer_id=email))
        store.orders.add([placed], [("7", email)])
        if at == 1:
            assert len({it.customer for it in store.orders.read()}) == 1
            store.customers.erase(["7"])
    assert {it.customer for it in store.orders.read()} == {None}


def test_losing_the_list_of_the_erased_brings_nobody_back(shop):
    Store.of(shop).customers.erase([ANNA])
    for path in shop.store.glob("activity.*"):
        path.unlink()
    with api(shop) as client:
        refused = client.post("/v1/orders", json={"orders": [order("n", "a", customer_id=ANNA)]})
        assert "lost its list" in refused.json()["detail"]
        assert not own_items(ask(client, customer_id=ANNA))
    with pytest.raises(CartfillError, match="lost its list"):
        train(orders(), settings=shop)
    Store.of(shop).customers.reset(force=False)
    assert train(orders(), settings=shop)
