"""The Shopify snippet, over a mock of the Ajax API that is written from its documentation.

CARTFILL_TEST_DAWN and CARTFILL_TEST_HORIZON may name checkouts of those themes, whose own cart
scripts then run on the page.
"""

import hmac
import json
import os
import random
import re
from collections import Counter
from itertools import cycle

import pytest
from liquid import Environment
from playwright.sync_api import expect

from cartfill.api.pages import WEB
from cartfill.domain.customers import customer_of_token
from helpers import catalog_of

expect.set_options(timeout=60_000)
CHECKOUTS = {it: os.environ.get(f"CARTFILL_TEST_{it.upper()}") for it in ("dawn", "horizon")}
CARTS = int(os.environ.get("CARTFILL_TEST_CARTS", 3))
LIQUID = Environment()
LIQUID.filters["hmac_sha256"] = lambda text, key: hmac.digest(
    key.encode(), text.encode(), "sha256"
).hex()
SNIPPET = LIQUID.from_string((WEB / "integrations/shopify/cartfill.liquid").read_text())
IDS = {"hand-grinder": 1, "sushi-rice": 2, "grinder-brush": 71, "nori-sheets": 88}
# The shop's own prices, in cents, where they differ from our catalog's.
PRICES = {1: 3650, 2: 2100}
RATES = {"USD": 1, "EUR": 0.9, "JPY": 150, "CAD": 1.4}
CURRENCIES = {"US": "USD", "DE": "EUR", "JP": "JPY", "CA": "CAD", "PR": "USD"}
# Those of the demo's promotion: each one's country, threshold, symbol and decimals.
MARKETS = [("US", 30, "$", 2), ("DE", 37, "€", 2), ("JP", 6500, "¥", 0)]
GLOBALS = """<script>
routes = { cart_url: "/cart", cart_change_url: "/cart/change" }; Theme = { routes };
Shopify = {};
Shopify.currency = %s;
Shopify.country = "%s";
</script>"""
# Shopify's own script gives a theme this. It goes by the Storefront API, and may warn.
ACTIONS = """<script>
async function updateCart({ lines }) {
  const items = lines.map(({ merchandiseId, quantity }) => ({ id: Number(merchandiseId.split("/").pop()), quantity }));
  const promise = fetch("/api/add", { method: "POST", body: JSON.stringify({ items }) })
    .then(() => ({ warnings: [{ code: "DISCOUNT_NOT_FOUND" }] }));
  document.dispatchEvent(Object.assign(new Event("shopify:cart:lines-update"), { promise }));
  return promise;
}
Shopify.actions = { updateCart: Object.assign(updateCart, { isDefault: () => false }) };
</script>"""
# What Horizon imports from Shopify's servers.
EVENTS = """
export const StandardEvents = { cartLinesUpdate: "shopify:cart:lines-update", cartDiscountUpdate: "shopify:cart:discount-update" };
export const createViewEventElement = (Base) => Base;
export class CartLinesUpdateEvent extends Event {
  constructor(fields) { Object.assign(super(StandardEvents.cartLinesUpdate, { bubbles: true }), fields); }
  static createPromise = () => Promise.withResolvers();
  static createCartFromAjaxResponse = () => ({});
}
export class CartErrorEvent {} export class CartDiscountUpdateEvent {} export class CartNoteUpdateEvent {}
"""
# What the widget meets of each theme, where there is no checkout of it.
STAND_INS = {
    "dawn": """<script>
for (const [tag, id, section, selector] of [
  ["cart-items", "main-cart-items", "main", ".js-contents"], ["cart-drawer-items", "CartDrawer", "cart-drawer", ".drawer__inner"],
]) customElements.define(tag, class extends HTMLElement { getSectionsToRender = () => [{ id, section, selector }]; });
async function setQuantity(line, quantity) {
  const { sections } = await (await fetch("/cart/change", { method: "POST", body: JSON.stringify({ line, quantity }) })).json();
  const holder = document.querySelector(".shopify-section");
  holder.innerHTML = sections[holder.querySelector("cart-drawer") ? "cart-drawer" : "main"];
}
</script>""",
    "horizon": """<script>
document.addEventListener("shopify:cart:lines-update", async ({ promise }) => {
  await promise;
  const section = new DOMParser().parseFromString(await (await fetch("/cart?section_id=main")).text(), "text/html");
  rows.replaceWith(section.getElementById("rows"));
  document.querySelector("cart-fill").hidden = true;
});
function setQuantity(line, quantity) {
  const promise = fetch("/cart/change", { method: "POST", body: JSON.stringify({ line, quantity }) });
  document.dispatchEvent(Object.assign(new Event("shopify:cart:lines-update"), { promise }));
  return promise.then(() => {});
}
</script>""",
}
DAWN_SCRIPTS = "".join(
    f'<script src="/assets/{name}.js" defer></script>'
    for name in ("constants", "pubsub", "global", "cart", "cart-drawer")
)
HORIZON_IMPORTS = {"@shopify/events": "/assets/standard-events.js"} | {
    f"@theme/{name}": f"/assets/{name}.js"
    for name in ("component", "utilities", "section-renderer", "events", "performance", "morph")
}
HORIZON_SCRIPTS = f"""<script type="importmap">{json.dumps({"imports": HORIZON_IMPORTS})}</script>
<script type="module" src="/assets/component-cart-items.js"></script>"""
SCRIPTS = {"dawn": DAWN_SCRIPTS, "horizon": HORIZON_SCRIPTS}


class Shopify:
    theme, percent, country, ships, refused = "dawn", 0, "US", True, None

    def __init__(self, page, demo):
        self.page, self.api = page, demo.url
        self.lines, self.product, self.sold_out = {1: 1}, {}, set()
        sold = [item for item in catalog_of(demo.store).values() if item.group_id]
        self.items = {IDS.get(item.item_id, at): item for at, item in enumerate(sold, 100)}
        self.ids = {item.item_id: id_ for id_, item in self.items.items()}
        self.prices = {id_: round(100 * float(it.price)) for id_, it in self.items.items()} | PRICES
        page.route(re.compile(r"\d/(de/)?(cart|products|assets|api|localization)\b"), self.serve)

    @property
    def currency(self):
        return CURRENCIES[self.country]

    @property
    def snippet(self):
        shopper = {
            "localization": {"country": {"iso_code": self.country}},
            "request": {"locale": {"iso_code": "en"}},
        }
        markup = self.markup or SNIPPET.render(api=self.api, **self.arguments, **shopper)
        # With `top-n`, each kind of suggestion has its own list.
        return markup.replace("redraw", f'redraw top-n="{self.top_n or ""}"')

    def move_to(self, country):
        """As a currency switcher does, with no reload."""
        script = "async (body) => { await (await fetch('/localization', { method: 'POST', body })).text(); }"
        self.page.evaluate(script, json.dumps({"country_code": country}))

    def open(self, markup=None, top_n=None, **arguments):
        self.markup, self.top_n, self.arguments = markup, top_n, {"threshold": "40"} | arguments
        self.page.goto(f"{self.api}/cart")
        self.page.evaluate("window.isSamePage = true")
        return self.page.locator("cart-fill")

    def price(self, id_):
        """Abroad, the shop rounds up to a whole unit."""
        rate = RATES[self.currency]
        return self.prices[id_] if rate == 1 else 100 * int(self.prices[id_] * rate / 100 + 1)

    def cart(self):
        # A line's key changes with the discounts.
        items = [
            {
                "key": f"{id_}:{self.percent}",
                "variant_id": id_,
                "sku": self.items[id_].item_id,
                "quantity": units,
            }
            | {"final_price": self.price(id_), "final_line_price": self.price(id_) * units}
            for id_, units in self.lines.items()
        ]
        subtotal = sum(item["final_line_price"] for item in items)
        unit = 100 if self.currency == "JPY" else 1
        discount = {"value_type": "percentage", "value": f"{self.percent}.0"}
        return {
            "items": items,
            "item_count": sum(self.lines.values()),
            "total_price": subtotal - unit * round(subtotal * self.percent / 100 / unit),
            "cart_level_discount_applications": [discount] * bool(self.percent),
            "currency": self.currency,
            "requires_shipping": self.ships,
        }

    def sections(self):
        def rows(prefix):
            return "".join(
                f'<p class="cart-item" ref="cartItemRows[]">{item["sku"]}<input id="{prefix}-{at}" data-index="{at}" data-min="0" step="1"'
                f' name="updates[]" value="{item["quantity"]}"><a class="cart-item__name" href="#">.</a></p>'
                for at, item in enumerate(self.cart()["items"], 1)
            )

        if self.theme == "horizon":
            is_drawer = self.arguments.get("drawer")
            main = f"""<cart-items-component data-section-id="main" {"data-drawer" if is_drawer else ""}>
                <div id="rows">{rows("Quantity")}</div>{self.snippet}</cart-items-component>"""
            if is_drawer:
                main = f'<dialog><div data-hydration-key="cart-drawer-inner">{main}</div></dialog>'
            return {"main": f'<div id="shopify-section-main" class="shopify-section">{main}</div>'}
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

    def html(self):
        is_drawer = self.arguments.get("drawer") and self.theme == "dawn"
        parts = ["cart-drawer"] if is_drawer else ["main", "footer"]
        currency = {"active": self.currency, "rate": str(RATES[self.currency])}
        scripts = GLOBALS % (json.dumps(currency), self.country)
        scripts += ACTIONS * (self.theme == "horizon")
        scripts += (SCRIPTS if CHECKOUTS[self.theme] else STAND_INS)[self.theme]
        sections = "".join(self.sections().get(part, "") for part in parts)
        return f'<html lang="en"><meta charset="utf-8"><body>{scripts}{sections}<a id="cart-icon-bubble"></a>'

    def serve(self, route):
        path, body = route.request.url.removeprefix(self.api), route.request.post_data_json
        if path == "/assets/standard-events.js":
            return route.fulfill(body=EVENTS, content_type="text/javascript")
        if path == "/localization":
            self.country = body["country_code"]
            return route.fulfill(json={})
        if path.startswith("/assets"):
            return route.fulfill(path=CHECKOUTS[self.theme] + path)
        if path == "/cart" or "section_id=" in path:
            html = self.html() if path == "/cart" else self.sections()["main"]
            return route.fulfill(body=html, content_type="text/html")
        if "sections=" in path:
            return route.fulfill(json=self.sections())
        if "/products/" in path:
            variants = [
                {
                    "id": id_,
                    "sku": item.item_id,
                    "price": self.price(id_),
                    "available": id_ not in self.sold_out,
                }
                for id_, item in self.items.items()
                if path.endswith(f"{item.url}.js")
            ]
            return route.fulfill(json={"variants": variants} | self.product)
        if not self.change(path, body):
            return route.fulfill(status=422, json={"description": "Not all was added"})
        return route.fulfill(json=self.cart() | ({"sections": self.sections()} if body else {}))

    def change(self, path, body):
        """Returns whether all of it was done. What comes before a refusal stays done."""
        if "/add" in path:
            wanted = [
                (it["id"], self.lines.get(it["id"], 0) + it["quantity"]) for it in body["items"]
            ]
        elif "/update" in path:
            updates = sorted(body["updates"].items(), key=lambda update: ":" not in update[0])
            wanted = [(int(key.removesuffix(f":{self.percent}")), units) for key, units in updates]
        elif "/change" in path:
            wanted = [(list(self.lines)[int(body["line"]) - 1], int(body["quantity"]))]
        else:
            return True
        for at, (id_, units) in enumerate(wanted, 1):
            if at == self.refused or (id_ in self.sold_out and units > self.lines.get(id_, 0)):
                self.refused = None
                return False
            self.lines = {it: count for it, count in (self.lines | {id_: units}).items() if count}
        return True

    def set_quantity(self, quantity, line=1):
        if not CHECKOUTS[self.theme]:
            return self.page.evaluate(f"setQuantity({line}, {quantity})")
        with self.page.expect_response("**/cart/change"):
            if self.theme == "horizon":
                script = f"(it) => it.updateQuantity({{ line: {line}, quantity: {quantity}, action: 'change' }})"
                return self.page.locator("cart-items-component").evaluate(script)
            self.page.locator(".cart-item input").nth(line - 1).fill(str(quantity))
            return self.page.keyboard.press("Tab")

    def expect_the_theme_to_show_the_cart(self):
        shown = [f"{self.items[id_].item_id}." for id_ in self.lines]
        expect(self.page.locator(".cart-item")).to_have_text(shown)

    # The steps of a walk.

    def gap(self):
        return round(float(self.arguments["threshold"]) - self.cart()["total_price"] / 100, 2)

    def add(self, draw):
        cheap = [id_ for id_, cents in self.prices.items() if cents < 2000]
        self.change("/add", {"items": [{"id": draw.choice(cheap), "quantity": 1}]})
        self.page.reload()

    def remove(self, draw):
        for left in range(len(self.lines), 1, -1):
            self.expect_the_theme_to_show_the_cart()
            self.set_quantity(0, draw.randint(1, left))
            if self.gap() > 0:
                break

    def coupon(self, _):
        self.percent = 20 - self.percent
        self.page.evaluate("document.dispatchEvent(new Event('shopify:cart:discount-update'))")

    def reprice(self, draw):
        id_ = draw.choice([*self.lines, *self.offered()])
        self.prices[id_] = draw.randint(100, 2000)
        if id_ in self.lines:
            self.page.evaluate("dispatchEvent(new Event('focus'))")

    def sell_out(self, draw):
        self.sold_out.add(draw.choice(self.offered() or [2]))

    def offered(self):
        shown = " ".join(self.page.locator("cart-fill li").all_text_contents())
        return [id_ for id_, item in self.items.items() if item.name in shown]


@pytest.fixture
def shopify(page, demo):
    return Shopify(page, demo)


@pytest.fixture(params=CHECKOUTS)
def themed(request, shopify):
    shopify.theme = request.param
    return shopify


def test_a_walk(themed, walk):
    themed.open(threshold="60")
    walk.through(themed)


def test_a_size_or_a_swap_is_the_right_variant_and_earns_it(page, themed):
    draw = random.Random(0)
    for at in range(CARTS):
        size, is_swap = draw.choice(["s", "m", "l", "xl"]), at % 2
        pack, larger = draw.choice(
            [
                ("espresso-roast-250-g", "espresso-roast-1-kg"),
                ("breakfast-tea-100-g", "breakfast-tea-500-g"),
            ]
        )
        held, wanted = (
            (pack, larger) if is_swap else (f"kitchen-trousers-{size}", f"cook-s-t-shirt-{size}")
        )
        held, wanted, themed.percent = themed.ids[held], themed.ids[wanted], draw.choice([0, 20])
        after = {wanted: 1} if is_swap else {held: 1, wanted: 1}
        themed.lines = after
        threshold = (themed.cart()["total_price"] - draw.randint(0, 200)) / 100
        themed.lines = {held: 1}
        widget = themed.open(threshold=f"{threshold:.2f}", top_n=10)
        widget.get_by_role("button", name="Swap" if is_swap else "Add: Cook's T-shirt").click()
        expect(widget).to_contain_text("earned")
        assert (themed.lines, themed.gap() <= 0) == (after, True)
        themed.expect_the_theme_to_show_the_cart()


def test_a_swap_that_fails_half_way_is_taken_back(themed):
    themed.lines = before = {themed.ids["espresso-roast-250-g"]: 1}
    widget, themed.refused = themed.open(threshold="33", top_n=1), 2
    widget.get_by_role("button", name="Swap").click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    assert themed.lines == before
    themed.expect_the_theme_to_show_the_cart()


def test_a_products_page_follows_the_chosen_variant(page, shopify):
    small, large = (shopify.ids[f"espresso-roast-{it}"] for it in ("250-g", "1-kg"))
    product = {
        "url": shopify.items[small].url,
        "selected_or_first_available_variant": {"id": small},
    }
    instalments = f'<form action="/cart/add"><input type="hidden" name="id" value="{small}"></form>'
    form = f"""<form action="/cart/add"><input id="variant" name="id" value="{small}">
        <input name="quantity" value="1"><button name="add"></button></form>"""
    tag = SNIPPET.render(api=shopify.api, threshold="60", product=product)
    widget = shopify.open(markup=instalments + form + tag)
    expect(widget).to_contain_text("Add this, and you're $12.60 away")
    page.locator("[name=quantity]").fill("2")
    expect(widget).to_contain_text("Add this, and you're $1.70 away")
    page.locator("[name=quantity]").fill("1")
    page.locator("#variant").fill(str(large))
    expect(widget).to_contain_text("Add this, and you get free shipping")


def test_it_follows_a_change_of_country_or_currency_without_a_reload(page, shopify):
    widget = shopify.open(promotion="shipping")
    expect(widget).to_contain_text("earned")
    shopify.move_to("PR")  # In dollars still, but in no market.
    expect(widget.get_by_role("status")).to_be_empty()
    expect(widget.get_by_role("list", name="Goes well with")).to_contain_text("$")
    shopify.move_to("DE")
    expect(widget).to_contain_text("You're €4.00 away")
    shopify.open(countries="US")
    shopify.country = "CA"  # In another tab.
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(widget.get_by_role("list", name="Goes well with")).to_contain_text("CA$")
    expect(widget.get_by_role("status")).to_be_empty()
    shopify.move_to("US")
    expect(widget).to_contain_text("You're $3.50 away")


def test_in_each_currency_every_claim_is_the_checkouts(page, themed):
    def claim(threshold, symbol, digits):
        gap = threshold - themed.cart()["total_price"] / 100
        away = f"You're {symbol}{gap:,.{digits}f} away from free shipping"
        return away if gap > 0 else "You've earned free shipping"

    draw, tally = random.Random(themed.theme), Counter()
    cheap = sorted(id_ for id_, cents in themed.prices.items() if cents < 1500)
    for at, (country, *terms) in zip(range(CARTS), cycle(MARKETS)):
        themed.lines = {id_: draw.randint(1, 2) for id_ in draw.sample(cheap, draw.randint(1, 2))}
        themed.percent = draw.choice([0, 15, 20])
        if at % 2:
            themed.move_to(country)
        else:
            themed.country = country
            widget = themed.open(promotion="shipping")
        expect(widget.get_by_role("status")).to_have_text(claim(*terms))
        rows = widget.locator("ul:not([aria-labelledby=partial]) li:has(button)").all()
        if "away" not in claim(*terms):
            tally[country, "earned"] += 1
            continue
        row = draw.choice(rows)
        if row.locator("select").count():
            row.locator("select").select_option(index=row.locator("option").count() - 1)
        shown, before = row.locator("b").text_content(), dict(themed.lines)
        # So soon after the last cart's, a click would count as the second of a double click.
        row.locator("button").press("Enter")
        expect(widget).to_contain_text("earned")
        assert "earned" in claim(*terms), (at, themed.lines)
        added = Counter(themed.lines) - Counter(before)
        price = sum(themed.price(id_) * units for id_, units in added.items()) / 100
        assert float(shown[1:].replace(",", "")) == price
        themed.expect_the_theme_to_show_the_cart()
        tally[country, "closed"] += 1
    print(dict(tally))


def test_an_item_that_is_under_a_yen_short_is_not_said_to_get_there(page, shopify):
    def suggesting(route):
        brush = {"item_id": "grinder-brush", "variant_id": "71", "url": "/products/brush"}
        brush["price"] = "2100"
        lists = {"items": [brush], "bundles": [], "top_ups": [], "swaps": [], "partial": []}
        route.fulfill(
            json=route.fetch().json() | lists | {"picks": [{"list": "items", "index": 0}]}
        )

    # Less 15%, the cart's ¥5,476 lacks ¥1,845. An item of ¥2,170 counts for ¥1,844.50.
    page.route("**/v1/recommendations", suggesting)
    shopify.country, shopify.percent = "JP", 15
    for price, is_offered in (217_100, True), (217_000, False):
        shopify.product = {"variants": [{"id": 71, "price": price}]}
        widget = shopify.open(promotion="shipping")
        expect(widget).to_contain_text("¥1,845 away")
        assert widget.locator("li").count() == is_offered


def test_when_the_shop_lacks_every_pick_a_less_likely_entry_closes_the_gap(page, shopify):
    def with_one_pick(route):
        reply = route.fetch().json()
        shopify.sold_out = {shopify.ids[it["item_id"]] for it in reply["items"][0]["choices"]}
        route.fulfill(json=reply | {"picks": [{"list": "items", "index": 0}]})

    page.route("**/v1/recommendations", with_one_pick)
    expect(shopify.open(threshold="50").locator("li")).to_have_count(1)


@pytest.mark.parametrize("drawer", [False, True])
def test_the_theme_and_the_widget_follow_each_other_without_a_reload(page, themed, drawer):
    themed.lines = {1: 2}
    widget = themed.open(drawer=drawer)
    page.evaluate("document.querySelector('dialog')?.showModal()")
    expect(widget).to_contain_text("You've earned free shipping")
    themed.set_quantity(1)
    expect(widget).to_contain_text("$3.50 away")
    widget.get_by_role("button", name="Add: Grinder brush").dblclick()
    expect(widget).to_contain_text("You've earned free shipping")
    expect(page.locator(".cart-item")).to_have_text(
        [re.compile("hand-grinder"), re.compile("grinder-brush")]
    )
    assert (themed.lines, page.evaluate("window.isSamePage")) == ({1: 1, 71: 1}, True)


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
    shopify.country = "PR"
    expect(shopify.open(countries="us, ca")).to_contain_text("Goes well with")
    expect(page.get_by_role("status")).to_be_empty()
    shopify.ships, shopify.country = False, "US"
    expect(shopify.open(countries="us, ca")).to_contain_text("Goes well with")
    expect(page.get_by_role("status")).to_be_empty()
    shopify.ships, shopify.country = True, "CA"
    expect(shopify.open(countries="us, ca")).to_contain_text("CA$")
    expect(page.get_by_role("status")).to_be_empty()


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


def test_a_half_refused_bundle_is_reported_and_taken_back(themed):
    widget, themed.refused = themed.open(threshold="55", top_n=1), 2
    widget.get_by_role("button", name="Add all").first.click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    assert themed.lines == {1: 1}
    themed.expect_the_theme_to_show_the_cart()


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
