"""`update` ends where a retraining on the same files would."""

import pytest

from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.interactions import Interactions
from cartfill_training.jobs.pipeline import update
from helpers import catalog_of, quick

HEAD = "order_id,item_id,quantity,unit_price,ordered_at,status\n"
FIRST = HEAD + "".join(
    f"{day},{item},2,{price},{day}/03/2026,paid\n"
    for day in range(20, 30)
    for item, price in (("a", "4.00"), ("b", "2.55"))
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        folder = tmp_path / "exports" / f"day{len(list(tmp_path.glob('exports/*')))}"
        folder.mkdir(parents=True)
        (folder / "orders.txt").write_text(text)
        return folder / "orders.txt"

    return save


def state_of(store):
    orders = Interactions.of_model(Store(store).load(Store(store).current().version))
    return len(orders), orders.digest(), catalog_of(store)


@pytest.mark.parametrize(
    ("later", "orders"),
    [
        ("20,a,2,4.00,20/03/2026,cancelled\n", 9),
        ("31,a,500,1.10,31/03/2026,paid\n", 11),
        ("21,a,-1,4.00,30/03/2026,paid\n", 10),
        ("32,a,1,4.00,01/04/2026,paid\n32,c,1,9.00,01/04/2026,paid\n", 11),
    ],
    ids=["cancelled", "wholesale", "returned", "the first of a month"],
)
def test_it_agrees_with_a_retraining(tmp_path, saved, later, orders):
    train(saved(FIRST), store=tmp_path / "updated", settings=quick())
    update([saved(HEAD + later)], quick(store=tmp_path / "updated"))
    train(tmp_path / "exports", store=tmp_path / "retrained", settings=quick())
    assert state_of(tmp_path / "updated") == state_of(tmp_path / "retrained")
    assert state_of(tmp_path / "updated")[0] == orders
    assert catalog_of(tmp_path / "updated")["a"].price == 4


def test_basket_files_of_one_name_add_up_unless_one_repeats_another(tmp_path, saved):
    settings = quick(store=tmp_path / "updated", orders={"format": "baskets"})
    train(saved("a b\nb c\n"), settings=settings)
    assert update([saved("c d\na d\n")], settings)[0]
    assert update([saved("c d\na d\n")], settings)[0] is None
    assert update([saved("a b\nb c\nd e\n")], settings)[0]
    train(tmp_path / "exports", store=tmp_path / "retrained", settings=settings)
    assert state_of(tmp_path / "updated") == state_of(tmp_path / "retrained")
    assert state_of(tmp_path / "updated")[0] == 5


def test_updates_never_push_out_the_trained_model(tmp_path, saved):
    settings, store = (
        quick(store=tmp_path / "store", nightly={"keep_models": 1}),
        Store(tmp_path / "store"),
    )
    trained = train(file := saved(FIRST), settings=settings)
    assert update([file], settings) == (None, 0)
    for order in (40, 41):
        version, _ = update([saved(f"{HEAD}{order},a,1,4.00,30/03/2026,paid\n")], settings)
    assert store.current().published == [trained, version]
    assert store.manifest(version).trained_at == store.manifest(trained).created_at
