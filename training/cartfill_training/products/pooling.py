"""The rows of a model: one for each product, and also for what has never sold."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.recommend.inventory.tfidf import word_hashes
from cartfill_training.interactions import Interactions

_MOST_UNSOLD = 50_000


class Pooling:
    """A product's row has the id of one of its variants, its lead, and stands for them all."""

    def __init__(
        self, sold: Interactions, catalog: Iterable[Item], has_prior: bool, kept: Sequence[str] = ()
    ) -> None:
        """`kept` are the rows of a model that is being extended."""
        self.sold, self.catalog = sold, {item.item_id: item for item in catalog}
        orders = np.bincount(sold.items, minlength=len(sold.item_ids))
        by_sales = [sold.item_ids[row] for row in np.argsort(-orders, kind="stable")]
        unsold = self._unsold(has_prior)
        self._leads: dict[str | None, str] = {}
        for item in map(self.item, [*kept, *by_sales, *unsold]):
            if item.is_variant:
                self._leads.setdefault(item.group_id, item.item_id)
        rows = list(dict.fromkeys([*kept, *map(self.lead_of, [*sold.item_ids, *unsold])]))
        self.history = self.by_product(sold, rows)
        self.products = {item_id: self._product(self.item(item_id)) for item_id in rows}

    def item(self, item_id: str) -> Item:
        return self.catalog.get(item_id) or Item(item_id)

    def lead_of(self, item_id: str) -> str:
        item = self.item(item_id)
        return self._leads.get(item.group_id, item_id) if item.is_variant else item_id

    def by_product(self, orders: Interactions, rows: Sequence[str]) -> Interactions:
        if not self._leads:
            return orders if orders.item_ids == rows else orders.on_items(rows)
        return (
            replace(orders, item_ids=list(map(self.lead_of, orders.item_ids)))
            .on_items(rows)
            .merged()
        )

    def row_of_any_id(self, rows: Sequence[str]) -> dict[str, int]:
        """By all that a merchant's link may name."""
        row_of, found = {item_id: row for row, item_id in enumerate(rows)}, {}
        for field in ("product_id", "group_id", "item_id"):
            for item in self.catalog.values():
                if (name := getattr(item, field)) and (
                    row := row_of.get(self.lead_of(item.item_id))
                ) is not None:
                    found[name] = found[f"id:{name}"] = row
        return found

    def _unsold(self, has_prior: bool) -> list[str]:
        """In a large shop, an item with a word of a sold one borrows that one's score, and needs no row."""
        sold = set(self.sold.item_ids)
        unsold = [it for it in listed(self.catalog.values()) if it.item_id not in sold]
        if unsold and not has_prior:
            known = {word for it in map(self.item, sold) for word in word_hashes(it.name, None)}
            unsold = [it for it in unsold if known.isdisjoint(word_hashes(it.name, None))]
        return [item.item_id for item in unsold[:_MOST_UNSOLD]]

    @staticmethod
    def _product(lead: Item) -> Item:
        """Without its variant's part of the name."""
        if not (lead.is_variant and lead.name):
            return lead
        product, _, variant = lead.name.rpartition(" - ")
        is_suffix = product and any(value in variant for value in lead.options.values())
        return lead._replace(name=product) if is_suffix else lead


def listed(catalog: Iterable[Item]) -> list[Item]:
    """What the shop sells, in stock or not."""
    return sorted(
        item
        for item in catalog
        if item.withdrawal in (None, "sold_out") and (item.available or item.withdrawal)
    )


def catalog_digest(catalog: Iterable[Item]) -> str:
    """Of what a model learns from the catalog. Prices and stock are read live."""
    learnt = [
        (it.item_id, it.name, it.category, it.group_id, it.options, it.goes_with)
        for it in listed(catalog)
    ]
    return sha256(repr(learnt).encode()).hexdigest()[:16]
