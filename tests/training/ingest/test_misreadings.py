"""Orders and catalogs that are easy to misread."""

import hmac
import json
import time

import numpy as np
import pytest

from cartfill.domain.catalog import DerivedItem
from cartfill.domain.customers import customer_of_token
from cartfill.domain.orders import Order
from cartfill.domain.statuses import reason_of_status
from cartfill.errors import CartfillError
from cartfill.store.models import Store
from cartfill_training import train
from cartfill_training.ingest.catalogs.reading import read_catalog
from cartfill_training.ingest.orders.reading import read_orders
from cartfill_training.jobs.pipeline import update
from cartfill_training.products.names import with_variants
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


@pytest.mark.parametrize(
    ("name", "price", "is_shipped", "is_product"),
    [
        ("Acme Shipping Protection", 2, "true", False),
        ("Checkout+", 2, "false", False),
        ("Assurance livraison", 2, "false", False),
        ("Easy Return", 2, "false", False),
        ("Data Protection for Teachers", 30, "false", True),
        ("Many Happy Returns e-card", 2, "false", True),
        ("Filter Tips", 2, "true", True),
    ],
)
def test_add_ons_by_their_names_and_how_they_sell(tmp_path, name, price, is_shipped, is_product):
    (tmp_path / "orders.csv").write_text(
        "Name,Lineitem quantity,Lineitem name,Lineitem price,Lineitem requires shipping\n"
        f"#1,1,Jeans,50,true\n#1,1,{name},{price},{is_shipped}\n"
    )
    assert read_orders([tmp_path / "orders.csv"], quick()).charges == [name] * (not is_product)


@pytest.mark.parametrize(
    "style",
    ["Tee - {} - Navy", "Tee \u2013 Navy / {}", "Tee (Navy, {})", "Tee, Size {}", "Tee - Size: {}", "Tee-{}-Navy"],
)  # fmt: skip
def test_ways_to_write_a_size_in_a_name(style):
    items = [DerivedItem(it, None, style.format(it), None, False) for it in "ML"]
    found = with_variants(items)[0].variant
    assert (found["group_id"], found["options"]["Size"]) == ("Tee", "M")


def test_volumes_are_no_sizes():
    items = [DerivedItem(it, None, f"Saga - {it}", None, False) for it in "123"]
    assert with_variants(items) == items


def test_a_variant_column_counts_however_few_have_one_and_outlasts_an_update(small_shop, tmp_path):
    header, others = (
        "order_id,sku,name,colour,variant\n",
        [f"2,{it},Pen {it},," for it in range(30)],
    )
    rows = ["1,t1,Tee,Navy,M", "1,t2,Tee,Red,M", "1,m1,Mug,,Owl", "1,m2,Mug,,Fox", *others]
    store = small_shop(header + "\n".join(rows))
    (tmp_path / "new.csv").write_text("order_id,sku\n3,t1\n3,m1\n")
    update([tmp_path / "new.csv"], quick(store=store))
    catalog = catalog_of(store)
    assert catalog["t2"].options == {"Option 1": "Red", "Size": "M"}
    assert (catalog["m1"].group_id, catalog["m1"].options) == ("Mug", {"Option 1": "Owl"})


def test_a_price_that_follows_the_currency_makes_no_add_on(tmp_path):
    rates = [("USD", 1), ("SEK", 11), ("JPY", 150), ("KRW", 1400)] * 3
    rows = [
        f"{at},{item},{price * rate},{code}\n"
        for at, (code, rate) in enumerate(rates)
        for item, price in (("jeans", 90), ("socks", 6))
    ]
    (tmp_path / "orders.csv").write_text("order_id,sku,price,currency\n" + "".join(rows))
    assert read_orders([tmp_path / "orders.csv"], quick()).charges == []


def test_a_currency_with_a_rate_is_not_the_stores(tmp_path):
    (tmp_path / "orders.csv").write_text(
        "order_id,sku,price,currency,exchange_rate\n1,a,900,JPY,150\n2,a,900,JPY,150\n3,a,6,USD,\n"
    )
    found = read_orders([tmp_path / "orders.csv"], quick())
    assert (found.currency.code, found.history.spent.tolist()) == ("USD", [6, 6, 6])


NEWER_WIX = """handle,fieldType,name,visible,media,price,inventory,sku,productOptionName1,productOptionChoices1
p1,PRODUCT,Scarf,TRUE,,,,,Length,Short;Long
p1,VARIANT,,TRUE,,12.50,IN_STOCK,A,,Short
p1,VARIANT,,TRUE,,19,OUT_OF_STOCK,B,,Long
p1,MEDIA,,,a.jpg,,,,,
"""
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
A,de,simple,Schal,,,
A,default,simple,Scarf,12.50,1,
A,fr,simple,Écharpe,99,1,
B,de,simple,Scarf,19,0,
"""


@pytest.mark.parametrize(
    "export",
    [WIX, NEWER_WIX, SQUARESPACE, SQUARESPACE.replace("\n,", "\np1,"), MAGENTO],
    ids=["Wix", "newer Wix", "Squarespace", "Squarespace with ids", "Magento"],
)
def test_product_exports(tmp_path, export):
    (tmp_path / "products.csv").write_text(export, encoding="utf-8")
    short, long = read_catalog(tmp_path / "products.csv", quick()).updates
    assert [(it.item_id, it.price, it.in_stock) for it in (short, long)] == [
        ("A", 12.5, True),
        ("B", 19, False),
    ]
    assert (short.options, short.group_id) == ({"Length": "Short"}, long.group_id)


@pytest.mark.parametrize(
    "header",
    [
        "ID,Rodzaj,SKU,Nazwa,Opublikowany,Cena",
        "ID,Tipo,SKU,Nome,Visible ao público,Precio normal"
        + "".join(f",c{at}" for at in range(30)),
    ],
    ids=["unknown", "half known"],
)
def test_woocommerces_export_in_an_unknown_language_is_refused(tmp_path, header):
    rows = ["1,variable,T,Koszulka,1,", "2,variation,T-S,S,1,9", "3,bundle,B,Zestaw,-1,5"]
    padded = [it + "," * (header.count(",") - 5) for it in rows]
    (tmp_path / "products.csv").write_text("\n".join([header, *padded]), encoding="utf-8")
    with pytest.raises(CartfillError, match="language to English"):
        read_catalog(tmp_path / "products.csv", quick())


def test_translations_in_woocommerces_export_are_one_plain_item(tmp_path):
    text = "ID,Type,SKU,Name,Regular price\n1,simple,M,Mug,9\n2,simple,M,Tasse,9\n"
    (tmp_path / "products.csv").write_text(text)
    (mug,) = read_catalog(tmp_path / "products.csv", quick()).updates
    assert (mug.name, mug.needs_choice) == ("Mug", False)
