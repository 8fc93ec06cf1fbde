"""The Shopify snippet, over a mock of the Ajax API that is written from its documentation.

CARTFILL_TEST_DAWN may name a checkout of Dawn, whose own cart scripts then run on the page.
"""

import hmac
import os
import re
from pathlib import Path

import pytest
from liquid import Environment
from playwright.sync_api import expect

from cartfill.domain.customers import customer_of_token

expect.set_options(timeout=20_000)
DAWN = os.environ.get("CARTFILL_TEST_DAWN")
LIQUID = Environment()
LIQUID.filters["hmac_sha256"] = lambda text, key: hmac.digest(
    key.encode(), text.encode(), "sha256"
).hex()
SNIPPET = LIQUID.from_string(
    (Path(__file__).parents[3] / "integrations/shopify/cartfill.liquid").read_text()
)
VARIANTS = {
    1: ("hand-grinder", 3650),
    2: ("sushi-rice", 2100),
    71: ("grinder-brush", 390),
    88: ("nori-sheets", 370),
}
DAWN_SCRIPTS = ("constants", "pubsub", "global", "cart", "cart-drawer")
# What the widget uses of a theme built on Dawn.
STAND_IN = """<script>
for (const [tag, id, section, selector] of [
  ["cart-items", "main-cart-items", "main", ".js-contents"], ["cart-drawer-items", "CartDrawer", "cart-drawer", ".drawer__inner"],
]) customElements.define(tag, class extends HTMLElement { getSectionsToRender = () => [{ id, section, selector }]; });
</script>"""


class Shopify:
    def __init__(self, page, api):
        self.lines, self.percent, self.currency, self.ships, self.product = (
            {1: 1},
            0,
            "USD",
            True,
            {},
        )
        self.page, self.api, self.snippet, self.sold_out = page, api, "", None
        page.route(re.compile(r"/(cart|products|assets)\b"), self.serve)

    def open(self, country="US", markup=None, **arguments):
        shopper = {
            "localization": {"country": {"iso_code": country}},
            "request": {"locale": {"iso_code": "en"}},
        }
        self.snippet = markup or SNIPPET.render(
            api=self.api, **{"threshold": "40"} | arguments, **shopper
        )
        self.is_drawer = bool(arguments.get("drawer"))
        self.page.goto(f"{self.api}/cart")
        self.page.evaluate("window.isSamePage = true")
        return self.page.locator("cart-fill")

    def cart(self):
        items = [
            {"key": f"{id_}:k", "variant_id": id_, "sku": VARIANTS[id_][0], "quantity": units}
            | {"final_price": VARIANTS[id_][1], "final_line_price": VARIANTS[id_][1] * units}
            for id_, units in self.lines.items()
            if units
        ]
        subtotal = sum(item["final_line_price"] for item in items)
        return {
            "items": items,
            "item_count": sum(self.lines.values()),
            "total_price": subtotal - round(subtotal * self.percent / 100),
            "cart_level_discount_applications": [
                {"value_type": "percentage", "value": f"{self.percent}.0"}
            ]
            * bool(self.percent),
            "currency": self.currency,
            "requires_shipping": self.ships,
        }

    def sections(self):
        def rows(prefix):
            return "".join(
                f'<p class="cart-item">{item["sku"]}<input id="{prefix}-{at}" data-index="{at}" data-min="0" step="1"'
                f' name="updates[]" value="{item["quantity"]}"><a class="cart-item__name" href="#">.</a></p>'
                for at, item in enumerate(self.cart()["items"], 1)
            )

        drawer = f"""<cart-drawer><div id="CartDrawer"><div id="CartDrawer-Overlay"></div><div class="drawer__inner">
            <cart-drawer-items><div id="CartDrawer-CartItems">{rows("Drawer-quantity")}</div>
            <p id="CartDrawer-LiveRegionText"></p><p id="CartDrawer-LineItemStatus"></p></cart-drawer-items>
            {self.snippet}</div></div></cart-drawer>"""
        contents = {
            "cart-icon-bubble": f"{self.cart()['item_count']}",
            "cart-live-region-text": "",
            "main": f"""<cart-items><div id="main-cart-items" data-id="main"><div class="js-contents">{rows("Quantity")}
                {self.snippet}</div></div><p id="cart-live-region-text"></p><p id="shopping-cart-line-item-status"></p></cart-items>""",
            "footer": f'<div id="main-cart-footer" data-id="footer"><div class="js-contents">{self.cart()["total_price"]}</div></div>',
            "cart-drawer": drawer,
        }
        return {
            name: f'<div class="shopify-section">{html}</div>' for name, html in contents.items()
        }

    def serve(self, route):
        path, body = route.request.url.removeprefix(self.api), route.request.post_data_json
        if path.startswith("/assets"):
            return route.fulfill(path=DAWN + path)
        if path == "/cart":
            parts = ["cart-drawer"] if self.is_drawer else ["main", "footer"]
            scripts = "".join(
                f'<script src="/assets/{name}.js" defer></script>' for name in DAWN_SCRIPTS
            )
            routes = "<script>routes = {cart_url: '/cart', cart_change_url: '/cart/change'}; Shopify = {}</script>"
            html = (
                "".join(map(self.sections().get, parts)) + '<a id="cart-icon-bubble"></a>' + routes
            )
            return route.fulfill(
                body=f'<html lang="en"><body>{html}{scripts if DAWN else STAND_IN}',
                content_type="text/html",
            )
        if "sections=" in path:
            return route.fulfill(json=self.sections())
        if path.startswith("/products"):
            variants = [
                {"id": 87, "sku": "other", "price": 1},
                {"id": 88, "sku": "nori-sheets", "price": 370, "available": True},
            ]
            return route.fulfill(json={"variants": variants} | self.product)
        for line in body["items"] if "/add" in path else ():
            self.lines[line["id"]] = self.lines.get(line["id"], 0) + line["quantity"]
            if self.sold_out:
                return route.fulfill(status=422, json={"description": "Only 1 item was added"})
        if "/update" in path:
            self.lines |= {
                int(key.partition(":")[0]): units for key, units in body["updates"].items()
            }
        if "/change" in path:
            self.lines[self.cart()["items"][int(body["line"]) - 1]["variant_id"]] = body["quantity"]
        return route.fulfill(json=self.cart() | ({"sections": self.sections()} if body else {}))

    def set_quantity(self, quantity):
        if DAWN:
            self.page.locator(".cart-item input").first.fill(str(quantity))
            return self.page.keyboard.press("Tab")
        return self.page.evaluate(
            """async (quantity) => {
                const { sections } = await (await fetch("/cart/change", { method: "POST", body: JSON.stringify({ line: 1, quantity }) })).json();
                const holder = document.querySelector(".shopify-section");
                holder.innerHTML = sections[holder.querySelector("cart-drawer") ? "cart-drawer" : "main"];
            }""",
            quantity,
        )


@pytest.fixture
def shopify(page, demo):
    return Shopify(page, demo.url)


@pytest.mark.parametrize("drawer", [False, True])
def test_the_theme_and_the_widget_follow_each_other_without_a_reload(page, shopify, drawer):
    shopify.lines = {1: 2}
    widget = shopify.open(drawer=drawer)
    expect(widget).to_contain_text("You've earned free shipping")
    shopify.set_quantity(1)
    expect(widget).to_contain_text("$3.50 away")
    widget.get_by_role("button", name="Add: Grinder brush").dblclick()
    expect(widget).to_contain_text("You've earned free shipping")
    expect(page.locator(".cart-item")).to_have_text(
        [re.compile("hand-grinder"), re.compile("grinder-brush")]
    )
    assert (shopify.lines, page.evaluate("window.isSamePage")) == ({1: 1, 71: 1}, True)


def test_the_bare_tag_survives_a_redraw_and_reloads_after_adding(page, shopify, demo):
    shopify.lines = {2: 2}
    tag = f'<script src="{demo.url}/widget.js" data-platform="shopify" data-threshold="24.50" async></script>'
    widget = shopify.open(markup=tag)
    expect(widget).to_contain_text("earned")
    shopify.set_quantity(1)
    expect(widget).to_contain_text("away")
    with page.expect_navigation():
        widget.get_by_role("button", name="Add: Nori sheets").click()
    expect(widget).to_contain_text("earned")
    assert shopify.lines == {2: 1, 88: 1}


def test_an_order_discount_takes_its_share_of_the_cart_and_of_a_suggestion(shopify):
    shopify.lines, shopify.percent = {2: 3}, 20
    expect(shopify.open(threshold="60")).to_contain_text("$9.60 away")
    shopify.lines = {1: 1}
    widget = shopify.open(threshold="32.70")
    expect(widget).to_contain_text("$3.50 away")
    expect(widget.get_by_role("button", name="Add: Grinder brush")).to_have_count(0)
    expect(
        shopify.open(threshold="32.20").get_by_role("button", name="Add: Grinder brush")
    ).to_be_visible()


def test_no_promise_abroad_for_downloads_or_in_another_currency(page, shopify):
    expect(shopify.open(country="DE", countries="us, ca")).to_contain_text("Goes well with")
    expect(page.get_by_role("status")).to_be_empty()
    shopify.ships = False
    expect(shopify.open(countries="us, ca")).to_contain_text("Goes well with")
    expect(page.get_by_role("status")).to_be_empty()
    shopify.currency = "CAD"
    shopify.set_quantity(2)
    expect(page.locator("cart-fill")).to_be_hidden()


@pytest.mark.parametrize(
    "product",
    [
        {"requires_selling_plan": True},
        {"variants": [{"id": id_, "sku": "nori-sheets", "price": 370} for id_ in (88, 89)]},
    ],
)
def test_a_plan_or_a_size_is_left_to_the_shopper(shopify, product):
    shopify.lines, shopify.product = {2: 1}, product
    link = shopify.open(threshold="24.50").get_by_role("link", name="Choose: Nori sheets")
    expect(link).to_have_attribute("href", "/products/nori")


def test_a_refused_addition_is_reported_and_taken_back(shopify):
    widget, shopify.sold_out = shopify.open(), True
    widget.get_by_role("button", name="Add: Grinder brush").click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    assert shopify.lines == {1: 1, 71: 0}


def test_a_theme_that_uses_the_storefront_api(page, shopify):
    widget = shopify.open()
    page.evaluate("""() => {
        const updateCart = async ({ lines }) => {
            const promise = new Promise((resolve) => { window.finish = () => resolve({}); });
            window.asked = lines;
            document.dispatchEvent(Object.assign(new Event("shopify:cart:lines-update"), { promise }));
            return promise;
        };
        Shopify.actions = { updateCart: Object.assign(updateCart, { isDefault: () => false }) };
    }""")
    widget.get_by_role("button", name="Add: Grinder brush").click()
    assert page.wait_for_function("window.asked").json_value() == [
        {"merchandiseId": "gid://shopify/ProductVariant/71", "quantity": 1}
    ]
    shopify.lines[71] = 1
    page.evaluate("finish()")
    expect(widget).to_contain_text("earned")
    page.evaluate("void Shopify.actions.updateCart({})")
    expect(widget).not_to_contain_text("earned")
    del shopify.lines[71]
    page.evaluate("finish()")
    expect(widget).to_contain_text("$3.50 away")
    assert page.evaluate("window.isSamePage")


def test_measuring_waits_for_consent_and_the_visitor_reaches_the_cart(page, shopify, demo):
    sent = {}
    page.on("request", lambda request: sent.update({request.url.rpartition("/")[2]: request}))
    page.route("**/cart/update.js?cartfill", lambda route: route.fulfill(json={}))
    customer = {"email": "a@shop.example"}
    widget = shopify.open(
        measure="consent", signing_key="the-signing-key-of-ours", customer=customer
    )
    expect(widget).to_contain_text("away")
    asked = sent["recommendations"].post_data_json
    assert (
        customer_of_token(asked["customer_token"], ["the-signing-key-of-ours"]) == customer["email"]
    )
    assert ("visitor_id" in asked, page.context.cookies(), "events" in sent) == (False, [], False)
    with page.expect_response("**/v1/events") as shown:
        page.evaluate(
            "cartfillConsent = true; document.dispatchEvent(new Event('cartfill:consent'))"
        )
    visitor = page.context.cookies()[0]["value"]
    assert (shown.value.status, sent["recommendations"].post_data_json["visitor_id"]) == (
        202,
        visitor,
    )
    assert sent["update.js?cartfill"].post_data_json == {
        "attributes": {"_cartfill_visitor": visitor}
    }
