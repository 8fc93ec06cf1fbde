"""Products in sizes and packs: choices, bundles and swaps."""

import pytest

from cartfill import Recommender
from cartfill.domain.catalog import Item
from cartfill.domain.sizes import is_more_of_the_same, sizes_of
from cartfill_training import train
from helpers import SECRET, catalog_of, everything_in, ids, patch, quick

SIZES = ("S", "M", "XL")
PRICES = {"tee": 20, "shorts": 15, "vest": 12}
CATALOG = (
    "item_id,name,price,group_id,option:Size,upgrades\n"
    + "".join(
        f"{it}-{size},{it},{price + 5 * (size == 'XL' and it == 'tee')},{it},{size},\n"
        for it, price in PRICES.items()
        for size in SIZES
    )
    + "beans-250,Beans,8,beans,250 g,\nbeans-1000,Beans,24,beans,1 kg,\n"
    + "mug,Mug,9,,,flask\nflask,Flask,26,,,\n"
)
# Shoppers keep to their size. Each has a customer id that tells it.
BASKETS = [(size, f"tee-{size} {it}-{size}") for size in SIZES for it in ("shorts", "vest")] * 4
BASKETS += [("M", "beans-250 mug")] * 4 + [("returner", "vest-S"), ("returner", "vest-XL")]
SETTINGS = quick(currency="USD", customers={"secret": SECRET})


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clothes")
    lines = [
        f"{n},{it},1,{customer},2026-01-{n // 2 + 1:02}\n"
        for n, (customer, basket) in enumerate(BASKETS)
        for it in basket.split()
    ]
    header = "order_id,item_id,quantity,customer_id,ordered_at\n"
    (folder / "orders.csv").write_text(
        header + "".join(lines) + "r,vest-XL,-1,returner,2026-01-20\n"
    )
    (folder / "catalog.csv").write_text(CATALOG)
    train(folder / "orders.csv", folder / "catalog.csv", folder / "store", SETTINGS)
    return Recommender(folder / "store", SETTINGS)


def entry_of(product, reply):
    (entry,) = (it for it in reply["items"] if it["item_id"].startswith(product))
    return entry


@pytest.mark.parametrize("size", SIZES)
def test_a_product_is_listed_once_in_the_carts_size(shop, size):
    reply = shop.recommend([f"tee-{size}"], choices=True)
    entry = entry_of("shorts", reply)
    assert (entry["options"], entry["needs_choice"]) == ({"Size": size}, False)
    assert sorted(ids(entry["choices"])) == [f"shorts-{it}" for it in sorted(SIZES)]
    assert not [it for it in ids(reply["items"]) if it.startswith("tee")]


def test_a_size_that_nothing_tells_is_asked_for(shop):
    reply = shop.recommend(["mug"], choices=True)
    assert [entry_of(it, reply)["needs_choice"] for it in ("tee", "beans")] == [True, False]


@pytest.mark.parametrize(("customer", "size"), [("XL", "XL"), ("S", "S"), ("returner", "S")])
def test_a_shoppers_history_tells_their_size_less_what_they_returned(shop, customer, size):
    entry = entry_of("shorts", shop.recommend(["mug"], choices=True, customer_id=customer))
    assert (entry["item_id"], entry["needs_choice"]) == (f"shorts-{size}", False)


def test_without_choices_every_variant_is_listed_and_unlikely_sizes_come_last(shop):
    listed = ids(shop.recommend(["tee-XL"], top_n=20)["items"])
    assert (set(listed[:2]), set(listed[-2:]), len(listed)) == (
        {"shorts-XL", "vest-XL"},
        {"tee-S", "tee-M"},
        12,
    )


def test_choices_are_in_stock_and_in_the_price_window(small_shop):
    store = small_shop("order_id,item_id\n1,mug\n1,tee-M\n", CATALOG)
    patch(store, {"item_id": "tee-S", "in_stock": False})
    reply = Recommender(store).recommend(["mug"], gap="19", max_overshoot="2", choices=True)
    assert ids(entry_of("tee", reply)["choices"]) == ["tee-M"]


@pytest.mark.parametrize("choices", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_a_bundle_keeps_to_the_carts_size(shop, size, choices):
    for gap in range(20, 45, 3):
        reply = shop.recommend([f"tee-{size}"], gap=gap, choices=choices)
        parts = [it for bundle in reply["bundles"] for it in ids(bundle["items"])]
        assert {it.partition("-")[2] for it in parts} & set(SIZES) == {size}


def test_a_size_is_never_added_unasked(shop):
    reply = shop.recommend(["mug"], gap="27", choices=True, top_picks=5)
    sized = [it for it in everything_in(reply) if it["item_id"].partition("-")[0] in PRICES]
    assert all(it["needs_choice"] for it in sized)


@pytest.mark.parametrize(
    ("held", "gap", "swaps"),
    [
        ("beans-250", "13", [("beans-1000", "16.00", "3.00")]),
        ("mug", "17", [("flask", "17.00", "0.00")]),
        ("beans-250", "17", []),
        ("beans-1000", "1", []),
        ("tee-M", "5", []),
    ],
)
def test_a_swap_is_to_more_of_the_same_or_a_named_up_sell(shop, held, gap, swaps):
    found = shop.recommend([held], gap=gap, top_swaps=3)["swaps"]
    assert [(it["add"]["item_id"], it["total"], it["overshoot"]) for it in found] == swaps
    assert all((it["remove"]["item_id"], it["remove"]["quantity"]) == (held, 1) for it in found)


def test_a_request_that_asks_for_neither_gets_no_choices_or_swaps(shop):
    reply = shop.recommend(["beans-250"], gap="13")
    assert ("swaps" in reply, "choices" in reply["items"][0]) == (False, False)


def test_variants_are_taken_from_the_names_in_an_order_export(small_shop):
    lines = (
        f"{waist},{it}{waist},Slim {it} - Indigo / {waist},90\n"
        for waist in (30, 32, 34)
        for it in ("Jean", "Chino")
    )
    store = small_shop("order_id,item_id,name,unit_price\n" + "".join(lines))
    jean = catalog_of(store)["Jean32"]
    assert (jean.group_id, jean.options) == ("Slim Jean", {"Option 1": "Indigo", "Size": "32"})
    assert ids(Recommender(store).recommend(["Jean32"], choices=True)["items"]) == ["Chino32"]


def test_a_dash_in_names_alone_makes_no_variants(small_shop):
    store = small_shop("order_id,item_id,name\n1,a,Bach - Partitas\n1,b,Bach - Suites\n")
    assert [it.options for it in catalog_of(store).values()] == [{}, {}]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (("Tee", "Size", "XXL"), ("Pulli", "Größe", "2XL"), True),
        (("Tee", "Size", "Extra Large"), ("Tee", "サイズ", "xl"), True),
        (("Jeans", "Waist", "W38"), ("Chino", "Taille", "38"), True),
        (("Jeans", "Size", "38"), ("Boots", "Size", "38"), False),
    ],
)
def test_sizes_are_compared_on_their_scale(one, other, is_same):
    first, second = (
        list(sizes_of(Item("x", name=name, options={option: value})))
        for name, option, value in (one, other)
    )
    assert (first == second) == is_same


@pytest.mark.parametrize(
    ("small", "large", "is_more"),
    [
        ("500 ml", "1,5 l", True),
        ("Single", "Pack of 6", True),
        ("12 oz", "2 lbs", True),
        ("250 g", "1 l", False),
        ("30L", "32L", False),
        ("M", "L", False),
    ],
)
def test_only_an_amount_is_more_of_the_same(small, large, is_more):
    assert is_more_of_the_same({"Size": small}, {"Size": large}) == is_more
    assert not is_more_of_the_same({"Size": small, "Roast": "a"}, {"Size": large, "Roast": "b"})
