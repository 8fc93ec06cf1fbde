"""The console, through its pages alone, with two workers."""

import re
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from cartfill.api.app import create_app
from cartfill.api.watcher import Watcher
from cartfill.console.app import GUARDED
from cartfill.console.context import Console
from cartfill.console.keeper import Keeper
from cartfill.results.simulation import simulate
from cartfill.store.activity import read_state
from cartfill.store.models import Store
from cartfill_training.jobs.retraining import RetrainingJob
from consoles import PASSWORD, csrf_of, fill, log_in, logged_in, press
from helpers import api, ids, needs, patch, quick, running, wait_for
from shops.admin_apis import listening

AXE = Path(__file__).parents[3] / "widget/node_modules/axe-core/axe.min.js"
HOSTILE = "<img src=x onerror=alert(1)>"
ENV = {"CARTFILL_CONSOLE__PASSWORD": PASSWORD, "CARTFILL_RULES__EXCLUDE_CATEGORIES": '["alkohol"]'}
PAGES = [
    "",
    "try?item=hand-grinder&gap=3.50",
    "merchandising",
    "catalog?q=img",
    "results",
    "models",
]
PAGES += [
    "edit/promotion",
    "edit/rule",
    "edit/margin",
    "edit/market",
    "setup",
    "widget",
    "settings",
]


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
        )
        page.locator('[id="if_cart_has.items"]').fill("hand grin")
        page.get_by_role("button", name="Choose Hand grinder").click()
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
    calls = [
        (min(route.methods), re.sub("{.*}", "rule", f"/admin{route.path}"))
        for pages in GUARDED
        for route in pages.router.routes
    ]
    calls = [(method, re.sub("(upload|review)/rule", r"\1/orders", it)) for method, it in calls]
    with api(quick(store=tmp_path, console={"password": PASSWORD})) as client:
        assert {client.request(*call).status_code for call in calls} == {401}
        welcome = client.post("/admin/login", data={"password": PASSWORD})
        assert "Your products and orders" in welcome.text
        assert "default-src 'none'" in welcome.headers["content-security-policy"]
        csrf, cookies = csrf_of(welcome), dict(client.cookies)
        for headers in ({"origin": "https://elsewhere.example"}, {"sec-fetch-site": "same-site"}):
            assert {
                client.request(*call, data=csrf, headers=headers).status_code for call in calls
            } == {403}
        assert {client.request(*call).status_code for call in calls if call[0] == "POST"} == {403}
        client.post("/admin/logout", data=csrf)
        client.cookies.update(cookies)
        assert client.get("/admin/settings").status_code == 401


def test_a_strangers_wrong_passwords_do_not_keep_the_owner_out(tmp_path, monkeypatch):
    monkeypatch.setattr("cartfill.console.guard.time", SimpleNamespace(time=lambda: 1e9))
    app = create_app(quick(store=tmp_path, console={"password": PASSWORD}))
    proxy = TestClient(app, client=("127.0.0.1", 1), follow_redirects=False)

    def guess(address, password):
        sent = {"data": {"password": password}, "headers": {"x-forwarded-for": address}}
        return proxy.post("/admin/login", **sent).status_code

    assert [guess("198.51.100.7", it) for it in ["wrong"] * 3 + [PASSWORD]] == [401, 401, 401, 429]
    assert guess("198.51.100.8", PASSWORD) == 303


def test_an_upload_past_the_limit_changes_nothing(tmp_path):
    with logged_in(tmp_path, limits={"upload_bytes": 2000}) as client:
        for content in (b"x" * 2001, iter([b"x" * 1500] * 2)):
            sent = {"content": content, "headers": {"x-csrf": client.csrf}}
            assert client.post("/admin/upload/orders?name=a.csv", **sent).status_code == 413
    assert not list(tmp_path.rglob("*.csv"))


def test_undo_walks_back_and_a_form_sent_twice_is_saved_once(store):
    with logged_in(store) as client:

        def threshold():
            return client.post("/v1/recommendations", json={"cart": [], "promotion": "p"}).json()[
                "gap"
            ]

        def version():
            return Store(store).merchandising.current()["promotion", "p"].number

        form = {"name": "p", "kind": "free_shipping", "do": "save"}
        for _ in range(2):
            assert (
                "It is live now"
                in client.send_form("edit/promotion", **form, threshold="40,5", version=0).text
            )
        for amount in ("45", "50"):
            client.send_form("edit/promotion", **form, threshold=amount, version=version())
        seen = [threshold()]
        for _ in range(2):
            client.send_form("undo", version=version())
            seen.append(threshold())
        assert seen == ["50.00", "45.00", "40.50"]
        far = client.send_form(
            "edit/promotion", **form, threshold="9", version=version(), starts_at="9999-12-31T23:59"
        )
        assert (far.status_code, "It is live now" in far.text) in ((200, False), (422, False))


@pytest.mark.parametrize("fault", ["catalog", "activity", "stock"])
def test_all_is_not_well_with_a_database_deleted_or_nothing_on_offer(small_shop, fault):
    store = Store(small_shop("order_id,item_id,unit_price\n1,a,2\n1,b,3\n"))
    with logged_in(store.root) as client:
        wait_for(lambda: read_state(store.activity, "own_key"))
        assert "All is well" in client.get("/admin/").text
        if fault == "stock":
            patch(store, *({"item_id": it, "in_stock": False} for it in "ab"))
        else:
            for path in store.root.glob(f"{fault}.*"):
                path.unlink()
        wait_for(lambda: "All is well" not in client.get("/admin/").text, 20)


def test_the_keeper_runs_a_night_once_then_backs_up_and_alerts(small_shop):
    store, alerts = Store(small_shop("order_id,item_id,unit_price\n1,a,2\n1,b,3\n")), []
    with listening(lambda _, body: (alerts.append(body), (200, {}, {}))[1]) as webhook:
        console = Console(Watcher(quick(store=store.root, nightly={"webhook": webhook})), True)
        keeper, now = Keeper(console), time.time()
        keeper.tick(now)
        assert not console.jobs.status()
        keeper.tick(now + 86_401)  # It has no orders to read, and so fails.
        wait_for(lambda: list(store.root.glob("backups/*.zip")))
        assert console.jobs.status()["fault"]
        keeper.tick(now + 86_402)
        assert not console.jobs.status().get("is_running")
    assert len(alerts) == 1
