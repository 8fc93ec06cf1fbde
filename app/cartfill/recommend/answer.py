"""From a request to its reply."""

import os

import numpy as np

from cartfill.catalog import Item
from cartfill.recommend.evidence import EVIDENCE, find_evidence
from cartfill.recommend.goal import Goal, find_goal, read_cart
from cartfill.recommend.reply import Bundle, Note, Reply, Suggestion
from cartfill.recommend.request import CartRequest
from cartfill.recommend.selection import Pick, Selection, TopUp
from cartfill.recommend.snapshot import Snapshot

_NOTES = {
    "fewer_items": "No more eligible items fit.",
    "nothing_closes": "Nothing closes the gap within max_overshoot; `partial` narrows it.",
    "no_known_items": "The cart holds nothing that the model knows, so these are best sellers.",
    "promotion_inactive": "The promotion has not started, or has ended.",
    "sample_shop": "This model is of the invented sample shop, and not of your orders.",
}


def answer(snapshot: Snapshot, request: CartRequest, request_id: str | None = None) -> Reply:
    request.check_limits(snapshot.settings.limits)
    lines = read_cart(request, snapshot)
    goal = find_goal(request, lines, snapshot)
    selection = Selection(snapshot, request, lines, goal)
    items, bundles, top_ups = selection.items(), selection.bundles(), selection.top_ups()
    is_stuck = bool(goal.gap) and not (items or bundles or top_ups)
    partial = selection.partial() if is_stuck else []

    rows = [row for row, _ in items + partial] + [row for pick in bundles for row, _ in pick.units]
    writer, text = _Writer(snapshot, goal, selection, rows), snapshot.currency.text
    holds = {
        "fewer_items": len(items) < request.top_n,
        "nothing_closes": is_stuck,
        "no_known_items": not len(selection.cart),
        "promotion_inactive": goal.standing and not goal.promotion,
        "sample_shop": snapshot.model.manifest.is_sample,
    }
    return {
        "request_id": request_id or os.urandom(8).hex(),
        "model_version": snapshot.model.manifest.version,
        "currency": snapshot.currency.code,
        "subtotal": None if goal.subtotal is None else text(goal.subtotal),
        "gap": None if goal.gap is None else text(goal.gap),
        "max_overshoot": text(goal.room) if goal.gap else None,
        "promotion": goal.standing,
        "items": [writer.single(row, score) for row, score in items],
        "bundles": [writer.bundle(pick) for pick in bundles],
        "top_ups": [writer.top_up(top_up) for top_up in top_ups],
        "partial": [writer.single(row, score) for row, score in partial],
        "unknown_items": list(dict.fromkeys(line.item.item_id for line in lines if line.row < 0)),
        "notes": [Note(code=code, message=_NOTES[code]) for code in holds if holds[code]],
    }


class _Writer:
    def __init__(
        self, snapshot: Snapshot, goal: Goal, selection: Selection, rows: list[int]
    ) -> None:
        self._shelf, self._goal, self._selection = snapshot.shelf, goal, selection
        self._text, shelf = snapshot.currency.text, snapshot.shelf
        asked = np.array(rows, np.int64)
        found = find_evidence(
            shelf.tables, shelf.categories, shelf.twins, selection.cart_rows, asked
        )
        self._evidence = dict(zip(rows, found.tolist(), strict=True))

    def single(self, row: int, score: float) -> Suggestion:
        item, price, gap = self._shelf.items[row], self._shelf.prices.item(row), self._goal.gap
        suggestion = self._described(item, price, score, *self._evidence[row])
        if row in self._selection.pins:
            suggestion.update({"evidence": "pinned", "because": None, "because_name": None})
        if gap and (beyond := self._selection.prices.item(row) - gap) >= 0:
            suggestion["overshoot"] = self._text(beyond)
        elif gap:
            suggestion["remaining"] = self._text(-beyond)
        if self._goal.promotion and price >= 0:
            suggestion["extra_cost"] = self._text(self._goal.extra_cost([(item, price, 1)]))
        return suggestion

    def bundle(self, pick: Pick) -> Bundle:
        parts, units, total = [], [], 0
        for row, quantity in pick.units:
            item, price = self._shelf.items[row], self._shelf.prices.item(row)
            parts.append(self._described(item, price, pick.score, *self._evidence[row]))
            parts[-1]["quantity"] = quantity
            units.append((item, price, quantity))
            total += self._selection.prices.item(row) * quantity
        bundle: Bundle = {
            "items": parts,
            "total": self._text(total),
            "overshoot": self._text(total - (self._goal.gap or 0)),
            "score": parts[0]["score"],
        }
        if self._goal.promotion:
            bundle["extra_cost"] = self._text(self._goal.extra_cost(units))
        return bundle

    def top_up(self, top_up: TopUp) -> Suggestion:
        (item, _, _, price), quantity, score = top_up
        total = self._goal.counts_as(item, price) * quantity
        suggestion = self._described(item, price, score, 0, -1)
        suggestion["quantity"], suggestion["total"] = quantity, self._text(total)
        suggestion["overshoot"] = self._text(total - (self._goal.gap or 0))
        if self._goal.promotion:
            suggestion["extra_cost"] = self._text(self._goal.extra_cost([(item, price, quantity)]))
        return suggestion

    def _described(
        self, item: Item, price: int, score: float, kind: int, source: int
    ) -> Suggestion:
        because = self._shelf.items[source] if source >= 0 else None
        suggestion: Suggestion = {
            "item_id": item.item_id,
            "name": item.name,
            "price": self._text(price) if price >= 0 else None,
            "estimated": item.estimated,
            "score": int(score * 1e7) / 1e7 or score,
            "overshoot": None,
            "evidence": EVIDENCE[kind],
            "because": because.item_id if because else None,
            "because_name": because.name if because else None,
            "image_url": item.image_url,
            "url": item.url,
            "variant_id": item.variant_id,
        }
        if self._goal.promotion:
            counted = self._goal.counts_as(item, price)
            suggestion["counts_as"] = self._text(counted) if price >= 0 else None
        return suggestion
