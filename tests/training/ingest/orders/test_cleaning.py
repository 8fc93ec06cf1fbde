from datetime import date, timedelta
from decimal import Decimal

import pytest

from cartfill import CartfillError, Recommender
from cartfill.domain.statuses import reason_of_status
from cartfill_training.ingest.orders.non_products import judge
from helpers import catalog_of


@pytest.mark.parametrize(
    "name",
    ["Postage", "Express delivery", "Shipping (Royal Mail)", "PayPal fee", "E-Gift Card $25", "Versandkosten", "Tip",
     "Price adjustment", "Handling charge", "Discount: SPRING"],
)  # fmt: skip
def test_charges_are_not_products(name):
    assert judge("X1", name, None) == "not_a_product"


@pytest.mark.parametrize(
    "name",
    ["Carriage clock", "Baby carriage", "Shipping box", "Owner's manual", "Coffee", "Phone charger", "Felt tip",
     "Gift card holder", "Postage stamp album", "Credit card wallet", "Quick Charge"],
)  # fmt: skip
def test_products_with_such_words_are_kept(name):
    assert judge("X1", name, None) != "not_a_product"


@pytest.mark.parametrize(
    ("status", "reason"),
    [("Canceled", "cancelled"), ("wc-refunded", "refunded"), ("storniert", "cancelled"), ("pending", None),
     ("partially_refunded", None), ("not refunded", None), ("refund requested", None)],
)  # fmt: skip
def test_statuses(status, reason):
    assert reason_of_status(status) == reason


def test_suspects_are_listed_with_the_setting_that_overrules_them(inspect):
    text = "order_id,sku,product,price\n1,a,Postage,3\n1,b,Shipping box,2\n1,c,Tape,0\n1,d,Pen,1\n"
    found = inspect(text)
    assert found["dropped"] == {"not_a_product": 1, "zero_price": 1}
    assert [(item["item_id"], item["setting"]) for item in found["suspects"]] == [
        ("a", "orders.keep_items"),
        ("b", "orders.drop_items"),
    ]
    assert inspect(text, keep_items=["a"], drop_items=["b"])["revenue"] == "4.00"


def test_a_return_takes_its_units_off_the_sale(inspect):
    found = inspect(
        "invoice,sku,qty,price,customer,date\n"
        "1,a,90000,1,ann,2026-01-01\n1,b,5,1,ann,2026-01-01\n2,a,1,1,bo,2026-01-02\n"
        "C3,a,-90000,1,ann,2026-01-03\nC3,b,-2,1,ann,2026-01-03\n"
    )
    assert (found["revenue"], found["dropped"]) == ("4.00", {"return": 2, "returned": 1})


@pytest.mark.parametrize("step", [1, -1])
def test_overlapping_exports_count_an_order_once_in_its_latest_state(inspect, step):
    header = "order_id,sku,qty,price,status,date\n"
    older = (
        header
        + "1,a,1,1,paid,2026-01-01\n2,a,1,10,paid,2026-01-02\n3,a,1,100,paid,2026-01-03\n3,b,1,7,paid,2026-01-03\n"
    )
    newer = (
        header
        + "2,a,1,10,refunded,2026-01-02\n3,a,2,100,paid,2026-01-03\n4,a,1,1000,paid,2026-01-04\n"
    )
    found = inspect(*[older, newer][::step])
    assert (found["revenue"], found["dropped"]) == ("1201.00", {"superseded": 3, "refunded": 1})


def test_with_no_order_id_or_sku_a_customers_day_of_named_products_is_an_order(inspect):
    found = inspect(
        "Customer,Date,Product\n7,2026-01-01 09:00,Tea\n7,2026-01-01 18:00,Jam\n7,2026-01-02 09:00,Tea\n"
    )
    assert (found["orders"], found["items"], len(found["warnings"])) == (2, 2, 2)


@pytest.mark.parametrize(
    ("items", "revenue", "words"), [(6, "48.00", "read as such"), (1, "20.00", "set orders.prices")]
)
def test_line_totals_posing_as_unit_prices(inspect, caplog, items, revenue, words):
    text = "order_id,sku,qty,price\n" + "".join(
        f"1,i{at},1,2\n2,i{at},3,6\n" for at in range(items)
    )
    assert inspect(text)["revenue"] == revenue
    assert words in caplog.text
    assert inspect(text, prices="unit")["warnings"] == []


@pytest.mark.parametrize(
    "text", ["price,currency\n1,a,5,EUR\n2,a,7,USD\n", "price\n1,a,5 €\n2,a,£7\n"]
)
def test_mixed_currencies_train_together_unless_the_shop_says_otherwise(inspect, text):
    together = inspect(f"order_id,sku,{text}", currency="EUR")
    assert (together["orders"], together["revenue"]) == (2, "5.00")
    with pytest.raises(CartfillError, match=r"mixed.*other_currencies"):
        inspect(f"order_id,sku,{text}", other_currencies="refuse")
    assert (
        inspect(f"order_id,sku,{text}", currency="EUR", other_currencies="drop")["revenue"]
        == "5.00"
    )


def test_customers_reach_neither_the_store_nor_the_log(small_shop, caplog):
    rows = [f"{at // 2},item{at % 2},Zebedee {at // 2},zebedee@example.com,1" for at in range(300)]
    store = small_shop(
        "\n".join(["order_id,sku,Name,Email,qty", *rows, "9,a,Zebedee,zebedee@example.com,Zebedee"])
    )
    assert "line 302" in caplog.text
    assert "ebedee" not in caplog.text
    assert not any(b"ebedee" in path.read_bytes() for path in store.rglob("*.*"))


def test_a_derived_price_is_recent_and_for_small_quantities(small_shop):
    rows = [f"{at},a,1,9.00,2025-01-01" for at in range(20)] + [
        f"w{at},a,48,3.00,2026-01-02" for at in range(20)
    ]
    store = small_shop(
        "\n".join(
            ["order_id,sku,qty,price,date", *rows, "x,a,1,5.00,2026-01-01", "x,b,1,1,2026-01-01"]
        )
    )
    assert (catalog_of(store)["a"].price, catalog_of(store)["a"].estimated) == (Decimal(5), True)


def test_an_improbable_silence_retires_a_derived_item_only(small_shop):
    rows = ["order_id,sku,date"]
    for day in range(200):
        sold = ["staple"] + ["stopped"] * (day < 100) + ["slow"] * (day in (0, 50, 100))
        rows += [f"{day},{item},{date(2026, 1, 1) + timedelta(day)}" for item in sold]
    store = small_shop("\n".join(rows))
    assert {name for name, item in catalog_of(store).items() if not item.available} == {"stopped"}
    assert Recommender(store).recommend(["stopped"])["unknown_items"] == []
    assert catalog_of(small_shop("\n".join(rows), "item_id\nstopped\n"))["stopped"].available
