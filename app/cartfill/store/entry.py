"""All that the store knows of one item, and which statement about it wins."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from math import inf
from typing import Any

import orjson

from cartfill.domain.catalog import AMOUNTS, DerivedItem, Item, ItemUpdate, web_address

_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(AMOUNTS, Decimal),
    **{name: tuple for name, default in Item._field_defaults.items() if default == ()},
    **dict.fromkeys(("image_url", "url"), web_address),
}
"""From a stored value to an item's."""


@dataclass(slots=True)
class Entry:
    item_id: str
    stated: dict[str, Any] = field(default_factory=dict)
    """What the shop stated, by the names of `ItemUpdate`. It is replaced, and never changed."""
    listed: bool = False
    gone: bool = False
    """A complete import left it out."""
    stated_at: bytes | None = None
    """When each field was last stated, as JSON."""
    changed_at: float | None = None
    """The time of the newest state that the shop's API or a webhook gave."""
    imported: bytes | None = None
    """What imports said last, as JSON."""
    in_import: bool | None = None
    """Whether the last complete import held it."""
    # What the orders tell.
    sold_price: str | None = None
    sold_name: str | None = None
    sold_category: str | None = None
    sold_variant: dict[str, Any] | None = None
    derived: bool = False
    """Being sold has put it in the catalog."""
    retired: bool = False
    is_charge: bool | None = None
    revision: int = 0

    @property
    def product_id(self) -> str | None:
        return self.stated.get("product_id")

    @property
    def variant_id(self) -> str | None:
        return self.stated.get("variant_id")

    def item(self) -> Item:
        fields = {
            name: _READERS[name](it) if name in _READERS else it for name, it in self.stated.items()
        }
        withdrawal = self._withdrawal(fields.pop("in_stock", None))
        if "price" not in fields and self.sold_price:
            fields["price"], fields["estimated"] = Decimal(self.sold_price), True
        if self.sold_variant and not (fields.get("options") or fields.get("needs_choice")):
            fields = self.sold_variant | fields | {"options": self.sold_variant["options"]}
        fields.setdefault("name", self.sold_name)
        fields.setdefault("category", self.sold_category)
        return Item(self.item_id, available=not withdrawal, withdrawal=withdrawal, **fields)

    def _withdrawal(self, in_stock: bool | None) -> str | None:
        if self.gone:
            return "gone"
        if in_stock is False:
            return "sold_out"
        if self.is_charge:
            return "charge"
        if self.listed or (self.derived and not self.retired):
            return None
        return "retired" if self.derived else "unlisted"

    def patch(self, update: ItemUpdate, stated_at: float = inf) -> None:
        fields = _stated(update) | ({"gone": False} if update.in_stock else {})
        self._state(self._not_stated_since(fields, min(stated_at, time.time())))
        self.listed = True

    def take_from_shop(self, update: ItemUpdate | None, changed_at: float) -> None:
        """None for an item that the shop no longer has."""
        if changed_at >= (self.changed_at or 0):
            self.patch(update or ItemUpdate(item_id=self.item_id, in_stock=False), changed_at)
            self.changed_at, self.gone = changed_at, update is None

    def take_import(self, update: ItemUpdate, read_at: float) -> bool:
        """Take what differs from the previous import, so that a stale file undoes no live update.

        Returns whether anything did.
        """
        said, stated = orjson.loads(self.imported or b"{}"), _stated(update)
        fields = self._not_stated_since(stated | {"gone": False, "imported": True}, read_at)
        is_newest_import = fields.pop("imported", False)
        is_back = fields.pop("gone", None) is False and not self.in_import
        changed = {name: value for name, value in fields.items() if said.get(name) != value}
        self._state(changed)
        self.imported, self.listed = (
            orjson.dumps(said | (stated if is_newest_import else fields)),
            True,
        )
        if is_back:
            self.gone, self.in_import = False, True
        return bool(changed) or is_back

    def leave_import(self, read_at: float) -> bool:
        """Be absent from a complete import. Returns whether that withdraws the item."""
        # An item that only a live update has named may be newer than the file.
        is_due = self.in_import or (self.in_import is None and not self.listed)
        if self._not_stated_since({"gone": True}, read_at) and is_due:
            self.gone, self.in_import = True, False
            return True
        return False

    def derive(self, found: DerivedItem, offer: bool) -> None:
        self.is_charge = None
        self.sold_price = _stored(found.price) or self.sold_price
        if found.variant or found.name not in (None, self.sold_name):
            self.sold_variant = found.variant
        self.sold_name = found.name or self.sold_name
        self.sold_category = found.category or self.sold_category
        self.retired, self.derived = found.retired, self.derived or offer

    def _not_stated_since(self, fields: dict[str, Any], moment: float) -> dict[str, Any]:
        """Those of `fields` with no newer statement. They are noted as stated at `moment`."""
        times, now = orjson.loads(self.stated_at or b"{}"), time.time()
        # A time in the future means that the clock was set back.
        kept = {name: fields[name] for name in fields if not moment < times.get(name, 0) <= now}
        self.stated_at = orjson.dumps(times | dict.fromkeys(kept, moment))
        return kept

    def _state(self, fields: dict[str, Any]) -> None:
        self.gone = fields.pop("gone", self.gone)
        self.stated = self.stated | fields


def _stored(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _stored(each) for key, each in value.items()}
    return format(value.normalize(), "f") if isinstance(value, Decimal) else value


def _stated(update: ItemUpdate) -> dict[str, Any]:
    fields = vars(update).items()
    return {name: _stored(it) for name, it in fields if it is not None and name != "item_id"}
