"""Writing what was selected as entries of the reply."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from cartfill.domain.catalog import ANY_ITEM, Item
from cartfill.kernels.evidence import EVIDENCE, find_evidence
from cartfill.recommend.query import Query
from cartfill.recommend.schemas import Choice, SuggestedItem
from cartfill.recommend.selection.suggestion import Suggestion, Units
from cartfill.recommend.snapshot import Snapshot

_MOST_ENTRIES_KEPT = 10_000


class Writer:
    """What the kinds of suggestion share in writing their entries."""

    def __init__(self, snapshot: Snapshot, query: Query, suggestions: Iterable[Suggestion]) -> None:
        index = self._index = snapshot.catalog_index
        self.query, self.target, self.text = query, query.target, query.prices.currency.text
        self.gap, prepared = query.target.gap or 0, query.scorer.prepared
        self._is_abroad, self._has_choices = not query.prices.is_home, query.request.choices
        rows = [row for suggestion in suggestions for row, _ in suggestion.adds]
        variants, cart, scored = snapshot.variants, query.cart_rows, np.array(rows, np.int64)
        if variants:  # The model knows a product by its lead.
            cart, scored = (
                variants.leads[cart].astype(np.int64),
                variants.leads[scored].astype(np.int64),
            )
        found = find_evidence(
            prepared.tables_handle,
            prepared.pairs_handle,
            index.categories,
            variants.proxies,
            cart,
            query.history.items,
            scored,
        )
        evidence = [(EVIDENCE[kind], source) for kind, source in found.tolist()]
        if prepared.links or variants:
            evidence = _by_variant_and_link(
                evidence,
                scored.tolist(),
                dict(zip(cart.tolist(), query.cart_rows.tolist(), strict=True)),
                prepared.links,
            )
        self._evidence = dict(zip(rows, evidence, strict=True))

    def single(self, suggestion: Suggestion) -> SuggestedItem:
        row, query = suggestion.adds[0][0], self.query
        low, high, _ = query.windows[0]
        is_partial = suggestion.amount < low
        entry = self.item(row, suggestion.score, (1, low - 1) if is_partial else (low, high))
        if query.pins and row in query.pins:
            entry.update({"evidence": "pinned", "because": None, "because_name": None})
        if gap := self.gap:
            counts = self.target.scaled(suggestion.amount)
            if is_partial:
                entry["remaining"] = self.text(max(gap - counts, 1))
            else:
                entry["overshoot"] = self.text(counts - gap)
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

    def item(self, row: int, score: float, window: tuple[int, int] | None = None) -> SuggestedItem:
        """Its choices are the variants that count for an amount in `window`, or else for as much as it."""
        kept = self._index.entries
        entry = (kept.get(row) or self._entry(row)).copy()
        entry["score"] = int(score * 1e7) / 1e7 or score
        entry["evidence"], source = self._evidence.get(row, (None, -1))
        if self._is_abroad:
            self._put_in_market(entry, row)
        if self._has_choices:
            self._add_choices(entry, row, window)
        if source >= 0:
            because = kept.get(source) or self._entry(source)
            entry["because"], entry["because_name"] = because["item_id"], because["name"]
        if self.target.promotion:
            price = self.query.prices.listed(row)
            counted = self.target.scaled(self.target.counts_as(self._scoped_item(row), price))
            entry["counts_as"] = self.text(counted) if price >= 0 else None
        return entry

    def _put_in_market(self, entry: SuggestedItem | Choice, row: int) -> None:
        prices = self.query.prices
        entry["price"] = self.text(price) if (price := prices.listed(row)) >= 0 else None
        entry["estimated"] = prices.is_converted(row) or (
            entry["estimated"] and price == self._index.prices.item(row)
        )

    def _add_choices(self, entry: SuggestedItem, row: int, window: tuple[int, int] | None) -> None:
        query, rows = self.query, self.query.variants.of_product(row)
        if len(rows) > 1:
            counted = dict(zip(rows, query.prices.counted(np.array(rows)).tolist(), strict=True))
            low, high = window or (counted[row], counted[row])
            is_offered, barred = query.scorer.eligible.is_offered.item, self._barred
            rows = sorted(
                it
                for it in rows
                if it == row or (low <= counted[it] <= high and is_offered(it) and it not in barred)
            )
        entry["choices"] = choices = list(map(self._choice, rows))
        entry["options"] = choices[rows.index(row)]["options"]
        if query.sizing and not all(
            map(query.sizing.is_told.item, query.variants.sizes[row].tolist())
        ):
            entry["needs_choice"] = True

    @cached_property
    def _barred(self) -> set[int]:
        return set(self.query.barred.tolist())

    def _choice(self, row: int) -> Choice:
        kept = self._index.choices
        if not (choice := kept.get(row)):
            item, price = self._index.items[row], self._index.prices.item(row)
            if len(kept) >= _MOST_ENTRIES_KEPT:
                kept.clear()
            choice = kept[row] = Choice(
                item_id=item.item_id,
                variant_id=item.variant_id,
                options=dict(item.options),
                price=self._index.currency.text(price) if price >= 0 else None,
                estimated=item.estimated,
                image_url=item.image_url,
                needs_choice=item.needs_choice,
            )
        choice = choice.copy()
        if self._is_abroad:
            self._put_in_market(choice, row)
        return choice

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
            "price": self._index.currency.text(price) if price >= 0 else None,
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


def _by_variant_and_link(
    evidence: list[tuple[Any, int]], leads: list[int], variant_of: dict[int, int], links: set[Any]
) -> list[tuple[Any, int]]:
    """`variant_of` gives the cart's own row for each of its leads."""
    found = []
    for (name, source), lead in zip(evidence, leads, strict=True):
        if links and name not in ("bought_together", "bought_before"):
            name, source = next(
                (("paired", it) for it in variant_of if (it, lead) in links), (name, source)
            )
        found.append((name, variant_of.get(source, -1)))
    return found
