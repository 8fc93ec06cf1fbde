"""What an unsaved change would do to recent real carts."""

from typing import Any

from cartfill.console.context import Console
from cartfill.recommend.answer import answer
from cartfill.recommend.recommender import request_of
from cartfill.recommend.reply.explain import unmatched_in
from cartfill.recommend.snapshot import Snapshot

_CARTS, _SHOWN, _SUGGESTIONS, _LINES = 40, 6, 3, 6


def preview(console: Console, kind: str, name: str, value: Any) -> dict[str, Any]:
    before = console.snapshot
    # It is shown as it will be while it runs.
    undated = (
        {key: it for key, it in value.items() if key not in ("starts_at", "ends_at")}
        if isinstance(value, dict)
        else value
    )
    after = before.with_merchandising(
        console.store.merchandising.applied_to(console.settings, {(kind, name): undated})
    )
    index = before.catalog_index
    starts, rows = index.tables.basket_starts[-_CARTS - 1 :].tolist(), index.tables.basket_items
    carts = [
        [index.items[row] for row in rows[start:stop][:_LINES].tolist() if index.prices[row] >= 0]
        for start, stop in zip(starts[-2::-1], starts[:0:-1], strict=True)
    ]

    def shown(snapshot: Snapshot, cart: list[str]) -> list[str]:
        target = {"promotion": name} if kind == "promotion" and name in snapshot.promotions else {}
        reply: Any = answer(
            snapshot, request_of(cart, {"top_n": _SUGGESTIONS, "top_bundles": 1, **target})
        )
        entries = [*reply["items"], *reply["bundles"], *reply["partial"]][:_SUGGESTIONS]
        names = [
            " + ".join(it["name"] or it["item_id"] for it in each.get("items", [each]))
            for each in entries
        ]
        if progress := reply["promotion"]:
            gap = f"{reply['gap']} to go" if progress["next"] else "Earned"
            return [gap if progress["active"] else "Not running now", *names]
        return names

    compared = [
        {"cart": [it.name or it.item_id for it in cart]}
        | {
            side: shown(it, [item.item_id for item in cart])
            for side, it in (("before", before), ("after", after))
        }
        for cart in carts
    ]
    changed = [cart for cart in compared if cart["before"] != cart["after"]]
    problems = [problem for owner, problem in unmatched_in(after) if owner == name]
    return {
        "carts": len(compared),
        "changed": len(changed),
        "examples": changed[:_SHOWN],
        "problems": problems,
    }
