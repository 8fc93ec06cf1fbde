"""How each platform's rows state a product's variants and stock, turned into a row for each item."""

import re
from collections.abc import Iterator
from html import unescape

from cartfill.domain.layouts import Row, as_options, joined, listed, says, with_categories

OPTIONS = range(1, 7)
_FEED_OPTIONS = ("size", "color", "material", "pattern")
_WIX_MEDIA = "https://static.wixstatic.com/media/"


def magento(rows: list[Row]) -> Iterator[Row]:
    """A configurable product lists its children, with their options."""
    rows = _without_store_views(rows)
    parents, options = {}, {}
    for row in rows:
        for sku, rest in re.findall(r"(?:^|\|)sku=([^,|]+)([^|]*)", row.get("children", "")):
            named = re.findall(r",([^=,]+)=([^,]*)", rest)
            parents[sku], options[sku] = row, as_options((it.capitalize(), of) for it, of in named)
    for row in rows:
        if says(row, "type", "configurable", "grouped", "bundle", "giftcard"):
            continue
        parent = parents.get(row.get("item_id", ""), {})
        is_hidden = says(parent or row, "visibility", "not visible individually") or any(
            says(part, "published", "0", "2") for part in (row, parent)
        )
        # Every path starts at the store's root category.
        paths = listed(row.get("category") or parent.get("category", ""))
        categories = joined(path.partition("/")[2] for path in paths)
        yield row | {
            **with_categories(categories),
            **options.get(row.get("item_id", ""), {}),
            "name": unescape(row.get("name", "")),
            "group_id": parent.get("item_id", ""),
            "in_stock": "false" if is_hidden else row.get("in_stock", ""),
            "date_order": "month_first",
        }


def _without_store_views(rows: list[Row]) -> list[Row]:
    """Where an item has only store views' rows, each field is the first that they state."""
    own = [row for row in rows if "store_view" not in row]
    stated, of_views = {row.get("item_id") for row in own}, dict[str | None, Row]()
    for row in rows:
        if (sku := row.get("item_id")) not in stated:
            of_views[sku] = row | of_views.get(sku, {})
    return [*own, *of_views.values()]


def prestashop(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        stock = "false" if says(row, "published", "0") else row.get("in_stock", "")
        yield row | with_categories(row.get("category", "")) | {"in_stock": stock}


def merchant(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        starts, _, ends = row.get("sale_period", "").partition("/")
        category = row.get("category") or row.get("taxonomy", "")
        options = as_options((name.capitalize(), row.get(name)) for name in _FEED_OPTIONS)
        yield row | options | {"sale_starts": starts, "sale_ends": ends, "category": category}


def wix(rows: list[Row]) -> Iterator[Row]:
    """A product's row has the price and the discount. A variant's has a surcharge, or its own price."""
    products = {row.get("group_id"): row for row in rows if says(row, "type", "product")}
    varied = {row.get("group_id") for row in rows if says(row, "type", "variant")}
    # The newer layout has a row for each picture.
    pictures = {it.get("group_id"): it["image_url"] for it in reversed(rows) if "image_url" in it}
    for row in rows:
        handle, is_variant = row.get("group_id"), says(row, "type", "variant")
        product = products.get(handle, row)
        if not is_variant and (not says(row, "type", "product") or handle in varied):
            continue
        options = as_options(
            (product.get(f"option_name_{at}"), re.sub(r"^#\w+:", "", row.get(f"option_{at}", "")))
            for at in (OPTIONS if is_variant else ())
        )
        name = " - ".join(filter(None, (product.get("name"), " / ".join(options.values()))))
        is_hidden = any(says(part, "published", "false") for part in (row, product))
        picture = pictures.get(handle, "").split(";")[0]
        discount = "percent_off" if says(product, "discount_mode", "percent") else "amount_off"
        yield row | {
            **options,
            **with_categories(joined(product.get("category", "").split(";"))),
            "item_id": row.get("item_id", name),
            "name": name,
            "product_name": product.get("name", ""),
            "group_id": row.get("group_id", "") if is_variant else "",
            "price": row.get("price") or product.get("price", ""),
            discount: product.get("discount", ""),
            "image_url": picture if "/" in picture or not picture else _WIX_MEDIA + picture,
            "in_stock": "false" if is_hidden else row.get("in_stock", ""),
            "max_quantity": row.get("in_stock", ""),
            "needs_choice": str(not is_variant and "option_name_1" in row),
        }


def squarespace(rows: list[Row]) -> Iterator[Row]:
    """A product's details stand on its first row only."""
    product: Row = {}
    for row in rows:
        # Some files repeat the product's id on its variants' rows.
        if "name" in row or row.get("product_id") not in (None, product.get("product_id")):
            product = row
        options = as_options(
            (
                row.get(f"option_name_{at}") or product.get(f"option_name_{at}"),
                row.get(f"option_{at}"),
            )
            for at in OPTIONS
        )
        name = " - ".join(filter(None, (product.get("name"), " / ".join(options.values()))))
        is_hidden = says(product, "published", "no", "false") or says(product, "type", "gift_card")
        stock = "true" if says(row, "in_stock", "unlimited") else row.get("in_stock", "")
        paths = (path.strip("/") for path in listed(product.get("category", "")))
        page = [product.get("page", "").strip("/"), "p", product.get("url", "")]
        is_on_sale = says(row, "on_sale", "yes", "true")
        yield row | {
            **options,
            **with_categories(joined(paths)),
            "item_id": row.get("item_id", name),
            "name": name,
            "product_name": product.get("name", ""),
            "group_id": product.get("product_id") or product.get("url") or product.get("name", ""),
            "product_id": product.get("product_id", ""),
            "tags": product.get("tags", ""),
            "url": "/" + "/".join(page) if all(page) else "",
            "image_url": product.get("image_url", "").split(" ")[0],
            "sale_price": row.get("sale_price", "") if is_on_sale else "",
            "in_stock": "false" if is_hidden else stock,
            "max_quantity": stock,
        }
