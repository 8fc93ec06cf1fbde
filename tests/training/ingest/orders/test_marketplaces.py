"""Each file holds two orders: 2 mugs at 6.00 with a lamp at 20.00 on 2 March, and a mug on 3 March."""

import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from cartfill import CartfillError
from cartfill.settings import Settings
from cartfill_training.ingest.orders.known import Known
from cartfill_training.ingest.orders.reading import inspect_orders, read_orders

PLAIN = "order_id,sku,quantity,unit_price,date\n1,M,2,6.00,2026-03-02\n1,L,1,20.00,2026-03-02\n2,M,1,6.00,2026-03-03\n"
MUG = {"id": 1, "name": "Mug - Red", "product_id": 5, "variation_id": 6, "sku": "M", "price": 1}
LAMP = {
    "id": 2,
    "name": "Lamp",
    "product_id": 7,
    "variation_id": 0,
    "sku": "",
    "quantity": 1,
    "subtotal": "20.00",
}
REST = [
    {
        "id": number,
        "status": status,
        "customer_id": 0,
        "date_created": f"2026-03-0{day}T10:00:00",
        "total": "99.00",
        "line_items": lines,
    }
    for number, status, day, lines in (
        (1, "completed", 2, [MUG | {"quantity": 2, "subtotal": "12.00"}, LAMP]),
        (2, "processing", 3, [MUG | {"quantity": 1, "subtotal": "6.00"}]),
        (3, "checkout-draft", 4, [LAMP]),
    )
]
FILES = {
    "eBay": """
Sales Record Number,Order Number,Item Number,Item Title,Custom Label,Quantity,Sold For,Total Price,Sale Date
,,,,,,,,
7,11-1,,,,3,£32.00,£36.00,02-Mar-26
7,11-1,501,Mug,,2,£6.00,,02-Mar-26
7,11-1,502,Lamp,L,1,£20.00,,02-Mar-26
8,11-2,501,Mug (new photos),,1,£6.00,£9.00,03-Mar-26

2,record(s) downloaded,
Seller ID : a-shop
""",
    "Etsy": """Sale Date,Item Name,Quantity,Price,Item Total,Transaction ID,Listing ID,Order ID,SKU
03/02/26,Mug,2,6.00,12.00,1,51,91,
03/02/26,Lamp,1,20.00,20.00,2,52,91,
03/03/26,Mug | gift,1,6.00,6.00,3,51,92,
""",
    "Square": """Date,Time,Category,Item,Qty,Price Point Name,SKU,Gross Sales,Net Sales,Transaction ID,Event Type
2026-03-02,08:00:00,Home,Light,2.0,Small,,$12.00,$11.00,A,Payment
2026-03-02,08:00:00,Home,Light,1.0,Large,,$20.00,$20.00,A,Payment
2026-03-02,08:00:00,None,Custom Amount,1.0,,,$5.00,$5.00,A,Payment
2026-03-03,09:00:00,Home,Light,1.0,Small,,$6.00,$6.00,B,Payment
""",
    "BigCommerce": """Order ID,Order Date,Order Status,Product Details
1,2026-03-02,Shipped,"Product ID: 1, Product Qty: 2, Product SKU: M, Product Name: Mug, red|blue, Product Unit Price: 6.00|Product ID: 2, Product Qty: 1, Product SKU: , Product Name: Lamp, Product Unit Price: 20.00"
2,2026-03-03,Pending,"Product ID: 1, Product Qty: 1, Product SKU: M, Product Name: Mug, Product Unit Price: 6.00"
3,2026-03-04,Incomplete,"Product ID: 1, Product Qty: 1, Product SKU: M, Product Name: Mug, Product Unit Price: 6.00"
""",
    "Magento order items": """order_id,created_at,sku,qty_ordered,price,base_price,base_price_incl_tax
1,2026-03-02,M,2,55.00,5.00,6.00
1,2026-03-02,L,1,183.00,16.67,20.00
2,2026-03-03,M,1,5.00,5.00,6.00
""",
    "WooCommerce REST orders": json.dumps(REST, indent=1),
    "plain": PLAIN + "3,NONE,1,1.00,2026-03-04\n",
}


def totals(found):
    return [found[key] for key in ("orders", "lines", "items", "revenue", "first_day", "last_day")]


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


RIGHT = [2, 3, 2, "38.00", "2026-03-02", "2026-03-03"]


@pytest.mark.parametrize("layout", FILES)
def test_each_layout(inspect, layout):
    found = inspect(FILES[layout], suffix=".json" if "REST" in layout else ".csv")
    assert (found["sources"][0]["layout"], totals(found)) == (layout, RIGHT)


def test_woocommerce_analytics_with_a_refund(inspect):
    text = """Date,Order #,Status,Product(s),Items sold
2026-03-02 10:00:00,1,completed,"2× Salt &amp; pepper, large, 1× Frame 10× 15",3
2026-03-03 10:00:00,2,completed,"1× Salt & pepper, large, 1× Lamp",2
2026-03-04 10:00:00,2,completed,-1× Lamp,-1
"""
    assert totals(inspect(text)) == [*RIGHT[:3], None, *RIGHT[4:]]


def test_order_lines_are_matched_by_the_platforms_id(tmp_path):
    (tmp_path / "orders.json").write_text(json.dumps(REST))
    known = Known(item_of_variant={"5": "the parent", "6": "red mug", "7": "lamp"})
    assert read_orders([tmp_path / "orders.json"], Settings(), known).history.item_ids == [
        "lamp",
        "red mug",
    ]


def test_a_zip_in_a_folder_is_read_and_other_files_are_named(tmp_path, caplog):
    (tmp_path / "new.zip").write_bytes(
        zipped(**{"a/orders.csv": PLAIN, "__MACOSX/._orders.csv": "\0"})
    )
    (tmp_path / "more.rar").write_text("x")
    assert totals(inspect_orders([tmp_path], Settings())) == RIGHT
    assert "more.rar is skipped" in caplog.text


@pytest.mark.parametrize(
    ("status", "orders"),
    [
        (status, 1)
        for status in "Échouée Rimborsato Entwurf Mislukt Borrador Terugbetaald Rascunho".split()
    ]
    + [(status, 2) for status in ("Terminée", "Reembolsado parcialmente", "In afwachting")],
)
def test_translated_statuses(inspect, status, orders):
    assert inspect(f"order_id,sku,status\n1,a,paid\n2,a,{status}\n")["orders"] == orders


@pytest.mark.parametrize(
    ("line", "items"),
    [
        ("Tawny Porto,,1", 2),
        ("Porto,Wine,1", 2),
        ("Porto,,2", 2),
        ("Porto,,1", 1),
        ("Porto und Verpackung,,1", 1),
    ],
)
def test_porto_is_a_wine_or_postage(inspect, line, items):
    assert inspect(f"order_id,sku,name,category,qty\n1,a,Cheese,,1\n1,b,{line}\n")["items"] == items


def workbook(**cells):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["order_id", "sku", "quantity"], [1, "a", 1]):
        book.active.append(row)
    for name, value in cells.items():
        book.active[name] = value
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "suffix", "cause"),
    [
        (lambda: "order_id,sku\n5E+12,a\n5E+12,b\n", ".csv", "rounded"),
        (lambda: "order_id,sku\n123456789012345000,a\n", ".csv", "rounded"),
        (lambda: workbook(A2=1.23456789012345678e17), ".xlsx", "rounded"),
        (
            lambda: pd.DataFrame({"order_id": [1.2345678901234567e17], "sku": "a"}).to_parquet(),
            ".parquet",
            "rounded",
        ),
        (lambda: "order_id,sku,price,note\n1,a,39.00,\n1,b,3", ".csv", "too few cells"),
        (lambda: "order_id,sku,qty,qty\n1,a,1,2\n", ".csv", "two columns for quantity"),
        (
            lambda: "order_id,sku,total\n1,a,30\n1,b,30\n2,a,14\n2,c,14\n",
            ".csv",
            "each order's total",
        ),
        (lambda: "," * 10_000_000, ".csv", "a line of over"),
        (lambda: PLAIN * 100 + "," * 10_000_000, ".csv", "a line of over"),
        (lambda: "," * 100_000 + "a\n1", ".csv", "columns"),
        (lambda: workbook(Z1048576="x"), ".xlsx", "stray cell"),
        (lambda: zipped(**{"a.csv": "\n" * 101_000_000}), ".zip", "100 times its size"),
        (
            lambda: gzip.compress(PLAIN.encode() + b"1,a\n" * 30_000_000, 1),
            ".csv.gz",
            "100 times its size",
        ),
    ],
)
def test_what_cannot_be_read_right_is_refused_with_its_cause(inspect, content, suffix, cause):
    with pytest.raises(CartfillError, match=cause):
        inspect(content(), suffix=suffix)
