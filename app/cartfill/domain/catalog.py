"""What the shop sells."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from cartfill.domain.money import Amount, Currency

LONGEST_ID = 256
LONGEST_TEXT = 2000

ItemId = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_ID)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_TEXT)]
Texts = Annotated[list[Text], Field(max_length=5000, fail_fast=True)]
WITHDRAWALS = {
    "gone": "It is no longer in the shop's catalog.",
    "sold_out": "It is sold out, or hidden in the shop.",
    "retired": "It has stopped selling, so it was retired.",
    "unlisted": "It was sold once, but the catalog does not list it.",
}


class Item(NamedTuple):
    item_id: str
    price: Decimal | None = None
    estimated: bool = False
    """The price was derived from orders; the shop never stated one."""
    available: bool = False
    name: str | None = None
    category: str | None = None
    group_id: str | None = None
    image_url: str | None = None
    url: str | None = None
    variant_id: str | None = None
    other_variant_ids: tuple[str, ...] = ()
    product_id: str | None = None
    other_categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    cost: Decimal | None = None
    needs_choice: bool = False
    max_quantity: int = 0
    withdrawal: str | None = None
    """Why it is not available: a key of `WITHDRAWALS`."""

    @property
    def variant_ids(self) -> tuple[str, ...]:
        return (self.variant_id, *self.other_variant_ids) if self.variant_id else ()

    @property
    def categories(self) -> tuple[str, ...]:
        return (self.category, *self.other_categories) if self.category else self.other_categories


ANY_ITEM = Item("")
"""It stands in where no field of an item is read."""


class ItemUpdate(BaseModel):
    """What the shop states about an item. A field left out, or null, stays as it is."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, use_attribute_docstrings=True
    )

    item_id: ItemId
    price: Amount | None = None
    in_stock: bool | None = None
    name: Text | None = None
    category: Text | None = None
    group_id: Text | None = None
    image_url: Text | None = None
    url: Text | None = None
    variant_id: Text | None = None
    """The platform's id of what goes into a cart."""
    other_variant_ids: Texts | None = None
    """Those of the other variants that share this `item_id`."""
    product_id: Text | None = None
    """The platform's id of the product that the variant belongs to."""
    other_categories: Texts | None = None
    tags: Texts | None = None
    cost: Amount | None = None
    """What a unit costs the shop. It is never in a reply."""
    needs_choice: bool | None = None
    """The shopper must choose a size or the like before it can be added."""
    max_quantity: Annotated[int, Field(ge=0, le=10**9)] | None = None
    """The most units that a cart may hold. 0 for no limit."""


class Product(NamedTuple):
    """A product's state, from the shop's API or a webhook."""

    product_id: str
    changed_at: float
    """By the shop's clock. An earlier state never replaces a later one."""
    variants: Sequence[ItemUpdate] = ()
    is_whole: bool = True
    """It has no other variants."""
    name: str | None = None


class DerivedItem(NamedTuple):
    """What the orders tell about an item."""

    item_id: str
    price: Decimal | None
    name: str | None
    category: str | None
    retired: bool


def merged(variants: Sequence[ItemUpdate], product_name: str | None) -> ItemUpdate:
    """One item for variants that share an id. The shopper chooses, and none costs less than this."""
    on_offer = [variant for variant in variants if variant.in_stock is not False] or variants
    cheapest = min(on_offer, key=lambda variant: variant.price or Decimal("Infinity"))
    others = {variant.variant_id for variant in variants} - {cheapest.variant_id}
    changes = {
        "name": product_name or cheapest.name,
        "other_variant_ids": sorted(filter(None, others)),
        "needs_choice": True,
    }
    return cheapest.model_copy(update=changes)


def web_address(url: str | None) -> str | None:
    """The URL if it is http(s) or a path. A page may link to it; `javascript:` never passes."""
    return url if url and url.lower().startswith(("https://", "http://", "/")) else None


def check_prices(updates: Iterable[ItemUpdate], currency: Currency) -> Iterator[tuple[int, str]]:
    """Yield the position and the fault of each price that the currency cannot express."""
    for position, update in enumerate(updates):
        try:
            if update.price is not None:
                currency.exact(update.price)
        except ValueError as error:
            yield position, str(error)
