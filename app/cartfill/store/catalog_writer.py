"""Changing catalog entries in memory: which statement reaches which item."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from decimal import Decimal
from operator import attrgetter
from typing import Any

from cartfill.domain.catalog import DerivedItem, Item, ItemUpdate, Product, merged
from cartfill.store.entry import Entry

_values_of = attrgetter(*(field.name for field in fields(Entry)))


class CatalogWriter:
    """Changes to some entries, in memory until the transaction ends."""

    def __init__(self, entries: Iterable[Entry], revision: int) -> None:
        self.revision = revision
        self._entries = {entry.item_id: entry for entry in entries}
        self._before: dict[str, tuple[Any, ...]] = {}

    def patch(self, updates: Sequence[ItemUpdate]) -> list[str]:
        """Returns the ids that are new to the store."""
        named = dict.fromkeys(update.item_id for update in updates)
        added = [item_id for item_id in named if item_id not in self._entries]
        for update in updates:
            self._edited(update.item_id).patch(update)
        return added

    def import_items(self, updates: Sequence[ItemUpdate], complete: bool, read_at: float) -> int:
        """Take a file that was read at `read_at`. Returns the number of items changed."""
        absent = self._entries.keys() - {update.item_id for update in updates} if complete else ()
        changed = sum(self._edited(it.item_id).take_import(it, read_at) for it in updates)
        return changed + sum(self._edited(item_id).leave_import(read_at) for item_id in absent)

    def take_product(self, product: Product) -> None:
        """A variant keeps the item that it has, so that a new name or SKU loses no history."""
        variant_ids = {variant.variant_id for variant in product.variants}
        own = [
            entry
            for entry in self._entries.values()
            if entry.product_id == product.product_id or entry.variant_id in variant_ids
        ]
        if own and all(product.changed_at < (entry.changed_at or 0) for entry in own):
            return  # A late state must not bring a variant that has gone since.
        if not (own or product.variants or self._has_variant(product.product_id)):
            # A deletion may overtake the news of its product, so it leaves a trace.
            own = [self._edited(f"id:{product.product_id}")]
            own[0].stated = own[0].stated | {"product_id": product.product_id}
        item_of = {variant: it.item_id for it in own for variant in it.item().variant_ids}
        variants_of: dict[str, list[ItemUpdate]] = {}
        for variant in () if self._is_translation(product, bool(own)) else product.variants:
            if not (product.is_whole or variant.name or variant.variant_id in item_of):
                continue  # It is new, and too little is known of it.
            item_id = item_of.get(variant.variant_id or "", variant.item_id)
            holder = self._entries.get(item_id)
            if holder and holder not in own and holder.product_id and not holder.gone:
                item_id = f"id:{variant.variant_id}"
            variants_of.setdefault(item_id, []).append(
                variant.model_copy(update={"item_id": item_id})
            )
        for item_id, variants in variants_of.items():
            entry = self._edited(item_id)
            if product.is_whole or not entry.stated.get("other_variant_ids"):
                update = merged(variants, product.name) if variants[1:] else variants[0]
                entry.take_from_shop(update, product.changed_at)
        for entry in own if product.is_whole else ():
            if entry.item_id not in variants_of:
                self.withdraw(entry.item_id, product.changed_at)

    def derive(self, sold: Sequence[DerivedItem], *, offer: bool) -> None:
        """Record what all of the orders tell. With `offer`, being sold lists an item."""
        for item_id in self._entries.keys() - {item.item_id for item in sold}:
            entry = self._edited(item_id)
            entry.retired, entry.is_charge = True, None
        for item in sold:
            self._edited(item.item_id).derive(item, offer)

    def mark_charges(self, item_ids: Iterable[str]) -> None:
        """A shop's catalog may list its checkout add-ons as products."""
        for item_id in self._entries.keys() & item_ids:
            self._edited(item_id).is_charge = True

    def take_market_prices(self, market: str, prices: Mapping[str, Decimal | None]) -> None:
        """By variant id. None for what is not sold there."""
        for entry in self._entries.values():
            if entry.variant_id and entry.variant_id in prices:
                price, item = prices[entry.variant_id], entry.item()
                own = {
                    name: it
                    for name, it in {**item.prices, market: price}.items()
                    if it is not None
                }
                closed = sorted({*item.not_sold_in, market} - own.keys())
                update = ItemUpdate(item_id=entry.item_id, prices=own, not_sold_in=closed)
                self._edited(entry.item_id).patch(update)

    def withdraw(self, item_id: str, changed_at: float) -> None:
        self._edited(item_id).take_from_shop(None, changed_at)

    def forget(self, item_ids: Iterable[str]) -> None:
        """The rows stay, blank, so that running workers see the items go."""
        for item_id in self._entries.keys() & item_ids:
            self._edited(item_id)
            self._entries[item_id] = Entry(item_id)

    def is_derived(self) -> bool:
        return any(entry.derived for entry in self._entries.values())

    def items(self) -> list[Item]:
        return [entry.item() for entry in self._entries.values()]

    def changed_entries(self) -> Iterator[Entry]:
        """One gets the new revision only if a reader would see a difference."""
        for item_id, before in self._before.items():
            entry = self._entries[item_id]
            if not entry.revision or entry.item() != Entry(*before).item():
                entry.revision = self.revision
            if _values_of(entry) != before:
                yield entry

    def _is_translation(self, product: Product, is_known: bool) -> bool:
        """Of a product's copies in several languages, one stands for all. They share their SKUs."""
        if product.translations is None:
            return False
        copies = set(product.translations)
        for variant in product.variants:
            holder = self._entries.get(variant.item_id)
            has_sku = variant.item_id != variant.name
            if holder and has_sku and not is_known and holder.item().price == variant.price:
                copies.add(holder.product_id or "")
        others = (it.product_id for it in self._entries.values() if not it.gone)
        held = (copies - {"", product.product_id}).intersection(others)
        return any(not is_known or int(other or 0) < int(product.product_id) for other in held)

    def _has_variant(self, variant_id: str) -> bool:
        return any(entry.variant_id == variant_id for entry in self._entries.values())

    def _edited(self, item_id: str) -> Entry:
        if item_id not in self._entries:
            self._entries[item_id] = Entry(item_id)
        self._before.setdefault(item_id, _values_of(self._entries[item_id]))
        return self._entries[item_id]
