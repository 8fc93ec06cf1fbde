"""Finding the items that the widget could not add to a cart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from cartfill.domain.catalog import Item

Platform = Literal["shopify", "woocommerce", "plain"]


def find_problems(catalog: Sequence[Item], platform: Platform | None) -> Iterator[tuple[str, str]]:
    """Yields an item's id and its problem."""
    items = [item for item in catalog if item.available]
    spellings = Counter(item.item_id.casefold() for item in catalog if item.available or item.price)
    variants = Counter(item.variant_id for item in items)
    for item in items:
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
