import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from cartfill import CartfillError, Recommender
from cartfill.store.models import Store
from cartfill_training import fitting, train
from cartfill_training.jobs import pipeline, quality_check, retraining
from cartfill_training.jobs.pipeline import import_catalog
from cartfill_training.jobs.retraining import RetrainingJob
from helpers import COUNTING_ONLY_ENV, catalog_of, format_1_store, patch, quick, run


@pytest.fixture(autouse=True)
def _fewer_carts(monkeypatch):
    monkeypatch.setattr(quality_check, "_CARTS", 400)


@pytest.fixture
def orders(shop_files):
    return pd.read_csv(shop_files[0])


@pytest.fixture(scope="module")
def last_night(tmp_path_factory, shop_files):
    """A store trained on all but the last 400 orders."""
    folder = tmp_path_factory.mktemp("last-night") / "store"
    train(pd.read_csv(shop_files[0]).query("order_id <= 4600"), store=folder, settings=quick())
    return folder


@pytest.fixture
def served(tmp_path, last_night):
    return shutil.copytree(last_night, tmp_path / "served")


def night(store, orders, catalog=None, force=False, complete=False, **settings):
    return RetrainingJob([orders], catalog, quick(store=store, **settings), force, complete).run()


def state_of(store):
    return Store(store).pointer(), catalog_of(store)


def test_an_ordinary_night_is_published_and_a_repeat_is_unchanged(tmp_path, served, orders):
    report = night(served, orders)
    assert (report.outcome, report.quality["result"]) == ("published", "passed")
    assert report.quality["new_ndcg"] == report.quality["current_ndcg"] > 0.2
    (tmp_path / "prices.csv").write_text("item_id,price\npeeler,6.00\n")
    repeat = night(served, orders, tmp_path / "prices.csv")
    assert (repeat.outcome, repeat.model_version) == ("unchanged", report.model_version)
    assert catalog_of(served)["peeler"].price == 6
    assert [
        json.loads(path.read_text())["outcome"] for path in sorted(served.glob("reports/*"))
    ] == ["published", "unchanged"]
    changed = night(served, orders, graph={"weight": "count"})
    assert (changed.outcome, changed.quality["result"]) == ("published", "inconclusive")


def test_a_night_learns_one_ranker_and_serves_it_over_all_of_the_orders(
    served, orders, monkeypatch
):
    learn, learnt = fitting.learn_ranker, []
    monkeypatch.setattr(
        fitting, "learn_ranker", lambda *given: learnt.append(learn(*given)) or learnt[-1]
    )
    report = night(served, orders, ranker={"carts": 500, "trees": 5})
    model, (ranker,) = Store(served).load(report.model_version), learnt
    assert (model.manifest.data["orders"], report.quality["result"]) == (
        orders.order_id.nunique(),
        "passed",
    )
    assert model.manifest.scores == ranker.scores != {}
    for name, array in ranker.arrays().items():
        np.testing.assert_array_equal(model.arrays[name], array)


def shuffled_ids(orders):
    names = orders.item_id.unique()
    return orders.assign(
        item_id=orders.item_id.map(dict(zip(names, np.roll(names, 97), strict=True)))
    )


BAD_EXPORTS = {
    "first half": (lambda orders: orders[: len(orders) // 2], "truncated"),
    "every other order": (lambda orders: orders[orders.order_id % 2 == 0], "truncated"),
    "old second half": (lambda orders: orders[orders.order_id.between(2800, 4600)], "truncated"),
    "shuffled ids": (shuffled_ids, "rewritten"),
    "other order ids": (lambda orders: orders.assign(order_id=-orders.order_id), "rewritten"),
    "cents": (lambda orders: orders.assign(unit_price=orders.unit_price * 100), "prices are off"),
    "no dates": (lambda orders: orders.drop(columns="ordered_at"), "lost its dates"),
}


@pytest.mark.parametrize("name", BAD_EXPORTS)
def test_a_bad_export_is_rejected_and_changes_nothing(served, orders, name):
    spoil, reason = BAD_EXPORTS[name]
    before, report = state_of(served), night(served, spoil(orders))
    assert report.outcome == "rejected"
    assert reason in report.reasons[0]
    assert state_of(served) == before
    assert night(served, spoil(orders), force=True).outcome == "published"


def test_a_rolling_window_is_no_truncation(served, orders):
    assert night(served, orders[orders.order_id > 2000]).outcome == "published"


@pytest.mark.parametrize("reason", ["collapsed catalog", "prices are off"])
def test_a_bad_catalog_is_rejected(tmp_path, served, orders, shop_files, reason):
    catalog = pd.read_csv(shop_files[1])
    catalog = (
        catalog[:20]
        if reason == "collapsed catalog"
        else catalog.assign(price=(catalog.price * 100).round())
    )
    catalog.to_csv(tmp_path / "catalog.csv", index=False)
    before, report = (
        state_of(served),
        night(served, orders, tmp_path / "catalog.csv", complete=True),
    )
    assert reason in report.reasons[0]
    assert state_of(served) == before


def test_a_worse_recipe_is_rejected(served, orders, monkeypatch):
    count = fitting.count_tables

    def with_wrong_items(*given):
        tables = count(*given)
        return tables | {name: tables[name][::-1].copy() for name in ("edge_items", "basket_items")}

    monkeypatch.setattr(fitting, "count_tables", with_wrong_items)
    report = night(served, orders)
    assert (report.outcome, report.quality["result"]) == ("rejected", "worse")


def test_non_finite_vectors_are_rejected(served, orders, monkeypatch):
    fit = fitting.ease_tables
    monkeypatch.setattr(
        fitting, "ease_tables", lambda given: fit(given) | {"sdne_vectors": np.array([np.nan])}
    )
    report = night(served, orders)
    assert (report.outcome, "non-finite" in report.reasons[0]) == ("rejected", True)


def test_a_rollback_holds_until_forced(served, orders):
    night(served, orders)
    held = Store(served).roll_back()
    report = night(served, orders)
    assert (report.outcome, report.model_version) == ("held", held)
    night(served, orders, force=True)
    assert not Store(served).current().held


def test_the_sample_shop_serves_until_there_are_orders(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "Settings", quick)
    (tmp_path / "orders").mkdir()
    first_start = RetrainingJob(
        [tmp_path / "orders"], None, quick(store=tmp_path / "store"), sample_if_empty=True
    )
    assert first_start.run().outcome == "published"
    recommender = Recommender(tmp_path / "store")
    assert recommender.recommend(["peeler"])["notes"][0]["code"] == "sample_shop"
    patch(tmp_path / "store", {"item_id": "b", "price": "7"})
    (tmp_path / "orders" / "real.csv").write_text("order_id,item_id\n1,a\n1,b\n")
    assert first_start.run().outcome == "published"
    recommender.refresh()
    assert [item["item_id"] for item in recommender.recommend(["a"])["items"]] == ["b"]
    assert catalog_of(tmp_path / "store")["b"].price == 7

    Store(tmp_path / "store").roll_back()
    before = catalog_of(tmp_path / "store")
    assert first_start.run().outcome == "held"
    assert catalog_of(tmp_path / "store") == before
    (tmp_path / "orders" / "real.csv").unlink()
    assert first_start.run().outcome == "failed"


def test_exit_codes_and_the_webhook(tmp_path, served, orders):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    orders[:5000].to_csv(tmp_path / "half.csv", index=False)
    orders[orders.order_id <= 4610].to_csv(tmp_path / "whole.csv", index=False)
    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        env = {"CARTFILL_NIGHTLY__WEBHOOK": f"http://127.0.0.1:{hook.server_port}", "no_proxy": "*"}
        files = (tmp_path / "half.csv", tmp_path / "@everyone <!here>.csv", tmp_path / "whole.csv")
        codes = [
            run("nightly", file, "--store", served, env=env | COUNTING_ONLY_ENV).returncode
            for file in files
        ]
        hook.shutdown()
    assert codes == [3, 1, 0]
    assert [report["outcome"] for report in received] == ["rejected", "failed"]
    assert "everyone" in received[1]["text"]
    assert not {"@", "<"} & set(str(received))


def test_an_import_during_the_night_is_not_undone(tmp_path, served, orders, monkeypatch):
    (tmp_path / "night.csv").write_text("item_id,price,in_stock\npeeler,6.00,yes\n")
    (tmp_path / "later.csv").write_text("item_id,price,in_stock\npeeler,7.00,no\n")
    fit = retraining.refit_model

    def importing(*given):
        import_catalog(tmp_path / "later.csv", quick(store=served), complete=False)
        return fit(*given)

    monkeypatch.setattr(retraining, "refit_model", importing)
    assert night(served, orders, tmp_path / "night.csv").outcome == "published"
    assert (catalog_of(served)["peeler"].price, catalog_of(served)["peeler"].available) == (
        7,
        False,
    )


def test_new_settings_and_cancellations_are_something_new(served, orders):
    seen = orders[orders.order_id <= 4600]
    assert night(served, seen).outcome == "unchanged"
    assert night(served, seen[seen.order_id != 4000]).outcome == "published"
    settings = quick(store=served, orders={"drop_items": ["peeler"]})
    outcomes = [RetrainingJob([seen], None, settings).run().outcome for _ in range(2)]
    assert outcomes == ["published", "unchanged"]


def test_a_small_shops_orders_add_up_to_a_quality_check(served, orders):
    first = Store(served).current().version
    reports = [
        night(served, orders[orders.order_id <= 4600 + 25 * day], nightly={"keep_models": 1})
        for day in range(1, 5)
    ]
    results = [report.quality["result"] for report in reports]
    assert results == ["inconclusive", "inconclusive", "passed", "inconclusive"]
    assert reports[2].quality["compared_with"] == first
    assert len(Store(served).current().published) == 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            lambda items: (
                "sku,price\n" + "".join(f"{it.item_id},{it.price * 100}\n" for it in items)
            ),
            "prices are off",
        ),
        (lambda items: f"sku,price\n{items[0].item_id},{items[0].price}\n", "collapsed catalog"),
        (lambda _: "Name,City\nA customer,Leeds\n", "neither prices nor stock"),
    ],
)
def test_an_import_that_looks_wrong_needs_force(tmp_path, text, reason):
    store, file = format_1_store(tmp_path / "store"), tmp_path / "catalog.csv"
    before = catalog_of(store)
    file.write_text(text(list(before.values())))
    with pytest.raises(CartfillError, match=reason):
        import_catalog(file, quick(store=store), complete=True)
    assert catalog_of(store) == before
    assert import_catalog(file, quick(store=store), complete=True, force=True)[1] > 40
