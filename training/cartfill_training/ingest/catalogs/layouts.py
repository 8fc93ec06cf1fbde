"""The product exports that are recognised, and how each states a product's variants and stock."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from cartfill_training.ingest.orders.layouts import CATEGORIES, ITEM_IDS, NAMES, OTHER_ITEM_IDS
from cartfill_training.ingest.tables.layout import Layout

Row = dict[str, str]
"""The cells that are not empty, by field, and the row's number under `row`."""


def _is(row: Row, field: str, *values: str) -> bool:
    return row.get(field, "").casefold() in values


def _shopify(rows: list[Row]) -> Iterator[Row]:
    """A product's details stand on its first row, and a row may hold only a further picture."""
    products: dict[str, Row] = {}
    for row in rows:
        product = products.setdefault(row.get("group_id", row["row"]), row)
        if not {"item_id", "price", "option_1"} & row.keys():
            continue
        options = [row[field] for field in ("option_1", "option_2", "option_3") if field in row]
        variant = " / ".join(option for option in options if option != "Default Title")
        name = " - ".join(filter(None, (product.get("name"), variant)))
        is_hidden = _is(product, "status", "draft", "archived") or _is(
            product, "published", "false"
        )
        is_counted = "tracker" in row and not _is(row, "policy", "continue", "true")
        stock = row.get("in_stock", "") if is_counted else "true"
        yield row | {
            "item_id": row.get("item_id", name),
            "name": name,
            "category": product.get("category") or product.get("taxonomy", ""),
            "image_url": row.get("variant_image") or product.get("image_url", ""),
            "url": f"/products/{quote(row['group_id'])}" if "group_id" in row else "",
            "in_stock": "false" if is_hidden or _is(product, "gift_card", "true") else stock,
        }


def _woocommerce(rows: list[Row]) -> Iterator[Row]:
    """A variable product cannot be bought; its variations can, and inherit from it."""
    parents = {row["item_id"]: row for row in rows if "item_id" in row}
    parents |= {f"id:{row['variant_id']}": row for row in rows if "variant_id" in row}
    for row in rows:
        parent = parents.get(row.get("group_id", ""), {})
        if row.get("type", "").startswith(("variable", "grouped", "external")):
            continue
        is_hidden = any(
            _is(part, "published", "0", "-1", "'-1", "2", "false") for part in (row, parent)
        )
        category = row.get("category") or parent.get("category", "")
        yield row | {
            "item_id": row.get("item_id") or row.get("name", ""),
            "category": category.split(", ")[0],
            "image_url": (row.get("image_url") or parent.get("image_url", "")).split(", ")[0],
            "in_stock": "false" if is_hidden else row.get("in_stock", ""),
        }


def _merchant(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        starts, _, ends = row.get("sale_period", "").partition("/")
        category = row.get("category") or row.get("taxonomy", "")
        yield row | {"sale_starts": starts, "sale_ends": ends, "category": category}


def _plain(rows: list[Row]) -> Iterator[Row]:
    has_ids = any("item_id" in row for row in rows)
    return (row if has_ids else row | {"item_id": row.get("name", "")} for row in rows)


@dataclass(frozen=True, kw_only=True)
class CatalogLayout(Layout):
    items: Callable[[list[Row]], Iterator[Row]] = _plain


_SHOPIFY = {
    "item_id": "variantsku sku",
    "price": "variantprice price",
    "name": "title",
    "category": "type",
    "taxonomy": "productcategory",
    "group_id": "handle urlhandle",
    "image_url": "imagesrc productimageurl",
    "variant_image": "variantimage variantimageurl",
    "variant_id": "variantid",
    "in_stock": "variantinventoryqty inventoryquantity",
    "tracker": "variantinventorytracker inventorytracker",
    "policy": "variantinventorypolicy continuesellingwhenoutofstock",
    "status": "status",
    "published": "published publishedononlinestore",
    "gift_card": "giftcard",
    **{f"option_{number}": f"option{number}value" for number in (1, 2, 3)},
}

CATALOG_LAYOUTS = (
    CatalogLayout(name="Shopify", signs="handle variantprice", columns=_SHOPIFY, items=_shopify),
    CatalogLayout(name="Shopify", signs="urlhandle title", columns=_SHOPIFY, items=_shopify),
    CatalogLayout(
        name="WooCommerce",
        signs="type regularprice",
        columns={
            "item_id": "sku",
            "price": "regularprice",
            "sale_price": "saleprice",
            "sale_starts": "datesalepricestarts",
            "sale_ends": "datesalepriceends",
            "name": "name",
            "category": "categories",
            "group_id": "parent",
            "image_url": "images",
            "variant_id": "id",
            "in_stock": "instock",
            "type": "type",
            "published": "published",
        },
        items=_woocommerce,
    ),
    CatalogLayout(
        name="Google Merchant",
        signs="id title availability",
        columns={
            "item_id": "id",
            "price": "price",
            "sale_price": "saleprice",
            "sale_period": "salepriceeffectivedate",
            "name": "title",
            "category": "producttype",
            "taxonomy": "googleproductcategory",
            "group_id": "itemgroupid",
            "image_url": "imagelink",
            "url": "link",
            "in_stock": "availability",
        },
        items=_merchant,
    ),
    CatalogLayout(
        name="plain",
        columns={
            "item_id": f"{ITEM_IDS} {OTHER_ITEM_IDS} id",
            "price": "price unitprice sellingprice regularprice retailprice preis prix precio 价格",
            "sale_price": "saleprice",
            "name": NAMES,
            "category": CATEGORIES,
            "in_stock": """instock available availability stockstatus stock stockquantity inventory
                inventoryquantity qty quantity bestand 库存""",
            "group_id": "groupid itemgroupid parentid parentsku",
            "image_url": "imageurl imagelink image",
            "url": "url producturl link",
            "variant_id": "variantid",
            "currency": "currency",
        },
    ),
)
