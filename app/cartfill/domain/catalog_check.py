"""Finding the items that the widget could not add to a cart as they are, or match with its lines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from html import unescape
from typing import Literal

from cartfill.domain.catalog import Item

Storefront = Literal["shopify", "woocommerce", "plain"]


def find_problems(
    catalog: Sequence[Item], platform: Storefront | None
) -> Iterator[tuple[str, str]]:
    """Yields an item's id and its problem."""
    items = [item for item in catalog if item.available]
    spellings = Counter(item.item_id.casefold() for item in catalog if item.available or item.price)
    variants = Counter(item.variant_id for item in items)
    groups = {item.group_id for item in items}
    for item in catalog:
        if item.item_id in groups and item.estimated and item.group_id != item.item_id:
            yield item.item_id, "orders name this parent product, and not its variants' ids"
    for item in items:
        if unescape(item.item_id) != item.item_id:
            yield item.item_id, "its id has an HTML entity; import the catalog again"
        if item.needs_choice:
            yield item.item_id, "the shopper must first choose options or a plan, on its page"
        if item.max_quantity == 1:
            yield item.item_id, "a cart can hold only one: sold individually, or the last in stock"
        if item.estimated and platform != "plain":
            yield item.item_id, "its price is from past orders; the shop states none"
        if spellings[item.item_id.casefold()] > 1:
            yield item.item_id, "another id differs from it only by letter case"
        if not item.price:
            yield item.item_id, "no price"
        # The Shopify adapter can find a variant through its product's page.
        has_page = platform == "shopify" and "/products/" in (item.url or "")
        if platform == "plain" or (has_page and not item.variant_id):
            continue
        if not item.variant_id:
            yield item.item_id, "no variant_id (the platform's id)"
        elif variants[item.variant_id] > 1:
            yield item.item_id, "another item has the same variant_id"
        elif platform and not item.variant_id.isdecimal():
            yield item.item_id, "its variant_id is not a number"
