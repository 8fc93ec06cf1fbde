"""Connecting, syncing and webhooks, against mocks of the two platforms."""

import hmac
import json
from base64 import b64encode

import graphql
import pytest

from cartfill import CartfillError
from cartfill.platforms import connecting, sync
from cartfill.platforms.shopify.client import OPERATIONS, TOPICS
from cartfill.platforms.shopify.payloads import order_of as shopify_order
from cartfill.platforms.woocommerce.payloads import order_of as woocommerce_order
from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.jobs.retraining import RetrainingJob
from helpers import api, catalog_of, ids, in_seconds, patch, run, wait_for
from shops.admin_apis import KEY, SECRET, admin_schema


def webhook(client, shop, topic, payload, secret=None):
    connection, body = connecting.connection_of(shop.store), json.dumps(payload).encode()
    signature = b64encode(
        hmac.digest((secret or connection.webhook_secret).encode(), body, "sha256")
    )
    names = (
        "x-shopify-hmac-sha256",
        "x-shopify-topic",
        "x-wc-webhook-signature",
        "x-wc-webhook-topic",
    )
    headers = dict(zip(names, (signature.decode(), topic) * 2, strict=True))
    return client.post(
        f"/v1/webhooks/{connection.platform}", content=body, headers=headers
    ).status_code


def test_every_query_is_valid_in_shopifys_schema():
    rules = [*graphql.specified_rules, graphql.validation.NoDeprecatedCustomRule]
    assert graphql.validate(admin_schema(), graphql.parse(OPERATIONS), rules) == []
    assert set(TOPICS) <= set(admin_schema().type_map["WebhookSubscriptionTopic"].values)


def test_shopify_is_read_through_paging_throttling_and_expiry(shopify, settings):
    assert "only the last 60 days" in shopify.notes[0]
    sync.sync(shopify.store, settings, is_thorough=True)
    catalog, orders = (
        catalog_of(shopify.store),
        {it.order_id: it for it in shopify.store.orders.read()},
    )
    assert (len(catalog), len(orders), len(shopify.hooks), shopify.tokens > 2) == (149, 60, 5, True)
    assert (catalog["p2-0"].available, catalog["p3-0"].available) == (True, False)
    last = catalog["p1-119"]
    assert (last.name, last.categories, last.tags, str(last.cost)) == (
        "Product 1 - Size 119",
        ("Tea", "Gifts"),
        ("green",),
        "1.2",
    )
    assert (len(orders["#1001"].lines), orders["#1001"].visitor, orders["#1002"].visitor) == (
        30,
        "v1",
        None,
    )
    manifest = shopify.store.manifest(train(settings=settings))
    assert (manifest.currency, manifest.data["items"]) == ("EUR", 30)
    shopify.store.customers.erase(["7"])
    assert {it.customer for it in shopify.store.orders.read()} == {None}


def test_shopifys_webhooks_may_repeat_and_come_late(shopify, settings):
    sync.sync(shopify.store, settings)
    train(settings=settings)
    shopify.products[4]["status"] = "DRAFT"

    def product(stock, at):
        variant = {
            "id": 5000,
            "sku": "new-sku",
            "title": "Default Title",
            "price": "4.50",
            "inventory_quantity": stock,
        }
        return {
            "id": 5,
            "title": "Product 5",
            "handle": "p5",
            "updated_at": in_seconds(at),
            "variants": [variant],
        }

    placed = {
        "name": "#2000",
        "created_at": in_seconds(0),
        "updated_at": in_seconds(0),
        "financial_status": "paid",
    }
    placed |= {
        "line_items": [{"sku": "p9-0", "name": "Tea", "quantity": 1, "price": "4.50"}],
        "customer": None,
    }
    with api(settings) as client:

        def offered():
            return ids(
                client.post("/v1/recommendations", json={"cart": [], "top_n": 40}).json()["items"]
            )

        assert webhook(client, shopify, "products/update", product(0, 9), "not the secret") == 401
        assert "p5-0" in offered()
        for stock, at in ((0, 9), (3, 5), (0, 9), (3, 5)):
            assert webhook(client, shopify, "products/update", product(stock, at)) == 200
            assert not catalog_of(shopify.store)["p5-0"].available
        wait_for(lambda: "p5-0" not in offered())
        for state in (placed | {"cancelled_at": in_seconds(0)}, placed, placed):
            assert webhook(client, shopify, "orders/updated", state) == 200
        assert webhook(client, shopify, "orders/updated", {"id": 1}) == 422
    assert [it.status for it in shopify.store.orders.read() if it.order_id == "#2000"] == [
        "cancelled"
    ]


def test_a_missing_scope_is_named(shopify):
    shopify.scopes.remove("read_orders")
    with pytest.raises(CartfillError, match="lacks read_orders"):
        connecting.connect(shopify.store, "shopify", shopify.url, KEY, SECRET, None)


def test_a_pull_resumes_where_it_stopped(woocommerce, settings):
    woocommerce.fails_at = ("orders", 198)
    with pytest.raises(CartfillError, match="keeps answering 503"):
        sync.sync(woocommerce.store, settings)
    woocommerce.fails_at, woocommerce.asked = None, []
    sync.sync(woocommerce.store, settings)
    starts = [start for route, start in woocommerce.asked if route == "orders"]
    assert (starts[0], min(filter(None, starts))) == (0, 198)  # The first only probes the host.
    assert len(list(woocommerce.store.orders.read())) == 250
    catalog = catalog_of(woocommerce.store)
    assert (
        catalog["Cap"].needs_choice,
        catalog["Tee - S"].needs_choice,
        catalog["Last jars"].max_quantity,
    ) == (True, False, 2)
    assert b"Buyer" not in b"".join(path.read_bytes() for path in settings.store.glob("*.sqlite*"))


@pytest.mark.parametrize("deleted", [1, 2, 150, 198])
def test_deletions_during_a_pull_hide_no_other_order(woocommerce, settings, deleted):
    orders, read = woocommerce.records["orders"], []

    def delete_after_two_pages(stream, count, _):
        read.extend([count] * (stream == "orders"))
        if len(read) == 2:
            del orders[:deleted]

    sync.sync(woocommerce.store, settings, progress=delete_after_two_pages)
    assert sum(read) == len(list(woocommerce.store.orders.read())) == 250


def test_a_deletion_that_overtakes_its_product_stands_until_a_restore(woocommerce, settings):
    jars = next(it for it in woocommerce.records["products"] if it["name"] == "Last jars")

    def on_offer_after(topic, at):
        webhook(client, woocommerce, topic, jars | {"date_modified_gmt": in_seconds(at)[:19]})
        return [it.name for it in catalog_of(woocommerce.store).values() if it.available]

    with api(settings) as client:
        assert on_offer_after("product.deleted", 0) == on_offer_after("product.created", -5) == []
        assert on_offer_after("product.restored", 5) == ["Last jars"]


def test_woocommerces_ping_webhooks_and_a_deletion_that_no_webhook_told_of(woocommerce, settings):
    sync.sync(woocommerce.store, settings)
    products = woocommerce.records["products"]
    jars = next(it for it in products if it["name"] == "Last jars")
    with api(settings) as client:
        assert client.post("/v1/webhooks/woocommerce", content="webhook_id=12").status_code == 200
        assert client.post("/v1/webhooks/woocommerce", json=jars).status_code == 401
        for price, at in (("9.50", 5), ("1.00", 2)):
            webhook(
                client,
                woocommerce,
                "product.updated",
                jars | {"price": price, "date_modified_gmt": in_seconds(at)[:19]},
            )
        webhook(client, woocommerce, "order.deleted", {"id": 7})
    assert str(catalog_of(woocommerce.store)["Last jars"].price) == "9.5"
    assert [it.order_id for it in woocommerce.store.orders.read() if it.status == "deleted"] == [
        "7"
    ]
    products[:] = [it for it in products if it["name"] != "Cap"]
    wait_for(
        lambda: (
            sync.sync(woocommerce.store, settings, True)
            or not catalog_of(woocommerce.store)["Cap"].available
        )
    )
    assert (
        catalog_of(woocommerce.store)["Tee - S"].available,
        len(woocommerce.records["webhooks"]),
    ) == (True, 8)


def test_a_wrong_key_and_a_failing_shop_get_one_line_and_the_model_stays(woocommerce, settings):
    env = {"CARTFILL_CONNECT_KEY": KEY, "CARTFILL_CONNECT_SECRET": "a-wrong-secret"}
    refused = run("connect", "woocommerce", woocommerce.url, "--store", settings.store, env=env)
    assert (
        refused.stderr
        == f"error: {woocommerce.url} refused the key; it must be a REST API key with Read\n"
    )
    first = RetrainingJob([], None, settings).run()
    woocommerce.fails_at = ("products", 0)
    second = RetrainingJob([], None, settings).run()
    assert (first.outcome, second.outcome, second.model_version) == (
        "published",
        "failed",
        first.model_version,
    )
    assert second.reasons == [sync.last_sync(woocommerce.store)["fault"]]


def test_revenue_is_of_the_goods_whatever_the_tax_and_the_shipping_discount(settings):
    times = {"created_at": in_seconds(0), "updated_at": in_seconds(0)}
    free = {
        "price": "8.00",
        "discounted_price": "8.00",
        "discount_allocations": [{"amount": "8.00"}],
    }
    sums = {"subtotal_price": "60.00", "total_discounts": "8.00", "total_price": "72.00"}
    line = {"name": "Tea", "quantity": 6, "price": "10.00", "subtotal": "60.00"}
    store = Store.of(settings)
    for back in ("0", "60.00", "72.00"):
        shared = {
            "line_items": [line],
            "refunds": [{"total": f"-{back}", "transactions": [{"amount": back}]}],
        }
        theirs, _ = shopify_order(shared | times | sums | {"name": back, "shipping_lines": [free]})
        store.orders.add(
            [
                theirs,
                woocommerce_order(shared | {"id": back, "status": "completed", "total": "72.00"}),
            ]
        )
    found = [(it.revenue, it.state == "refunded") for it in store.orders.read()]
    assert sorted(found) == [(0, True)] * 2 + [(10, False)] * 2 + [(60, False)] * 2
    assert theirs.shipping == 0


def test_a_stale_webhook_does_not_undo_a_sell_out_sent_by_hand(woocommerce, settings):
    jars = next(it for it in woocommerce.records["products"] if it["name"] == "Last jars")
    with api(settings) as client:
        for at in (-90, -60):
            webhook(
                client,
                woocommerce,
                "product.updated",
                jars | {"date_modified_gmt": in_seconds(at)[:19]},
            )
            assert catalog_of(woocommerce.store)["Last jars"].available == (at == -90)
            patch(woocommerce.store, {"item_id": "Last jars", "in_stock": False})


def test_an_erasure_by_email_reaches_an_account_made_since_the_first_sync(woocommerce, settings):
    woocommerce.records["orders"] = [woocommerce.records["orders"][0] | {"customer_id": 77}]
    sync.sync(woocommerce.store, settings)
    woocommerce.records["customers"].append({"id": 77, "email": "a@shop.example", "status": ""})
    woocommerce.store.customers.erase(["a@shop.example"])
    sync.sync(woocommerce.store, settings, is_thorough=True)
    assert [it.customer for it in woocommerce.store.orders.read()] == [None]
