"""WooCommerce's product export, and the order exports of its reports and usual plugins."""

import re
from collections.abc import Iterator
from html import unescape

from cartfill.domain.headings import ORDER_IDS, USUAL
from cartfill.domain.layouts import (
    CatalogLayout,
    Layout,
    OrderLayout,
    Row,
    as_options,
    either,
    says,
    with_categories,
)

_ATTRIBUTES = range(1, 7)


# In English, German, French, Spanish, Italian, Dutch and Portuguese, and as the REST API has them.
_PRODUCT = {
    "item_id": "sku artikelnummer ugs cod ref",
    "price": """regularprice regularerpreis tarifregulier prixdebase prixregulier precionormal
        precioregular prezzodilistino reguliereprijs normaleprijs preconormal preco""",
    "sale_price": """saleprice angebotspreis tarifpromo prixdevente prixpromo preciorebajado
        preciodeoferta prezzoinofferta actieprijs aanbiedingsprijs precopromocional""",
    "sale_starts": """datesalepricestarts dateonsalefrom datumandemangebotspreisbeginnt
        datededebutdepromo diaenqueempiezaelpreciorebajado datadipartenzadelprezzoinsaldo
        datainizioprezzoinofferta startdatumactieprijs datadeprecopromocionalcomecaem""",
    "sale_ends": """datesalepriceends dateonsaleto datumandemangebotspreisendet datedefindepromo
        diaenqueterminaelpreciorebajado terminedatadelprezzodivendita datafineprezzoinofferta
        einddatumactieprijs datadeprecopromocionalterminaem""",
    "name": "name nom nombre nome naam",
    "category": "categories kategorien categorias categorie categorieen",
    "tags": "tags schlagworter etiquettes etiquetas etichette tag",
    "group_id": """parent parentid ubergeordnetesprodukt superior genitore hoofd ascendente pai""",
    "image_url": "images bilder imagenes immagini immagine afbeeldingen imagens",
    "url": "permalink",
    "variant_id": "id",
    "in_stock": """instock stockstatus vorratig enstock eninventario existencias hayexistencias
        inmagazzino opvoorraad emestoque emstock""",
    "stock": "stock stockquantity lager bestand inventario magazzino voorraad estoque",
    "backorders": """backordersallowed backorders lieferruckstandeerlaubt ruckstandeerlaubt
        autoriserlescommandesdeproduitsenrupture permitirreservasdeproductosagotados
        abilitagliordiniarretrati nabestellingentoestaan saopermitidasencomendas""",
    "sold_individually": """soldindividually nureinzelnverkaufen vendreindividuellement
        vendidoindividualmente vendutosingolarmente wordtindividueelverkocht""",
    "type": "type typ tipo",
    "published": "published veroffentlicht publie publicado pubblicato gepubliceerd status",
    "visibility": """visibilityincatalog visibilityincatalogue catalogvisibility
        sichtbarkeitimkatalog visibilitedanslecatalogue visibilidadenelcatalogo
        visibilitanelcatalogo zichtbaarheidincatalogus visibilidadenocatalogo""",
    "purchasable": "purchasable",
    "password": "postpassword",
    "cost": "costofgoods",
    "options": "attributes",
    "goes_with": "crosssells crosssellids querverkaufe ventescroisees ventascruzadas venditaincrociata vendascruzadas",
    "upgrades": "upsells upsellids zusatzverkaufe produitssuggeres ventasdirigidas upsell aumentarvendas",
    "total_sales": "totalsales metatotalsales",
    **{
        f"attribute_{at}": f"""attribute{at}name attribut{at}name nomdelattribut{at}
            nombredelatributo{at} attributo{at}nome nomedellattributo{at} attribuut{at}naam
            naameigenschap{at} nomedoatributo{at}"""
        for at in _ATTRIBUTES
    },
    **{
        f"value_{at}": f"""attribute{at}values attribut{at}werte valeursdelattribut{at}
            valoresdelatributo{at} attributo{at}valutae valoredellattributo{at}
            attribuut{at}waarden waardeeigenschap{at} valoresdoatributo{at}"""
        for at in _ATTRIBUTES
    },
}


_SIGNS = " ".join(either(_PRODUCT[field]) for field in ("type", "price", "sale_price", "published"))


_ORDER = {
    field: USUAL[field] for field in ("order_id", "ordered_at", "updated_at", "status", "currency")
} | {
    "customer": "customerid customeruser customeruserid userid customeremail billingemail emailbilling"
}


_LINE = Layout(
    name="line",
    columns={
        "item_id": "sku",
        "name": "name",
        "quantity": "quantity qty",
        "line_total": "subtotal total",
        "variant_id": "variationid",
        "product_id": "productid id",
    },
)


_ANALYTICS_LINES = "products produkte produits productos prodottoi prodotti producten produtos"


_ANALYTICS_UNITS = """itemssold verkaufteartikel articlesvendus articulosvendidos articolivenduti
    verkochteartikelen itensvendidos"""


def _count(row: Row, field: str) -> int:
    return len(re.split(r"(?<!\\),", row[field])) if field in row else 0


def _without_translations(rows: list[Row]) -> Iterator[Row]:
    """WooCommerce lets no two products share a SKU, unless one is a translation of the other."""
    seen: set[object] = set()
    for row in rows:
        is_product = "variation" not in row.get("type", "") and "item_id" in row
        if is_product and (row["item_id"], row.get("price")) in seen:
            continue
        seen.add((row.get("item_id"), row.get("price")) if is_product else None)
        yield row


def _items(rows: list[Row]) -> Iterator[Row]:
    """A variable product cannot be bought; its variations can, and inherit from it."""
    products = [row for row in rows if "variation" not in row.get("type", "")]
    parents = {row["item_id"]: row for row in products if "item_id" in row}
    for prefix in ("id:", ""):
        parents = {
            prefix + row["variant_id"]: row for row in products if "variant_id" in row
        } | parents
    for row in _without_translations(rows):
        kind = row.get("type", "")
        if kind.startswith(("variable", "grouped", "external")):
            continue
        group = "" if row.get("group_id") == "0" else row.get("group_id", "")
        parent = parents.get(group, {})
        values = [row.get(f"value_{at}", "") for at in _ATTRIBUTES if f"attribute_{at}" in row]
        chosen = ", ".join(filter(None, values)) or row.get("options", "")
        # The API names a variation by its options alone.
        name = row.get("name", "") if row.get("name") != chosen else ""
        name = name or " - ".join(filter(None, (parent.get("name"), chosen)))
        # The API shows a variation that has no SKU with its parent's.
        sku = "" if row.get("item_id") == parent.get("item_id") else row.get("item_id", "")
        is_hidden = any(
            says(
                part, "published", "0", "-1", "2", "false", "draft", "pending", "private", "future"
            )
            or says(part, "visibility", "hidden")
            or "password" in part
            for part in (row, parent)
        ) or says(row, "purchasable", "false")
        is_single = any(says(part, "sold_individually", "1", "true") for part in (row, parent))
        stock = parent.get("stock", "") if says(row, "stock", "parent") else row.get("stock", "")
        has_backorders = says(row, "backorders", "1", "yes", "notify")
        # An attribute with no value is "Any": the shopper chooses it. A subscription has its terms.
        is_any = not all(values) or _count(row, "options") < _count(parent, "options")
        needs_choice = ("variation" in kind and is_any) or "subscription" in kind
        named = ((row.get(f"attribute_{at}"), row.get(f"value_{at}")) for at in _ATTRIBUTES)
        yield row | {
            **as_options(named if "variation" in kind else ()),
            **{
                field: (parent or row).get(field, "")
                for field in ("goes_with", "upgrades", "total_sales")
            },
            **with_categories(row.get("category") or parent.get("category", "")),
            "item_id": sku or unescape(name) or f"id:{row.get('variant_id', row['row'])}",
            "name": unescape(name),
            "product_name": unescape(parent.get("name", name)),
            "group_id": group,
            "product_id": (parent if group else row).get("variant_id", ""),
            "tags": unescape(row.get("tags") or parent.get("tags", "")),
            "image_url": (row.get("image_url") or parent.get("image_url", "")).split(", ")[0],
            "in_stock": "false" if is_hidden else row.get("in_stock", ""),
            "max_quantity": "1" if is_single else "0" if has_backorders else stock or "0",
            "needs_choice": str(needs_choice),
        }


ORDER_LAYOUTS = (
    OrderLayout(
        name="WooCommerce, lines in columns",
        signs="productitem1name",
        columns=_ORDER,
        numbered=r"productitem(\d+)(\w+)",
        line_columns=_LINE,
    ),
    OrderLayout(
        name="WooCommerce",
        signs="lineitem1",
        columns=_ORDER,
        numbered=r"lineitem(\d+)()",
        line_columns=_LINE,
    ),
    OrderLayout(
        name="WooCommerce, lines in columns",
        signs="item1name",
        columns=_ORDER,
        numbered=r"item(\d+)(\w+)",
        line_columns=_LINE,
    ),
    OrderLayout(
        name="WooCommerce REST orders",
        signs="orderid productid variationid subtotal lineitems",
        columns=_ORDER
        | {
            **_LINE.columns,
            "product_id": "productid",
            "ordered_at": "datecreated",
        },
    ),
    OrderLayout(
        name="WooCommerce Analytics",
        signs=f"{either(_ANALYTICS_LINES)} {either(_ANALYTICS_UNITS)}",
        columns={
            "order_id": f"{ORDER_IDS} bestellung ncommande commanden ordine ordinen bestelling npedido",
            "ordered_at": "date datum fecha data",
            "status": USUAL["status"],
            "lines": _ANALYTICS_LINES,
        },
        packed=r", (-?\d[\d.,]*\s?×)",
        line_columns=Layout(name="line", columns={"quantity": r"^(\S+?)\s?×", "name": "× ?(.*)"}),
    ),
)
CATALOG_LAYOUTS = tuple(
    CatalogLayout(
        name="WooCommerce",
        signs=signs,
        telling_values=r"(simple|variable|variation|grouped|external)(, (virtual|downloadable))*",
        columns=_PRODUCT,
        items=_items,
        merges_repeats=True,
    )
    for signs in (f"type|typ|tipo {either(_PRODUCT['price']).removesuffix('|preco')}", _SIGNS)
)
