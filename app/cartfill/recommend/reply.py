"""What a caller gets. Money is decimal text in major units, and what is unknown is null."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

Evidence = Literal["bought_together", "inferred", "similar", "popular", "pinned"]


class Suggestion(TypedDict):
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
    quantity: NotRequired[int]
    total: NotRequired[str]
    remaining: NotRequired[str]
    counts_as: NotRequired[str | None]
    extra_cost: NotRequired[str]


class Bundle(TypedDict):
    items: list[Suggestion]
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
    active: bool
    counted: str | None
    earned: RewardReply | None
    next: RewardReply | None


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
    items: list[Suggestion]
    bundles: list[Bundle]
    top_ups: list[Suggestion]
    partial: list[Suggestion]
    unknown_items: list[str]
    notes: list[Note]
