from decimal import Decimal

import pytest

from cartfill import CartfillError
from cartfill.domain.money import Currency
from cartfill.settings import Settings
from cartfill_training.ingest.catalogs.reading import read_catalog


@pytest.fixture
def read(tmp_path):
    def of_text(text, *fields, suffix=".csv"):
        (tmp_path / f"catalog{suffix}").write_text(text, encoding="utf-8")
        catalog = read_catalog(tmp_path / f"catalog{suffix}", Settings())
        catalog.check(Currency.of("EUR"))
        return [
            tuple(getattr(update, field) for field in ("item_id", *fields))
            for update in catalog.updates
        ]

    return of_text


def test_a_spreadsheet(read):
    text = "\ufeffPrice list;;\n;;\n SKU ;Price;Stock\n007;1.210,50 €;3\n7;;0\n;;\nNA;2,00 €;\n"
    assert read(text, "price", "in_stock") == [
        ("007", Decimal("1210.5"), True),
        ("7", None, False),
        ("NA", 2, None),
    ]


def test_a_closing_total_is_not_an_item(read):
    text = "sku,name,price\nmug,Mug,4\n"
    assert read(text + "Total,,4\n") == read(text + ",Grand total:,4\n") == [("mug",)]
    assert read(text + "total,Toothpaste,4\n") == [("mug",), ("total",)]


def test_shopify(read):
    text = (
        "Handle,Title,Type,Option1 Value,Variant SKU,Variant Price,Variant Inventory Tracker,"
        "Variant Inventory Qty,Variant Inventory Policy,Image Src,Status\n"
        "tee,Tee,Tops,S,T-S,10.00,shopify,0,deny,https://shop.example/1.png,active\n"
        "tee,,,M,T-M,11.00,shopify,0,continue,,\n"
        "tee,,,,,,,,,https://shop.example/2.png,\n"
        "cap,Cap,Hats,Default Title,,5.00,,0,deny,,draft\n"
    )
    assert read(text, "name", "category", "in_stock", "url", "image_url") == [
        ("T-S", "Tee - S", "Tops", False, "/products/tee", "https://shop.example/1.png"),
        ("T-M", "Tee - M", "Tops", True, "/products/tee", "https://shop.example/1.png"),
        ("Cap", "Cap", "Hats", False, "/products/cap", None),
    ]


def test_woocommerce(read):
    text = (
        "ID,Type,SKU,Name,Published,In stock?,Sale price,Date sale price ends,Regular price,Categories,Parent\n"
        '4,variable,tee,Tee,1,1,,,,"Tops, Sale",\n'
        "5,variation,tee-s,Tee - S,1,1,8,,10,,tee\n"
        "6,simple,cap,Cap,-1,1,3,2020-01-01 0:00:00,5,Hats,\n"
    )
    assert read(text, "price", "category", "in_stock", "group_id", "variant_id") == [
        ("tee-s", 8, "Tops", True, "tee", "5"),
        ("cap", 5, "Hats", False, None, "6"),
    ]


def test_a_google_merchant_feed_as_text_or_xml(read):
    fields = {
        "id": "a",
        "title": "Apron",
        "price": "15.00 EUR",
        "sale_price": "12.00 EUR",
        "availability": "out of stock",
    }
    tags = "".join(f"<g:{key}>{value}</g:{key}>" for key, value in fields.items())
    feed = (
        f'<rss xmlns:g="http://base.google.com/ns/1.0"><channel><item>{tags}</item></channel></rss>'
    )
    text = "\t".join(fields) + "\n" + "\t".join(fields.values())
    assert (
        read(text, "price", "in_stock")
        == read(feed, "price", "in_stock", suffix=".xml")
        == [("a", 12, False)]
    )


@pytest.mark.parametrize(
    "row", ["b,-1,", "b,free,", "b,1.005,", "b,1,maybe", ",1,", "a,2,", "b,1,50,yes"]
)
def test_a_bad_row_is_named(read, row):
    with pytest.raises(CartfillError, match=r"catalog\.csv, line 3: "):
        read(f"item_id,price,in_stock\na,1.00,yes\n{row}\n")


def test_another_currency_is_refused(read):
    with pytest.raises(CartfillError, match="is in USD"):
        read("item_id,price\na,1.00 USD\n")
