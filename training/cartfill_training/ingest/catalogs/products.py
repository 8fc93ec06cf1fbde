"""How each platform's rows state a product's variants and stock, turned into a row for each item."""

import re
from collections.abc import Iterator
from html import unescape
from urllib.parse import quote

Row = dict[str, str]
"""The cells that are not empty, by field, and the row's number under `row`."""

ATTRIBUTES = range(1, 7)


def listed(text: str) -> list[str]:
    r"""The entries of a cell such as `Pots\, pans, Gifts`."""
    entries = (entry.replace("\\,", ",").strip() for entry in re.split(r"(?<!\\),", text))
    return list(dict.fromkeys(filter(None, entries)))


def _is(row: Row, field: str, *values: str) -> bool:
    return row.get(field, "").casefold() in values


def _count(row: Row, field: str) -> int:
    return len(re.split(r"(?<!\\),", row[field])) if field in row else 0


def _with_categories(text: str) -> Row:
    first, *others = listed(unescape(text)) or [""]
    # A lone comma is an empty list, where an empty cell would leave the old one standing.
    rest = ",".join(other.replace(",", "\\,") for other in others) or ","
    return {"category": first, "other_categories": rest if first else ""}


def shopify(rows: list[Row]) -> Iterator[Row]:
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
            _is(product, "status", "draft", "archived", "unlisted")
            or _is(product, "published", "false")
            or _is(product, "gift_card", "true")
        )
        is_tracked = "tracker" in row or "no_tracker_column" in row
        is_counted = is_tracked and not _is(row, "policy", "continue", "true")
        stock = row.get("in_stock", "") if is_counted else "true"
        yield row | {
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


def woocommerce(rows: list[Row]) -> Iterator[Row]:
    """A variable product cannot be bought; its variations can, and inherit from it."""
    products = [row for row in rows if "variation" not in row.get("type", "")]
    parents = {row["item_id"]: row for row in products if "item_id" in row}
    for prefix in ("id:", ""):
        parents = {
            prefix + row["variant_id"]: row for row in products if "variant_id" in row
        } | parents
    for row in rows:
        kind = row.get("type", "")
        if kind.startswith(("variable", "grouped", "external")):
            continue
        group = "" if row.get("group_id") == "0" else row.get("group_id", "")
        parent = parents.get(group, {})
        values = [row.get(f"value_{at}", "") for at in ATTRIBUTES if f"attribute_{at}" in row]
        chosen = ", ".join(filter(None, values)) or row.get("options", "")
        # The API names a variation by its options alone.
        name = row.get("name", "") if row.get("name") != chosen else ""
        name = name or " - ".join(filter(None, (parent.get("name"), chosen)))
        # The API shows a variation that has no SKU with its parent's.
        sku = "" if row.get("item_id") == parent.get("item_id") else row.get("item_id", "")
        is_hidden = any(
            _is(part, "published", "0", "-1", "2", "false", "draft", "pending", "private", "future")
            or _is(part, "visibility", "hidden")
            or "password" in part
            for part in (row, parent)
        ) or _is(row, "purchasable", "false")
        is_single = any(_is(part, "sold_individually", "1", "true") for part in (row, parent))
        stock = parent.get("stock", "") if _is(row, "stock", "parent") else row.get("stock", "")
        has_backorders = _is(row, "backorders", "1", "yes", "notify")
        # An attribute with no value is "Any": the shopper chooses it. A subscription has its terms.
        is_any = not all(values) or _count(row, "options") < _count(parent, "options")
        needs_choice = ("variation" in kind and is_any) or "subscription" in kind
        yield row | {
            **_with_categories(row.get("category") or parent.get("category", "")),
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


def magento(rows: list[Row]) -> Iterator[Row]:
    """A configurable product lists its children. A store view's row only overrides texts."""
    rows = [row for row in rows if "store_view" not in row]
    parents = {
        sku: row
        for row in rows
        for sku in re.findall(r"(?:^|\|)sku=([^,|]+)", row.get("children", ""))
    }
    for row in rows:
        if _is(row, "type", "configurable", "grouped", "bundle", "giftcard"):
            continue
        parent = parents.get(row.get("item_id", ""), {})
        is_hidden = _is(parent or row, "visibility", "not visible individually") or any(
            _is(part, "published", "0", "2") for part in (row, parent)
        )
        # Every path starts at the store's root category.
        paths = listed(row.get("category") or parent.get("category", ""))
        categories = ",".join(path.partition("/")[2].replace(",", "\\,") for path in paths)
        yield row | {
            **_with_categories(categories),
            "name": unescape(row.get("name", "")),
            "group_id": parent.get("item_id", ""),
            "in_stock": "false" if is_hidden else row.get("in_stock", ""),
            "date_order": "month_first",
        }


def prestashop(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        stock = "false" if _is(row, "published", "0") else row.get("in_stock", "")
        yield row | _with_categories(row.get("category", "")) | {"in_stock": stock}


def merchant(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        starts, _, ends = row.get("sale_period", "").partition("/")
        category = row.get("category") or row.get("taxonomy", "")
        yield row | {"sale_starts": starts, "sale_ends": ends, "category": category}


def plain(rows: list[Row]) -> Iterator[Row]:
    has_ids = any("item_id" in row for row in rows)
    return (row if has_ids else row | {"item_id": row.get("name", "")} for row in rows)
