"""Writing what was selected as entries of the reply."""

from collections.abc import Iterable

import numpy as np

from cartfill.domain.catalog import ANY_ITEM, Item
from cartfill.kernels.evidence import EVIDENCE, find_evidence
from cartfill.recommend.query import Query
from cartfill.recommend.schemas import SuggestedItem
from cartfill.recommend.selection.suggestion import Suggestion, Units
from cartfill.recommend.snapshot import Snapshot

_MOST_ENTRIES_KEPT = 10_000


class Writer:
    """What the kinds of suggestion share in writing their entries."""

    def __init__(self, snapshot: Snapshot, query: Query, suggestions: Iterable[Suggestion]) -> None:
        index = self._index = snapshot.catalog_index
        self.query, self.target, self.text = query, query.target, query.prices.currency.text
        self.gap, prepared = query.target.gap or 0, query.scorer.prepared
        rows = [row for suggestion in suggestions for row, _ in suggestion.adds]
        found = find_evidence(
            prepared.tables_handle,
            prepared.pairs_handle,
            index.categories,
            index.proxies,
            query.cart_rows,
            query.history.items,
            np.array(rows, np.int64),
        )
        self._evidence = dict(zip(rows, found.tolist(), strict=True))

    def single(self, suggestion: Suggestion) -> SuggestedItem:
        row, query = suggestion.adds[0][0], self.query
        entry = self.item(row, suggestion.score)
        if query.pins and row in query.pins:
            entry.update({"evidence": "pinned", "because": None, "because_name": None})
        if gap := self.gap:
            counts = self.target.scaled(suggestion.amount)
            if suggestion.amount >= query.windows[0].low:
                entry["overshoot"] = self.text(counts - gap)
            else:
                entry["remaining"] = self.text(max(gap - counts, 1))
        if self.target.promotion and entry["price"] is not None:
            entry["extra_cost"] = self.extra_cost(suggestion.adds)
        return entry

    def extra_cost(self, units: Units) -> str:
        promotion, paid, added = self.target.promotion, 0, 0
        assert promotion
        for row, quantity in units:
            item, price = self._scoped_item(row), self.query.prices.listed(row)
            paid += promotion.pays(item, price) * quantity
            added += promotion.counts_as(item, price) * quantity
        return self.text(
            self.target.extra_cost(self.target.scaled(paid), self.target.scaled(added))
        )

    def _scoped_item(self, row: int) -> Item:
        """Unpacking an item takes time, and only a promotion's scopes and discounts read it."""
        promotion = self.target.promotion
        return self._index.items[row] if promotion and promotion.reads_items else ANY_ITEM

    def item(self, row: int, score: float) -> SuggestedItem:
        kept = self._index.entries
        entry = (kept.get(row) or self._entry(row)).copy()
        entry["score"] = int(score * 1e7) / 1e7 or score
        kind, source = self._evidence.get(row, (0, -1))
        entry["evidence"] = EVIDENCE[kind]
        if source >= 0:
            because = kept.get(source) or self._entry(source)
            entry["because"], entry["because_name"] = because["item_id"], because["name"]
        if self.target.promotion:
            price = self.query.prices.listed(row)
            counted = self.target.scaled(self.target.counts_as(self._scoped_item(row), price))
            entry["counts_as"] = self.text(counted) if price >= 0 else None
        return entry

    def _entry(self, row: int) -> SuggestedItem:
        """The part of an item's entry that is the same for every cart."""
        item, price, kept = (
            self._index.items[row],
            self._index.prices.item(row),
            self._index.entries,
        )
        if len(kept) >= _MOST_ENTRIES_KEPT:
            kept.clear()
        entry: SuggestedItem = {
            "item_id": item.item_id,
            "name": item.name,
            "price": self.text(price) if price >= 0 else None,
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
