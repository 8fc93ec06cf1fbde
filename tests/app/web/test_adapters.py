"""The adapters, against mocks written from the platforms' documentation."""

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=20_000)
NO_RELOAD = "<script>addEventListener('cartfill:added', (event) => event.preventDefault())</script>"


@pytest.fixture
def shopify(page):
    cart = {
        "currency": "USD",
        "items": [{"sku": "hand-grinder", "quantity": 1, "final_price": 3650}],
    }
    variants = {71: ("grinder-brush", 390), 88: ("nori-sheets", 370)}

    def add(route):
        for line in route.request.post_data_json["items"]:
            sku, price = variants[line["id"]]
            cart["items"].append({"sku": sku, "quantity": line["quantity"], "final_price": price})
        route.fulfill(json={})

    page.route("**/cart.js", lambda route: route.fulfill(json=cart))
    page.route("**/cart/add.js", add)
    page.route("**/cart/change.js", lambda route: route.fulfill(json=cart))
    product = {"variants": [{"id": 87, "sku": "other"}, {"id": 88, "sku": "nori-sheets"}]}
    page.route("**/products/nori.js", lambda route: route.fulfill(json=product))
    return cart


@pytest.mark.parametrize(
    ("in_cart", "name"), [("hand-grinder", "Grinder brush"), ("sushi-rice", "Nori sheets")]
)
def test_shopify_prices_count_and_an_item_is_added(shopify, shop_page, in_cart, name):
    shopify["items"][0]["sku"] = in_cart
    widget = shop_page('data-platform="shopify" data-threshold="40"')
    expect(widget).to_contain_text("$3.50 away")
    widget.get_by_role("button", name=f"Add: {name}").click()
    expect(widget).to_contain_text("You've earned free shipping")


def test_shopify_follows_the_themes_changes_and_hides_in_another_currency(page, shopify, shop_page):
    widget = shop_page('data-platform="shopify" data-threshold="40"')
    expect(widget).to_be_visible()
    shopify["currency"] = "CAD"
    page.evaluate("fetch('/cart/change.js', {method: 'POST'}).then((response) => response.json())")
    expect(widget).to_be_hidden()


def test_a_refused_addition_is_reported(page, shopify, shop_page):
    page.route(
        "**/cart/add.js", lambda route: route.fulfill(status=422, json={"description": "sold out"})
    )
    widget = shop_page('data-platform="shopify" data-threshold="40"')
    widget.get_by_role("button", name="Add: Grinder brush").click()
    expect(widget.get_by_role("alert")).to_contain_text("could not be added")


def test_woocommerce_sends_the_nonce(page, shop_page):
    def line(sku, price):
        return {"sku": sku, "quantity": 1, "prices": {"price": price, "currency_minor_unit": 2}}

    cart = {"totals": {"currency_code": "USD"}, "items": [line("hand-grinder", "3650")]}

    def add(route):
        if (route.request.headers.get("nonce"), route.request.post_data_json) == (
            "n1",
            {"id": 71, "quantity": 1},
        ):
            cart["items"].append(line("grinder-brush", "390"))
        route.fulfill(status=201, json=cart)

    page.route(
        "**/wc/store/v1/cart", lambda route: route.fulfill(json=cart, headers={"Nonce": "n1"})
    )
    page.route("**/wc/store/v1/cart/add-item", add)
    widget = shop_page('data-platform="woocommerce" data-threshold="40"', NO_RELOAD)
    widget.get_by_role("button", name="Add: Grinder brush").click()
    expect(widget).to_contain_text("You've earned free shipping")
