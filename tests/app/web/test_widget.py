import gzip
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cartfill.api.pages import WEB
from helpers import needs

AXE = Path(__file__).with_name("node_modules") / "axe-core" / "axe.min.js"
expect.set_options(timeout=20_000)


def send_cart(page, *item_ids):
    script = "cart => document.dispatchEvent(new CustomEvent('cartfill:cart', {detail: {cart}}))"
    page.evaluate(script, [{"item_id": item_id} for item_id in item_ids])


def add_from_shop(page, name):
    page.get_by_label("Search products").fill(name)
    page.locator("#products").get_by_role("button", name=f"Add: {name}", exact=True).click()


def test_the_widget_is_under_10_kb_gzipped():
    assert len(gzip.compress((WEB / "widget.js").read_bytes())) < 10_000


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


@pytest.mark.parametrize("width", [1280, 360])
def test_nothing_serious_in_an_accessibility_scan(page, demo, width):
    needs(AXE.exists(), "axe-core (npm install --prefix tests/app/web)")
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
