"""An order, as a shop tells of it."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from cartfill.domain.catalog import ItemId, Text
from cartfill.domain.money import Amount, CountryCode, CurrencyCode, Rate

VisitorId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.:-]{1,64}$")]
Word = Annotated[str, StringConstraints(min_length=1, max_length=64)]
MOST_LINES = 5000
_MOST_YEARS_AHEAD = 2
CLOCK_SLACK = 86_400
"""In seconds. A time further ahead than this is a mistake, and no other time zone."""


def _plausible(moment: datetime) -> datetime:
    if not 1971 <= moment.year <= datetime.now(UTC).year + _MOST_YEARS_AHEAD:
        raise ValueError("is before 1971, or years in the future")
    return moment


Moment = Annotated[AwareDatetime, AfterValidator(_plausible)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class OrderLine(_Strict):
    item_id: ItemId
    quantity: Annotated[float, Field(ge=-1_000_000, le=1_000_000)] = 1
    """Negative for a return."""
    unit_price: Amount | None = None
    variant_id: ItemId | None = None
    """The platform's id. Where the catalog knows it, it says which item this is."""
    name: Text | None = None
    """The product's name."""


class Order(_Strict):
    """The state with the latest `updated_at` wins, and a cancellation wins a tie."""

    order_id: ItemId
    items: Annotated[list[OrderLine], Field(max_length=MOST_LINES, fail_fast=True)]
    source: Word | None = None
    """Such as `shopify` or `woocommerce`. Two sources may use the same order ids."""
    ordered_at: Moment | None = None
    updated_at: Moment | None = None
    status: Word | None = None
    customer_id: ItemId | None = None
    """Kept only as a keyed hash, and only while `customers.secret` is set."""
    visitor_id: VisitorId | None = None
    currency: CurrencyCode | None = None
    discount: Amount | None = None
    """Off the sum of the lines."""
    shipping: Amount | None = None
    """What the shopper paid for it."""
    refunded: Amount | None = None
    refunded_shipping: Amount | None = None
    """The part of `refunded` that was for shipping."""
    pickup: bool | None = None
    """Nothing was shipped, so it did not ship free."""
    country: CountryCode | None = None
    rate: Rate | None = None
    """Units of its currency for one of the store's."""


class LoggedLine(NamedTuple):
    item_id: str
    quantity: float
    unit_price: str | None
    variant_id: str | None
    name: str | None


class LoggedOrder(NamedTuple):
    source: str
    order_id: str
    ordered_at: float
    updated_at: float
    status: str | None
    lines: list[LoggedLine]
    customer: int | None
    visitor: str | None
    currency: str | None
    discount: str | None
    shipping: str | None
    refunded: str | None
    refunded_shipping: str | None
    pickup: bool | None
    rate: str | None
    country: str | None
    sequence: int

    @property
    def goods(self) -> Decimal:
        """The sum of the lines, less the discount."""
        amounts = (Decimal(it.unit_price or 0) * Decimal(str(it.quantity)) for it in self.lines)
        return max(sum(amounts, Decimal(0)) - Decimal(self.discount or 0), Decimal(0))

    @property
    def revenue(self) -> Decimal:
        """The goods, less what was paid back for them."""
        refunded, shipping = Decimal(self.refunded or 0), Decimal(self.shipping or 0)
        # With no word on it, a refund of just the shipping's amount is of the shipping.
        for_shipping = Decimal(self.refunded_shipping or (shipping if refunded == shipping else 0))
        return max(self.goods - max(refunded - for_shipping, Decimal(0)), Decimal(0))

    @property
    def state(self) -> str | None:
        """Its status, unless all of its money went back."""
        refunded = Decimal(self.refunded or 0)
        is_refunded = refunded and refunded >= self.goods + Decimal(self.shipping or 0)
        return "refunded" if is_refunded else self.status
