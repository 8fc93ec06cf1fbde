"""A shop with few orders or none."""

from itertools import pairwise

import pytest

from cartfill import CartfillError, Recommender
from cartfill.model.knowledge import knowledge
from cartfill_training import train
from cartfill_training.jobs.retraining import RetrainingJob
from cartfill_training.prior.mixture import prior_weight
from helpers import ids, quick, run

CATALOG = """item_id,name,category,price,goes_with,total_sales
road-helmet,Aero Road Helmet,Helmets,12.00,,
city-helmet,Aero City Helmet,helmet,11.00,,
skis,Alpine Racer,Skis,300.00,,
ski-boots,Cruiser,Ski Boots,90.00,,
board-boots,Rambler,Snowboard Boots,90.00,,
saddle,Leather Saddle,Saddles,60.00,wax,
wax,Proofide,Care,40.00,,
bell,Brass Bell,Bells,13.00,,
lamp,Front Lamp,Lights,14.00,,
pump,Mini Pump,Pumps,15.00,,
"""


def orders_of(*baskets):
    lines = (f"{n},{it}\n" for n, basket in enumerate(baskets) for it in basket.split())
    return "order_id,item_id\n" + "".join(lines)


def first_day(folder, catalog):
    (folder / "catalog.csv").write_text(catalog)
    train(catalog=folder / "catalog.csv", store=folder / "store")
    return Recommender(folder / "store")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return first_day(tmp_path_factory.mktemp("first-day"), CATALOG)


def test_the_command_trains_on_a_catalog_alone_and_says_how_much_is_known(tmp_path):
    (tmp_path / "catalog.csv").write_text(CATALOG)
    done = run("train", "--catalog", tmp_path / "catalog.csv", "--store", tmp_path / "store")
    assert (done.returncode, "No orders yet" in done.stderr) == (0, True)
    assert knowledge(38) == "38 orders: mostly best sellers and your categories."


def test_with_neither_orders_nor_a_catalog_there_is_no_model(tmp_path):
    with pytest.raises(CartfillError, match="orders"):
        train(store=tmp_path / "store")


def test_a_helmet_brings_no_helmet_however_its_category_is_spelt(shop):
    assert ids(shop.companions("road-helmet", 3)["items"]) == ["bell", "lamp", "pump"]


def test_categories_whose_names_say_so_go_together(shop):
    of_skis, of_boots = (ids(shop.companions(it)["items"]) for it in ("skis", "board-boots"))
    assert of_skis.index("ski-boots") < of_skis.index("wax") < of_skis.index("board-boots")
    assert of_boots.index("wax") < of_boots.index("ski-boots")


def test_a_merchants_link_comes_first_until_orders_say_otherwise(shop, small_shop):
    (first,) = shop.companions("saddle", 1)["items"]
    assert (first["item_id"], first["evidence"], first["because"]) == ("wax", "paired", "saddle")
    later = Recommender(small_shop(orders_of(*["saddle pump"] * 20), CATALOG))
    assert ids(later.companions("saddle", 2)["items"]) == ["pump", "wax"]


def test_the_sales_that_the_shop_states_count(tmp_path):
    shop = first_day(tmp_path, CATALOG.replace("15.00,,", "15.00,,80"))
    assert ids(shop.companions("road-helmet", 1)["items"]) == ["pump"]


def test_variants_with_no_options_are_not_counted_as_many_products(tmp_path):
    gloves = "".join(f"glove-{it},Glove,20.00,glove\n" for it in "abcdefgh")
    others = "".join(
        f"{it},{it},{price},\n" for it, price in (("hat", 19), ("pin", 9), ("ski", 99))
    )
    shop = first_day(tmp_path, "item_id,name,price,group_id\n" + gloves + others)
    assert ids(shop.recommend(["ski"], choices=True)["items"])[:2] == ["pin", "hat"]


def test_there_are_cautious_picks_with_no_orders(shop):
    reply = shop.recommend(["skis"], gap="25.00", max_overshoot="5.00", top_picks=3)
    assert [it["list"] for it in reply["picks"]] == ["bundles"] * 3
    assert all(0 < it["chance"] < 0.1 for it in reply["picks"])


def test_orders_teach_which_categories_go_together_even_for_what_never_sold(small_shop):
    baskets = ["road-helmet lamp"] * 8 + ["saddle pump"] * 12
    shop = Recommender(small_shop(orders_of(*baskets), CATALOG))
    reply = shop.companions("city-helmet", 1)
    assert (ids(reply["items"]), reply["notes"]) == (["lamp"], [])


def test_like_things_are_suggested_where_the_orders_pair_them(small_shop):
    colours = "red green blue pink grey gold teal plum".split()
    kinds = {"mug": "Kitchen", "bag": "Bags", "pen": "Desk"}
    catalog = "item_id,name,category,price\n" + "".join(
        f"{it}-{colour},{colour} spotty {it},{category},5.00\n"
        for it, category in kinds.items()
        for colour in colours
    )
    baskets = [f"{it}-{colours[n]} {it}-{colours[n + 1]}" for it in kinds for n in range(5)]
    reply = Recommender(small_shop(orders_of(*baskets), catalog)).companions("mug-plum", 3)
    assert [it[:3] for it in ids(reply["items"])] == ["mug"] * 3


def test_a_link_holds_in_a_cart_of_many_items(tmp_path):
    others = "".join(f"thing-{it},{it},,500.00,,\n" for it in "abcdefg")
    shop = first_day(tmp_path, CATALOG + others)
    cart = ["saddle", *(f"thing-{it}" for it in "abc")]
    assert ids(shop.recommend(cart)["items"])[0] == "wax"


def test_the_prior_fades_with_no_cliff():
    weights = [prior_weight(orders) for orders in range(0, 12_000, 10)]
    assert (weights[0], weights[-1]) == (1, 0)
    assert all(0 <= more - less < 0.005 for more, less in pairwise(weights))


def test_the_gate_lets_a_young_shop_grow(tmp_path):
    first_day(tmp_path, CATALOG)
    baskets = ["bell", "saddle wax", "skis ski-boots pump", "lamp bell", "pump wax"] * 12
    for count in (1, 2, 7, 60):
        (orders := tmp_path / "orders.csv").write_text(orders_of(*baskets[:count]))
        report = RetrainingJob([orders], None, quick(store=tmp_path / "store")).run()
        assert (count, report.outcome, report.reasons) == (count, "published", [])
