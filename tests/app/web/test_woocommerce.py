"""The widget's claims against WooCommerce's own shipping options.

Every test runs against a mock, and against the real shop that CARTFILL_TEST_WOOCOMMERCE names, if
any: `http://USER:APPLICATION-PASSWORD@127.0.0.1:8090`, with the plugin installed.
"""

import json
import os
import random
import re
from collections import Counter

import pandas as pd
import pytest
from playwright.sync_api import expect

from cartfill_training import train
from helpers import quick, running
from shops.woocommerce_mock import MockShop
from shops.woocommerce_plan import FREE_SHIPPING, NEVER_ADDED, TAX_MODES, Case, cases, threshold_of
from shops.woocommerce_real import RealShop

REAL = os.environ.get("CARTFILL_TEST_WOOCOMMERCE")
ADDRESSES = {
    "US": ("CA", "90001"),
    "DE": ("DE-BE", "10115"),
    "FR": ("", "75001"),
    "CA": ("ON", "K1A 0B1"),
}
CLOSING = ":is([aria-labelledby=items], [aria-labelledby^=bundles], [aria-labelledby=topUps]) li:has(button)"
SETTLED = "() => [...document.querySelectorAll('cart-fill:not([lazy])')].some((widget) => widget.shadowRoot?.firstChild.ariaBusy === 'false')"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="session", params=["mock", "real"] if REAL else ["mock"])
def shop(request, browser):
    return RealShop(REAL) if request.param == "real" else MockShop()


@pytest.fixture(scope="session")
def api(shop, tmp_path_factory):
    """Trained on the shop's own product list, and on orders that name only the platform's ids."""
    folder, draw = tmp_path_factory.mktemp("woocommerce"), random.Random(0)
    (folder / "products.json").write_text(json.dumps(shop.exported))
    lines = [
        (order, "renamed since", id_, draw.randint(1, 4), 5)
        for order in range(400)
        for id_ in draw.sample(sorted(shop.ids.values()), 3)
    ]
    orders = pd.DataFrame(lines, columns=["order_id", "sku", "variant_id", "quantity", "price"])
    train(orders, folder / "products.json", folder / "store", quick(currency="USD"))
    env = {"CARTFILL_SERVER__CORS_ORIGINS": '["*"]'}
    with running(folder, "serve", "--store", folder / "store", env=env) as server:
        yield server.url


def open_cart(page, shop, case):
    store = shop.visit(page)
    state, postcode = ADDRESSES[case.country]
    for name, quantity in case.lines.items():
        store("cart/add-item", {"id": shop.ids[name], "quantity": quantity})
    address = {"country": case.country, "state": state, "postcode": postcode, "city": "Town"}
    store("cart/update-customer", {"shipping_address": address})
    if case.coupon:
        store("cart/apply-coupon", {"code": case.coupon})
    page.goto(shop.pages[case.cart], wait_until="commit")
    page.wait_for_function(SETTLED)
    return store, page.locator("cart-fill:not([lazy])")


def ships_free(cart):
    rates = [rate for package in cart["shipping_rates"] for rate in package["shipping_rates"]]
    return any(rate["method_id"] == "free_shipping" for rate in rates)


def counted(cart, case, tax_mode):
    field = (
        "line_subtotal"
        if FREE_SHIPPING[case.country]["ignore_discounts"] == "yes"
        else "line_total"
    )
    fields = [field, f"{field}_tax"] if tax_mode.endswith("shown gross") else [field]
    return sum(int(line["totals"][name]) for line in cart["items"] for name in fields) / 100


def additions(row, shop):
    """What a row's button would add, by the names that the shopper sees."""
    names = row.get_by_role("button").get_attribute("aria-label").partition(": ")[2].split(", ")
    more = re.search(r"(\d+) more for", row.text_content())
    return [{"id": shop.ids[name], "quantity": int(more[1]) if more else 1} for name in names]


def check(page, shop, case, tax_mode, tally):
    store, widget = open_cart(page, shop, case)
    before, claim = store("cart"), widget.get_by_role("status", include_hidden=True).text_content()
    offered = widget.locator("li:has(button)").all_text_contents()
    assert not any(name in text for name in NEVER_ADDED for text in offered), case
    if ships_free(before) or threshold_of(case) is None:
        assert claim.strip() == ("You've earned free shipping" if ships_free(before) else ""), case
        return tally.update(["earned" if claim else "no claim"])
    gap = re.fullmatch(r"You're \$([\d.]+) away from free shipping", claim)
    # The Store API rounds each line, and WooCommerce only their sum.
    rounding = 0.0101 * len(case.lines) * bool(TAX_MODES[tax_mode])
    assert float(gap[1]) == pytest.approx(
        threshold_of(case) - counted(before, case, tax_mode), abs=rounding + 1e-6
    ), case
    rows = widget.locator(CLOSING).all()
    suggestions = [additions(row, shop) for row in rows]
    tally.update(["away"] + ["with suggestions"] * bool(rows) + ["suggestions added"] * len(rows))
    for at, suggestion in enumerate(suggestions):
        if at:
            cart = [store("cart/add-item", item) for item in suggestion][-1]
        else:
            rows[0].get_by_role("button").click()
            expect(widget.get_by_role("status")).to_contain_text("You've earned free shipping")
            page.goto("about:blank")
            cart = store("cart")
        assert ships_free(cart), (case, suggestion)
        for line in cart["items"]:
            was = next((old["quantity"] for old in before["items"] if old["key"] == line["key"]), 0)
            if was != line["quantity"]:
                store(
                    f"cart/{'update' if was else 'remove'}-item",
                    {"key": line["key"], "quantity": was},
                )
    return None


# Each takes half a minute, so `make test` tries only the hardest.
IS_THOROUGH = any(map(os.environ.get, ("CARTFILL_TEST_EVERYTHING", "CARTFILL_TEST_WOOCOMMERCE")))


@pytest.mark.parametrize("tax_mode", TAX_MODES if IS_THOROUGH else ["gross, shown net"])
def test_every_claim_is_the_shops_and_every_suggestion_earns_it(page, shop, api, tax_mode):
    shop.use(tax_mode, api)
    tally = Counter()
    for case in cases(tax_mode):
        check(page, shop, case, tax_mode, tally)
    print(tax_mode, dict(tally))
    assert min(tally[kind] for kind in ("earned", "no claim", "away")) >= 3
    assert tally["with suggestions"] >= 0.9 * tally["away"]


@pytest.mark.parametrize("tax_mode", ["no tax", "gross, shown net", "net, shown gross"])
def test_the_bare_tag_is_right_in_the_zone_that_its_threshold_is_for(page, shop, api, tax_mode):
    shop.use(tax_mode, api, has_plugin=False)
    tally = Counter()
    for case in cases(tax_mode, 10):
        check(page, shop, case._replace(country="US", cart="bare"), tax_mode, tally)
    assert tally["with suggestions"] >= 3
    _, widget = open_cart(page, shop, Case({"Tea 19": 2}, "FR", cart="bare"))
    expect(widget).not_to_contain_text("free shipping")


def test_a_size_is_chosen_on_the_products_page_and_the_carts_variation_is_known(page, shop, api):
    shop.use("no tax", api)
    with page.expect_response("**/v1/recommendations") as asked:
        _, widget = open_cart(page, shop, Case({"Tee - S": 3, "Geschirrhandtuchhalter & 0": 2}))
    assert asked.value.json()["unknown_items"] == []
    widget.evaluate("(widget) => widget.setAttribute('top-n', 10)")
    expect(widget.get_by_role("link", name="Choose: Cap")).to_have_attribute(
        "href", re.compile("product")
    )


def test_a_half_refused_bundle_leaves_the_cart_as_it_was(page, shop, api):
    shop.use("no tax", api)
    store, widget = open_cart(page, shop, Case({"Tea 14": 1}))
    sent = []

    def refuse_the_second(route):
        sent.append(route)
        return route.fulfill(status=400, json={}) if len(sent) == 2 else route.fallback()

    page.route("**/cart/add-item", refuse_the_second)
    widget.get_by_role("button", name="Add all").first.click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    assert [(line["id"], line["quantity"]) for line in store("cart")["items"]] == [
        (shop.ids["Tea 14"], 1)
    ]


def test_a_second_tab_follows(page, shop, api):
    shop.use("no tax", api)
    _, widget = open_cart(page, shop, Case({"Tea 19": 1}))
    other = page.context.new_page()
    other.goto(shop.pages["classic"])
    other.locator("cart-fill:not([lazy])").locator(CLOSING).get_by_role("button").first.click()
    expect(widget.get_by_role("status")).to_contain_text("earned")


if REAL:

    def shape(value):
        if isinstance(value, dict):
            return {key: shape(each) for key, each in value.items()}
        return list(map(shape, value[:1])) if isinstance(value, list) else type(value) is str

    def assert_within(mock, real, place=""):
        if isinstance(mock, dict):
            for key in mock:
                assert_within(mock[key], real[key], f"{place}.{key}")
        elif isinstance(mock, list):
            assert_within(mock[0], real[0], place)
        else:
            assert mock == real, place

    only_real = pytest.mark.parametrize("shop", ["real"], indirect=True)

    @only_real
    def test_the_mock_has_the_real_shops_shapes(page, shop, api):
        found = []
        for each in (MockShop(), shop):
            each.use("net, shown gross", api)
            store = each.visit(page)
            store("cart/add-item", {"id": each.ids["Tea 14"], "quantity": 1})
            store("cart/apply-coupon", {"code": "fifth"})
            store("cart/update-customer", {"shipping_address": {"country": "US", "state": "CA"}})
            quotes = each.quotes(page, [[{"id": each.ids["Tea 17"], "quantity": 1}]])
            products = store(f"products?include={each.ids['Tee - S']}&type=variation")
            found.append(shape({"cart": store("cart"), "quotes": quotes, "products": products}))
        assert_within(*found)

    @only_real
    @pytest.mark.parametrize("cart", ["block", "classic"])
    def test_the_shops_cart_and_the_widget_follow_each_other_without_a_reload(
        page, shop, api, cart
    ):
        shop.use("no tax", api)
        _, widget = open_cart(page, shop, Case({"Tea 17": 2}, cart=cart))
        page.wait_for_load_state()
        page.evaluate("window.isSamePage = true")
        expect(widget).to_contain_text("earned")
        if cart == "block":
            page.get_by_role("button", name="Reduce quantity of Tea 17").click()
        else:
            page.locator("input.qty").fill("1")
            page.get_by_role("button", name="Update cart").click()
        expect(widget).to_contain_text("$26.67 away")
        button = widget.get_by_role("button", name="Add:").first
        name = button.get_attribute("aria-label").removeprefix("Add: ")
        button.dblclick()
        lines = page.locator("main :is(.wc-block-cart-items__row, .cart_item)")
        expect(lines.filter(has_text=name)).to_have_count(1)
        expect(widget).to_contain_text("earned")
        expect(lines).to_have_count(2)
        assert page.evaluate("window.isSamePage")

    @only_real
    def test_the_mini_cart_asks_only_once_it_is_open(page, shop, api):
        shop.use("no tax", api)
        open_cart(page, shop, Case({"Tea 17": 1}))
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(shop.page("mini", "<!-- wp:woocommerce/mini-cart /-->"), wait_until="networkidle")
        assert f"{api}/v1/recommendations" not in asked
        page.locator("main .wc-block-mini-cart__button").click()
        drawer = page.locator(".wc-block-mini-cart__drawer:has(cart-fill:visible)").first
        expect(drawer).to_contain_text("$26.67 away")
        drawer.get_by_role("button", name="Add:").first.click()
        expect(drawer).to_contain_text("earned")
        expect(drawer.locator(".wc-block-cart-items__row")).to_have_count(2)

    @only_real
    def test_the_shop_works_while_we_hang(page, shop, api):
        shop.use("no tax", api)
        open_cart(page, shop, Case({"Tea 17": 2}))
        page.route(f"{api}/**", lambda _: None)
        page.goto(shop.pages["block"], wait_until="domcontentloaded")
        page.get_by_role("button", name="Reduce quantity of Tea 17").click()
        expect(page.locator(".wc-block-components-totals-footer-item")).to_contain_text("$39.33")
