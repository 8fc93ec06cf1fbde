import os
import random
import shutil
import time
from collections import Counter

import pytest
from playwright.sync_api import sync_playwright

from helpers import catalog_of, needs, patch, running

STEPS = int(os.environ.get("CARTFILL_TEST_STEPS", 12))
SETTINGS = """
[server]
cors_origins = ["*"]
[promotions.tiers]
kind = "tiers"
tiers = [{threshold = 55, free_shipping = true}, {threshold = 120, save = 10, free_shipping = true}]
[promotions.shipping]
kind = "free_shipping"
threshold = 30
save = 2.50
markets.us = {}
markets.eu.threshold = 37
markets.jp.threshold = 6500
[promotions.sale]
kind = "tiers"
tiers = [{threshold = 30, save = 5}]
discounts = [{percent = 15}]
[markets.us]
currency = "USD"
countries = ["US"]
[markets.jp]
currency = "JPY"
countries = ["JP"]
rate = 140
[markets.eu]
currency = "EUR"
countries = ["DE"]
rate = 0.9
"""


@pytest.fixture(scope="session")
def browser():
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    needs(path, "Chromium on the PATH: the widget was not tested in a browser")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[only_loopback])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


@pytest.fixture(scope="session")
def demo(tmp_path_factory, trained_store, browser):
    folder = tmp_path_factory.mktemp("demo")
    store = shutil.copytree(trained_store, folder / "store")
    sold = catalog_of(store).values()
    pages = ({"item_id": it.item_id, "url": f"/products/{it.group_id}"} for it in sold)
    patch(store, *(it for it in pages if it["item_id"] != "grinder-brush"))
    patch(
        store,
        {"item_id": "grinder-brush", "variant_id": "71"},
        {"item_id": "unpriced", "name": "Crème brûlée torch"},
        *({"item_id": f"twin-{at}", "name": "Twin", "price": "1"} for at in (1, 2)),
        {"item_id": "nori-sheets", "url": "/products/nori"},
        {
            "item_id": "bamboo-whisk",
            "name": "<img src=x onerror=alert(1)>",
            "url": "javascript:alert(2)",
        },
    )
    (folder / "settings.toml").write_text(SETTINGS)
    with running(folder, "demo", "--store", store, "--config", folder / "settings.toml") as server:
        server.store = store
        yield server


@pytest.fixture
def shop_page(page, demo):
    """Opens a shop's own page, which holds one script tag. Its routes are mocks."""

    def visit(attributes, before=""):
        tag = f'<script src="{demo.url}/widget.js" {attributes} async></script>'
        body = f'<!doctype html><html lang="en"><meta charset="utf-8"><body>{before}{tag}'
        page.route("**/shop", lambda route: route.fulfill(body=body, content_type="text/html"))
        page.goto(f"{demo.url}/shop")
        return page.locator("cart-fill")

    return visit


# Counts the requests that are under way, and holds each reply back by `delay`.
NETWORK = """{
  const send = fetch;
  Object.assign(window, { pending: 0, delay: 0 });
  window.fetch = async (...request) => {
    pending++;
    try {
      const reply = await send(...request);
      await new Promise((resolve) => setTimeout(resolve, delay));
      return reply;
    } finally {
      pending--;
    }
  };
}"""
# The widget's claim: empty while it is hidden, and null while anything is under way.
CLAIM = """() => {
  const widget = document.querySelector("cart-fill:not([lazy])"), panel = widget?.shadowRoot?.firstChild;
  if (!panel || pending || (!widget.hidden && panel.ariaBusy === "true")) return null;
  return widget.hidden ? "" : panel.firstChild.textContent.trim();
}"""
TAKE = """(share) => {
  const rows = document.querySelector("cart-fill:not([lazy])").shadowRoot.querySelectorAll("li:has(button)");
  const row = rows[Math.floor(share * rows.length)], chooser = row?.querySelector("select");
  if (chooser?.value === "") chooser.selectedIndex = 1;
  row?.querySelector("button").click();
  return Boolean(row);
}"""


class Walk:
    """Seeded steps of a shopper and a shop. After each, the widget must agree with the checkout.

    A shop can `add`, `remove`, apply a `coupon`, `reprice` and `sell_out`, each given the random draw.
    It refuses the addition numbered `refused`. Its `gap` is what its checkout lacks for free shipping.
    """

    KINDS = "take take add remove remove coupon reprice sell_out refuse slow stop"

    def __init__(self, page):
        self._page, self._draw, self._is_stopped = page, random.Random(0), False
        page.add_init_script(NETWORK)
        page.route("**/v1/recommendations", self._pass_on)

    def through(self, shop):
        tally, kinds = Counter(), []
        self._check(shop, "the start")
        for step in range(STEPS):
            kinds = kinds or self._draw.sample(self.KINDS.split(), len(self.KINDS.split()))
            kind = kinds.pop()
            self._step(shop, kind)
            tally[self._check(shop, (step, kind))] += 1
        print(dict(tally))

    def _pass_on(self, route):
        return route.abort() if self._is_stopped else route.fallback()

    def _step(self, shop, kind):
        self._page.evaluate(f"delay = {400 * (kind == 'slow')}")
        shop.refused = self._draw.randint(1, 2) if kind == "refuse" else None
        if kind == "stop":
            self._is_stopped = True
            shop.add(self._draw)
            self._check(shop, "a stopped API")
            self._is_stopped = False
            self._page.evaluate("dispatchEvent(new Event('focus'))")
        elif kind in ("take", "refuse", "slow"):
            self._page.evaluate(TAKE, self._draw.random())
        else:
            getattr(shop, kind)(self._draw)

    def _check(self, shop, step):
        deadline = time.monotonic() + 30
        while True:
            if (claim := self._page.evaluate(CLAIM)) is not None:
                gap = shop.gap()
                if self._is_stopped or gap is None:
                    if not claim:
                        return "silent"
                elif gap > 0 and claim == f"You're ${gap:.2f} away from free shipping":
                    return "away"
                elif gap <= 0 and claim.startswith("You've earned") and "free shipping" in claim:
                    return "earned"
            assert time.monotonic() < deadline, (step, claim, shop.gap())
            self._page.wait_for_timeout(20)


@pytest.fixture
def walk(page):
    return Walk(page)
