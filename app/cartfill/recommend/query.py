"""A request, resolved against a snapshot. Every later stage reads this."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from cartfill.domain.catalog import ANY_ITEM, Item
from cartfill.kernels.history import History
from cartfill.recommend.context.spend_target import (
    Line,
    SpendTarget,
    find_spend_target,
    minor_units,
)
from cartfill.recommend.inventory.merchandising import CartRule
from cartfill.recommend.inventory.prices import PriceList
from cartfill.recommend.retrieval import quotas
from cartfill.recommend.retrieval.scorer import NO_ROWS, Scored, Scorer
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.snapshot import Snapshot

_LINES_SCORED = 50


@dataclass(slots=True)
class Query:
    """Items are rows of the catalog index."""

    request: CartRequest
    lines: list[Line]
    target: SpendTarget
    scorer: Scorer
    prices: PriceList
    cart_rows: np.ndarray
    cart: np.ndarray
    """The trained items that stand for `cart_rows`."""
    excluded: np.ndarray
    """By the request, or by a rule for this cart."""
    barred: np.ndarray
    """What must not be suggested: the cart, its variants where a rule says so, and `excluded`."""
    windows: list[quotas.Window]
    """Where candidates come from. The first is that of the reply's `items`."""
    rules: Sequence[CartRule]
    """Those that depend on the cart or the time, and hold."""
    history: History
    guest_note: str | None
    """Why a named shopper was taken for a guest."""
    pins: Sequence[int] = ()
    nominated: Sequence[int] = ()
    """Boosted for this cart, and so scored whatever the sources find."""

    def score(self, windows: Sequence[quotas.Window], forced: Sequence[int]) -> Scored:
        rows = np.array(forced, np.int64) if forced else NO_ROWS
        scored = self.scorer.score(self.cart, windows, self.barred, rows, self.history)
        for _, rule, marks, *_ in self.rules:
            if rule.action == "boost":
                scored.scores[marks[scored.rows]] *= rule.factor
                scored.chances[marks[scored.rows]] *= rule.factor
        return scored

    def boost_of(self, row: int) -> float:
        """Of the rules for this cart."""
        return prod(
            it.rule.factor for it in self.rules if it.rule.action == "boost" and it.marks[row]
        )


def make_query(snapshot: Snapshot, request: CartRequest, history: History | None = None) -> Query:
    """`history` stands in for that of the request's shopper."""
    request.check_limits(snapshot.limits)
    index, lines = snapshot.catalog_index, _read_cart(request, snapshot)
    target = find_spend_target(request, lines, snapshot)
    scorer = snapshot.scorer_for(request.promotion or "") if target.promotion else snapshot.scorer

    known = list({line.row: None for line in lines if line.row >= 0})
    cart = cart_rows = barred = np.array(known, np.int64)
    if len(known) > _LINES_SCORED or max(known, default=0) >= index.trained:
        cart_rows = cart_rows[-_LINES_SCORED:]
        proxies = dict.fromkeys(index.proxies[cart_rows].tolist())
        cart = np.array([proxy for proxy in proxies if proxy >= 0], np.int64)
    rules, excluded = snapshot.rule_book.holding(known), NO_ROWS
    if rules or request.exclude:
        blocked = (it.rows for it in rules if it.rule.action == "block")
        excluded = np.concatenate([index.rows(request.exclude), *blocked])
    if (variants := snapshot.diversity.variants_of(known)) or len(excluded):
        barred = np.concatenate([barred, np.array(variants, np.int64), excluded])

    gap, max_overshoot = target.window()
    if gap:
        windows = [
            quotas.fillers(gap, max_overshoot, request.top_n),
            quotas.bundle_parts(gap, request.top_n),
            quotas.dear_bundle_parts(gap, request.max_bundle_size),
        ]
    else:
        windows = [quotas.companions(request.top_n)]
    shopper = (history, None) if history else snapshot.shoppers.history(request, index)
    query = Query(
        request,
        lines,
        target,
        scorer,
        PriceList(index, scorer.eligible),
        cart_rows,
        cart,
        excluded,
        barred,
        windows,
        rules,
        *shopper,
    )
    if rules:
        query.pins = _leaders(query, "pin", windows[0].low, windows[0].high)
        boosted = _leaders(query, "boost", 1 if gap else windows[0].low, windows[0].high)
        query.nominated = [row for row in boosted if row not in query.pins]
    return query


def _leaders(query: Query, action: str, low: int, high: int) -> list[int]:
    is_eligible = query.scorer.eligible.arrays.is_eligible
    found = []
    for rule in query.rules:
        if rule.rule.action == action:
            prices = query.prices.counted(rule.rows)
            fits = (low <= prices) & (prices <= high) & is_eligible[rule.rows]
            found += rule.leaders(fits & ~np.isin(rule.rows, query.barred))
    return list(dict.fromkeys(found))


def _read_cart(request: CartRequest, snapshot: Snapshot) -> list[Line]:
    index, lines = snapshot.catalog_index, []
    promotion = snapshot.promotions.get(request.promotion or "")
    is_scoped = bool(promotion and promotion.reads_items)
    row_of, price_of = index.row, index.prices.item
    for place, line in enumerate(request.cart):
        row, total = row_of(line.item_id, line.variant_id), None
        if line.total is not None:
            total = minor_units(line.total, f"cart.{place}.total", snapshot.currency)
            price = total // line.quantity
        elif line.unit_price is not None:
            price = minor_units(line.unit_price, f"cart.{place}.unit_price", snapshot.currency)
        else:
            price = price_of(row) if row >= 0 else -1
        # Unpacking an item takes time, and only a promotion's scope needs it.
        item = Item(line.item_id) if row < 0 else index.items[row] if is_scoped else ANY_ITEM
        lines.append(Line._make((item, row, line.quantity, price, total)))
    return lines
