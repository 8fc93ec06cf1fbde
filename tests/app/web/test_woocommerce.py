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
from shops.woocommerce_plan import (
    CURRENCIES,
    FREE_SHIPPING,
    NOT_SOLD,
    PRODUCTS,
    TAX_MODES,
    Case,
    cases,
    threshold_of,
)
from shops.woocommerce_real import RealShop

REAL = os.environ.get("CARTFILL_TEST_WOOCOMMERCE")
ADDRESSES = {
    "US": ("CA", "90001"),
    "DE": ("DE-BE", "10115"),
    "FR": ("", "75001"),
    "CA": ("ON", "K1A 0B1"),
}
CLOSING = ":is([aria-labelledby=items], [aria-labelledby=ways], [aria-labelledby^=bundles], [aria-labelledby=topUps]) li:has(button)"
SETTLED = "() => [...document.querySelectorAll('cart-fill:not([lazy])')].some((widget) => widget.shadowRoot?.firstChild.ariaBusy === 'false')"
IS_FREE = "() => /earned free|is available/.test(document.querySelector('cart-fill:not([lazy])')?.shadowRoot?.querySelector('[role=status]').textContent)"
# Answers each row's question for a size. Returns its button's label, its size and its text.
CHOOSE = """(rows) => rows.map((row) => {
  const chooser = row.querySelector("select");
  if (chooser?.value === "") Object.assign(chooser, { selectedIndex: 1 }).dispatchEvent(new Event("change"));
  return [row.querySelector("button").ariaLabel, chooser?.selectedOptions[0].text, row.textContent];
})"""
UNCHOSEN = "Free shipping is available, but a paid rate is selected. Change it at checkout."
CARTS = int(os.environ.get("CARTFILL_TEST_CARTS", 3))
expect.set_options(timeout=60_000)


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


def open_cart(page, shop, case, **cookies):
    if case.currency != "USD":
        cookies["currency"] = case.currency
    store = shop.visit(page, **cookies)
    state, postcode = ADDRESSES[case.country]
    lines = [{"id": shop.ids[name], "quantity": units} for name, units in case.lines.items()]
    address = {"country": case.country, "state": state, "postcode": postcode, "city": "Town"}
    changes = [("cart/add-item", line) for line in lines]
    changes += [("cart/update-customer", {"shipping_address": address})]
    store("batch", changes + [("cart/apply-coupon", {"code": case.coupon})] * bool(case.coupon))
    page.goto(shop.pages[case.cart], wait_until="commit")
    page.wait_for_function(SETTLED)
    return store, page.locator("cart-fill:not([lazy])")


def cart_page(at):
    """For a long run. The block cart loads a hundred scripts, so it takes every tenth turn."""
    return "classic" if at % 10 else "block"


def ships_free(cart):
    rates = [rate for package in cart["shipping_rates"] for rate in package["shipping_rates"]]
    return any(rate["method_id"] == "free_shipping" for rate in rates)


def pays_nothing(cart):
    rates = [rate for package in cart["shipping_rates"] for rate in package["shipping_rates"]]
    return any(rate["selected"] and not int(rate["price"]) for rate in rates)


def counted(cart, case, tax_mode):
    field = (
        "line_subtotal"
        if FREE_SHIPPING[case.country]["ignore_discounts"] == "yes"
        else "line_total"
    )
    fields = [field, f"{field}_tax"] if tax_mode.endswith("shown gross") else [field]
    minor = sum(int(line["totals"][name]) for line in cart["items"] for name in fields)
    return minor / 10 ** cart["totals"]["currency_minor_unit"]


def additions(shop, label, size, text):
    """What a row's button would add, by the names that the shopper sees."""
    names, more = label.partition(": ")[2].split(", "), re.search(r"(\d+) more for", text)
    if names == ["Cap"]:
        return [
            {
                "id": shop.ids["Cap"],
                "quantity": 1,
                "variation": [{"attribute": "Size", "value": size}],
            }
        ]
    names = [f"{name} - {size}" if size else name for name in names]
    return [{"id": shop.ids[name], "quantity": int(more[1]) if more else 1} for name in names]


def contents(cart):
    return {line["id"]: line["quantity"] for line in cart["items"]}


def undoing(before, after):
    held = {line["key"]: line["quantity"] for line in before["items"]}
    for line in after["items"]:
        if (was := held.get(line["key"], 0)) != line["quantity"]:
            yield (
                f"cart/{'update' if was else 'remove'}-item",
                {"key": line["key"], "quantity": was},
            )


def check(page, shop, case, tax_mode, tally):
    store, widget = open_cart(page, shop, case)
    before, claim = store("cart"), widget.locator("[role=status]").text_content()
    offered = widget.locator("li:has(button)").all_text_contents()
    assert not any(name in text for name in NOT_SOLD for text in offered), case
    if ships_free(before) or threshold_of(case) is None:
        # Without the plugin, WooCommerce keeps the paid rate chosen.
        earned = "You've earned free shipping" if pays_nothing(before) else UNCHOSEN
        assert claim.strip() == (earned if ships_free(before) else ""), case
        assert pays_nothing(before) == ships_free(before) or case.cart == "bare", case
        return tally.update(["earned" if claim else "no claim"])
    _, symbol, digits = CURRENCIES[case.currency]
    gap = re.fullmatch(
        rf"You're [{symbol}]([\d,]+(\.\d{{{digits}}})?) away from free shipping", claim
    )
    assert gap, (case, claim)
    # The Store API rounds each line, and WooCommerce only their sum.
    is_rounded = bool(TAX_MODES[tax_mode]) or case.currency == "JPY"
    rounding = 1.01 / 10**digits * len(case.lines) * is_rounded
    assert float(gap[1].replace(",", "")) == pytest.approx(
        threshold_of(case) - counted(before, case, tax_mode), abs=rounding + 1e-6
    ), case
    rows = widget.locator(CLOSING).filter(has_not_text="Instead of")
    suggestions = [additions(shop, *row) for row in rows.evaluate_all(CHOOSE)]
    tally.update(["away"] + ["with suggestions"] * bool(suggestions))
    tally["suggestions added"] += len(suggestions)
    cart = before
    for at, suggestion in enumerate(suggestions):
        if at:
            adding = [("cart/add-item", item) for item in suggestion]
            cart = store("batch", [*undoing(before, cart), *adding])
        else:
            rows.locator("button").first.click()
            page.wait_for_function(IS_FREE)
            shop.leave(page)
            cart = store("cart")
        assert (ships_free if case.cart == "bare" else pays_nothing)(cart), (case, suggestion)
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


def test_a_size_or_a_swap_is_the_right_variant_and_earns_it(page, shop, api):
    shop.use("no tax", api)
    draw = random.Random(0)
    for at in range(CARTS):
        size, filler = draw.choice("SM"), draw.choice(["Tea 14", "Tea 16"])
        held, name, action = [
            (
                {f"Tee - {size}": 3 if size == "M" else 1} | ({} if size == "M" else {"Tea 17": 1}),
                "Cap",
                "Add: Cap",
            ),
            ({"Tea 19": 1}, f"Tee - {size}", "Add: Tee"),
            ({"Oil - 500 ml": 1, filler: 1}, "Oil - 3 l", "Swap"),
        ][at % 3]
        store, widget = open_cart(page, shop, Case(held, cart=cart_page(at)))
        with page.expect_response("**/v1/recommendations") as asked:
            widget.evaluate("(widget) => widget.setAttribute('top-n', 20)")
        assert asked.value.json()["unknown_items"] == []
        row = widget.locator(CLOSING, has=page.get_by_role("button", name=action))
        if action != "Swap":
            row.get_by_role("combobox").select_option(label=size)
        row.get_by_role("button").click()
        expect(widget).to_contain_text("earned")
        cart, wanted = store("cart"), {it: held[it] for it in held if "Oil" not in it} | {name: 1}
        assert contents(cart) == {shop.ids[it]: units for it, units in wanted.items()}
        assert pays_nothing(cart)
        if name == "Cap" and isinstance(shop, RealShop):
            assert cart["items"][-1]["variation"][0]["value"] == size


def test_more_of_an_any_size_item_never_goes_in_unasked(page, shop, api):
    def as_a_top_up(route):
        reply = route.fetch().json()
        cap = {
            "item_id": "Cap",
            "variant_id": str(shop.ids["Cap"]),
            "price": "12.00",
            "quantity": 2,
        }
        route.fulfill(json=reply | {"top_ups": [cap], "picks": [{"list": "top_ups", "index": 0}]})

    shop.use("no tax", api)
    page.route("**/v1/recommendations", as_a_top_up)
    _, widget = open_cart(page, shop, Case({"Tea 19": 1}))
    expect(widget.get_by_role("link", name="Choose: Cap")).to_be_visible()


def test_a_swap_that_fails_half_way_is_taken_back(page, shop, api):
    shop.use("no tax", api)
    store, widget = open_cart(page, shop, Case({"Oil - 500 ml": 1, "Tea 16": 1}))
    before = contents(store("cart"))
    widget.evaluate("(widget) => widget.setAttribute('top-n', 1)")
    page.route("**/cart/remove-item", lambda route: route.fulfill(status=500), times=1)
    widget.get_by_role("button", name="Swap").click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    assert contents(store("cart")) == before


def test_a_swap_whose_last_reply_is_lost_stands(page, shop, api):
    def lose_the_reply(route):
        store("cart/remove-item", route.request.post_data_json)
        route.abort()

    shop.use("no tax", api)
    store, widget = open_cart(page, shop, Case({"Oil - 500 ml": 1, "Tea 16": 1}))
    widget.evaluate("(widget) => widget.setAttribute('top-n', 1)")
    page.route("**/cart/remove-item", lose_the_reply, times=1)
    widget.get_by_role("button", name="Swap").click()
    expect(widget).to_contain_text("earned")
    assert contents(store("cart")) == {shop.ids["Oil - 3 l"]: 1, shop.ids["Tea 16"]: 1}


def test_a_half_refused_bundle_leaves_the_cart_as_it_was(page, shop, api):
    shop.use("no tax", api)
    store, widget = open_cart(page, shop, Case({"Tea 14": 1}))
    widget.evaluate("(widget) => widget.setAttribute('top-n', 1)")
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
    rows = other.locator("cart-fill:not([lazy])").locator(CLOSING)
    rows.filter(has_not=other.locator("select")).get_by_role("button").first.click()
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

    class Shopper:
        """The steps of a walk. Changes to the cart are sent from the page, as a block cart's are."""

        SEND = """async ([path, body]) => {
            const root = "/wp-json/wc/store/v1/cart", Nonce = (await fetch(root)).headers.get("Nonce");
            const headers = { Nonce, "content-type": "application/json" };
            await (await fetch(`${root}/${path}`, { method: "POST", body: JSON.stringify(body), headers })).text();
        }"""
        refused = None

        def __init__(self, page, shop):
            self.page, self.shop, self.changed = page, shop, set()
            page.route("**/cart/add-item", self._refuse)
            self.store, self.widget = open_cart(page, shop, Case({"Tea 17": 1}, cart="classic"))

        def gap(self):
            cart = self.store("cart")
            if not cart["needs_shipping"]:
                return None
            lacking = 60 - counted(cart, Case({}), "no tax")
            return 0 if cart["totals"]["total_shipping"] == "0" else max(round(lacking, 2), 0.001)

        def add(self, draw):
            self._send("add-item", id=self.shop.ids[draw.choice(self._teas()[:10])], quantity=1)
            self.page.reload()

        def remove(self, draw):
            lines = self.store("cart")["items"]
            for line in draw.sample(lines, len(lines) // 2 if len(lines) < 3 else len(lines) - 1):
                self._send("remove-item", key=line["key"])

        def coupon(self, _):
            self._send(
                f"{'remove' if self.store('cart')['coupons'] else 'apply'}-coupon", code="fifth"
            )

        def reprice(self, draw):
            self._change(draw, regular_price=f"{draw.randint(100, 3000) / 100}")

        def sell_out(self, draw):
            self.restore()
            self._change(draw, stock_status="outofstock")

        def restore(self):
            for product in [each for each in PRODUCTS if each["name"] in self.changed]:
                fields = {"regular_price": product["regular_price"], "stock_status": "instock"}
                self.shop.rest(self.shop.route_of(product["name"]), fields)
            self.changed.clear()
            self.page.evaluate("dispatchEvent(new Event('focus'))")

        def _teas(self):
            return [name for name in self.shop.ids if name.startswith("Tea")]

        def _change(self, draw, **fields):
            shown = self.widget.locator("li a").all_text_contents()
            name = draw.choice([name for name in self._teas() if name in shown] or self._teas())
            self.changed.add(name)
            self.shop.rest(self.shop.route_of(name), fields)
            if self.shop.ids[name] in contents(self.store("cart")):
                self.page.evaluate("dispatchEvent(new Event('focus'))")

        def _send(self, path, **body):
            self.page.evaluate(self.SEND, [path, body])

        def _refuse(self, route):
            self.refused = self.refused and self.refused - 1
            if self.refused != 0:
                return route.fallback()
            self.refused = None
            return route.fulfill(status=400, json={})

    def expect_the_first_row_to_earn_it(widget, store):
        row = widget.locator(CLOSING).first
        row.evaluate_all(CHOOSE)
        row.get_by_role("button").click()
        expect(widget).to_contain_text("earned")
        assert pays_nothing(store("cart"))

    only_real = pytest.mark.parametrize("shop", ["real"], indirect=True)

    @only_real
    @pytest.mark.parametrize("first", ["free_shipping", "flat_rate"])
    def test_a_walk(page, shop, api, walk, first):
        shop.use("no tax", api)
        shop.list_first(first)
        shopper = Shopper(page, shop)
        try:
            walk.through(shopper)
        finally:
            shopper.restore()

    @only_real
    def test_in_each_currency_every_claim_is_the_shops(page, shop, api):
        shop.use("no tax", api)
        tallies = {currency: Counter() for currency in CURRENCIES}
        # The first of the cases holds only a download.
        for at, case in enumerate(list(cases("no tax", CARTS + 1))[1:]):
            case = case._replace(currency=list(CURRENCIES)[at % 3], cart=cart_page(at))
            check(page, shop, case, "no tax", tallies[case.currency])
        for currency, tally in tallies.items():
            check(page, shop, Case({"Tea 17": 1}, currency=currency), "no tax", tally)
            print(currency, dict(tally))
            assert tally["with suggestions"] >= 0.9 * tally["away"] > 0

    @only_real
    def test_yen_may_have_decimals_in_the_shop(page, shop, api):
        shop.use("no tax", api)
        store, widget = open_cart(page, shop, Case({"Tea 17": 1}, currency="JPY"), decimals=2)
        # Of 9,082.20 it holds 5,045.16.
        expect(widget).to_contain_text("You're ¥4,038 away")
        expect_the_first_row_to_earn_it(widget, store)

    @only_real
    def test_a_change_of_country_is_followed_without_a_reload(page, shop, api):
        shop.use("no tax", api)
        _, widget = open_cart(page, shop, Case({"Tea 17": 1}, currency="EUR"))
        expect(widget).to_contain_text("€23.84 away")
        address = {"country": "DE", "state": "DE-BE", "postcode": "10115"}
        page.evaluate(Shopper.SEND, ["update-customer", {"shipping_address": address}])
        expect(widget).to_contain_text("€37.54 away")

    @only_real
    def test_a_shop_can_state_its_own_threshold(page, shop, api):
        shop.use("no tax", api)
        store, widget = open_cart(page, shop, Case({"Tea 17": 1}, "FR"), threshold=45)
        expect(widget).to_contain_text("$11.67 away")
        expect_the_first_row_to_earn_it(widget, store)

    @only_real
    def test_a_line_with_an_add_on_is_never_swapped(page, shop, api):
        shop.use("no tax", api)
        _, widget = open_cart(page, shop, Case({"Oil - 500 ml": 1, "Tea 16": 1}), engraving=1)
        widget.evaluate("(widget) => widget.setAttribute('top-n', 1)")
        expect(widget).to_contain_text("Any one of these")
        expect(widget).not_to_contain_text("Instead of")

    @only_real
    def test_a_global_attribute_that_is_left_open_is_asked_for_by_its_terms(page, shop, api):
        def suggesting(route):
            scarf = {"item_id": "Scarf", "variant_id": str(variation["id"]), "price": "40.00"}
            scarf |= {"options": {"Colour": "Sea green"}, "needs_choice": True}
            picks = [{"list": "items", "index": 0}]
            route.fulfill(json=route.fetch().json() | {"items": [scarf], "picks": picks})

        shop.use("no tax", api)
        colour = {"name": "Colour", "options": ["Sea green"], "option": "Sea green"}
        size = shop.global_size | {"options": ["Extra long", "Très court"]}
        attributes = [it | {"variation": True} for it in (colour, size)]
        scarf = shop.rest(
            "wc/v3/products", {"name": "Scarf", "type": "variable", "attributes": attributes}
        )
        fields = {"regular_price": "40", "attributes": [colour]}
        variation = shop.rest(f"wc/v3/products/{scarf['id']}/variations", fields)
        page.route("**/v1/recommendations", suggesting)
        store, widget = open_cart(page, shop, Case({"Tea 17": 1}))
        widget.get_by_role("combobox").select_option(label="Sea green / Très court")
        widget.get_by_role("button", name="Add: Scarf").click()
        expect(widget).to_contain_text("earned")
        chosen = {it["attribute"]: it["value"] for it in store("cart")["items"][-1]["variation"]}
        assert chosen == {"Colour": "Sea green", "Size": "Très court"}

    @only_real
    def test_a_products_page_promises_nothing_while_the_shop_hides_its_shipping(page, shop, api):
        shop.use("no tax", api)
        shop.set_options("shipping", shipping_cost_requires_address="yes")
        try:
            store, widget = shop.visit(page), page.locator("cart-fill:not([lazy])")
            store("cart/add-item", {"id": shop.ids["Tea 1"], "quantity": 1})
            page.goto(shop.rest(shop.route_of("Tea 22"))["permalink"])
            expect(widget).to_contain_text("Goes well with")
            expect(widget).not_to_contain_text("free shipping")
            address = {"country": "US", "state": "CA", "postcode": "90001", "city": "Town"}
            store("cart/update-customer", {"shipping_address": address})
            page.reload()
            expect(widget).to_contain_text("Add this, and you get free shipping")
        finally:
            shop.set_options("shipping", shipping_cost_requires_address="no")

    @only_real
    def test_a_rate_that_the_shopper_chose_stays_and_the_widget_says_so(page, shop, api):
        shop.use("no tax", api)
        store, widget = open_cart(page, shop, Case({"Tea 17": 2}))
        flat = store("cart")["shipping_rates"][0]["shipping_rates"][0]
        store("cart/select-shipping-rate", {"rate_id": flat["rate_id"]})
        store("cart/add-item", {"id": shop.ids["Tea 1"], "quantity": 1})
        page.reload()
        expect(widget.get_by_role("status")).to_have_text(UNCHOSEN)

    @only_real
    def test_the_merchant_can_leave_the_paid_rate_chosen(page, shop, api):
        shop.use("no tax", api)
        shop.rest("wp/v2/settings", {"cartfill_choose_free": "no"})
        try:
            store, widget = open_cart(page, shop, Case({"Tea 17": 1}))
            store("cart/add-item", {"id": shop.ids["Tea 17"], "quantity": 1})
            page.reload()
            expect(widget.get_by_role("status")).to_have_text(UNCHOSEN)
        finally:
            shop.rest("wp/v2/settings", {"cartfill_choose_free": "yes"})

    @only_real
    def test_a_products_page_follows_the_chosen_variation(page, shop, api):
        shop.use("no tax", api)
        _, widget = open_cart(page, shop, Case({"Tea 17": 1}))
        page.goto(shop.rest(f"wc/v3/products/{shop.parents['Oil']}")["permalink"])
        for size, claim in ("500 ml", "you're $18.17 away"), ("3 l", "you get free shipping"):
            page.locator("select[name=attribute_size]").select_option(size)
            expect(widget).to_contain_text(f"Add this, and {claim}")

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
