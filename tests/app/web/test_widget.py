import gzip
import json
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cartfill.api.pages import WEB
from helpers import needs

AXE = Path(__file__).parents[3] / "widget/node_modules/axe-core/axe.min.js"
expect.set_options(timeout=20_000)


def send_cart(page, *item_ids):
    script = "cart => document.dispatchEvent(new CustomEvent('cartfill:cart', {detail: {cart}}))"
    page.evaluate(script, [{"item_id": item_id} for item_id in item_ids])


def add_from_shop(page, name):
    page.get_by_label("Search products").fill(name)
    page.locator("#products").get_by_role("button", name=f"Add: {name}", exact=True).click()


def test_the_widget_is_under_10_kb_gzipped():
    assert len(gzip.compress((WEB / "widget.js").read_bytes())) < 10_000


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
            item["url"] = item["image_url"] = "javascript:alert(3)"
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


@pytest.mark.parametrize(
    ("line", "claim"),
    [
        ({"quantity": 3, "unit_price": "16.66", "total": "50.00"}, "earned"),
        ({"quantity": 1.5, "unit_price": "20.00"}, "$20.00 away"),
    ],
)
def test_a_lines_total_counts_exactly(page, shop_page, line, claim):
    widget = shop_page('data-threshold="50"')
    widget.evaluate("(widget, line) => { widget.cart = [line] }", line | {"item_id": "peeler"})
    expect(widget).to_contain_text(claim)


def test_a_page_in_another_currency_gets_nothing(page, shop_page):
    widget = shop_page('data-threshold="50" data-currency="JPY"')
    page.evaluate(
        "addEventListener('cartfill:error', ({detail}) => { window.fault = detail.error.message })"
    )
    send_cart(page, "dutch-oven")
    assert page.wait_for_function("window.fault").json_value() == "the cart is in JPY"
    expect(widget).to_be_hidden()


def test_an_estimated_price_promises_nothing(page, shop_page):
    def estimated(route):
        reply = route.fetch().json()
        route.fulfill(
            json=reply | {"items": [item | {"estimated": True} for item in reply["items"]]}
        )

    page.route("**/v1/recommendations", estimated)
    widget = shop_page('data-threshold="50"')
    send_cart(page, "hand-grinder")
    expect(widget.get_by_role("list", name="These may get you there")).to_contain_text("about $")
    expect(widget).not_to_contain_text("Any one of these")


@pytest.mark.parametrize("is_late", [False, True])
def test_the_documented_plain_snippet_works_in_either_order_and_reports_a_refusal(
    page, shop_page, is_late
):
    docs = (
        (Path(__file__).parents[3] / "docs/widget.md").read_text().partition("## A plain page")[2]
    )
    snippet = (
        re.search(r"```js\n(.*?)```", docs, re.S)[1]
        + "async function addToCart() { throw new Error() }"
    )
    widget = shop_page('data-threshold="50"', "" if is_late else f"<script>{snippet}</script>")
    if is_late:
        page.add_script_tag(content=snippet)
    expect(widget).to_contain_text("$24.50 away")
    widget.get_by_role("button").first.click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")


@pytest.mark.parametrize("language", ["de", "es", "fr", "it", "ja", "nl", "pt-BR", "zh-Hans"])
def test_each_language_is_whole_and_fits_a_small_phone(page, shop_page, language):
    english, text = (
        json.loads((WEB / f"text/{it[:2]}.json").read_text()) for it in ("en", language)
    )
    for key, value in english.items():
        assert set(re.findall(r"{\w+}", text[key])) == set(re.findall(r"{\w+}", value)), key
    page.set_viewport_size({"width": 340, "height": 700})
    widget = shop_page(f'data-threshold="55" data-locale="{language}"')
    send_cart(page, "hand-grinder")
    expect(widget.get_by_role("status")).to_contain_text(text["freeShipping"])
    expect(widget.get_by_role("button", name=text["addAll"]).first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert min(words.bounding_box()["width"] for words in widget.locator(".words").all()) > 90


def test_the_demo_behaves_like_a_shop(page, demo):
    page.goto(demo.url)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#products li")).to_have_count(48)
    page.locator("#products li").last.scroll_into_view_if_needed()
    expect(page.locator("#cart-title")).to_be_in_viewport()
    page.get_by_label("Search products").fill("CREME brulee t")
    expect(page.get_by_role("button", name="Add: Crème brûlée torch")).to_be_disabled()
    page.get_by_label("Search products").fill("twin")
    expect(page.locator("#products button")).to_have_count(2)
    for button in page.locator("#products button").all():
        button.click()
    page.get_by_role("button", name="One more: Twin").last.focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    expect(page.locator("#lines .quantity")).to_have_text(["1", "3"])


def test_the_api_docs_need_no_internet(page, demo):
    page.goto(f"{demo.url}/docs")
    expect(page.get_by_text("/v1/recommendations").first).to_be_visible()
