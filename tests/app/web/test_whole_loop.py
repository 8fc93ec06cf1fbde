"""From connecting a real WooCommerce to its results, with no file and no restart.

It needs CARTFILL_TEST_WOOCOMMERCE as in `test_woocommerce.py`, with pretty permalinks and cash on
delivery, and the user's login password in CARTFILL_TEST_WORDPRESS_PASSWORD.
"""

import json
import os
import random
import re

import httpx
from playwright.sync_api import expect

from cartfill.domain.experiments import Experiment
from cartfill.platforms.connecting import connection_of
from cartfill.store.models import Store
from helpers import COUNTING_ONLY_ENV, KEY, SECRET, catalog_of, ids, run, running, wait_for
from shops.woocommerce_plan import NEVER_ADDED
from shops.woocommerce_real import RealShop

REAL, PASSWORD = map(
    os.environ.get, ("CARTFILL_TEST_WOOCOMMERCE", "CARTFILL_TEST_WORDPRESS_PASSWORD")
)
__test__ = bool(REAL and PASSWORD)
EXPERIMENT = {"name": "loop", "holdout": 0.5}
ADDRESS = {"first_name": "Test", "last_name": "Buyer", "address_1": "1 Test St", "city": "Town"}
ADDRESS |= {"state": "CA", "postcode": "90001", "country": "US", "phone": "5550100"}
# WordPress sends webhooks only to the usual ports.
PORT = 8080


def visitor_in(variant, tag):
    names = (f"{tag}{at}" for at in range(99))
    return next(it for it in names if Experiment(**EXPERIMENT).variant_of(it) == variant)


def buy(page, shop, checkout, visitor, takes_a_suggestion):
    store = shop.visit(page)
    page.context.add_cookies([{"name": "cartfill_visitor", "value": visitor, "url": shop.url}])
    store("cart/add-item", {"id": shop.ids["Tea 17"], "quantity": 1})
    billing = ADDRESS | {"email": "buyer@shop.example"}
    store("cart/update-customer", {"shipping_address": ADDRESS, "billing_address": billing})
    with page.expect_response("**/v1/recommendations"):
        page.goto(shop.pages[checkout])
    widget = page.locator("cart-fill:not([lazy])")
    if takes_a_suggestion:
        rows = widget.locator("li").filter(has_not=page.get_by_role("combobox"))
        rows.get_by_role("button", name="Add:").first.click()
        expect(widget).to_contain_text("earned", timeout=30_000)
    else:
        expect(widget).to_be_hidden()
    total = int(store("cart")["totals"]["total_items"]) / 100
    page.goto(shop.pages[f"{checkout} checkout"], wait_until="networkidle")
    page.get_by_role("button", name=re.compile("place order", re.I)).click()
    page.wait_for_url(re.compile("order-received"), timeout=60_000)
    return re.search(r"order-received\W(\d+)", page.url)[1], total


def test_the_whole_loop(page, tmp_path):
    shop, draw, folder = RealShop(REAL), random.Random(0), tmp_path / "store"
    for kind in ("webhooks", "orders"):
        while found := shop.rest(f"wc/v3/{kind}", per_page=100):
            shop.rest(f"wc/v3/{kind}/batch", {"delete": [each["id"] for each in found]})
    products = [id_ for name, id_ in shop.ids.items() if name not in (*NEVER_ADDED, "Last jars")]
    for _ in range(2):
        lines = ([{"product_id": it} for it in draw.sample(products, 3)] for _ in range(55))
        shop.rest(
            "wc/v3/orders/batch",
            {"create": [{"status": "completed", "line_items": it} for it in lines]},
        )
    block = shop.rest("wc/v3/settings/advanced/woocommerce_checkout_page_id")["value"]
    shop.pages["block checkout"] = shop.rest(f"wp/v2/pages/{block}")["link"]
    shop.pages["classic checkout"] = shop.page("classic-checkout", "[woocommerce_checkout]")
    env = COUNTING_ONLY_ENV | {
        "CARTFILL_STORE": str(folder),
        "CARTFILL_SERVER__SHOP_KEY": KEY,
        "CARTFILL_SERVER__CORS_ORIGINS": json.dumps([shop.url]),
        "CARTFILL_CUSTOMERS": json.dumps({"secret": SECRET, "signing_keys": [KEY[::-1]]}),
        "CARTFILL_EXPERIMENT": json.dumps(EXPERIMENT),
    }

    def delivered(condition):
        cron = f"{shop.url}/wp-cron.php"
        return wait_for(
            lambda: condition() or not httpx.get(cron, trust_env=False, timeout=90), 200
        )

    def results():
        return json.loads(run("results", "--json", env=env).stdout)

    with running(tmp_path, "serve", "--wait", env=env, until="/healthz", port=PORT) as server:
        shop.use("no tax", "")
        page.goto(f"{shop.url}/wp-admin/admin.php?page=cartfill", wait_until="networkidle")
        page.locator("#user_login").fill(httpx.URL(REAL).username)
        page.locator("#user_pass").fill(PASSWORD)
        page.locator("#wp-submit").click()
        page.get_by_label("Server address").fill(server.url)
        page.get_by_label("Measure what it earns").select_option("always")
        for key, message in (("a wrong key", "Not connected"), (KEY, "Connected on")):
            page.get_by_label("Shop key").fill(key)
            page.get_by_role("button", name="Save Changes").click()
            expect(page.locator(".wrap")).to_contain_text(message, timeout=60_000)

        expect(page.locator(".wrap")).to_contain_text("nothing to suggest yet")
        for zone in ("US From $60.00", "FR No threshold"):
            expect(page.get_by_role("row", name=zone)).to_be_visible()

        made = connection_of(Store(folder))
        keys = {"CARTFILL_CONNECT_KEY": made.key, "CARTFILL_CONNECT_SECRET": made.secret}
        connected = run("connect", "woocommerce", shop.url, env=env | keys)
        assert "110 orders" in connected.stdout, connected.stderr
        assert run("train", env=env).returncode == 0
        wait_for(lambda: server.answers("/readyz"))
        page.reload()
        expect(page.locator(".wrap")).to_contain_text("All is working")
        catalog = catalog_of(folder)
        assert catalog["Tee - S"].options == {"Size": "S"}
        assert [catalog[it].available for it in ("Tee - S", *NEVER_ADDED[:2])] == [
            True,
            False,
            False,
        ]
        assert catalog["Cap"].needs_choice

        # Still logged in, so the plugin signs a token that the server takes.
        with page.expect_response("**/v1/recommendations") as asked:
            page.goto(f"{shop.pages['classic']}?add-to-cart={shop.ids['Tea 14']}")
        assert asked.value.request.post_data_json["customer_token"].startswith("1.")
        assert not {"token_refused", "shoppers_off"} & {
            it["code"] for it in asked.value.json()["notes"]
        }
        wait_for(lambda: results()["variants"])
        before = results()["variants"]

        bought = [
            buy(page, shop, it, visitor_in("cartfill", it), True) for it in ("block", "classic")
        ]
        held_out, _ = buy(page, shop, "block", visitor_in("holdout", "held"), False)
        delivered(lambda: sum(it["orders"] for it in results()["variants"].values()) == 3)
        found = results()
        ours, theirs = (found["variants"][it] for it in ("cartfill", "holdout"))
        assert (ours["orders"], ours["revenue"]) == (2, f"{sum(total for _, total in bought):.2f}")
        assert (theirs["visitors"] - before["holdout"]["visitors"], theirs["revenue"]) == (
            1,
            "33.33",
        )
        assert [found["attribution"]["total"][it] for it in ("clicked", "added", "kept")] == [
            2,
            2,
            2,
        ]

        def offered():
            return server.ask(json={"cart": [], "top_n": 100}).json()["items"]

        assert {"cf-1", "Tee - M"} <= {*ids(offered())}
        shop.rest(f"wc/v3/orders/{held_out}", {"status": "cancelled"})
        shop.rest(f"wc/v3/products/{shop.ids['Tea 1']}", {"stock_status": "outofstock"})
        shop.rest(f"wc/v3/products/{shop.ids['Tea 2']}", {"regular_price": "3.45"})
        tee = f"wc/v3/products/{catalog['Tee - M'].product_id}/variations/{shop.ids['Tee - M']}"
        shop.rest(tee, {"stock_status": "outofstock"})
        delivered(lambda: not {"cf-1", "Tee - M"} & {*ids(offered())})
        delivered(lambda: ("cf-2", "3.45") in [(it["item_id"], it["price"]) for it in offered()])
        delivered(lambda: results()["variants"]["holdout"]["orders"] == 0)
    # With the server down, the webhook is lost, and a sync makes up for it.
    shop.rest(f"wc/v3/orders/{bought[0][0]}", {}, "DELETE")
    assert run("sync", env=env).returncode == 0
    assert results()["variants"]["cartfill"]["orders"] == 1
    shop.rest("wp/v2/settings", {"cartfill_measure": ""})
