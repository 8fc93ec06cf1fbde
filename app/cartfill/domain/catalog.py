"""What the shop sells."""

from decimal import Decimal
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, StringConstraints

from cartfill.domain.money import Amount

LONGEST_ID = 256
LONGEST_TEXT = 2000

ItemId = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_ID)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_TEXT)]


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


class ItemUpdate(BaseModel):
    """What the shop states about an item. A field left out, or null, stays as it is."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    item_id: ItemId
    price: Amount | None = None
    in_stock: bool | None = None
    name: Text | None = None
    category: Text | None = None
    group_id: Text | None = None
    image_url: Text | None = None
    url: Text | None = None
    variant_id: Text | None = None


class DerivedItem(NamedTuple):
    """What the orders tell about an item."""

    item_id: str
    price: Decimal | None
    name: str | None
    category: str | None
    retired: bool


def web_address(url: str | None) -> str | None:
    """The URL if it is http(s) or a path. A page may link to it; `javascript:` never passes."""
    return url if url and url.lower().startswith(("https://", "http://", "/")) else None
