"""A cart's amounts, and the gap that it has to close. All are in minor units."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from cartfill.catalog import Item
from cartfill.errors import RequestError
from cartfill.money import Currency
from cartfill.promotions import Promotion, Reward
from cartfill.recommend.reply import PromotionReply, RewardReply
from cartfill.recommend.request import CartRequest
from cartfill.recommend.snapshot import Snapshot


class Line(NamedTuple):
    item: Item
    row: int
    """-1 for an unknown item."""
    quantity: int
    price: int
    """Negative when unknown."""


@dataclass(slots=True)
class Goal:
    currency: Currency
    subtotal: int | None
    gap: int | None = None
    room: int = 0
    """The overshoot allowed."""
    promotion: Promotion | None = None
    """Set only while it is active."""
    counted: int = 0
    standing: PromotionReply | None = None

    def counts_as(self, item: Item, price: int) -> int:
        return self.promotion.counts_as(item, price) if self.promotion else price

    def extra_cost(self, units: list[tuple[Item, int, int]]) -> int:
        """What adding each (item, price, quantity) costs, after the saving that it brings."""
        assert self.promotion
        paid = sum(self.promotion.pays(item, price) * count for item, price, count in units)
        added = sum(self.counts_as(item, price) * count for item, price, count in units)
        before, after = (
            self.promotion.standing(total, self.currency)[0]
            for total in (self.counted, self.counted + added)
        )
        return paid - _saving(after) + _saving(before)


def read_cart(request: CartRequest, snapshot: Snapshot) -> list[Line]:
    shelf, lines = snapshot.shelf, []
    for place, line in enumerate(request.cart):
        row = shelf.row_of.get(line.item_id, -1)
        if line.unit_price is not None:
            price = _minor(line.unit_price, f"cart.{place}.unit_price", snapshot.currency)
        else:
            price = shelf.prices.item(row) if row >= 0 else -1
        item = shelf.items[row] if row >= 0 else Item(line.item_id)
        lines.append(Line(item, row, line.quantity, price))
    return lines


def find_goal(request: CartRequest, lines: list[Line], snapshot: Snapshot) -> Goal:
    currency = snapshot.currency
    is_priced = all(line.price >= 0 for line in lines)
    goal = Goal(currency, sum(line.price * line.quantity for line in lines) if is_priced else None)
    if request.gap is not None:
        _require_prices("gap", snapshot)
        goal.gap = _minor(request.gap, "gap", currency)
    elif request.threshold is not None:
        _require_prices("threshold", snapshot)
        goal.gap = max(_minor(request.threshold, "threshold", currency) - _counted(goal, lines), 0)
    elif request.promotion is not None:
        _follow_promotion(goal, request.promotion, lines, snapshot)
    if request.max_overshoot is not None:
        goal.room = _minor(request.max_overshoot, "max_overshoot", currency)
    elif goal.gap:
        goal.room = max(goal.gap // 2, snapshot.median_price)
    return goal


def _follow_promotion(goal: Goal, name: str, lines: list[Line], snapshot: Snapshot) -> None:
    promotion = snapshot.settings.promotions.get(name)
    if promotion is None:
        hint = "" if snapshot.settings.promotions else ", nor any other; was --config given?"
        raise RequestError("promotion", f"the settings name no such promotion{hint}")
    if not promotion.is_active(datetime.now(UTC)):
        goal.standing = {"id": name, "active": False, "counted": None, "earned": None, "next": None}
        return
    _require_prices("promotion", snapshot)
    goal.promotion = promotion
    goal.counted = _counted(goal, lines)
    earned, coming = promotion.standing(goal.counted, goal.currency)
    goal.gap = coming.threshold - goal.counted if coming else 0
    goal.standing = {
        "id": name,
        "active": True,
        "counted": goal.currency.text(goal.counted),
        "earned": _described(earned, goal.currency),
        "next": _described(coming, goal.currency),
    }


def _counted(goal: Goal, lines: list[Line]) -> int:
    for place, line in enumerate(lines):
        if line.price < 0 and (not goal.promotion or goal.promotion.covers(line.item)):
            reason = "is needed, because the catalog has no price for this item"
            raise RequestError(f"cart.{place}.unit_price", reason)
    return sum(goal.counts_as(line.item, line.price) * line.quantity for line in lines)


def _require_prices(field: str, snapshot: Snapshot) -> None:
    if not snapshot.has_prices:
        raise RequestError(field, "the catalog has no prices; add them with `catalog import`")


def _minor(amount: Decimal, field: str, currency: Currency) -> int:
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
