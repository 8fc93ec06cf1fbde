"""Shopify's CSV exports of orders and products."""

from collections.abc import Iterator
from urllib.parse import quote

from cartfill.domain.layouts import CatalogLayout, OrderLayout, Row, as_options, says

_COLUMNS = {
    "item_id": "variantsku sku",
    "price": "variantprice price",
    "name": "title",
    "category": "type",
    "taxonomy": "productcategory",
    "group_id": "handle urlhandle",
    "image_url": "imagesrc productimageurl",
    "variant_image": "variantimage variantimageurl",
    "variant_id": "variantid",
    "product_id": "id",
    "tags": "tags",
    "cost": "costperitem variantcost",
    "in_stock": "variantinventoryqty inventoryquantity",
    "tracker": "variantinventorytracker inventorytracker",
    "policy": "variantinventorypolicy continuesellingwhenoutofstock",
    "status": "status",
    "published": "published publishedononlinestore",
    "gift_card": "giftcard",
    "goes_with": "complementaryproducts",
    **{f"option_name_{number}": f"option{number}name" for number in (1, 2, 3)},
    **{f"option_{number}": f"option{number}value" for number in (1, 2, 3)},
}


def _items(rows: list[Row]) -> Iterator[Row]:
    """A product's details stand on its first row, and a row may hold only a further picture."""
    products: dict[str, Row] = {}
    for row in rows:
        product = products.setdefault(row.get("group_id", row["row"]), row)
        if not {"item_id", "price", "option_1"} & row.keys():
            continue
        options = [row[field] for field in ("option_1", "option_2", "option_3") if field in row]
        variant = " / ".join(option for option in options if option != "Default Title")
        name = " - ".join(filter(None, (product.get("name"), variant)))
        is_hidden = (
            says(product, "status", "draft", "archived", "unlisted")
            or says(product, "published", "false")
            or says(product, "gift_card", "true")
        )
        is_tracked = "tracker" in row or "no_tracker_column" in row
        is_counted = is_tracked and not says(row, "policy", "continue", "true")
        stock = row.get("in_stock", "") if is_counted else "true"
        named = ((product.get(f"option_name_{at}"), row.get(f"option_{at}")) for at in (1, 2, 3))
        yield row | {
            **as_options(named if variant else ()),
            "goes_with": product.get("goes_with", "").replace(";", ","),
            "item_id": row.get("item_id", name),
            "name": name,
            "product_name": product.get("name", ""),
            "category": product.get("category") or product.get("taxonomy", ""),
            "tags": product.get("tags", ""),
            "product_id": product.get("product_id", ""),
            "image_url": row.get("variant_image") or product.get("image_url", ""),
            "url": f"/products/{quote(row['group_id'])}" if "group_id" in row else "",
            "in_stock": "false" if is_hidden else stock,
            "max_quantity": stock if is_counted else "0",
            "needs_choice": "false",
        }


ORDER_LAYOUTS = (
    OrderLayout(
        name="Shopify",
        signs="name lineitemquantity lineitemname",
        columns={
            "order_id": "name",
            "item_id": "lineitemsku",
            "name": "lineitemname",
            "quantity": "lineitemquantity",
            "unit_price": "lineitemprice",
            "ordered_at": "createdat paidat",
            "status": "financialstatus",
            "line_status": "lineitemfulfillmentstatus",
            "cancelled_at": "cancelledat",
            "customer": "email",
            "currency": "currency",
            "is_shipped": "lineitemrequiresshipping",
        },
    ),
)
CATALOG_LAYOUTS = tuple(
    CatalogLayout(
        name="Shopify",
        signs=signs,
        columns=_COLUMNS,
        items=_items,
        merges_repeats=True,
    )
    for signs in ("handle variantprice", "urlhandle title")
)
