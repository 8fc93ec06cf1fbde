"""The console, through its pages alone, with two workers."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cartfill.console import catalog, editing, measuring, models, overview, trying
from cartfill.results.simulation import simulate
from cartfill.store.models import Store
from cartfill_training.jobs.retraining import RetrainingJob
from helpers import api, ids, needs, patch, quick, running, wait_for

AXE = Path(__file__).parents[3] / "widget/node_modules/axe-core/axe.min.js"
PASSWORD, HOSTILE = "a long password", "<img src=x onerror=alert(1)>"
ENV = {"CARTFILL_CONSOLE__PASSWORD": PASSWORD, "CARTFILL_RULES__EXCLUDE_CATEGORIES": '["alkohol"]'}
PAGES = [
    "",
    "try?item=hand-grinder&gap=3.50",
    "merchandising",
    "catalog?q=img",
    "results",
    "models",
]
PAGES += ["edit/promotion", "edit/rule", "edit/margin"]
expect.set_options(timeout=20_000)


def log_in(page, url):
    page.goto(f"{url}/admin/")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).or_(
            page.get_by_role("link", name=name, exact=True)
        ).first.click()


def fill(page, **values):
    for name, value in values.items():
        field = page.locator(f'[name="{name.replace("__", ".")}"]:visible')
        (field.select_option if name in ("kind", "action") else field.fill)(value)


def on_every_worker(server, holds, **asked):
    body = {"cart": [{"item_id": "hand-grinder"}], **asked}
    wait_for(lambda: all(holds(server.ask(json=body).json()) for _ in range(12)))


def test_a_merchant_does_each_job_and_it_outlasts_a_restart(page, store, tmp_path, shop_files):
    first = Store(store).current().version
    RetrainingJob([shop_files[0]], None, quick(store=store, currency="USD"), force=True).run()
    patch(store, {"item_id": "sushi-rice", "name": HOSTILE, "tags": [HOSTILE], "cost": "1"})
    page.on(
        "dialog",
        lambda dialog: dialog.accept() if dialog.type == "confirm" else pytest.fail("a script ran"),
    )

    def is_all_applied(reply):
        return (
            (reply["gap"], reply["model_version"]) == ("21.00", first)
            and reply["variant"]
            and "glass-coffee-server" not in str(reply)
        )

    with running(tmp_path, "serve", "--store", store, "--workers", 2, env=ENV) as server:
        log_in(page, server.url)
        expect(page.get_by_role("main")).to_contain_text('the category "alkohol" matches nothing')

        press(page, "Promotions and rules")
        press(page, "New promotion")
        fill(page, name="ship", threshold="sixty", label="free delivery")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("Nothing was changed. Threshold")
        expect(page.locator("#label")).to_have_value("free delivery")
        fill(page, threshold="50")
        press(page, "Preview")
        expect(page.get_by_role("main")).to_contain_text("to go")
        assert server.ask(json={"cart": [], "promotion": "ship"}).status_code == 422
        press(page, "Save")
        on_every_worker(server, lambda reply: reply.get("gap") == "11.00", promotion="ship")

        other = page.context.new_page()
        for each in (page, other):
            each.goto(f"{server.url}/admin/edit/promotion?name=ship")
        fill(page, kind="tiers", tiers__0__threshold="60", tiers__0__save="5")
        press(page, "Save")
        fill(other, threshold="70")
        press(other, "Save")
        expect(other.get_by_role("alert")).to_contain_text("someone else has changed this")
        other.close()

        press(page, "New rule")
        fill(
            page,
            name=HOSTILE,
            action="pin",
            tags=HOSTILE.upper(),
            if_cart_has__items="hand-grinder",
        )
        press(page, "Save")
        on_every_worker(server, lambda reply: ids(reply["items"])[0] == "sushi-rice")
        page.goto(f"{server.url}/admin/try?item=hand-grinder")
        expect(page.get_by_role("main")).to_contain_text(f'The rule "{HOSTILE}" pins it')
        expect(page.locator("cart-fill li").first).to_contain_text(HOSTILE)
        press(page, "Promotions and rules")
        press(page, f"Undo the change to {HOSTILE}")
        on_every_worker(server, lambda reply: "sushi-rice" not in ids(reply["items"]))
        press(page, "Edit Margin")
        fill(page, margin_weight="0.5")
        press(page, "Save")
        expect(page.get_by_role("main")).to_contain_text("Weighted by margin, at 0.5")

        press(page, "Catalog")
        fill(page, q="glass coffee")
        press(page, "Search")
        press(page, "Block Glass coffee server")
        press(page, "Try a cart")
        fill(page, q="hand grinder", gap="3.50")
        press(page, "Show")
        press(page, "Add Hand grinder")
        expect(page.locator("cart-fill")).to_contain_text("$3.50 away")
        fill(page, q="glass coffee")
        press(page, "Show")
        expect(page.get_by_role("main")).to_contain_text(
            'The rule "Item glass-coffee-server" blocks it'
        )

        press(page, "Results")
        fill(page, name="spring", holdout="0.001")
        press(page, "Save")
        press(page, "Models")
        expect(page.get_by_role("main")).to_contain_text("It was forced past the gate")
        press(page, "Roll back to this")
        on_every_worker(server, is_all_applied, promotion="ship", visitor_id="v")
    with running(tmp_path, "serve", "--store", store, env=ENV) as server:
        on_every_worker(server, is_all_applied, promotion="ship", visitor_id="v")


def test_every_page_is_accessible_and_fits_a_phone(browser, trained_store, tmp_path):
    needs(AXE.exists(), "axe-core (make widget)")
    store = shutil.copytree(trained_store, tmp_path / "store")
    patch(store, {"item_id": "sushi-rice", "name": HOSTILE})
    simulate(
        Store(store),
        quick(store=store, promotions={"p": {"kind": "free_shipping", "threshold": 50}}),
    )
    with (
        running(tmp_path, "serve", "--store", store, env=ENV) as server,
        browser.new_context(viewport={"width": 360, "height": 740}) as context,
    ):
        log_in(page := context.new_page(), server.url)
        wait_for(lambda: page.reload() and "Simulated visitors" in page.content())
        for path in PAGES:
            assert page.goto(f"{server.url}/admin/{path}", wait_until="networkidle").ok
            faults = page.evaluate(f"{AXE.read_text()}; axe.run()")["violations"]
            assert [
                (path, it["id"]) for it in faults if it["impact"] in ("serious", "critical")
            ] == []
            assert (page.evaluate("document.documentElement.scrollWidth"), path) == (360, path)
            assert not page.locator('img[src="x"]').count()
        assert page.evaluate("document.cookie") == ""


def test_without_a_login_or_from_elsewhere_everything_is_refused(tmp_path):
    routes = [
        it
        for pages in (catalog, editing, measuring, models, overview, trying)
        for it in pages.router.routes
    ]
    calls = [(min(it.methods), f"/admin{it.path}".replace("{kind}", "rule")) for it in routes]
    with api(quick(store=tmp_path, console={"password": PASSWORD})) as client:
        assert {client.request(*call).status_code for call in calls} == {401}
        welcome = client.post("/admin/login", data={"password": PASSWORD})
        assert "Three steps" in welcome.text
        assert "default-src 'none'" in welcome.headers["content-security-policy"]
        csrf = {"csrf": re.search(r'name="csrf" value="(.+?)"', welcome.text)[1]}
        for headers in ({"origin": "https://elsewhere.example"}, {"sec-fetch-site": "same-site"}):
            assert {
                client.request(*call, data=csrf, headers=headers).status_code for call in calls
            } == {403}
        assert {client.request(*call).status_code for call in calls if call[0] == "POST"} == {403}
        client.post("/admin/logout", data=csrf)
        guesses = [
            client.post("/admin/login", data={"password": it}) for it in ["wrong"] * 3 + [PASSWORD]
        ]
        assert [guess.status_code for guess in guesses] == [401, 401, 401, 429]
