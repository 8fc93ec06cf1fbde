from decimal import Decimal

import pytest

from cartfill.domain.catalog import DerivedItem, ItemUpdate
from cartfill.store.models import Store
from helpers import catalog_of, patch


@pytest.fixture
def imported(tmp_path):
    def write(*items, complete=False):
        with Store(tmp_path).catalog.writing() as catalog:
            return catalog.import_items([ItemUpdate(**item) for item in items], complete)

    return write


def derive(folder, item_id, price, retired=False):
    with Store(folder).catalog.writing() as catalog:
        catalog.derive([DerivedItem(item_id, Decimal(price), None, None, retired)], offer=True)


def test_a_stale_file_does_not_undo_a_live_update(tmp_path, imported):
    row = {"item_id": "a", "price": "5", "in_stock": True}
    imported(row)
    patch(tmp_path, {"item_id": "a", "in_stock": False})
    assert imported(row) == 0
    imported(row | {"price": "6"})
    item = catalog_of(tmp_path)["a"]
    assert (item.price, item.available) == (6, False)


def test_absent_items_and_fields_stay_unless_the_import_is_complete(tmp_path, imported):
    imported({"item_id": "a", "name": "Apron"}, {"item_id": "b"})
    imported({"item_id": "a", "price": "1"})
    assert catalog_of(tmp_path)["a"].name == "Apron"
    assert catalog_of(tmp_path)["b"].available
    imported({"item_id": "a"}, complete=True)
    assert not catalog_of(tmp_path)["b"].available
    imported({"item_id": "b"})
    assert catalog_of(tmp_path)["b"].available


def test_a_derived_price_never_overrides_a_stated_one(tmp_path, imported):
    derive(tmp_path, "a", "3")
    assert catalog_of(tmp_path)["a"].estimated
    imported({"item_id": "a", "price": "4"})
    derive(tmp_path, "a", "2", retired=True)
    item = catalog_of(tmp_path)["a"]
    assert (item.price, item.estimated, item.available) == (4, False, True)


@pytest.mark.parametrize("url", ["javascript:alert(1)", " JavaScript:x", "data:text/html,x"])
def test_only_web_addresses_are_served(tmp_path, url):
    patch(tmp_path, {"item_id": "a", "url": url, "image_url": "https://shop.example/a.png"})
    item = catalog_of(tmp_path)["a"]
    assert (item.url, item.image_url) == (None, "https://shop.example/a.png")
