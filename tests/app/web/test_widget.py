import gzip
import json
import re
import subprocess
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from cartfill.api.app import create_app
from cartfill.api.pages import WEB
from cartfill.domain.money import Currency
from cartfill.settings import Settings
from cartfill_training.evaluation.report import write_report
from cartfill_training.evaluation.trial import evaluate
from helpers import catalog_of, interactions_of, needs, patch, quick, wait_for

AXE = Path(__file__).parents[3] / "widget/node_modules/axe-core/axe.min.js"
DOCS = (Path(__file__).parents[3] / "docs/widget.md").read_text().partition("## A plain page")[2]
TAG, SNIPPET = (re.search(f"```{kind}\n(.*?)```", DOCS, re.S)[1] for kind in ("html", "js"))
OWN_CART = """let lines;
const cartLines = () => lines;
async function changeCart(item_id, by) {
  const reply = await fetch("/own-cart", { method: "POST", body: JSON.stringify([item_id, by]) });
  if (!reply.ok) throw new Error("refused");
  lines = await reply.json();
}"""
expect.set_options(timeout=60_000)


def send_cart(page, *item_ids):
    script = "cart => document.dispatchEvent(new CustomEvent('cartfill:cart', {detail: {cart}}))"
    page.evaluate(script, [{"item_id": item_id} for item_id in item_ids])


def add_from_shop(page, name):
    page.get_by_label("Search products").fill(name)
    page.locator("#products").get_by_role("button", name=f"Add: {name}", exact=True).click()


class Catalog:
    """The demo's, with changes that are waited for, and undone after the test."""

    def __init__(self, demo):
        self.demo, self.original, self.changed = demo, catalog_of(demo.store), set()
        self.prices = {id_: float(it.price) for id_, it in self.original.items() if it.group_id}
        self.sold_out = set()

    def change(self, item_id, price, available=True):
        self.changed.add(item_id)
        self.prices[item_id] = price
        self.sold_out |= set() if available else {item_id}
        patch(self.demo.store, {"item_id": item_id, "price": f"{price:.2f}", "in_stock": available})
        self._wait(item_id, f"{price:.2f}" if available else None)

    def restore(self):
        prices = {it: f"{float(self.original[it].price):.2f}" for it in self.changed}
        for item_id, price in prices.items():
            patch(self.demo.store, {"item_id": item_id, "price": price, "in_stock": True})
        for item_id, price in prices.items():
            self._wait(item_id, price)

    def _wait(self, item_id, price):
        def offered():
            (offer,) = self.demo.ask(
                "/v1/widget/offers", json={"cart": [{"item_id": item_id}]}
            ).json()
            return offer and offer["price"]

        wait_for(lambda: offered() == price)


class PlainShop:
    """A page with the docs' tag and script, whose cart is kept here."""

    threshold, refused, share = 50, None, 1

    def __init__(self, page, catalog):
        self.page, self.catalog, self.lines = page, catalog, {}
        page.route("**/own-cart", self._change)

    @property
    def offered(self):
        shown = " ".join(self.page.locator("cart-fill li").all_text_contents())
        return [id_ for id_ in self.catalog.prices if self.catalog.original[id_].name in shown]

    def open(self, lines, attributes="", is_late=False):
        self.lines, url = lines, self.catalog.demo.url
        tag = TAG.replace("https://suggest.shop.example", url).replace(
            "async", f"{attributes} async"
        )
        script = f"{OWN_CART} lines = {json.dumps(self._told())};\n{SNIPPET}"
        body = f'<html lang="en"><meta charset="utf-8"><body><script>{"" if is_late else script}</script>{tag}'
        self.page.route("**/shop", lambda route: route.fulfill(body=body, content_type="text/html"))
        self.page.goto(f"{url}/shop")
        if is_late:
            self.page.add_script_tag(content=script)
        return self.page.locator("cart-fill")

    def gap(self):
        return round(self.threshold - sum(float(line["total"]) for line in self._told()), 2)

    def add(self, draw):
        cheap = [id_ for id_, price in self.catalog.prices.items() if price < 20]
        self.put(draw.choice([id_ for id_ in cheap if id_ not in self.catalog.sold_out]), 1)

    def remove(self, draw):
        for item_id in draw.sample(list(self.lines), (len(self.lines) + 1) // 2):
            self.put(item_id, -self.lines[item_id])

    def coupon(self, _):
        self.share = 0.8 if self.share == 1 else 1
        self.come_back()

    def reprice(self, draw):
        item_id = draw.choice([*self.lines, *self.offered] or ["peeler"])
        self.catalog.change(
            item_id, draw.randint(100, 2000) / 100, item_id not in self.catalog.sold_out
        )
        if item_id in self.lines:
            self.come_back()

    def sell_out(self, draw):
        item_id = draw.choice(self.offered or ["peeler"])
        self.catalog.change(item_id, self.catalog.prices[item_id], available=False)

    def put(self, item_id, by):
        self.page.evaluate("(change) => changeCart(...change).then(tell)", [item_id, by])

    def come_back(self):
        self.put("peeler", 0)

    def _told(self):
        prices = self.catalog.prices
        return [
            {"item_id": id_, "quantity": units, "total": f"{prices[id_] * units * self.share:.2f}"}
            for id_, units in self.lines.items()
        ]

    def _change(self, route):
        item_id, by = route.request.post_data_json
        if self.refused:
            self.refused -= 1
            if not self.refused:
                return route.fulfill(status=409)
        self.lines[item_id] = self.lines.get(item_id, 0) + by
        self.lines = {id_: units for id_, units in self.lines.items() if units}
        return route.fulfill(json=self._told())


class DemoShop(PlainShop):
    """Its cart is kept in the page. It has no coupons, and refuses only what is sold out."""

    threshold = 55

    def gap(self):
        saved = self.page.evaluate("JSON.parse(Object.values(localStorage)[0] ?? '[]')")
        self.lines = {item_id: line["quantity"] for item_id, line in saved}
        return super().gap()

    def add(self, draw):
        buttons = self.page.locator("#products").get_by_role("button", name="Add:").all()
        draw.choice(buttons).evaluate("(button) => button.click()")

    def put(self, item_id, by):
        for _ in range(-by):
            self.page.locator(f'[data-key="-1 {item_id}"]').evaluate("(button) => button.click()")

    def coupon(self, _):
        self.page.reload()

    def come_back(self):
        self.page.evaluate("dispatchEvent(new Event('focus'))")


@pytest.fixture
def catalog(demo):
    catalog = Catalog(demo)
    yield catalog
    catalog.restore()


@pytest.fixture
def plain(page, catalog):
    return PlainShop(page, catalog)


def test_the_widget_is_under_15_kb_gzipped():
    assert len(gzip.compress((WEB / "widget.js").read_bytes())) < 15_000


def test_a_walk_on_a_plain_page(plain, walk):
    plain.open({"hand-grinder": 1})
    walk.through(plain)


def test_a_walk_in_the_demo(page, catalog, walk):
    page.goto(catalog.demo.url)
    add_from_shop(page, "Hand grinder")
    page.reload()
    walk.through(DemoShop(page, catalog))


def test_the_served_script_is_built_from_todays_source():
    needs(AXE.exists(), "esbuild (make widget)")
    built = subprocess.check_output(["npm", "run", "--silent", "bundle"], cwd=AXE.parents[2])
    assert built == (WEB / "widget.js").read_bytes(), "run `make widget`"


def test_a_bundle_reaches_the_reward_and_the_next_tier_shows(page, demo):
    page.goto(demo.url)
    add_from_shop(page, "Hand grinder")
    status = page.get_by_role("status")
    expect(status).to_have_text("You're $16.00 away from free shipping")
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "70")
    page.get_by_role("button", name="Add all").first.press("Enter")
    expect(status).to_have_text(
        re.compile(r"You've earned free shipping You're \$\d+\.\d\d away from \$10\.00 off")
    )
    expect(status).to_be_focused()
    assert page.locator("#lines li").count() >= 3
    add_from_shop(page, "Dutch oven")
    expect(status).to_have_text("You've earned $10.00 off and free shipping")
    page.goto(f"{demo.url}/healthz")
    page.go_back()
    page.reload()
    expect(page.locator("#saving")).to_contain_text("You save $10.00")


@pytest.mark.parametrize("width", [1280, 360])
def test_nothing_serious_in_an_accessibility_scan(page, demo, width):
    needs(AXE.exists(), "axe-core (make widget)")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(demo.url)
    add_from_shop(page, "Hand grinder")
    expect(page.get_by_role("status")).to_contain_text("$16.00")
    page.add_script_tag(path=AXE)
    found = page.evaluate("axe.run()")
    assert found["passes"]
    assert [
        fault["id"] for fault in found["violations"] if fault["impact"] in ("serious", "critical")
    ] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_hostile_name_is_text_and_a_script_url_is_never_used(page, demo, shop_page):
    def with_script_urls(route):
        reply = route.fetch().json()
        for item in reply["items"]:
            for each in (item, *item["choices"]):
                each["url"] = each["image_url"] = "javascript:alert(3)"
        route.fulfill(json=reply)

    dialogs = []
    page.on("dialog", lambda dialog: dialogs.append(dialog.message) or dialog.dismiss())
    page.goto(demo.url)
    add_from_shop(page, "<img src=x onerror=alert(1)>")
    expect(page.locator("#lines")).to_contain_text("<img src=x onerror=alert(1)>")
    page.route("**/v1/recommendations", with_script_urls)
    widget = shop_page('data-platform="plain"')
    send_cart(page, "matcha-40-g")
    expect(widget).to_contain_text("<img src=x onerror=alert(1)>")
    assert (widget.locator("a, img").count(), dialogs) == (0, [])


def test_money_is_local_and_text_can_be_translated(page, shop_page):
    widget = shop_page(
        """data-threshold="1050" data-locale="de" data-text='{"away": "Noch {gap}"}'"""
    )
    send_cart(page, "hand-grinder")
    expect(widget.get_by_role("status")).to_have_text("Noch 1.011,00 $")


def test_a_stale_reply_is_dropped(page, shop_page):
    held = []
    widget = shop_page('data-threshold="100"')
    page.route("**/v1/recommendations", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/recommendations"):
        send_cart(page, "hand-grinder")
    send_cart(page, "dutch-oven")
    expect(widget).to_contain_text("$21.00 away")
    with page.expect_event("requestfinished"):
        held[0].continue_()
    page.wait_for_timeout(200)
    expect(widget).to_contain_text("$21.00 away")


def test_it_hides_while_the_api_is_down(page, shop_page):
    widget = shop_page('data-threshold="100"')
    send_cart(page, "hand-grinder")
    expect(widget).to_be_visible()
    page.route("**/v1/recommendations", lambda route: route.abort(), times=1)
    send_cart(page, "dutch-oven")
    expect(widget).to_be_hidden()
    send_cart(page, "dutch-oven")
    expect(widget).to_be_visible()


def test_a_claim_goes_as_soon_as_the_cart_changes(page, shop_page):
    widget = shop_page('data-threshold="50"')
    send_cart(page, "dutch-oven")
    expect(widget).to_contain_text("earned")
    page.route("**/v1/recommendations", lambda _: None)
    send_cart(page, "hand-grinder")
    assert "earned" not in widget.get_by_role("status").text_content()


def test_a_claim_goes_when_its_promotion_ends(page, shop_page):
    ends = iter([{"ends_in": 1}, {"active": False, "earned": None}])

    def ending(route):
        reply = route.fetch().json()
        route.fulfill(json=reply | {"promotion": reply["promotion"] | next(ends)})

    page.route("**/v1/recommendations", ending)
    widget = shop_page('data-promotion="shipping"')
    send_cart(page, "dutch-oven")
    expect(widget.get_by_role("status")).to_have_text("You've earned free shipping")
    expect(widget).to_be_hidden()


def test_a_lines_total_counts_exactly_and_is_never_rounded_up(shop_page):
    widget = shop_page('data-threshold="50"')
    for line, claim in [
        ({"quantity": 3, "unit_price": "16.66", "total": "50.00"}, "earned"),
        ({"quantity": 2.1, "unit_price": "23.80"}, "$0.02 away"),
        ({"quantity": 3, "total": 24.9 * 3}, "earned"),
        ({"quantity": 0, "unit_price": "60.00"}, "$50.00 away"),
    ]:
        widget.evaluate("(widget, line) => { widget.cart = [line] }", line | {"item_id": "peeler"})
        expect(widget).to_contain_text(claim)


def test_another_currency_needs_a_rate_and_a_converted_price_promises_nothing(page, shop_page):
    widget = shop_page('data-threshold="20000" data-currency="KRW"')
    with page.expect_response("**/v1/recommendations") as refused:
        widget.evaluate(
            "(it) => { it.cart = [{item_id: 'peeler', quantity: 1.5, unit_price: 3855}] }"
        )
    assert refused.value.json()["field"] == "rate"
    expect(widget).to_be_hidden()
    widget.evaluate("(widget) => widget.setAttribute('rate', 1500)")
    expect(widget.get_by_role("status")).to_have_text("You're ₩14,218 away from free shipping")
    expect(widget.get_by_role("list", name="These may get you there")).to_contain_text("about ₩")
    expect(widget).not_to_contain_text("Any one of these")


@pytest.mark.parametrize("is_late", [False, True])
def test_the_documented_page_works_in_either_order_and_takes_back_half_a_bundle(plain, is_late):
    widget = plain.open({"matcha-40-g": 2}, 'data-top-bundles="2"', is_late)
    plain.refused = 2
    widget.get_by_role("button", name="Add all").first.click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    expect(widget).to_contain_text("$18.00 away")
    assert plain.lines == {"matcha-40-g": 2}
    widget.get_by_role("button", name="Add all").first.press("Enter")
    expect(widget).to_contain_text("earned")
    expect(widget.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_what_sold_out_since_it_was_shown_is_not_added(plain, catalog):
    widget = plain.open({"matcha-40-g": 1, "pepper-mill": 1})
    button = widget.get_by_role("button", name="Add: <img")
    expect(button).to_be_visible()
    catalog.change("bamboo-whisk", 11, available=False)
    button.click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    assert "bamboo-whisk" not in plain.lines


def test_what_was_repriced_since_it_was_shown_goes_in_at_its_new_price(page, catalog):
    page.goto(catalog.demo.url)
    add_from_shop(page, "Kitchen trousers – L")
    row = page.locator("cart-fill li", has_text="Cook's T-shirt")
    row.get_by_role("combobox").select_option(label="XL")
    page.route("**/demo/checkout", lambda route: route.abort())
    catalog.change("cook-s-t-shirt-xl", 5)
    row.get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("$14.00 away")
    expect(page.locator("#lines li").last).to_contain_text("Cook's T-shirt – XL")


def test_an_addition_that_never_settles_is_given_up(page, plain):
    page.clock.install()
    widget = plain.open({"hand-grinder": 1}, 'data-top-n="1"')
    page.route("**/own-cart", lambda _: None)
    with page.expect_request("**/own-cart"):
        widget.get_by_role("button", name="Add all").first.click()
    page.clock.fast_forward(20_000)
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    expect(widget).to_contain_text("$11.00 away")


def test_a_tier_names_all_its_rewards_and_a_repeating_one_is_named_once(page, shop_page):
    def rewarding(route):
        reply = route.fetch().json()
        route.fulfill(json=reply | {"promotion": reply["promotion"] | stated})

    page.route("**/v1/recommendations", rewarding)
    widget, voucher = shop_page('data-promotion="tiers"'), {"label": "a voucher"}
    stated = {"next": {"label": "a mug", "save": "5.00", "free_shipping": True}}
    send_cart(page, "hand-grinder")
    expect(widget).to_contain_text("away from a mug, $5.00 off, and free shipping")
    stated = {"kind": "repeating", "earned": voucher, "next": voucher}
    send_cart(page, "hand-grinder")
    expect(widget).to_contain_text("earned a voucher You're $16.00 away from the next one")


def test_the_carts_size_is_selected_and_an_untold_one_is_asked_for(page, plain):
    widget = plain.open({"kitchen-trousers-l": 1}, 'data-top-n="10"')
    row = widget.locator("li", has=page.get_by_role("combobox", name="Size: Cook's T-shirt"))
    expect(row.locator("option:checked")).to_have_text("L")
    row.get_by_role("button").click()
    expect(widget).to_contain_text("earned")
    assert plain.lines == {"kitchen-trousers-l": 1, "cook-s-t-shirt-l": 1}

    plain.open({"carbon-steel-wok": 1}, 'data-top-n="30"')
    row.get_by_role("button").press("Enter")
    expect(row.get_by_role("combobox")).to_be_focused()
    row.get_by_role("combobox").select_option(label="XL")
    row.get_by_role("button").press("Enter")
    expect(widget).to_contain_text("earned")
    assert plain.lines == {"carbon-steel-wok": 1, "cook-s-t-shirt-xl": 1}


def test_a_chosen_size_outlasts_a_failure(plain):
    widget = plain.open({"kitchen-trousers-l": 1}, 'data-top-n="10"')
    row, plain.refused = widget.locator("li", has_text="Cook's T-shirt").first, 1
    row.get_by_role("combobox").select_option(label="XL")
    row.get_by_role("button").click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    expect(row.locator("option:checked")).to_have_text("XL")


def test_an_item_that_needs_a_choice_links_to_its_page_in_the_shoppers_language(page, shop_page):
    def needing_a_choice(route):
        mug = {"item_id": "Mug", "price": "20.00", "url": "/products/mug", "needs_choice": True}
        picks = [{"list": "items", "index": 0}]
        route.fulfill(json=route.fetch().json() | {"items": [mug], "picks": picks})

    page.route("**/v1/recommendations", needing_a_choice)
    widget = shop_page('data-platform="plain" data-threshold="50" data-root="/de/"')
    send_cart(page, "hand-grinder")
    for name in ("Mug", "Choose: Mug"):
        link = widget.get_by_role("link", name=name, exact=True)
        expect(link).to_have_attribute("href", "/de/products/mug")
    assert widget.get_by_role("button").count() == 0


def test_a_swap_that_fails_half_way_leaves_the_cart_as_it_was(plain):
    before = {"espresso-roast-250-g": 1, "pour-over-dripper-white": 1}
    widget = plain.open(dict(before), 'data-top-n="1"')
    row = widget.locator("li", has_text="Instead of Espresso roast – 250 g")
    plain.refused = 2
    row.get_by_role("button", name="Swap").click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")
    assert plain.lines == before
    row.get_by_role("button", name="Swap").press("Enter")
    expect(widget).to_contain_text("earned")
    assert plain.lines == {"espresso-roast-1-kg": 1, "pour-over-dripper-white": 1}


def test_a_products_page_counts_its_product(page, demo):
    page.goto(demo.url)
    page.get_by_label("Search products").fill("Hand grinder")
    page.get_by_role("button", name="Details: Hand grinder").click()
    status = page.get_by_role("dialog").get_by_role("status")
    expect(status).to_have_text("Add this, and you're $16.00 away from free shipping")
    page.get_by_role("button", name="Add to cart").click()
    expect(page.locator("#cart").get_by_role("status")).to_contain_text("You're $16.00 away")


def test_a_late_translation_replaces_the_english(page, shop_page):
    held = []
    page.route("**/text/de.json", lambda route: held.append(route))
    widget = shop_page('data-threshold="50" data-locale="de"')
    send_cart(page, "hand-grinder")
    expect(widget).to_contain_text("away")
    held[0].continue_()
    expect(widget).to_contain_text(json.loads((WEB / "text/de.json").read_text())["freeShipping"])


@pytest.mark.parametrize("language", ["de", "es", "fr", "it", "ja", "nl", "pt-BR", "zh-Hans"])
def test_each_language_is_whole_and_fits_a_small_phone(page, shop_page, language):
    english, text = (
        json.loads((WEB / f"text/{it[:2]}.json").read_text()) for it in ("en", language)
    )
    for key, value in english.items():
        assert set(re.findall(r"{\w+}", text[key])) == set(re.findall(r"{\w+}", value)), key
    page.set_viewport_size({"width": 320, "height": 700})
    widget = shop_page(f'data-threshold="55" data-locale="{language}"')
    send_cart(page, "hand-grinder")
    expect(widget.get_by_role("status")).to_contain_text(text["freeShipping"])
    assert widget.bounding_box()["height"] < 0.45 * 700
    widget.get_by_role("button", name=text["showMore"]).click()
    expect(widget.get_by_role("button", name=text["addAll"]).first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert min(words.bounding_box()["width"] for words in widget.locator(".words").all()) > 80


def test_the_demo_behaves_like_a_shop(page, demo):
    page.goto(demo.url)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#products li")).to_have_count(48)
    page.locator("#products li").last.scroll_into_view_if_needed()
    expect(page.locator("#cart-title")).to_be_in_viewport()
    page.get_by_label("Search products").fill("CREME brulee t")
    expect(page.get_by_role("button", name="Add: Crème brûlée torch")).to_be_disabled()
    page.get_by_label("Search products").fill("twin")
    buttons = page.locator("#products").get_by_role("button", name="Add:")
    expect(buttons).to_have_count(2)
    for button in buttons.all():
        button.click()
    page.get_by_role("button", name="One more: Twin").last.focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    expect(page.locator("#lines .quantity")).to_have_text(["1", "3"])


def test_the_demo_keeps_a_cart_for_each_store(page, demo, store):
    page.goto(demo.url)
    add_from_shop(page, "Hand grinder")
    with TestClient(create_app(Settings(store=store), "demo")) as other:
        wait_for(lambda: other.get("/readyz").is_success)
        products = other.get("/demo/products").json()
    page.route("**/demo/products?*", lambda route: route.fulfill(json=products), times=1)
    for subtotal in ("$0.00", "$39.00"):
        page.reload()
        expect(page.locator("#subtotal")).to_have_text(subtotal)


def test_the_demos_bill_has_the_percent_discount_and_the_saving(page, demo):
    def on_sale(route):
        route.fulfill(json=route.fetch().json() | {"promotion": "sale"})

    page.route("**/demo/products?*", on_sale)
    page.goto(demo.url)
    add_from_shop(page, "Hand grinder")
    expect(page.locator("#saving")).to_have_text("You save $10.85, and pay $28.15")
    assert demo.ask("/demo/checkout", json={"cart": [{"quantity": -1}]}).status_code == 422


def test_each_of_the_demos_first_products_is_shown_a_way_to_the_reward(page, demo):
    page.goto(demo.url)
    widget = page.locator("cart-fill")
    for product in demo.ask("/demo/products", "GET").json()["products"][:8]:
        line = {"item_id": product["item_id"], "unit_price": "2.00"}
        widget.evaluate("(widget, line) => { widget.cart = [line] }", line)
        expect(widget).to_contain_text("$53.00 away")
        assert widget.locator("ul:not([aria-labelledby=partial]) li").count(), product


def test_the_evaluations_report_explains_itself_and_fits_a_phone(page, tmp_path):
    orders = interactions_of([["Donaudampfschifffahrt" * 8, "c"], ["d", "e"]] * 150)
    write_report(evaluate(orders, [], Currency.of(None), quick()), tmp_path / "report.html")
    page.set_viewport_size({"width": 320, "height": 700})
    page.set_content((tmp_path / "report.html").read_text())
    for words in ("Donaudampf", "cartfill's score less the other", "The items that sell most"):
        expect(page.locator("body")).to_contain_text(words)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_api_docs_need_no_internet(page, demo):
    page.goto(f"{demo.url}/docs")
    expect(page.get_by_text("/v1/recommendations").first).to_be_visible()
