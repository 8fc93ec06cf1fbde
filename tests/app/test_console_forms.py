"""The console's forms, with no browser, and with its jobs run in this process."""

import io
import json
import logging
import re
import time
import zipfile
from html import unescape
from types import SimpleNamespace

import apprise
import pytest
from typer.testing import CliRunner

from cartfill.api.watcher import Watcher
from cartfill.cli import app
from cartfill.cli.uploads import read
from cartfill.console.care import _mail_url
from cartfill.console.context import Console
from cartfill.console.forms import amount_in, origins_in
from cartfill.console.jobs import Jobs
from cartfill.console.keeper import Keeper
from cartfill.domain.orders import Order
from cartfill.errors import RequestError
from cartfill.results.experiments import list_experiments
from cartfill.results.recorder import Recorder
from cartfill.settings import load_settings
from cartfill.store import activity
from cartfill.store.backup import back_up
from cartfill.store.models import Store
from cartfill_training.interactions import Interactions
from consoles import PASSWORD, csrf_of, logged_in
from helpers import COUNTING_ONLY_ENV, catalog_of, order, quick, wait_for

CATALOG = "item_id,name,price\ntea,Green tea,6.00\npot,Teapot,24.00\ncup,Cup,9.00\n"
SHOPIFY = (
    "Name,Email,Financial Status,Currency,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Billing Name\n"
    "#1,anna@example.com,paid,EUR,2026-03-02 09:15:00 +0000,1,Green tea,6.00,tea,Anna Berg\n"
    "#1,anna@example.com,,,2026-03-02 09:15:00 +0000,1,Teapot,24.00,pot,\n"
    "#2,bo@example.com,paid,EUR,2026-03-03 09:15:00 +0000,1,Cup,9.00,cup,Bo Dahl\n"
)
SHOP = {"currency": "EUR", "timezone": "UTC"}


@pytest.fixture
def owner(tmp_path, monkeypatch):
    """Logged in at an empty store."""
    store = Store(tmp_path / "store")
    for name, value in (COUNTING_ONLY_ENV | {"CARTFILL_STORE": str(store.root)}).items():
        monkeypatch.setenv(name, value)

    def run_reader(_, input, **options):
        return SimpleNamespace(returncode=0, stdout=json.dumps(read(**json.loads(input))))

    def begin(jobs, title, arguments, then=bool):
        assert (done := CliRunner().invoke(app, arguments)).exit_code == 0, done.output
        return True

    monkeypatch.setattr("cartfill.console.uploads.subprocess", SimpleNamespace(run=run_reader))
    monkeypatch.setattr(Jobs, "begin", begin)
    log = logging.getLogger("cartfill")
    for name in ("handlers", "level"):  # The command line sets them.
        monkeypatch.setattr(log, name, getattr(log, name))
    with logged_in(store.root) as client:

        def upload(kind, name, content, **answers):
            sent = {"content": content, "headers": {"x-csrf": client.csrf}}
            client.post(f"/admin/upload/{kind}?name={name}", **sent)
            return unescape(client.send_form(f"review/{kind}", do="use", **answers).text)

        def confirm(**form):
            reply = client.send_form("confirm", **SHOP | form)
            wait_for(lambda: reply.is_error or client.get("/readyz").is_success)
            return reply

        client.store, client.upload, client.confirm = store, upload, confirm
        yield client


@pytest.fixture
def store(small_shop):
    return small_shop("order_id,item_id,unit_price\n1,a,2\n1,b,3\n", currency="USD")


def all_text_in(content):
    if not zipfile.is_zipfile(packed := io.BytesIO(content)):
        return content
    with zipfile.ZipFile(packed) as archive:
        return b"".join(all_text_in(archive.read(name)) for name in archive.namelist())


@pytest.mark.parametrize(
    "export",
    [
        SHOPIFY,
        "order_id,sku,name,email,street\n1,tea,Anna Berg,anna@example.com,Dahl 1\n1,pot,Anna Berg,anna@example.com,\n"
        "2,tea,Bo Dahl,bo@example.com,\n2,cup,Bo Dahl,bo@example.com,\n",
    ],
    ids=["shopify", "plain"],
)
def test_an_upload_leaves_no_name_or_email_yet_its_customers_are_known_until_erased(owner, export):
    owner.send_form("settings/history", do="on")
    owner.upload("orders", "orders.csv", export)
    owner.confirm()
    store = Store.of(load_settings())
    back_up(store, store.root / "backup.zip")
    for path in filter(lambda it: it.is_file(), store.root.rglob("*")):
        text = all_text_in(path.read_bytes())
        assert not [it for it in (b"@example.com", b"Anna", b"Dahl") if it in text], path

    def customers():
        return set(Interactions.of_model(store.newest()).customers.tolist())

    anna, bo = map(store.customers.key, ("anna@example.com", "bo@example.com"))
    assert customers() == {anna, bo}
    store.customers.erase(["anna@example.com"])
    owner.send_form("train", do="force")
    assert customers() == {0, bo}


def test_an_abandoned_upload_is_dropped(owner):
    owner.upload("orders", "odd.csv", "who,what\nAnna,tea\n")
    keeper = Keeper(Console(Watcher(load_settings()), True))
    for later, count in ((3600, 1), (86_500, 0)):
        keeper.tick(time.time() + later)
        assert len(list(owner.store.uploads.rglob("odd.csv"))) == count


def test_one_files_answers_do_not_spoil_the_next(owner):
    odd = "Beleg;Dings;Kosten\n7;Käse;2,50\n7;Brot;3,50\n".encode("cp1252")
    assert "Where was it saved?" in owner.upload("orders", "odd.csv", odd)
    asking = owner.upload("orders", "odd.csv", odd, encoding="cp1252")
    assert ('<option value="Beleg"' in asking, "orders.columns" in asking) == (True, False)
    columns = {"order_id": "Beleg", "item_id": "Dings", "unit_price": "Kosten"}
    answers = {f"columns.{field}": it for field, it in columns.items()}
    owner.upload("orders", "odd.csv", odd, encoding="cp1252", **answers)
    owner.upload("orders", "plain.csv", "order_id,item_id,unit_price\n8,Käse,2.50\n8,Tee,1.50\n")
    owner.confirm()
    prices = {item_id: float(it.price) for item_id, it in catalog_of(owner.store).items()}
    assert prices == {"Käse": 2.5, "Brot": 3.5, "Tee": 1.5}

    owner.send_form("forget-file", file="orders/odd.csv.kept.zip")
    assert owner.store.newest().manifest.data["orders"] == 1
    last = owner.send_form("forget-file", file="orders/plain.csv.kept.zip")
    assert "no other orders to learn from" in last.text


def test_a_new_catalog_replaces_the_last_with_its_answers(owner):
    first = CATALOG.replace("price", "Kosten") + "".join(f"t{n},Tin {n},3\n" for n in range(9))
    owner.upload("catalog", "a.csv", first, **{"columns.price": "Kosten"})
    owner.confirm()
    assert "counts from now on" in owner.upload(
        "catalog", "b.csv", first.replace("Kosten", "price").replace("cup,Cup,9.00\n", "")
    )
    items = catalog_of(owner.store)
    assert (items["tea"].price, items["tea"].available, items["cup"].available) == (6, True, False)


def test_what_the_set_up_has_set_can_be_corrected_and_taken_back(owner):
    owner.upload("catalog", "a.csv", CATALOG)
    owner.confirm(threshold="50", shipping_cost="4,90", origin="shop.exmaple")
    owner.post(
        "/v1/recommendations", json={"cart": []}, headers={"origin": "https://www.shop.example"}
    )
    wait_for(lambda: "That is my shop" in owner.get("/admin/setup").text)
    owner.send_form("allow", origin="https://www.shop.example")
    owner.confirm(threshold="", shipping_cost="", origin="Shop.example/cart")
    settings = owner.store.merchandising.applied_to(load_settings())
    assert (settings.promotions, settings.experiment.shipping_cost) == ({}, None)
    assert list(settings.server.cors_origins) == [
        "https://shop.example",
        "https://www.shop.example",
    ]
    assert "not approved" in owner.get("/admin/setup?success=0").text


@pytest.mark.parametrize(
    ("field", "text", "amount"),
    [
        ("threshold", "0,5", "0.5"),
        ("rate", "0,925", "0.925"),
        ("rate", "1.100", "1.100"),
        ("threshold", "1.000", None),
        ("tiers.0.save", "1,500", None),
    ],
)
def test_a_mark_that_may_be_for_thousands_is_refused(field, text, amount):
    if amount:
        assert amount_in({field: text}, field) == amount
    else:
        with pytest.raises(RequestError, match="two ways"):
            amount_in({field: text}, field)


@pytest.mark.parametrize(
    ("third", "field"), [(("60", "9"), "threshold"), (("90", "4,5"), "save"), (("90", "x"), "save")]
)
def test_a_fault_in_the_tiers_marks_its_own_field(store, third, field):
    form = {"name": "p", "kind": "tiers", "do": "save"}
    for at, (threshold, save) in enumerate([("50", "2"), ("70", "5"), third]):
        form |= {f"tiers.{at}.threshold": threshold, f"tiers.{at}.save": save}
    with logged_in(store) as client:
        page = client.send_form("edit/promotion", **form).text
    assert re.findall(r'name="([\w.]+)"[^>]* aria-invalid', page) == [f"tiers.2.{field}"]


def test_an_address_becomes_the_origin_that_a_browser_sends():
    typed = "https://Müller.example:443/cart\n\nhttp://localhost:8080"
    assert origins_in({"at": typed}, "at") == [
        "https://xn--mller-kva.example",
        "http://localhost:8080",
    ]
    with pytest.raises(RequestError):
        origins_in({"at": "my shop"}, "at")


@pytest.mark.parametrize(("port", "mode"), [(465, "ssl"), (587, "starttls")])
def test_a_mail_servers_login_is_passed_on_as_typed(port, mode):
    url = _mail_url(
        "me+x@shop.example", f"smtp.shop.example:{port}", "me@shop.example", "a b/+%41@"
    )
    mail = apprise.Apprise.instantiate(url)
    assert (mail.smtp_host, mail.port, mail.secure_mode) == ("smtp.shop.example", port, mode)
    assert (mail.user, mail.password) == ("me@shop.example", "a b/+%41@")
    assert [it for _, it in mail.targets] == ["me+x@shop.example"]


def test_an_owner_can_log_in_and_restore_damaged_databases(store):
    store = Store(store)
    (store.root / "backups").mkdir()
    back_up(store, store.root / "backups/old.zip")
    with logged_in(store.root) as client:
        for name in ("catalog", "activity"):
            (store.root / f"{name}.sqlite").write_bytes(b"no database" * 1000)
        page = client.post("/admin/login", data={"password": PASSWORD, "goal": "settings"})
        restored = client.send_form("settings/restore", file="old.zip", **csrf_of(page))
        assert ("Restore old.zip" in page.text, "is restored" in restored.text) == (True, True)
    assert len(catalog_of(store)) == 2


def test_a_failed_job_is_not_told_of_once_a_model_has_come_since(store):
    job = {"title": "Training", "ended_at": 1, "fault": "it broke"}
    with logged_in(store) as client:
        for started_at, is_told in ((time.time(), True), (1, False)):
            (store / "job.json").write_text(json.dumps(job | {"started_at": started_at}))
            for page in ("", "models", "setup"):
                assert ("it broke" in client.get(f"/admin/{page}").text) == is_told


def test_one_button_starts_an_experiment_and_another_after_its_end(store):
    with logged_in(store) as client:
        assert "is waiting for its first visitor" in client.send_form("first-experiment").text
        client.post("/v1/recommendations", json={"cart": [], "visitor_id": "v"})
        wait_for(lambda: "End it" in client.get("/admin/results").text)
        (row,) = list_experiments(Store(store))
        assert "Start an experiment" in client.send_form("end", experiment=row.id).text
        again = client.send_form("first-experiment").text
        assert "(2)” is waiting for its first visitor" in again


def test_no_terms_are_noted_before_the_consoles_promotions_are_known(tmp_path):
    store, settings = Store(tmp_path), quick(experiment={"name": "spring"})
    Recorder(store.activity, settings.events, print).flush(settings)
    with store.activity.reading() as (connection, _):
        assert not connection.execute(activity.terms.select()).all()


def test_a_market_is_typed_loosely_and_has_its_own_advice_in_the_stores_currency(store):
    abroad = [
        order(it, "x", price=price, currency="JPY", country="JP")
        for it, price in (("1", "3000"), ("2", "6000"), ("3", "9000"))
    ]
    Store(store).orders.add([Order.model_validate(it) for it in [*abroad, order("4", "x")]])
    with logged_in(store) as client:
        market = {"currency": "jpy", "countries": "jp, kr", "rate": "150", "do": "save"}
        assert "JPY at 150: JP, KR" in client.send_form("edit/market", name="east", **market).text
        advice = client.get("/admin/results?market=east").text
    assert "The last 3 orders by value, in USD. Half are under 40.00" in advice
