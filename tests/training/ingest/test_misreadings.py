"""Orders and catalogs that are easy to misread."""

import hmac
import json
import time

import numpy as np
import pytest

from cartfill.domain.customers import customer_of_token
from cartfill.domain.orders import Order
from cartfill.domain.statuses import reason_of_status
from cartfill.errors import CartfillError
from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.ingest.catalogs.reading import read_catalog
from cartfill_training.ingest.orders.reading import read_orders
from helpers import catalog_of, in_seconds, order, quick


def told(store, *states):
    for state in states:
        store.orders.add([Order.model_validate_json(json.dumps(state))])
    return list(store.orders.read())


@pytest.mark.parametrize(
    "states",
    [
        [{"status": "paid"}, {"status": "cancelled"}, {"status": "paid"}],
        [{"status": "cancelled"}, {"updated_at": in_seconds(80_000)}],
        [{"status": "paid", "updated_at": in_seconds(3e7)}, {"status": "cancelled"}],
        [{"status": "paid", "source": "Shopify"}, {"status": "cancelled", "source": "shopify"}],
    ],
)
def test_a_cancellation_stands(tmp_path, states):
    found = told(Store(tmp_path), *(order("1", "tea", **state) for state in states))
    assert [it.status for it in found] == ["cancelled"]


@pytest.mark.parametrize(
    ("states", "status"),
    [
        ([{"status": "deleted"}, {"status": "paid"}], "deleted"),
        ([{"status": "failed"}, {"status": "paid"}], "paid"),
        ([{"status": "paid", "refunded": "0"}, {"status": "failed", "refunded": "0"}], "failed"),
        ([{"status": "paid", "updated_at": in_seconds(30_000)}, {"status": "void"}], "void"),
        ([{"updated_at": in_seconds(3e7)}, {"status": "void", "updated_at": in_seconds(-99)}], "void"),
    ],
)  # fmt: skip
def test_states_with_no_time_or_a_wrong_one(tmp_path, states, status):
    found = told(Store(tmp_path), *(order("1", "tea", **state) for state in states))
    assert [it.status for it in found] == [status]


STATUSES = {
    None: """fraud-check-passed no-fraud not_cancelled awaiting-restock refund-rejected uncancelled
        delivery-failed fraudCheckPassed antifraud-approved refundable not-declined not-yet-refunded
        low-fraud-risk return-period-expired refund-cancelled abandoned-cart-recovered pas-annulée
        passed-fraud-check cancel-request-denied chargeback-won under-fraud-review teilerstattet
        remboursée-partiellement nonrefundable returning-customer 没有申请退款 部分取消 退款关闭""",
    "cancelled": """cancelled-by-customer cancelled-no-refund wc-cancelled-no-refund voided
        cancelled-on-request fraud-check-passed-cancelled annulé-sans-remboursement""",
    "refunded": """restocked returned-no-refund refunded-not-returned refund-request-approved
        returned-awaiting-restock delivery-failed-refunded chargeback-lost""",
    "failed": """fraud-check-failed fraud-check-not-passed payment-failed payment-request-expired
        declined-no-fraud checkout-draft""",
}


@pytest.mark.parametrize("reason", STATUSES)
def test_compound_statuses(reason):
    assert [it for it in STATUSES[reason].split() if reason_of_status(it) != reason] == []


def test_nothing_that_the_api_accepts_stops_a_training(tmp_path):
    odd = [
        {"quantity": 1e-300},
        {"quantity": 1e6, "unit_price": "999999999999.99999999"},
        {"quantity": 1e-6, "unit_price": 1e-30},
        {"item_id": "1E+12"},
        {"quantity": -1e6},
    ]
    states = [
        {"order_id": f"1.{at}E+15", "items": [{"item_id": "tea"} | it]} for at, it in enumerate(odd)
    ]
    told(store := Store(tmp_path), *states, order("2", "tea", "cup"))
    assert store.manifest(train(store=tmp_path, settings=quick())).data["orders"] == 2


def test_an_order_from_next_year_ages_no_other(tmp_path):
    days = [-40, -30, -20, 365]
    rows = "".join(f"{at},tea,{in_seconds(it * 86_400)}\n" for at, it in enumerate(days))
    (tmp_path / "orders.csv").write_text("order_id,item_id,ordered_at\n" + rows)
    ages = read_orders([tmp_path / "orders.csv"], quick()).history.ages
    assert ages.round().tolist() == [20, 10, 0, 0]


def test_an_expiry_in_milliseconds_ends():
    def customer(expiry):
        signed = f"ann.{int(expiry * 1000)}"
        return customer_of_token(
            f"{signed}.{hmac.new(b'key', signed.encode(), 'sha256').hexdigest()}", ["key"]
        )

    assert (customer(time.time() + 60), customer(time.time() - 60)) == ("ann", None)


def test_add_ons_go_and_digital_goods_and_chips_stay(small_shop):
    rows, random = [], np.random.default_rng(0)
    for number in range(30):
        size = int(random.integers(20, 200))
        lines = [
            (f"Duty Shorts {size}", size, "true"),
            ("Chips", 2, "true"),
            (f"Checkout Plus - {size / 50}", size / 50, "false"),
        ]
        lines += [
            ("Returns for a year", 3, "false"),
            ("Sun Protection Guide (PDF)", 8, "false"),
            ("Album", 9, "false"),
        ]
        rows += [f"#{number},1,{name},{price},{is_shipped}\n" for name, price, is_shipped in lines]
    header = "Name,Lineitem quantity,Lineitem name,Lineitem price,Lineitem requires shipping\n"
    listed = "item_id,price\nChips,2\nAlbum,9\nSun Protection Guide (PDF),8\nReturns for a year,3\n"
    catalog = catalog_of(small_shop(header + "".join(rows), listed))
    assert {it.split()[0] for it, item in catalog.items() if item.withdrawal != "charge"} == {
        "Duty",
        "Chips",
        "Sun",
        "Album",
    }


WIX = """handleId,fieldType,name,collection,sku,price,surcharge,visible,discountMode,discountValue,inventory,productOptionName1,productOptionDescription1
p1,Product,Scarf,Wool;Gifts,,20.0,,true,AMOUNT,5.0,InStock,Length,Short;Long
p1,Variant,,,A,,-2.5,true,,,3,,Short
p1,Variant,,,B,,4.0,false,,,InStock,,Long
"""
SQUARESPACE = """Product ID [Non Editable],Product Page,Title,SKU,Option Name 1,Option Value 1,Price,Sale Price,On Sale,Stock,Visible
p1,shop,Scarf,A,Length,Short,15.00,12.50,Yes,Unlimited,Yes
,,,B,Length,Long,19.00,9.00,No,0,
"""
MAGENTO = """sku,store_view_code,product_type,name,price,is_in_stock,configurable_variations
S,de,configurable,Scarf,,1,"sku=A,length=Short|sku=B,length=Long"
A,de,simple,Scarf,12.50,1,
A,fr,simple,Écharpe,99,1,
B,de,simple,Scarf,19,0,
"""


@pytest.mark.parametrize(
    "export", [WIX, SQUARESPACE, MAGENTO], ids=["Wix", "Squarespace", "Magento"]
)
def test_product_exports(tmp_path, export):
    (tmp_path / "products.csv").write_text(export, encoding="utf-8")
    short, long = read_catalog(tmp_path / "products.csv", quick()).updates
    assert [(it.item_id, it.price, it.in_stock) for it in (short, long)] == [
        ("A", 12.5, True),
        ("B", 19, False),
    ]
    assert (short.options, short.group_id) == ({"Length": "Short"}, long.group_id)


def test_woocommerces_export_in_an_unknown_language_is_refused(tmp_path):
    text = (
        "ID,Rodzaj,SKU,Nazwa,Opublikowany,Cena\n1,variable,T,Koszulka,1,\n2,variation,T-S,S,1,9\n"
    )
    (tmp_path / "products.csv").write_text(text)
    with pytest.raises(CartfillError, match="language to English"):
        read_catalog(tmp_path / "products.csv", quick())
