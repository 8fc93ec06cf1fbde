"""Which suggestions were shown, added, and kept in the order.

This is no lift: it also counts what shoppers would have bought anyway.
"""

from collections import Counter, defaultdict
from typing import Any

import sqlalchemy as sa

from cartfill.recommend.kinds import KINDS
from cartfill.results.events import GAP_SIZES, PLACEMENTS
from cartfill.results.outcomes import is_sale
from cartfill.results.rewards import ItemLookup, is_same_product
from cartfill.settings import Settings
from cartfill.store.activity import events, orders
from cartfill.store.catalog import Catalog
from cartfill.store.orders import ORDER_COLUMNS, logged_order

STEPS = ("shown", "clicked", "added", "kept")
BREAKDOWNS = {
    "item": "Item",
    "kind": "Kind of suggestion",
    "reason": "Reason",
    "gap": "Size of gap",
    "placement": "Placement",
}
_KEYS = (
    events.c.item_id,
    events.c.kind,
    events.c.reason,
    events.c.gap,
    sa.func.coalesce(events.c.placement, sa.literal_column("'cart'")),
)
_ITEMS_LISTED = 200
_KEPT_WITHIN = 7 * 86_400
# The shop's clock and ours may differ, and an event may be sent as the page closes.
_SLACK = 300


def read_attribution(
    connection: sa.Connection, catalog: Catalog, since: float, settings: Settings
) -> dict[str, Any]:
    counts: dict[str, dict[Any, Counter[str]]] = {name: defaultdict(Counter) for name in BREAKDOWNS}

    def count(keys: Any, step: str, times: int) -> None:
        for name, key in zip(BREAKDOWNS, keys, strict=True):
            counts[name][key][step] += times

    grouped = sa.select(*_KEYS, events.c.action, sa.func.count()).where(events.c.at >= since)
    if connection.dialect.name == "sqlite":
        # Sorting the events takes most of the time.
        connection.exec_driver_sql("PRAGMA threads = 2")
    for *keys, action, times in connection.execute(grouped.group_by(*_KEYS, events.c.action)):
        count(keys, action, times)
    items = ItemLookup(catalog)
    followed = sa.select(*_KEYS, *ORDER_COLUMNS, events.c.number).where(
        events.c.action == "added",
        events.c.at >= since,
        events.c.visitor == orders.c.visitor,
        orders.c.ordered_at >= since - _SLACK,
        (orders.c.ordered_at - events.c.at).between(-_SLACK, _KEPT_WITHIN),
    )
    credited: set[object] = set()
    for row in connection.execute(followed.order_by(orders.c.ordered_at, events.c.at.desc())):
        item_id, order = row[0], logged_order(row[len(_KEYS) : -1])
        added = items.of(item_id, None)
        is_kept = any(
            is_same_product(added, items.of(it.item_id, it.variant_id)) for it in order.lines
        )
        # One addition is kept in one order, and one line is owed to one addition.
        both = {(order.source, order.order_id, item_id), (order.visitor, row.number)}
        if is_kept and is_sale(order, settings) and credited.isdisjoint(both):
            credited |= both
            count(row[: len(_KEYS)], "kept", 1)

    def ranked(name: str) -> list[tuple[Any, Counter[str]]]:
        by_use = sorted(counts[name].items(), key=lambda it: [-it[1][step] for step in STEPS[::-1]])
        return sorted(counts[name].items()) if name == "gap" else by_use[:_ITEMS_LISTED]

    named = catalog.find(item_id for item_id, _ in ranked("item"))
    titles: dict[str, Any] = {
        "item": lambda key: (named[key].name if key in named else None) or key,
        "kind": lambda key: KINDS[key].title,
        "reason": lambda key: (key or "none given").replace("_", " ").capitalize(),
        "placement": PLACEMENTS.get,
        "gap": GAP_SIZES.__getitem__,
    }
    total = sum(counts["kind"].values(), Counter[str]())
    found: dict[str, Any] = {"total": {step: total[step] for step in STEPS}}
    return found | {
        name: [
            {"key": key, "name": titles[name](key)} | {step: steps[step] for step in STEPS}
            for key, steps in ranked(name)
        ]
        for name in BREAKDOWNS
    }
