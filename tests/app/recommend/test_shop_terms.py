"""What the shop says of a cart and of its items."""

from decimal import Decimal

import pytest

from cartfill import Recommender
from cartfill.domain.catalog import Item
from cartfill.domain.catalog_check import find_problems
from helpers import everything_in, ids, patch, quick

ORDERS = "order_id,item_id,quantity,unit_price\n" + "".join(
    f"{order},{item},4,{price}\n"
    for order in range(9)
    for item, price in zip("abcde", (10, 12, 13, 5, 6), strict=True)
)


def test_a_line_is_matched_by_the_platforms_id_before_its_sku(small_shop):
    store = small_shop(ORDERS)
    patch(
        store,
        {
            "item_id": "b",
            "variant_id": "7",
            "other_variant_ids": ["8"],
            "other_categories": ["Wine"],
        },
    )
    promotions = {"p": {"kind": "free_shipping", "threshold": 50, "exclude_categories": ["Wine"]}}
    recommender = Recommender(store, quick(promotions=promotions))
    line = {"item_id": "a", "variant_id": "8", "total": "12.00"}
    assert sorted(ids(recommender.recommend([line])["items"])) == [*"acde"]
    assert recommender.recommend([line], promotion="p")["gap"] == "50.00"
    patch(store, {"item_id": "b", "other_variant_ids": []})
    recommender.refresh()
    assert recommender.recommend([line], promotion="p")["gap"] == "38.00"


def test_a_suggestion_closes_the_gap_after_the_coupons_share(small_shop):
    reply = Recommender(small_shop(ORDERS)).recommend(
        [], gap="9.60", price_factor=0.8, max_overshoot="1.00"
    )
    assert [(item["item_id"], item["overshoot"]) for item in reply["items"]] == [("c", "0.80")]
    assert reply["bundles"] == []


@pytest.mark.parametrize("terms", [{"max_quantity": 1}, {"needs_choice": True}])
def test_no_more_units_are_suggested_than_a_cart_can_take(small_shop, terms):
    store = small_shop(ORDERS)

    def several():
        asked = ({"cart": ["d"]}, {"cart": ["e"], "exclude": [*"abce"]})
        replies = (
            Recommender(store).recommend(**fields, gap="10", max_quantity=2) for fields in asked
        )
        return [
            any(it["item_id"] == "d" and "quantity" in it for it in everything_in(reply))
            for reply in replies
        ]

    assert several() == [True, True]
    patch(store, {"item_id": "d"} | terms)
    assert several() == [False, False]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"needs_choice": True}, "choose"),
        ({"max_quantity": 1}, "only one"),
        ({"estimated": True}, "states none"),
        ({"item_id": "a &amp; b"}, "entity"),
    ],
)
def test_the_catalog_check_names_what_cannot_be_added_as_it_is(fields, problem):
    item = Item("a", Decimal(1), available=True, variant_id="1", group_id="parent")
    assert list(find_problems([item], "woocommerce")) == []
    assert problem in next(find_problems([item._replace(**fields)], "woocommerce"))[1]
    assert "parent" in next(find_problems([item, Item("parent", estimated=True)], "woocommerce"))[1]
