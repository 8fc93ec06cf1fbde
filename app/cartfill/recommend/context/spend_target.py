"""A cart's amounts, and the gap that it has to close. All are in minor units."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.domain.promotions import Promotion, Reward
from cartfill.errors import RequestError
from cartfill.recommend.context.market import Place
from cartfill.recommend.schemas import CartRequest, PromotionReply, RewardReply
from cartfill.recommend.snapshot import Snapshot

_WHOLE = Fraction(1)


class Line(NamedTuple):
    item: Item
    row: int
    """-1 for an unknown item."""
    quantity: int
    price: int
    """Of a unit. Negative when unknown."""
    total: int | None = None
    """The shop's own, where it gave one."""


@dataclass(slots=True)
class SpendTarget:
    currency: Currency
    subtotal: int | None
    gap: int | None = None
    max_overshoot: int = 0
    """The overshoot allowed."""
    promotion: Promotion | None = None
    """Set only while it is active."""
    counted: int = 0
    progress: PromotionReply | None = None
    is_elsewhere: bool = False
    """The promotion runs, but not in this market."""
    factor: Fraction = _WHOLE
    """The share of an added item's price that the shop counts."""

    def window(self) -> tuple[int, int]:
        """The gap and the max_overshoot, in the catalog's prices."""
        gap = self.gap or 0
        if self.factor is _WHOLE or not gap:
            return gap, self.max_overshoot
        # One unit more, because the shop rounds its discount or tax.
        low = ceil((gap + 1) / self.factor)
        return low, max(floor((gap + self.max_overshoot) / self.factor) - low, 0)

    def scaled(self, amount: int) -> int:
        return amount if self.factor is _WHOLE else floor(amount * self.factor)

    def counts_as(self, item: Item, price: int) -> int:
        return self.promotion.counts_as(item, price) if self.promotion else price

    def unit_counts_as(self, line: Line) -> int:
        """A line with a `total` has had the shop's discounts already."""
        if not self.promotion:
            return line.price
        if line.total is None:
            return self.promotion.counts_as(line.item, line.price)
        return line.price * self.promotion.covers(line.item)

    def unit_pays(self, line: Line) -> int:
        if self.promotion and line.total is None:
            return self.promotion.pays(line.item, line.price)
        return line.price

    def extra_cost(self, paid: int, added: int) -> int:
        """What is paid for items that count for `added`, less the saving that they bring."""
        assert self.promotion
        before, _ = self.promotion.rewards_at(self.counted, self.currency)
        after, _ = self.promotion.rewards_at(self.counted + added, self.currency)
        return paid - _saving(after) + _saving(before)


def find_spend_target(
    request: CartRequest, lines: list[Line], snapshot: Snapshot, place: Place, median_price: int
) -> SpendTarget:
    currency = place.currency
    totals = [price * units if total is None else total for _, _, units, price, total in lines]
    target = SpendTarget(currency, sum(totals) if min(totals, default=0) >= 0 else None)
    if request.price_factor != 1:
        target.factor = Fraction(str(request.price_factor))
    if request.gap is not None:
        _require_prices("gap", snapshot)
        target.gap = minor_units(request.gap, "gap", currency)
    elif request.threshold is not None:
        _require_prices("threshold", snapshot)
        target.gap = max(
            minor_units(request.threshold, "threshold", currency) - _counted(target, lines), 0
        )
    elif request.promotion is not None:
        _follow_promotion(target, request.promotion, lines, snapshot, place)
    if request.max_overshoot is not None:
        target.max_overshoot = minor_units(request.max_overshoot, "max_overshoot", currency)
    elif target.gap:
        target.max_overshoot = max(target.gap // 2, median_price)
    return target


def _follow_promotion(
    target: SpendTarget, name: str, lines: list[Line], snapshot: Snapshot, place: Place
) -> None:
    promotion = snapshot.promotions.get(name)
    if promotion is None:
        hint = "" if snapshot.promotions else ", nor any other; was --config given?"
        raise RequestError("promotion", f"the settings name no such promotion{hint}")
    now = datetime.now(UTC)
    target.progress = {
        "id": name,
        "kind": promotion.kind,
        "active": False,
        "ends_in": None,
        "counted": None,
        "earned": None,
        "next": None,
    }
    if not promotion.is_active(now):
        return
    _require_prices("promotion", snapshot)
    if not (promotion := snapshot.terms[name].get(None if place.is_home else place.market or "")):
        target.is_elsewhere = True
        return
    target.promotion = promotion
    target.counted = _counted(target, lines)
    earned, coming = promotion.rewards_at(target.counted, target.currency)
    target.gap = coming.threshold - target.counted if coming else 0
    target.progress |= {
        "active": True,
        "ends_in": (promotion.ends_at - now).total_seconds() if promotion.ends_at else None,
        "counted": target.currency.text(target.counted),
        "earned": _described(earned, target.currency),
        "next": _described(coming, target.currency),
    }


def _counted(target: SpendTarget, lines: list[Line]) -> int:
    for place, line in enumerate(lines):
        if line.price < 0 and (not target.promotion or target.promotion.covers(line.item)):
            reason = "is needed, because the catalog has no price for this item"
            raise RequestError(f"cart.{place}.unit_price", reason)
    return sum(_counts(line, target.promotion) for line in lines)


def _counts(line: Line, promotion: Promotion | None) -> int:
    if line.total is not None:
        return line.total if not promotion or promotion.covers(line.item) else 0
    return (promotion.counts_as(line.item, line.price) if promotion else line.price) * line.quantity


def _require_prices(field: str, snapshot: Snapshot) -> None:
    if not snapshot.has_prices:
        raise RequestError(field, "the catalog has no prices; add them with `catalog import`")


def minor_units(amount: Decimal, field: str, currency: Currency) -> int:
    try:
        return currency.exact(amount)
    except ValueError as error:
        raise RequestError(field, str(error)) from None


def _saving(reward: Reward | None) -> int:
    return (reward.save or 0) if reward else 0


def _described(reward: Reward | None, currency: Currency) -> RewardReply | None:
    if reward is None:
        return None
    return {
        "threshold": currency.text(reward.threshold),
        "save": None if reward.save is None else currency.text(reward.save),
        "free_shipping": reward.free_shipping,
        "label": reward.label,
    }
