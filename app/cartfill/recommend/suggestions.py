"""Writing what was selected as entries of the reply."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from cartfill.recommend.query import Query
from cartfill.recommend.schemas import Bundle, Suggestion
from cartfill.recommend.selection.explanations import EVIDENCE, find_evidence
from cartfill.recommend.selection.lists import ChosenBundle, Ranked, TopUp
from cartfill.recommend.snapshot import Snapshot

_MOST_ENTRIES_KEPT = 10_000


class SuggestionWriter:
    def __init__(self, snapshot: Snapshot, query: Query, rows: list[int]) -> None:
        index = self._index = snapshot.catalog_index
        self._target, self._query = query.target, query
        self._text, self._counted = snapshot.currency.text, query.scorer.eligible.arrays.prices
        asked = np.array(rows, np.int64)
        found = find_evidence(
            query.scorer.prepared.held_tables,
            query.scorer.prepared.held_pairs,
            index.categories,
            index.proxies,
            query.cart_rows,
            query.history.items,
            asked,
        )
        self._evidence = dict(zip(rows, found.tolist(), strict=True))

    def singles(self, ranked: Ranked) -> list[Suggestion]:
        target, pins, suggestions = self._target, self._query.pins, []
        for row, score in ranked:
            suggestions.append(suggestion := self._described(row, score))
            if pins and row in pins:
                suggestion.update({"evidence": "pinned", "because": None, "because_name": None})
            if gap := target.gap:
                counts = target.scaled(counted := self._counted.item(row))
                if counted >= self._query.windows[0].low:
                    suggestion["overshoot"] = self._text(counts - gap)
                else:
                    suggestion["remaining"] = self._text(max(gap - counts, 1))
            if target.promotion and (price := self._index.prices.item(row)) >= 0:
                cost = target.extra_cost([(self._index.items[row], price, 1)])
                suggestion["extra_cost"] = self._text(cost)
        return suggestions

    def bundle(self, chosen: ChosenBundle) -> Bundle:
        index, parts, total = self._index, [], 0
        for row, quantity in chosen.units:
            parts.append(self._described(row, chosen.score))
            parts[-1]["quantity"] = quantity
            total += self._counted.item(row) * quantity
        total = self._target.scaled(total)
        bundle: Bundle = {
            "items": parts,
            "total": self._text(total),
            "overshoot": self._text(total - (self._target.gap or 0)),
            "score": parts[0]["score"],
        }
        if self._target.promotion:
            units = [(index.items[row], index.prices.item(row), n) for row, n in chosen.units]
            bundle["extra_cost"] = self._text(self._target.extra_cost(units))
        return bundle

    def top_up(self, top_up: TopUp) -> Suggestion:
        (item, row, _, price, _), quantity, score = top_up
        total = self._target.counts_as(item, price) * quantity
        suggestion = self._described(row, score)
        suggestion.update({"evidence": None, "because": None, "because_name": None})
        suggestion["price"] = self._text(price)
        suggestion["quantity"], suggestion["total"] = quantity, self._text(total)
        suggestion["overshoot"] = self._text(total - (self._target.gap or 0))
        if self._target.promotion:
            # The line's price is the shop's own, which needs no factor.
            target = replace(self._target, factor=Fraction(1))
            suggestion["counts_as"] = self._text(total // quantity)
            suggestion["extra_cost"] = self._text(target.extra_cost([(item, price, quantity)]))
        return suggestion

    def _described(self, row: int, score: float) -> Suggestion:
        index, kept = self._index, self._index.entries
        suggestion = (kept.get(row) or self._entry(row)).copy()
        suggestion["score"] = int(score * 1e7) / 1e7 or score
        kind, source = self._evidence.get(row, (0, -1))
        suggestion["evidence"] = EVIDENCE[kind]
        if source >= 0:
            because = kept.get(source) or self._entry(source)
            suggestion["because"], suggestion["because_name"] = because["item_id"], because["name"]
        if self._target.promotion:
            price = index.prices.item(row)
            counted = self._target.scaled(self._target.counts_as(index.items[row], price))
            suggestion["counts_as"] = self._text(counted) if price >= 0 else None
        return suggestion

    def _entry(self, row: int) -> Suggestion:
        """The part of an item's entry that is the same for every cart."""
        item, price, kept = (
            self._index.items[row],
            self._index.prices.item(row),
            self._index.entries,
        )
        if len(kept) >= _MOST_ENTRIES_KEPT:
            kept.clear()
        entry: Suggestion = {
            "item_id": item.item_id,
            "name": item.name,
            "price": self._text(price) if price >= 0 else None,
            "estimated": item.estimated,
            "score": 0,
            "overshoot": None,
            "evidence": None,
            "because": None,
            "because_name": None,
            "image_url": item.image_url,
            "url": item.url,
            "variant_id": item.variant_id,
            "needs_choice": item.needs_choice,
        }
        kept[row] = entry
        return entry
