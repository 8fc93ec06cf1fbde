"""What the shop sells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, get_origin

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, create_model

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
    "charge": "It is a fee or a checkout add-on, and no product.",
    "unlisted": "It was sold once, but the catalog does not list it.",
}


class Stated(NamedTuple):
    """It marks a field of `Item` that a shop may state, and says what is accepted for it."""

    accepted: Any
    description: str | None = None


_Count = Annotated[int, Field(ge=0, le=10**9)]
_Options = Annotated[dict[Text, Text], Field(max_length=20)]
_Prices = Annotated[dict[Text, Amount], Field(max_length=500)]


class Item(NamedTuple):
    """Something that goes into a cart. `ItemUpdate` and the store take their fields from here."""

    item_id: str
    price: Annotated[Decimal | None, Stated(Amount)] = None
    estimated: bool = False
    """The price was derived from orders; the shop never stated one."""
    available: bool = False
    name: Annotated[str | None, Stated(Text)] = None
    category: Annotated[str | None, Stated(Text)] = None
    group_id: Annotated[str | None, Stated(Text, "Shared by the variants of one product.")] = None
    image_url: Annotated[str | None, Stated(Text)] = None
    url: Annotated[str | None, Stated(Text)] = None
    variant_id: Annotated[
        str | None, Stated(Text, "The platform's id of what goes into a cart.")
    ] = None
    other_variant_ids: Annotated[
        tuple[str, ...], Stated(Texts, "Those of the other variants that share this `item_id`.")
    ] = ()
    product_id: Annotated[
        str | None, Stated(Text, "The platform's id of the product that the variant belongs to.")
    ] = None
    other_categories: Annotated[tuple[str, ...], Stated(Texts)] = ()
    tags: Annotated[tuple[str, ...], Stated(Texts)] = ()
    cost: Annotated[
        Decimal | None, Stated(Amount, "What a unit costs the shop. It is never in a reply.")
    ] = None
    needs_choice: Annotated[
        bool, Stated(bool, "The shopper must choose a size or the like before it can be added.")
    ] = False
    max_quantity: Annotated[
        int, Stated(_Count, "The most units that a cart may hold. 0 for no limit.")
    ] = 0
    withdrawal: str | None = None
    """Why it is not available: a key of `WITHDRAWALS`."""
    options: Annotated[Mapping[str, str], Stated(_Options, 'Such as `{"Size": "32"}`.')] = {}
    goes_with: Annotated[
        tuple[str, ...], Stated(Texts, "Ids of items or products that the merchant pairs with it.")
    ] = ()
    upgrades: Annotated[
        tuple[str, ...],
        Stated(Texts, "Ids of items or products that the merchant offers in its place."),
    ] = ()
    total_sales: Annotated[int, Stated(_Count, "The units that the shop says it has sold.")] = 0
    prices: Annotated[
        Mapping[str, str], Stated(_Prices, "Its own price in each of some markets.")
    ] = {}
    not_sold_in: Annotated[
        tuple[str, ...], Stated(Texts, "The markets where it is not offered.")
    ] = ()

    def __hash__(self) -> int:
        return hash(self.item_id)

    @property
    def variant_ids(self) -> tuple[str, ...]:
        return (self.variant_id, *self.other_variant_ids) if self.variant_id else ()

    @property
    def is_variant(self) -> bool:
        """It is learnt and ranked together with the other variants of its product."""
        return bool(self.group_id and self.options)

    @property
    def categories(self) -> tuple[str, ...]:
        return (self.category, *self.other_categories) if self.category else self.other_categories


ANY_ITEM = Item("")
"""It stands in where no field of an item is read."""


STATED: dict[str, Stated] = {
    name: hint.__metadata__[0]
    for name, hint in Item.__annotations__.items()
    if get_origin(hint) is Annotated
}
AMOUNTS = [name for name, stated in STATED.items() if stated.accepted is Amount]


class _Update(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    item_id: ItemId
    in_stock: bool | None = None


if TYPE_CHECKING:

    class ItemUpdate(_Update):
        def __init__(self, **fields: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...

else:
    ItemUpdate = create_model(
        "ItemUpdate",
        __base__=_Update,
        __doc__="What the shop states about an item. A field left out, or null, stays as it is.",
        **{
            name: (it.accepted | None, Field(None, description=it.description))
            for name, it in STATED.items()
        },
    )


class Product(NamedTuple):
    """A product's state, from the shop's API or a webhook."""

    product_id: str
    changed_at: float
    """By the shop's clock. An earlier state never replaces a later one."""
    variants: Sequence[ItemUpdate] = ()
    is_whole: bool = True
    """It has no other variants."""
    name: str | None = None
    translations: Sequence[str] | None = None
    """The ids of this product in other languages. None on a platform that has no such copies."""


class DerivedItem(NamedTuple):
    """What the orders tell about an item."""

    item_id: str
    price: Decimal | None
    name: str | None
    category: str | None
    retired: bool
    variant: dict[str, Any] | None = None
    """The `group_id` and `options` that its name shows."""


def merged(variants: Sequence[ItemUpdate], product_name: str | None) -> ItemUpdate:
    """One item for variants that share an id. The shopper chooses, and none costs less than this."""
    on_offer = [variant for variant in variants if variant.in_stock is not False] or variants
    cheapest = min(on_offer, key=lambda variant: variant.price or Decimal("Infinity"))
    others = {variant.variant_id for variant in variants} - {cheapest.variant_id}
    changes: dict[str, Any] = {
        "name": product_name or cheapest.name,
        "other_variant_ids": sorted(filter(None, others)),
        "needs_choice": True,
        "options": {},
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
