"""What a caller asks and gets. Money is decimal text in major units; what is unknown is null."""

from typing import Annotated, Literal, NotRequired, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from cartfill.domain.catalog import ItemId
from cartfill.domain.experiments import Placement
from cartfill.domain.money import Amount, CountryCode, CurrencyCode, Rate
from cartfill.domain.orders import VisitorId
from cartfill.errors import RequestError
from cartfill.settings.serving import LimitSettings

LARGEST_BUNDLE = 8


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class CartLine(_Strict):
    item_id: ItemId
    quantity: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    unit_price: Amount | None = None
    """What the shop's cart charges for a unit. It overrides the catalog's price."""
    total: Amount | None = None
    """What the whole line counts for, after the shop's discounts. It overrides both."""
    variant_id: ItemId | None = None
    """The platform's id. Where the catalog knows it, it says which item this is."""


class CartRequest(_Strict):
    """Send at most one of `gap`, `threshold` and `promotion`."""

    cart: Annotated[list[CartLine], Field(fail_fast=True)]
    top_n: Annotated[int, Field(ge=1)] = 10
    """The most entries in `items`, `top_ups` and `partial`."""
    gap: Amount | None = None
    """The amount still to spend."""
    threshold: Amount | None = None
    """The amount to reach. The gap is what the subtotal lacks."""
    promotion: ItemId | None = None
    """The id of a promotion in the settings."""
    price_factor: Annotated[float, Field(ge=0.01, le=10)] = 1
    """How much of a suggestion's price counts: 0.8 under a 20% coupon."""
    max_overshoot: Amount | None = None
    """Unset: the larger of half the gap and the median price of a sold line."""
    exclude: Annotated[list[ItemId], Field(fail_fast=True)] = Field(default_factory=list)
    """Items not to suggest."""
    top_bundles: Annotated[int, Field(ge=0, le=10)] = 3
    max_bundle_size: Annotated[int, Field(ge=2, le=LARGEST_BUNDLE)] = 4
    """The most units in a bundle."""
    max_quantity: Annotated[int, Field(ge=1, le=LARGEST_BUNDLE)] = 1
    """The most units of one item in a bundle."""
    top_picks: Annotated[int, Field(ge=0, le=100)] = 0
    """The most entries in `picks`, one list across all kinds of suggestion."""
    min_chance: Annotated[float, Field(ge=0, le=1)] | None = None
    """Less likely entries are not picked. Unset: a floor that suits the shop."""
    choices: bool = False
    """A list holds one entry for each product, with its variants to choose from."""
    top_swaps: Annotated[int, Field(ge=0, le=10)] = 0
    """The most entries in `swaps`: a line of the cart for a larger pack or a named up-sell."""
    country: CountryCode | None = None
    currency: CurrencyCode | None = None
    """Of every amount in the request and its reply. Unset: the country's market's, else the store's."""
    rate: Rate | None = None
    """Units of `currency` for one of the store's. Unset: the market's."""
    placement: Placement = "cart"
    """Where the suggestions will be shown."""
    customer_id: ItemId | None = None
    """Who is asking. Over HTTP it needs the shop key."""
    customer_token: Annotated[str, Field(max_length=400)] | None = None
    """Who is asking, as signed by the shop for a browser."""
    visitor_id: VisitorId | None = None
    """A random id of the browser. It enrols in the experiment, and lets events point to the reply."""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.gap is not None) + (self.threshold is not None) + (self.promotion is not None) > 1:
            raise ValueError("send at most one of `gap`, `threshold` and `promotion`")
        return self

    def check_limits(self, limits: LimitSettings) -> None:
        if len(self.cart) > limits.cart_lines:
            raise RequestError("cart", f"has more than {limits.cart_lines} lines")
        if len(self.exclude) > limits.exclude:
            raise RequestError("exclude", f"has more than {limits.exclude} ids")
        if self.top_n > limits.top_n:
            raise RequestError("top_n", f"must be at most {limits.top_n}")


Evidence = Literal[
    "bought_together", "inferred", "similar", "popular", "pinned", "bought_before", "paired"
]
ListName = Literal["items", "bundles", "top_ups", "swaps", "partial"]


class Choice(TypedDict):
    item_id: str
    variant_id: str | None
    options: dict[str, str]
    price: str | None
    estimated: bool
    image_url: str | None
    needs_choice: bool


class SuggestedItem(TypedDict):
    item_id: str
    name: str | None
    price: str | None
    estimated: bool
    score: float
    overshoot: str | None
    evidence: Evidence | None
    because: str | None
    because_name: str | None
    image_url: str | None
    url: str | None
    variant_id: str | None
    needs_choice: bool
    quantity: NotRequired[int]
    total: NotRequired[str]
    remaining: NotRequired[str]
    counts_as: NotRequired[str | None]
    extra_cost: NotRequired[str]
    options: NotRequired[dict[str, str]]
    choices: NotRequired[list[Choice]]


class Removal(TypedDict):
    item_id: str
    name: str | None
    variant_id: str | None
    quantity: int


class Swap(TypedDict):
    remove: Removal
    add: SuggestedItem
    total: str
    overshoot: str
    score: float


class Bundle(TypedDict):
    items: list[SuggestedItem]
    total: str
    overshoot: str
    score: float
    extra_cost: NotRequired[str]


class RewardReply(TypedDict):
    threshold: str
    save: str | None
    free_shipping: bool
    label: str | None


class PromotionReply(TypedDict):
    id: str
    kind: str
    active: bool
    ends_in: float | None
    counted: str | None
    earned: RewardReply | None
    next: RewardReply | None


class Pick(TypedDict):
    list: ListName
    index: int
    chance: float


class Note(TypedDict):
    code: str
    message: str


class Reply(TypedDict):
    request_id: str
    model_version: str
    currency: str | None
    subtotal: str | None
    gap: str | None
    max_overshoot: str | None
    promotion: PromotionReply | None
    items: list[SuggestedItem]
    bundles: list[Bundle]
    top_ups: list[SuggestedItem]
    partial: list[SuggestedItem]
    unknown_items: list[str]
    notes: list[Note]
    swaps: NotRequired[list[Swap]]
    picks: NotRequired[list[Pick]]
    variant: NotRequired[Literal["holdout", "cartfill"]]
    reply_id: NotRequired[str]
