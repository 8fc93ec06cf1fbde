"""Backups, files that change under a server, migrations, and erasures that outlast them."""

import shutil
import threading
import zipfile

import pytest
import sqlalchemy as sa

from cartfill.domain.orders import Order
from cartfill.errors import CartfillError
from cartfill.platforms import connecting
from cartfill.recommend.recommender import Recommender
from cartfill.settings import Settings
from cartfill.store.backup import back_up, restore
from cartfill.store.merchandising import ConflictError
from cartfill.store.models import Store
from cartfill_training.jobs.retraining import RetrainingJob
from helpers import SECRET, format_1_store, format_2_store, order, run, wait_for

OTHER_SECRET = "another-secret-of-sixteen"


def add(store, order_id, **fields):
    store.orders.add([Order(**order(order_id, "hand-grinder", **fields))])


def order_ids(store):
    return {it.order_id for it in store.orders.read()}


def test_a_backup_under_load_holds_every_order_acknowledged_before_it(tmp_path, store, database):
    running, acknowledged, is_done = Store.of(Settings(store=store, **database)), [], False

    def post():
        while not is_done:
            add(running, name := str(len(acknowledged)))
            acknowledged.append(name)

    (posting := threading.Thread(target=post)).start()
    try:
        wait_for(lambda: len(acknowledged) > 20)
        before = set(acknowledged)
        back_up(running, tmp_path / "backup.zip")
    finally:
        is_done = True
        posting.join()
    add(running, "later")
    for target in (running, Store(tmp_path / "elsewhere")):
        assert restore(target, tmp_path / "backup.zip") == []
        assert before <= order_ids(target) and "later" not in order_ids(target)
        assert target.load(target.current().version).item_ids


def test_a_restore_without_the_keys_says_what_is_missing(tmp_path):
    old, archive = format_2_store(tmp_path / "old"), tmp_path / "backup.zip"
    assert run("backup", archive, "--store", old).returncode == 0
    with zipfile.ZipFile(archive) as packed:
        assert not any(
            b"cs_plain" in packed.read(it) or "keys" in it.split(".") for it in packed.namelist()
        )
    said = run("restore", archive, "--store", tmp_path / "new").stderr
    assert "Connect the shop again" in said and "customers.secret" in said
    assert order_ids(new := Store(tmp_path / "new")) == {"#1"} and not connecting.connection_of(new)
    assert Recommender(new.root).recommend(["hand-grinder"])["items"]
    assert restore(kept := Store(old, secret=SECRET), archive) == []
    assert connecting.connection_of(kept).secret == "cs_plain"


def test_a_damaged_archive_changes_nothing_and_a_damaged_store_is_mended(tmp_path, store):
    add(running := Store(store), "1")
    back_up(running, archive := tmp_path / "backup.zip")
    (tmp_path / "cut.zip").write_bytes(archive.read_bytes()[:-500])
    with pytest.raises(CartfillError, match="damaged"):
        restore(running, tmp_path / "cut.zip")
    add(running, "an-order")
    log = running.activity.path
    log.write_bytes(log.read_bytes().replace(b"an-order", b"an-error", 1))
    with pytest.raises(CartfillError, match=r"activity\.sqlite is damaged"):
        back_up(running, archive)
    log.write_bytes(b"no database" * 1000)
    restore(running, archive)
    assert order_ids(running) == {"1"}


@pytest.mark.parametrize("mishap", ["swap", "truncate", "delete"])
def test_no_order_is_taken_while_its_log_is_away(tmp_path, mishap):
    add(running := Store(folder := tmp_path / "store"), "before")
    saved = shutil.copytree(folder, tmp_path / "saved")
    if mishap == "swap":
        folder.rename(tmp_path / "old")
    elif mishap == "truncate":
        running.activity.path.write_bytes(b"")
    else:
        running.activity.path.unlink()
    with pytest.raises(CartfillError, match="missing or empty"):
        add(running, "meanwhile")
    shutil.copytree(saved, folder, dirs_exist_ok=True)
    add(running, "after")
    assert order_ids(Store(folder)) == {"before", "after"}


@pytest.mark.parametrize("mishap", ["restore", "copy", "folder", "reset"])
def test_an_erasure_outlasts(tmp_path, mishap):
    add(store := Store(tmp_path / "store", secret=SECRET), "1", customer_id="ann")
    back_up(store, tmp_path / "backup.zip")
    saved = shutil.copytree(store.root, tmp_path / "saved")
    store.customers.erase(["ann"])
    if mishap == "restore":
        restore(store, tmp_path / "backup.zip")
    elif mishap == "copy":
        shutil.copy(saved / "activity.sqlite", store.root)
    elif mishap == "folder":
        shutil.rmtree(store.root)
        saved.rename(store.root)
    else:
        store.customers.reset(force=True)
    add(store, "2", customer_id="ann")
    assert [it.customer for it in store.orders.read()] == [None, None]
    if mishap == "reset":
        add(Store(store.root, secret=OTHER_SECRET), "3", customer_id="bob")


@pytest.mark.parametrize(
    ("secret", "cause"), [(None, "is unset"), (OTHER_SECRET, "is not the one")]
)
def test_without_the_right_secret_only_guests_orders_are_taken(tmp_path, secret, cause):
    add(Store(tmp_path, secret=SECRET), "1", customer_id="ann")
    add(mistaken := Store(tmp_path, secret=secret), "2")
    with pytest.raises(CartfillError, match=cause):
        add(mistaken, "3", customer_id="ann")
    night = RetrainingJob([], None, Settings(store=tmp_path, customers={"secret": secret})).run()
    assert order_ids(mistaken) == {"1", "2"} and cause in night.reasons[0]


def columns_of(database):
    with database.writing(create=True) as connection:
        found, tables = sa.inspect(connection), database.schema.formats.metadata.tables
        return {
            table: {it["name"] for it in found.get_columns(table) + found.get_indexes(table)}
            for table in tables
        }


@pytest.mark.parametrize("released", [format_1_store, format_2_store])
def test_migrations_lead_to_todays_tables_and_keep_the_items(tmp_path, released):
    old, new = Store(released(tmp_path / "old")), Store(tmp_path / "new")
    items = old.catalog.items()
    assert columns_of(old.database) == columns_of(new.database)
    assert columns_of(old.activity) == columns_of(new.activity)
    assert old.catalog.items() == items


def test_the_second_releases_postgresql_is_taken_over(tmp_path, postgresql_url):
    format_2_store(tmp_path)
    with sa.create_engine(postgresql_url, poolclass=sa.NullPool).begin() as target:
        for name in ("catalog", "activity"):
            with sa.create_engine(
                f"sqlite:///{tmp_path}/{name}.sqlite", poolclass=sa.NullPool
            ).connect() as source:
                (tables := sa.MetaData()).reflect(source)
                for table in tables.sorted_tables:
                    rows = list(map(dict, source.execute(table.select()).mappings()))
                    for column in table.columns:
                        column.type, column.server_default = column.type.as_generic(), None
                    table.create(target)
                    if rows:
                        target.execute(table.insert(), rows)
    moved, new = Store(tmp_path, postgresql_url), Store(tmp_path / "new")
    assert columns_of(moved.database) == columns_of(new.database)
    assert [it[:2] for it in moved.orders.read()] == [("shopify", "#1")]
    assert sorted(moved.catalog.items()) == sorted(Store(tmp_path).catalog.items())


def test_a_stored_recipe_opens_though_it_is_no_longer_valid():
    settings = Settings().with_recipe({"graph": {"neighbours": 10**6, "retired_key": 1}, "seed": 3})
    assert (settings.graph.neighbours, settings.graph.weight, settings.seed) == (
        10**6,
        "recency",
        3,
    )


def test_a_margin_of_nothing_refuses_a_stale_write(tmp_path):
    (edits := Store(tmp_path).merchandising).save("margin", "default", 0.0, 0)
    with pytest.raises(ConflictError):
        edits.save("margin", "default", 0.5, 0)
