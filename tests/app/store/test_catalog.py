"""The catalog on SQLite and on PostgreSQL."""

import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pytest

from cartfill import CartfillError, Recommender
from cartfill.domain.catalog import DerivedItem, ItemUpdate
from cartfill.store.models import Store
from cartfill_training import train
from helpers import FIXTURES, catalog_of, format_1_store, ids, patch, quick


@pytest.fixture(params=["sqlite", "postgresql"])
def live(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    return Store(tmp_path, None if is_sqlite else request.getfixturevalue("postgresql_url"))


@pytest.fixture
def imported(live):
    def write(*items, complete=False, read_at=None):
        with live.catalog.writing(create=True) as catalog:
            updates = [ItemUpdate(**item) for item in items]
            return catalog.import_items(updates, complete, read_at or time.time())

    return write


def derive(live, item_id, price, retired=False):
    with live.catalog.writing(create=True) as catalog:
        catalog.derive([DerivedItem(item_id, Decimal(price), None, None, retired)], offer=True)


def test_a_stale_file_does_not_undo_a_live_update(live, imported):
    row = {"item_id": "a", "price": "5", "in_stock": True}
    imported(row)
    patch(live, {"item_id": "a", "in_stock": False})
    assert imported(row) == 0
    imported(row | {"price": "6"})
    item = catalog_of(live)["a"]
    assert (item.price, item.available) == (6, False)


def test_absent_items_and_fields_stay_unless_the_import_is_complete(live, imported):
    imported({"item_id": "a", "name": "Apron"}, {"item_id": "b"})
    imported({"item_id": "a", "price": "1"})
    assert catalog_of(live)["a"].name == "Apron"
    assert catalog_of(live)["b"].available
    imported({"item_id": "a"}, complete=True)
    assert not catalog_of(live)["b"].available
    imported({"item_id": "b"})
    assert catalog_of(live)["b"].available


def test_a_derived_price_never_overrides_a_stated_one(live, imported):
    derive(live, "a", "3")
    assert catalog_of(live)["a"].estimated
    imported({"item_id": "a", "price": "4"})
    derive(live, "a", "2", retired=True)
    item = catalog_of(live)["a"]
    assert (item.price, item.estimated, item.available) == (4, False, True)


@pytest.mark.parametrize("url", ["javascript:alert(1)", " JavaScript:x", "data:text/html,x"])
def test_only_web_addresses_are_served(live, url):
    patch(live, {"item_id": "a", "url": url, "image_url": "https://shop.example/a.png"})
    item = catalog_of(live)["a"]
    assert (item.url, item.image_url) == (None, "https://shop.example/a.png")


def test_a_file_read_earlier_loses_to_every_later_write(live, imported):
    imported({"item_id": "a", "price": "5", "in_stock": True}, {"item_id": "b", "price": "5"})
    night = time.time()
    imported({"item_id": "a", "price": "5", "in_stock": False}, {"item_id": "new"})
    patch(live, {"item_id": "b", "price": "7"})
    file = (
        {"item_id": "a", "price": "4", "in_stock": True, "name": "Apron"},
        {"item_id": "b", "price": "6"},
    )
    imported(*file, complete=True, read_at=night)
    items = catalog_of(live)
    assert (items["a"].price, items["a"].available, items["a"].name) == (5, False, "Apron")
    assert (items["b"].price, items["new"].available) == (7, True)
    imported(file[1])
    assert catalog_of(live)["b"].price == 7


def test_a_reader_gets_only_what_changed_and_writers_take_turns(live, imported):
    imported({"item_id": "a", "tags": ["x", "y"], "cost": "1.50", "max_quantity": 2})
    position, (item,), _ = live.catalog.changes(None)
    assert (item.tags, item.cost, item.max_quantity) == (("x", "y"), Decimal("1.5"), 2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: patch(live, {"item_id": name}, {"item_id": "a"}), "bcdefg"))
    position, changed, is_whole = live.catalog.changes(position)
    assert (position.revision, sorted(it.item_id for it in changed), is_whole) == (
        7,
        [*"bcdefg"],
        False,
    )


def test_a_failed_write_changes_nothing_and_none_makes_a_catalog_by_accident(live):
    with pytest.raises(CartfillError, match="missing or empty"), live.catalog.writing():
        pass
    patch(live, {"item_id": "a"})
    with pytest.raises(KeyError), live.catalog.writing() as catalog:
        catalog.patch([ItemUpdate(item_id="b")])
        raise KeyError
    assert list(catalog_of(live)) == ["a"]


def test_a_store_on_postgresql_trains_and_serves(tmp_path, postgresql_url):
    settings = quick(store=tmp_path / "store", database_url=postgresql_url)
    (tmp_path / "orders.csv").write_text("order_id,item_id\n1,a\n1,b\n1,c\n")
    train(tmp_path / "orders.csv", settings=settings)
    recommender = Recommender(settings=settings)
    patch(Store.of(settings), {"item_id": "b", "in_stock": False})
    recommender.refresh()
    assert ids(recommender.companions("a")["items"]) == ["c"]
    assert not (settings.store / "catalog.sqlite").exists()


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_restored_file_is_noticed_at_the_same_revision(tmp_path, is_migrated):
    store = format_1_store(tmp_path / "store")
    other = shutil.copytree(store, tmp_path / "other")
    for folder, price in ((store, "1"), (other, "2")):
        if is_migrated:
            patch(folder, {"item_id": "grinder-brush", "price": price})
        else:
            with closing(sqlite3.connect(folder / "catalog.sqlite")) as database, database:
                database.execute("UPDATE items SET price = ?", [price])
    recommender = Recommender(store)
    shutil.copy(other / "catalog.sqlite", store)
    recommender.refresh()
    assert recommender.recommend(["grinder-brush"])["subtotal"] == "2.00"


def test_format_1_is_read_untouched_and_migrated_whole_by_the_first_write(tmp_path):
    file = format_1_store(tmp_path) / "catalog.sqlite"
    content, before = file.read_bytes(), catalog_of(tmp_path)
    assert (len(before), file.read_bytes()) == (46, content)
    patch(tmp_path, {"item_id": "descaler", "tags": ["care"]})
    assert catalog_of(tmp_path) == before | {
        "descaler": before["descaler"]._replace(tags=("care",))
    }


def test_format_2_opens_whole(tmp_path):
    shutil.copy(FIXTURES / "catalog-format-2.sqlite", tmp_path / "catalog.sqlite")
    tee = catalog_of(tmp_path)["tee"]
    assert (tee.price, tee.categories, tee.other_variant_ids) == (15, ("Tops", "Sale"), ("8",))
    assert (tee.tags, tee.cost, tee.needs_choice, tee.max_quantity) == (("cotton",), 6, True, 3)
    assert Store(tmp_path).merchandising.applied_to(quick()).rules.named["No cotton"].holds(tee)
