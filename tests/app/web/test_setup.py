"""From an empty folder to a first suggestion, with `cartfill start` and a browser."""

import re
import zipfile
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest

from consoles import PASSWORD, fill, log_in, press, shows
from helpers import free_port, ids, in_seconds, running, wait_for
from shops.admin_apis import KEY, SECRET, Shopify, WooCommerce, admin_schema, listening

CATALOG = "item_id,name,price,category\ntea,Green tea,6.00,Tea\npot,Teapot,24.00,Pots\n"
CATALOG += "cup,Cup,9.00,Cups\n"
ORDERS = "order_id,item_id,unit_price,date,status\n" + "".join(
    f"{at},{item},{price},0{at % 9 + 1}/03/2026,{'paid' if at else 'cancelled'}\n"
    for at in range(12)
    for item, price in (("tea", "6.00"), ("pot", "24.00"))
)
ORIGIN = "https://shop.example"


@pytest.fixture
def start(page, tmp_path):
    """Each start is on the same store and port. The first one sets the password."""
    port = free_port()
    page.on("dialog", lambda dialog: dialog.accept())

    @contextmanager
    def started(*flags):
        arguments = ("start", "--store", tmp_path / "store", *flags)
        with running(tmp_path, *arguments, until="/healthz", port=port) as server:
            if link := re.search(r"/admin/claim#\S+", (tmp_path / "server.log").read_text()):
                first = server.ask("/admin/claim", data={"token": "", "password": PASSWORD})
                assert first.status_code == 422
                page.goto(server.url + link[0])
                fill(page, password=PASSWORD)
                press(page, "Set it")
            yield server

    return started


def upload(page, label, path, text):
    path.write_text(text)
    if not page.get_by_label(label, exact=True).is_visible():
        page.get_by_text("Upload exports").click()
    with page.expect_navigation(timeout=90_000):
        page.get_by_label(label, exact=True).set_input_files(path)


def suggested(server, item_id, origin, **asked):
    body = {"cart": [{"item_id": item_id}], **asked}
    reply = server.ask(json=body, headers={"origin": origin})
    assert reply.headers["access-control-allow-origin"] == origin
    return reply.json()


def test_by_upload_and_then_daily_care(page, start, tmp_path):
    with start() as server:
        for path in ("try", "merchandising", "catalog", "results", "widget", "models", "settings"):
            page.goto(f"{server.url}/admin/{path}")
            assert page.get_by_role("navigation").is_visible(), path
        press(page, "Overview")
        upload(page, "Products", tmp_path / "products.csv", CATALOG)
        shows(page, "3 items")
        press(page, "Use this file")
        upload(page, "Orders", tmp_path / "orders.csv", ORDERS)
        page.get_by_label("How are dates written?").select_option("day_first")
        press(page, "Read it again")
        shows(page, "11 orders of 2 items, from 2026-03-01 to 2026-03-09")
        shows(page, "Cancelled")
        press(page, "Use this file")

    with start() as server:
        page.goto(f"{server.url}/admin/")
        fill(page, currency="eur", timezone="Europe/Berlin", threshold="30,00", origin=ORIGIN)
        press(page, "Confirm and train")
        shows(page, "Waiting for the first request")
        shows(page, "11 orders")
        reply = suggested(server, "tea", ORIGIN, promotion="shipping")
        assert (reply["gap"], ids(reply["items"])[0]) == ("24.00", "pot")
        shows(page, f"It is live: {ORIGIN}")
        page.get_by_text("WooCommerce", exact=True).click()
        with page.expect_download() as plugin:
            page.get_by_text("Download the plugin").click()
        assert (
            zipfile.ZipFile(plugin.value.path()).read("cartfill/address.txt") == server.url.encode()
        )
        setup_page = page.content()

        press(page, "Overview")
        shows(page, "All is well")
        suggestions = server.ask(json={"cart": []}, headers={"origin": "https://www.shop.example"})
        assert "access-control-allow-origin" not in suggestions.headers
        wait_for(lambda: page.reload() and "www.shop.example was turned away" in page.content())

        press(page, "Widget")
        fill(page, text__add="Take it")
        press(page, "Save")
        assert "Take it" in server.ask("/widget.js", "GET").text

        press(page, "Settings")
        old_key = page.locator("details code").first.text_content()
        assert old_key not in setup_page
        with page.expect_download() as backup:
            page.get_by_text("Download a backup").click()
        press(page, "Make new keys")
        sell_out = {"items": [{"item_id": "pot", "in_stock": False}]}
        keys = (old_key, page.locator("details code").first.text_content())
        statuses = [
            server.ask(
                "/v1/catalog", "PATCH", json=sell_out, headers={"authorization": f"Bearer {it}"}
            ).status_code
            for it in keys
        ]
        assert statuses == [401, 200]
        assert "pot" not in ids(suggested(server, "tea", ORIGIN)["items"])
        with page.expect_navigation():
            page.get_by_label("Restore from a file").set_input_files(backup.value.path())
        shows(page, "The backup is restored")
        wait_for(lambda: "pot" in ids(suggested(server, "tea", ORIGIN)["items"]))

        fill(page, old_password=PASSWORD, password="another long password")
        press(page, "Change it")
        press(page, "Log out")
        log_in(page, server.url, "another long password")


def test_by_woocommerces_approval_page(page, start):
    with listening(shop := WooCommerce()) as address:
        with start("--public-url", "https://suggest.shop.example") as server:

            def approve(route):
                asked = dict(parse_qsl(urlsplit(route.request.url).query))
                grant = {
                    "user_id": asked["user_id"],
                    "consumer_key": KEY,
                    "consumer_secret": SECRET,
                }
                callback = urlsplit(asked["callback_url"]).path
                assert server.ask(callback, json=grant | {"user_id": "x"}).status_code == 403
                assert server.ask(callback, json=grant).status_code == 200
                back = server.url + urlsplit(asked["return_url"]).path
                route.fulfill(status=302, headers={"location": back})

            page.route("**/wc-auth/v1/authorize*", approve)
            page.locator("summary", has_text="Connect WooCommerce").click()
            fill(page, address=address)
            page.get_by_role("button", name="Connect WooCommerce").click()
            shows(page, f"{address} is connected")
            assert shop.records["webhooks"]

        with start() as server:
            page.goto(f"{server.url}/admin/")
            press(page, "Confirm and train")
            shows(page, "With this in the cart")
            assert server.ask(json={"cart": []}, headers={"origin": address}).json()["items"]
            shows(page, f"It is live: {address}")


def test_by_shopify_with_a_restart_in_the_training(page, start):
    admin_schema()
    with listening(Shopify(in_seconds(-60))) as address:
        with start() as server:
            page.locator("summary", has_text="Connect Shopify").click()
            fill(page, address=address, key=KEY, secret="wrong")
            press(page, "Connect Shopify")
            shows(page, "Nothing was changed")
            fill(page, secret=SECRET)
            press(page, "Connect Shopify")
            assert page.get_by_label("Time zone").input_value() == "Europe/Berlin"
            press(page, "Confirm and train")

        with start() as server:
            page.goto(f"{server.url}/admin/setup")
            shows(page, "60 orders")
            assert ids(suggested(server, "p10-0", ORIGIN)["items"])[0] in ("p9-0", "p11-0")
            assert f"api: '{server.url}'" in page.locator("#render").input_value()
