import json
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


SHOPIFY = "Handle,Title,Body (HTML),Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Status\n"


def test_shopify_variants_that_share_an_id_are_one_item_to_choose_from(read):
    text = SHOPIFY + (
        "top,Top,,S,'42,shopify,0,9.00,active\ntop,,,M,'42,shopify,2,12.00,\ntop,,,L,'42,shopify,1,11.00,\n"
        'mug,Mug,"A mug.\nSizes 1,2,3,4,5,6,7,8,9,10",Default Title,M,shopify,5,3.00,unlisted\n'
    )
    assert read(text, "name", "price", "in_stock", "needs_choice") == [
        ("42", "Top", 11, True, True),
        ("M", "Mug", 3, False, False),
    ]


def test_shopify_stock_with_a_column_missing(read):
    untold = "Handle,Variant SKU,Variant Inventory Tracker,Variant Price\na,A,shopify,1\n"
    untracked = "Handle,Variant SKU,Variant Inventory Qty,Variant Price\na,A,0,1\n"
    assert read(untold, "in_stock") + read(untracked, "in_stock") == [("A", None), ("A", False)]


@pytest.mark.parametrize(
    "header",
    [
        "ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Sold individually?,Sale price,Regular price,Categories,Parent,Attribute 1 name,Attribute 1 value(s)",
        "ID,Typ,Artikelnummer,Name,Veröffentlicht,Sichtbarkeit im Katalog,Vorrätig?,Nur einzeln verkaufen?,Angebotspreis,Regulärer Preis,Kategorien,Übergeordnetes Produkt,Attribut 1 Name,Attribut 1 Wert(e)",
        "ID,Type,UGS,Nom,Publié,Visibilité dans le catalogue,En stock ?,Vendre individuellement ?,Tarif promo,Tarif régulier,Catégories,Parent,Nom de l’attribut 1,Valeur(s) de l’attribut 1 ",
        "ID,Tipo,SKU,Nombre,Publicado,Visibilidad en el catálogo,¿En inventario?,¿Vendido individualmente?,Precio rebajado,Precio normal,Categorías,Superior,Nombre del atributo 1,Valor(es) del atributo 1",
        "ID,Tipo,COD,Nome,Pubblicato,Visibilità nel catalogo,In stock?,Venduto singolarmente?,Prezzo in offerta,Prezzo di listino,Categorie,Genitore,Attributo 1 nome,Attributo 1 valuta(e)",
        "ID,Type,Artikelnummer,Naam,Gepubliceerd,Zichtbaarheid in catalogus,Op voorraad?,Wordt individueel verkocht?,Actieprijs,Reguliere prijs,Categorieën,Hoofd,Attribuut 1 naam,Attribuut 1 waarde(n)",
        "ID,Tipo,SKU,Nome,Publicado,Visibilidade no catálogo,Em estoque?,Vendido individualmente?,Preço promocional,Preço,Categorias,Ascendente,Nome do atributo 1,Valores do atributo 1",
    ],
    ids="en de fr es it nl pt".split(),
)
def test_woocommerce_in_each_language(read, header):
    text = header + (
        '\n1,variable,,Tee &amp; co,1,visible,1,0,,,"Tops\\, light, Sale",,Size,"S, M"\n'
        "2,variation,,,1,visible,1,0,8,10,,id:1,Size,S\n"
        "3,variation,'-any,Tee,1,visible,1,0,,10,,id:1,Size,\n"
        "4,simple,cap,Cap,1,hidden,1,1,,5,Hats,,,\n"
    )
    fields = "price in_stock category other_categories product_id needs_choice max_quantity".split()
    assert read(text, *fields) == [
        ("Tee & co - S", 8, True, "Tops, light", ["Sale"], "1", False, 0),
        ("-any", 10, True, "Tops, light", ["Sale"], "1", True, 0),
        ("cap", 5, False, "Hats", [], "4", False, 1),
    ]


def test_woocommerces_rest_products(read):
    product = {
        "id": 7,
        "name": "Pot",
        "type": "simple",
        "status": "publish",
        "sku": "P",
        "parent_id": 0,
    }
    product |= {
        "regular_price": "9",
        "sale_price": "",
        "stock_status": "instock",
        "stock_quantity": 2,
    }
    product |= {
        "categories": [{"id": 1, "name": "Pots, pans"}],
        "images": [{"src": "https://s.example/a.png"}],
    }
    text = json.dumps([product, product | {"id": 8, "sku": "D", "status": "draft"}])
    assert read(
        text, "in_stock", "category", "image_url", "variant_id", "max_quantity", suffix=".json"
    ) == [
        ("P", True, "Pots, pans", "https://s.example/a.png", "7", 2),
        ("D", False, "Pots, pans", "https://s.example/a.png", "8", 2),
    ]


def test_magento(read):
    text = (
        "sku,store_view_code,product_type,categories,name,product_online,visibility,price,special_price,"
        "special_price_to_date,qty,is_in_stock,configurable_variations\n"
        "T-S,,simple,,Tee-S,1,Not Visible Individually,20.000000,15.000000,1/2/20,5,1,\n"
        'T,,configurable,Default Category/Tops,Tee,1,"Catalog, Search",,,,0,1,"sku=T-S,size=S"\n'
        'C,,simple,Default Category/Hats,Cap,2,"Catalog, Search",9.000000,7.000000,,5,1,\n'
        "C,de,simple,,Kappe,,,,,,,,\n"
    )
    assert read(text, "name", "price", "in_stock", "category", "group_id") == [
        ("T-S", "Tee-S", 20, True, "Tops", "T"),
        ("C", "Cap", 7, False, "Hats", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sku,price,in_stock\na,46.00,yes\nb,3", "cut short"),
        ("sku,price,Price\na,4,3\n", "two columns for price"),
        ("sku,Price (EUR),Price (USD)\na,4,3\n", "two columns for price"),
        ("sku,price\n5E+12,4\n", "rounded its item_id"),
        ("sku,variant_id\na,4.51E+13\n", "rounded its variant_id"),
        ("sku,variant_id\na,123456789012345000\n", "rounded each variant_id"),
        ("sku,Unit price,Price with VAT\na,17,8.50\n", "catalog.columns.price"),
    ],
)
def test_what_cannot_be_told_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(CartfillError, match=cause):
        read(text)


def test_a_key_that_first_appears_late_is_read(read):
    text = "".join(f'{{"sku": "{at}"}}\n' for at in range(5100)) + '{"sku": "z", "in_stock": false}'
    assert read(text, "in_stock", suffix=".jsonl")[-1] == ("z", False)


def test_a_variation_from_woocommerces_api_keeps_its_options(read):
    common = {"status": "publish", "price": "9", "regular_price": "9", "stock_status": "instock"}
    tee = common | {"id": 1, "type": "variable", "name": "Tee", "sku": "T", "parent_id": 0}
    small = tee | {"id": 2, "type": "variation", "name": "S", "sku": "T-S", "parent_id": 1}
    tee["attributes"] = [{"name": "Size", "variation": True, "options": ["S"]}]
    small["attributes"] = [{"name": "Size", "option": "S"}]
    assert read(json.dumps([tee, small]), "options", suffix=".json") == [("T-S", {"Size": "S"})]
