"""The faults of real hosts, and shops that move, lapse or withhold."""

from decimal import Decimal

import pytest

from cartfill.errors import CartfillError
from cartfill.platforms import connecting, sync
from cartfill.platforms.shopify.payloads import order_of as shopify_order
from cartfill.platforms.woocommerce.payloads import order_of as woocommerce_order
from cartfill.store.models import Store
from helpers import catalog_of, format_2_store, in_seconds
from shops.admin_apis import KEY, SECRET, WooCommerce, denied, listening, money, paged


def with_products(shop, count):
    jars = next(it for it in shop.records["products"] if it["name"] == "Last jars")
    shop.records["products"] = [jars | {"id": at, "sku": f"s{at}"} for at in range(1, count + 1)]
    return shop.records["products"]


def on_offer(shop):
    return {item_id for item_id, item in catalog_of(shop.store).items() if item.available}


FAULTS = [
    ({"host_drops": "query"}, "drops the query string"),
    ({"host_drops": "signature"}, "drops the query string"),
    ({"host_drops": "query from its cache's key"}, "left out of the cache"),
    ({"host_drops": "order"}, "plugin that sorts"),
    ({"host_drops": "everything"}, "firewall"),
    ({"notice": b"<br />\n<b>Deprecated</b>: old in x.php"}, "PHP notice.*display_errors"),
    ({"footer": b"\nWarning: late in x.php"}, "PHP notice"),
    ({"notice": b"<!-- served from a cache -->"}, "prints other text"),
]


def test_a_hosts_fault_is_named_and_withdraws_nothing(woocommerce, settings):
    with_products(woocommerce, 150)
    sync.sync(woocommerce.store, settings)
    for fault, cause in FAULTS:
        vars(woocommerce).update(fault, asked=[])
        with pytest.raises(CartfillError, match=cause):
            sync.sync(woocommerce.store, settings, is_thorough=True)
        assert len(woocommerce.asked) < 12 and len(on_offer(woocommerce)) == 150
        vars(woocommerce).update(host_drops=None, notice=b"", footer=b"")
    sync.sync(woocommerce.store, settings, is_thorough=True)
    assert len(on_offer(woocommerce)) == 150


def test_every_page_is_read_without_a_total(woocommerce, settings):
    with_products(woocommerce, 150)
    woocommerce.host_drops = "totals"
    sync.sync(woocommerce.store, settings, is_thorough=True)
    assert (len(on_offer(woocommerce)), len(list(woocommerce.store.orders.read()))) == (150, 250)
    assert woocommerce.queries["customers"]["role"] == "all"


@pytest.mark.parametrize("named", [{}, {"translations": {"en": 1, "de": "2"}}])
def test_translations_are_one_item(woocommerce, settings, named):
    english, german = with_products(woocommerce, 2)
    english |= named
    german |= named | {"sku": "s1", "name": "Letzte Gläser"}
    for _ in range(2):
        sync.sync(woocommerce.store, settings, is_thorough=True)
        assert on_offer(woocommerce) == {"s1"}


def test_lapsed_webhooks_come_back_at_the_next_sync_with_the_deletions(woocommerce, settings):
    for order in woocommerce.records["orders"]:
        order["date_created_gmt"] = in_seconds(-60)[:19]
    sync.sync(woocommerce.store, settings)
    woocommerce.records["webhooks"][0]["status"] = "disabled"
    del woocommerce.records["orders"][6]
    sync.sync(woocommerce.store, settings)
    assert {hook["status"] for hook in woocommerce.records["webhooks"]} == {"active"}
    assert [it.order_id for it in woocommerce.store.orders.read() if it.status == "deleted"] == [
        "7"
    ]


def test_a_port_that_wordpress_will_not_call_is_named(woocommerce):
    given = woocommerce.store, "woocommerce", woocommerce.url, KEY, SECRET
    assert woocommerce.notes == []
    assert "no port but 80" in connecting.connect(*given, "http://suggest.example:8000")[0]


def test_a_shop_may_move_but_another_needs_an_empty_store(woocommerce, settings):
    sync.sync(store := woocommerce.store, settings)
    other = WooCommerce()
    for order in other.records["orders"]:
        order["date_created_gmt"] = in_seconds(-5)[:19]
    with listening(WooCommerce()) as moved, listening(other) as stranger:
        connecting.connect(store, "woocommerce", moved, KEY, SECRET, None)
        for _ in range(2):
            with pytest.raises(CartfillError, match="not the shop whose orders"):
                connecting.connect(store, "woocommerce", stranger, KEY, SECRET, None)
            connecting.disconnect(store)
        connecting.disconnect(store, forget=True)
        connecting.connect(store, "woocommerce", stranger, KEY, SECRET, None)
    assert not list(store.orders.read()) and not on_offer(woocommerce)


def test_with_no_orders_another_shop_is_told_by_its_products(woocommerce, settings):
    woocommerce.records["orders"] = []
    with_products(woocommerce, 3)
    sync.sync(store := woocommerce.store, settings)
    with listening(other := WooCommerce()) as address:
        products = with_products(other, 3)
        other.records["products"] = [it | {"name": "Sofa"} for it in products]
        with pytest.raises(CartfillError, match="not the shop"):
            connecting.connect(store, "woocommerce", address, KEY, SECRET, None)
        other.records["products"] = products
        connecting.connect(store, "woocommerce", address, KEY, SECRET, None)


def test_credentials_of_the_second_release_are_encrypted_once_read(tmp_path):
    store = Store(format_2_store(tmp_path))
    assert b"cs_plain" in (tmp_path / "activity.sqlite").read_bytes()
    assert [connecting.connection_of(store).secret for _ in range(2)] == ["cs_plain"] * 2
    assert not any(b"cs_plain" in it.read_bytes() for it in tmp_path.rglob("*") if it.is_file())


@pytest.mark.parametrize("loses_the_reply", [False, True])
def test_withheld_data_is_named_at_once_and_stops_nothing(shopify, settings, loses_the_reply):
    given = shopify.store, "shopify", shopify.url, KEY, SECRET, None
    shopify.orders[0]["customer"], shopify.denies_customers = None, loses_the_reply
    for order in shopify.orders[1:]:
        order["customer"]["defaultEmailAddress"] = denied
    shopify.products[5]["variants"](None, 1)["nodes"][0]["inventoryItem"]["unitCost"] = denied
    assert any("Access requests: Email" in note for note in connecting.connect(*given))
    sync.sync(shopify.store, settings)
    assert len(list(shopify.store.orders.read())) == 60 and "p6-0" in on_offer(shopify)
    shopify.orders = []
    assert any("withholds the orders" in note for note in connecting.connect(*given))
    sync.sync(shopify.store, settings)
    assert "protected customer data" in sync.last_sync(shopify.store)["fault"]


def test_a_wider_scope_brings_the_older_orders(shopify, settings):
    def year_asked_from():
        sync.sync(shopify.store, settings)
        return int(shopify.searches[-1].partition("'")[2][:4])

    first, second = year_asked_from(), year_asked_from()
    shopify.scopes.append("read_all_orders")
    assert year_asked_from() == first < second


def test_shopifys_markets_prices_and_thresholds_are_read(shopify, settings):
    def market(handle, country, currency, shipping):
        regions = paged([{"__typename": "MarketRegionCountry", "code": country}])
        return {
            "handle": handle,
            "status": "ACTIVE",
            "currencySettings": {"baseCurrency": {"currencyCode": currency}},
            "conditions": {"regionsCondition": {"regions": regions}},
            "delivery": {"shipping": shipping},
        }

    option = {
        "__typename": "DeliveryFlatRateOptionDefinition",
        "freeDeliveryMinimumValue": {"amount": "9000", "currencyCode": "JPY"},
    }
    shopify.markets += [
        market("jp", "JP", "JPY", {"optionDefinitions": paged([option])}),
        market("de", "DE", "EUR", None),
    ]
    over = {
        "operator": "GREATER_THAN_OR_EQUAL_TO",
        "conditionCriteria": {"__typename": "MoneyV2", "amount": "45.0", "currencyCode": "EUR"},
    }
    free = {
        "active": True,
        "rateProvider": {"__typename": "DeliveryRateDefinition", "price": {"amount": "0.0"}},
        "methodConditions": [over],
    }
    # A part of Austria never ships free, and France is in the rest of the world.
    shopify.markets += [market("at", "AT", "EUR", None), market("fr", "FR", "EUR", None)]
    shopify.zones += [
        {"zone": {"countries": [{"code": {"countryCode": code}}]}, "methodDefinitions": paged(ways)}
        for code, ways in (("DE", [free]), ("AT", [free]), ("AT", []), (None, [free]))
    ]
    shopify.scopes += ["read_markets", "read_shipping"]
    sync.sync(shopify.store, settings, is_thorough=True)
    profile, catalog = shopify.store.merchandising.profile(), catalog_of(shopify.store)
    assert (profile.home, profile.thresholds) == ("de", {"de": 45, "fr": 45, "jp": 9000})
    assert (catalog["p5-0"].prices, catalog["p9-0"].not_sold_in) == ({"jp": "700"}, ())
    shopify.scopes.append("read_publications")
    sync.sync(shopify.store, settings, is_thorough=True)
    assert catalog_of(shopify.store)["p9-0"].not_sold_in == ("at", "fr", "jp")


def test_shopifys_orders_tell_their_market_and_whether_they_were_shipped(shopify, settings):
    _, abroad, collected, at_the_till, to_a_locker = shopify.orders[:5]
    abroad["shippingAddress"] = {"countryCodeV2": "JP"}
    abroad["subtotalPriceSet"] = money("9.0", {"amount": "1400", "currencyCode": "JPY"})
    collected |= {"shippingLine": {"title": "Main Street"}, "shippingAddress": None}
    at_the_till |= {"shippingLine": None, "shippingAddress": None}
    to_a_locker["shippingLine"] = {"title": "Pickup point"}
    sync.sync(shopify.store, settings)
    found = sorted(shopify.store.orders.read())[:5]
    assert [it.pickup for it in found] == [False, False, True, True, False]
    assert [(it.currency, it.country) for it in found[:2]] == [("EUR", "DE"), ("JPY", "JP")]
    assert (found[1].revenue, round(1400 / Decimal(found[1].rate), 6)) == (1400, 9)


def logged(tmp_path, order):
    (store := Store(tmp_path)).orders.add([order])
    return next(store.orders.read())


@pytest.mark.parametrize(
    ("left", "back", "for_shipping", "revenue"),
    [
        (3, "0", "0", 30),
        (2, "0", "0", 20),
        (2, "10.00", "0", 20),
        (2, "15.00", "5.00", 20),
        (3, "5.00", "5.00", 30),
        (2, "13.00", "0", 17),
    ],
)
def test_shopifys_removed_units_and_refunds_count_once(tmp_path, left, back, for_shipping, revenue):
    refund = {
        "transactions": [{"amount": back}],
        "order_adjustments": [{"kind": "shipping_refund", "amount": f"-{for_shipping}"}],
    }
    order, _ = shopify_order(
        {
            "name": "#1",
            "created_at": in_seconds(0),
            "updated_at": in_seconds(0),
            "subtotal_price": "30.00",
            "total_price": "35.00",
            "line_items": [
                {"name": "Tea", "quantity": 3, "current_quantity": left, "price": "10.00"}
            ],
            "shipping_lines": [{"price": "5.00"}],
            "refunds": [refund],
        }
    )
    found = logged(tmp_path, order)
    assert (found.lines[0].quantity, found.revenue) == (left, revenue)


def test_woocommerces_refund_of_shipping_leaves_the_goods(tmp_path):
    order = {
        "id": 1,
        "status": "completed",
        "total": "163.53",
        "shipping_total": "5.63",
        "refunds": [{"total": "-5.63"}],
        "line_items": [{"name": "Tea", "quantity": 1, "subtotal": "157.90"}],
        "shipping_lines": [{"method_id": "flat_rate"}],
    }
    assert str(round(logged(tmp_path, woocommerce_order(order)).revenue, 2)) == "157.90"
    methods = ("flat_rate", "dpd_pickup_point", "local_pickup", "pickup_location")
    found = [woocommerce_order(order | {"shipping_lines": [{"method_id": it}]}) for it in methods]
    assert [it.pickup for it in found] == [False, False, True, True]
