"""What is kept of a visitor's first reply. It comes before any effect of ours, in both variants."""

from typing import Any, NamedTuple

from cartfill.recommend.kinds import picked_items
from cartfill.recommend.schemas import CartRequest, Reply
from cartfill.recommend.snapshot import Snapshot

_LEADING_PICKS, _LEADING_ITEMS, _MOST_IDS = 4, 3, 32


class FirstReply(NamedTuple):
    first_cart: float | None = None
    """Its subtotal, in the store's currency."""
    leading: dict[str, list[str]] | None = None
    """The `items` of its leading entries, and those of their products' variants that were `in_cart`."""
    market: str | None = None


def first_reply(snapshot: Snapshot, request: CartRequest, reply: Reply) -> FirstReply:
    index, place = snapshot.catalog_index, snapshot.markets.place_of(request)
    picks = reply.get("picks", ())[:_LEADING_PICKS]
    picked: list[Any] = [item for pick in picks for item in picked_items(reply, pick)]
    leading = [item["item_id"] for item in picked or reply["items"][:_LEADING_ITEMS]][:_MOST_IDS]
    rows = {index.row(item_id) for item_id in leading}
    groups = {index.groups.item(row) for row in rows} - {-1}
    cart = (index.row(line.item_id, line.variant_id) for line in request.cart)
    in_cart = [
        index.items[row].item_id
        for row in cart
        if row in rows or (row >= 0 and index.groups.item(row) in groups)
    ]
    subtotal = (
        float(reply["subtotal"]) / float(place.rate) if reply["subtotal"] and place.rate else None
    )
    return FirstReply(subtotal, {"items": leading, "in_cart": in_cart[:_MOST_IDS]}, place.market)
