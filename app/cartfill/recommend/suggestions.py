"""Writing what was selected as entries of the reply."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.recommend.query import Query
from cartfill.recommend.schemas import Bundle, Suggestion
from cartfill.recommend.selection.explanations import EVIDENCE, find_evidence
from cartfill.recommend.selection.lists import ChosenBundle, TopUp
from cartfill.recommend.snapshot import Snapshot


class SuggestionWriter:
    def __init__(self, snapshot: Snapshot, query: Query, rows: list[int]) -> None:
        index = self._index = snapshot.catalog_index
        self._target, self._query = query.target, query
        self._text, self._counted = snapshot.currency.text, query.scorer.eligible.arrays.prices
        asked = np.array(rows, np.int64)
        found = find_evidence(
            index.tables,
            query.scorer.prepared.pairs,
            index.categories,
            index.proxies,
            query.cart_rows,
            query.history.items,
            asked,
        )
        self._evidence = dict(zip(rows, found.tolist(), strict=True))

    def single(self, row: int, score: float) -> Suggestion:
        item, price, gap = self._index.items[row], self._index.prices.item(row), self._target.gap
        suggestion = self._described(item, price, score, *self._evidence[row])
        counts = self._target.scaled(self._counted.item(row))
        if row in self._query.pins:
            suggestion.update({"evidence": "pinned", "because": None, "because_name": None})
        if gap and self._counted.item(row) >= self._query.windows[0].low:
            suggestion["overshoot"] = self._text(counts - gap)
        elif gap:
            suggestion["remaining"] = self._text(max(gap - counts, 1))
        if self._target.promotion and price >= 0:
            suggestion["extra_cost"] = self._text(self._target.extra_cost([(item, price, 1)]))
        return suggestion

    def bundle(self, chosen: ChosenBundle) -> Bundle:
        parts, units, total = [], [], 0
        for row, quantity in chosen.units:
            item, price = self._index.items[row], self._index.prices.item(row)
            parts.append(self._described(item, price, chosen.score, *self._evidence[row]))
            parts[-1]["quantity"] = quantity
            units.append((item, price, quantity))
            total += self._counted.item(row) * quantity
        total = self._target.scaled(total)
        bundle: Bundle = {
            "items": parts,
            "total": self._text(total),
            "overshoot": self._text(total - (self._target.gap or 0)),
            "score": parts[0]["score"],
        }
        if self._target.promotion:
            bundle["extra_cost"] = self._text(self._target.extra_cost(units))
        return bundle

    def top_up(self, top_up: TopUp) -> Suggestion:
        (item, _, _, price, _), quantity, score = top_up
        total = self._target.counts_as(item, price) * quantity
        suggestion = self._described(item, price, score, 0, -1)
        suggestion["quantity"], suggestion["total"] = quantity, self._text(total)
        suggestion["overshoot"] = self._text(total - (self._target.gap or 0))
        if self._target.promotion:
            # The line's price is the shop's own, which needs no factor.
            target = replace(self._target, factor=Fraction(1))
            suggestion["counts_as"] = self._text(total // quantity)
            suggestion["extra_cost"] = self._text(target.extra_cost([(item, price, quantity)]))
        return suggestion

    def _described(
        self, item: Item, price: int, score: float, kind: int, source: int
    ) -> Suggestion:
        because = self._index.items[source] if source >= 0 else None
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
            "needs_choice": item.needs_choice,
        }
        if self._target.promotion:
            counted = self._target.scaled(self._target.counts_as(item, price))
            suggestion["counts_as"] = self._text(counted) if price >= 0 else None
        return suggestion
