import shutil

import pytest
from playwright.sync_api import sync_playwright

from helpers import needs, patch, running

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
