import gc
import json
from pathlib import Path

import pytest

from cartfill import CartfillError, Recommender
from cartfill.store.models import Store, StoreBusyError
from cartfill_training import train
from cartfill_training.jobs.pipeline import update
from helpers import catalog_of, format_1_store, ids, patch, quick

ORDERS = "order_id,item_id,unit_price\n1,a,1\n1,b,2\n"


@pytest.mark.parametrize("name", ["items.faiss", "edge_values.npy", "items.json", "manifest.json"])
def test_a_damaged_file_is_refused(store, name):
    (path,) = store.glob(f"models/*/{name}")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(CartfillError, match="corrupt"):
        Recommender(store)


@pytest.mark.parametrize(
    "change",
    [{"format": 2}, {"features": ["from_the_future"]}, {"constants": {"from_the_future": 1}}],
)
def test_a_newer_model_is_refused_and_the_old_one_keeps_answering(small_shop, change):
    store = small_shop(ORDERS)
    recommender = Recommender(store)
    small_shop(ORDERS)
    path = max(store.glob("models/*/manifest.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(CartfillError, match="upgrade cartfill"):
        recommender.refresh()
    assert recommender.recommend(["a"])["model_version"].startswith("000001")


def test_pruning_waits_for_whoever_uses_a_model(small_shop):
    store = small_shop(ORDERS)
    recommender = Recommender(store)
    small_shop(ORDERS, nightly={"keep_models": 1})
    assert len(list(store.glob("models/*"))) == 2
    recommender.refresh()
    gc.collect()
    with Store(store).writing():
        assert [path.name for path in store.glob("models/*")] == [recommender.model_version]


def test_a_live_update_survives_retraining_and_rollback(small_shop):
    store = small_shop(ORDERS)
    patch(store, {"item_id": "b", "price": "7.00"})
    small_shop(ORDERS)
    assert Store(store).roll_back().startswith("000001")
    assert Recommender(store).recommend(["a"])["items"][0]["price"] == "7.00"
    with pytest.raises(CartfillError, match="no model older"):
        Store(store).roll_back()


def test_two_jobs_do_not_collide(small_shop):
    with Store(small_shop(ORDERS)).writing(), pytest.raises(StoreBusyError):
        small_shop(ORDERS)


def test_a_failed_training_leaves_the_store_as_it_was(small_shop, monkeypatch):
    store = small_shop(ORDERS)
    before = {path: path.read_bytes() for path in store.rglob("*.*")}

    def fail(*_):
        raise CartfillError("no index")

    monkeypatch.setattr("cartfill_training.fitting.build_index", fail)
    with pytest.raises(CartfillError, match="no index"):
        small_shop("order_id,item_id,unit_price\n1,a,9\n2,c,9\n")
    assert {path: path.read_bytes() for path in store.rglob("*.*")} == before


def test_a_format_1_store_opens_whole_and_can_be_added_to(tmp_path):
    store, more = format_1_store(tmp_path / "old"), tmp_path / "more.csv"
    reply = Recommender(store).recommend(["hand-grinder"], gap="3.50", max_overshoot="0.50")
    first = reply["items"][0]
    assert (first["item_id"], first["price"], first["evidence"]) == (
        "grinder-brush",
        "3.90",
        "bought_together",
    )
    assert not catalog_of(store)["descaler"].available
    more.write_text(
        "order_id,item_id,ordered_at\nn,hand-grinder,2027-01-01\nn,descaler,2027-01-01\n"
    )
    update([more], quick(store=store))
    train(more, store=store, settings=quick())
    Store(store).roll_back(reply["model_version"])
    assert (
        ids(Recommender(store).recommend(["hand-grinder"], gap="3.50")["items"])[0]
        == "grinder-brush"
    )


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("{")])
def test_a_lost_pointer_loses_no_model(small_shop, tmp_path, damage):
    small_shop(ORDERS)
    store = Store(small_shop(ORDERS))
    before = store.current().published
    damage(store.root / "current.json")
    assert Recommender(store.root).model_version == before[-1]
    with pytest.raises(CartfillError, match="no file"):
        train(tmp_path / "typo.csv", store=store.root)
    assert (
        store.stored_pointer().published
        == sorted(it.name for it in store.models.iterdir())
        == before
    )


def test_a_complete_model_that_the_pointer_does_not_name_is_kept(small_shop):
    store = Store(small_shop(ORDERS))
    stale = (store.root / "current.json").read_bytes()
    small_shop(ORDERS)
    (store.root / "current.json").write_bytes(stale)
    small_shop(ORDERS)
    assert [version[:6] for version in store.current().published] == ["000001", "000002", "000003"]


def test_a_start_falls_back_on_an_older_model(small_shop):
    small_shop(ORDERS)
    store = small_shop(ORDERS)
    max(store.glob("models/*/items.faiss")).write_text("x")
    assert Recommender(store).model_version.startswith("000001")
