"""A randomised holdout: which visitors see no suggestions."""

from functools import lru_cache
from hashlib import blake2b
from typing import Annotated, Literal

from pydantic import Field

from cartfill.domain.money import Amount
from cartfill.domain.section import Section

Variant = Literal["holdout", "cartfill"]
Placement = Literal["cart", "drawer", "product"]
VARIANTS: tuple[Variant, Variant] = ("holdout", "cartfill")


class Experiment(Section):
    name: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    """Turns the experiment on. A change to this or the next four starts a new one."""
    holdout: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of visitors that is held out. A half gives an answer soonest."""
    window_hours: Annotated[float, Field(gt=0, le=24 * 90)] = 168
    """For how long after a visitor's first request their orders count."""
    holdout_sees: Literal["nothing", "progress", "bestsellers"] = "nothing"
    """With `progress` or `bestsellers`, the lift is what the suggestions add to that."""
    placements: tuple[Placement, ...] = ()
    """Those that it tests. The others look the same in both variants, and enrol nobody. Empty: all."""
    promotion: str | None = None
    """The reward that orders are judged by. Unset: the only promotion, else free shipping as charged."""
    shipping_cost: Amount | None = None
    """What a free shipment costs you. Unset: the promotion's `save`, else what others paid."""

    @property
    def id(self) -> str:
        design = (self.name, self.holdout, float(self.window_hours), self.holdout_sees)
        return _digest(*design, *sorted(self.placements))

    def tests(self, placement: Placement) -> bool:
        return bool(self.name) and (not self.placements or placement in self.placements)

    def variant_of(self, visitor_id: str) -> Variant:
        digest = blake2b(f"{self.id}{visitor_id}".encode(), digest_size=8).digest()
        return VARIANTS[int.from_bytes(digest) >= self.holdout * 2**64]


@lru_cache
def _digest(*terms: object) -> str:
    return blake2b("|".join(map(str, terms)).encode(), digest_size=8).hexdigest()
