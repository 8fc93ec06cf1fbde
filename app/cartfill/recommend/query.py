"""A request, resolved against a snapshot. Every later stage reads this."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from cartfill.domain.catalog import ANY_ITEM, Item
from cartfill.kernels.history import History
from cartfill.kernels.variants import share_among_variants
from cartfill.recommend.context.market import Place
from cartfill.recommend.context.shoppers import Shopper
from cartfill.recommend.context.sizing import Sizing
from cartfill.recommend.context.spend_target import (
    Line,
    SpendTarget,
    find_spend_target,
    minor_units,
)
from cartfill.recommend.inventory.merchandising import CartRule
from cartfill.recommend.inventory.prices import PriceList
from cartfill.recommend.inventory.variants import Variants
from cartfill.recommend.retrieval import quotas
from cartfill.recommend.retrieval.scorer import NO_ROWS, Scored, Scorer
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.snapshot import Snapshot

_LINES_SCORED, _SIZES_RECALLED = 50, 6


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
    place: Place
    variants: Variants
    sizing: Sizing | None
    """None in a shop with no variants."""
    pins: Sequence[int] = ()
    nominated: Sequence[int] = ()
    """Boosted for this cart, and so scored whatever the sources find."""

    def score(self, windows: Sequence[quotas.Window], forced: Sequence[int]) -> Scored:
        rows = np.array(forced, np.int64) if forced else NO_ROWS
        barred = self.barred
        if self.sizing:
            # A variant's row may stand in for others, so it is barred once they are told apart.
            of_cart = [
                it for row in self.cart_rows.tolist() for it in self.variants.of_product(row)
            ]
            barred = np.concatenate(
                [barred[self.variants.products[barred] < 0], np.array(of_cart, np.int64)]
            )
        scored = self.scorer.score(
            self.cart, self.prices.at_home(windows), barred, rows, self.history
        )
        if self.sizing:
            scored = self._by_variant(scored, self.sizing, len(rows))
        if (is_sold := self.prices.sold_here(scored.rows)) is not None:
            scored = scored.only(is_sold)
        for _, rule, marks, *_ in self.rules:
            if rule.action == "boost":
                scored.scores[marks[scored.rows]] *= rule.factor
                scored.chances[marks[scored.rows]] *= rule.factor
        return scored

    def sized(self, marks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether all of each row's sizes have one of `sizing`'s marks."""
        sizes = marks.take(self.variants.sizes.take(rows, axis=0))
        return sizes[:, 0] & sizes[:, 1]

    def _by_variant(self, scored: Scored, sizing: Sizing, forced: int) -> Scored:
        variants, eligible = self.variants, self.scorer.eligible
        rows, places, shares = share_among_variants(
            variants.starts,
            variants.members,
            variants.products,
            eligible.families.stand_ins,
            variants.sizes,
            variants.tastes,
            eligible.is_offered,
            sizing.belief,
            scored.rows,
            forced,
        )
        scored = Scored(
            rows, scored.scores[places] * shares, scored.chances[places] * shares, scored.features
        )
        if len(self.barred) == len(self.cart_rows):
            return scored
        return scored.only(~np.isin(rows, self.barred))

    def boost_of(self, row: int) -> float:
        """Of the rules for this cart."""
        return prod(
            it.rule.factor for it in self.rules if it.rule.action == "boost" and it.marks[row]
        )


def make_query(snapshot: Snapshot, request: CartRequest, history: History | None = None) -> Query:
    """`history` stands in for that of the request's shopper."""
    request.check_limits(snapshot.limits)
    if snapshot.is_stopgap:
        request = request.model_copy(update={"top_bundles": 0})
    index, variants, place = (
        snapshot.catalog_index,
        snapshot.variants,
        snapshot.markets.place_of(request),
    )
    prices = snapshot.prices_for(place, None)
    lines = _read_cart(request, snapshot, prices)
    target, scorer = (
        find_spend_target(request, lines, snapshot, place, prices.median),
        snapshot.scorer,
    )
    if target.promotion and target.promotion.is_scoped:
        scorer, prices = (
            snapshot.scorer_for(request.promotion),
            snapshot.prices_for(place, request.promotion),
        )

    known = list({line.row: None for line in lines if line.row >= 0})
    cart = cart_rows = barred = np.array(known, np.int64)
    if variants or len(known) > _LINES_SCORED or max(known, default=0) >= index.trained:
        cart_rows = cart_rows[-_LINES_SCORED:]
        proxies = dict.fromkeys(variants.proxies[cart_rows].tolist())
        cart = np.array([proxy for proxy in proxies if proxy >= 0], np.int64)
    rules, excluded = snapshot.rule_book.holding(known), NO_ROWS
    if rules or request.exclude:
        blocked = (it.rows for it in rules if it.rule.action == "block")
        excluded = np.concatenate([index.rows(request.exclude), *blocked])
    if (alike := snapshot.diversity.variants_of(known)) or len(excluded):
        barred = np.concatenate([barred, np.array(alike, np.int64), excluded])

    gap, max_overshoot = target.window()
    if gap:
        windows = [
            quotas.fillers(gap, max_overshoot, request.top_n),
            quotas.bundle_parts(gap, request.top_n),
            quotas.dear_bundle_parts(gap, request.max_bundle_size),
        ]
    else:
        windows = [quotas.companions(request.top_n)]
    shopper = Shopper(history) if history else snapshot.shoppers.shopper(request, index, variants)
    query = Query(
        request,
        lines,
        target,
        scorer,
        prices,
        cart_rows,
        cart,
        excluded,
        barred,
        windows,
        rules,
        shopper.history,
        shopper.guest_note,
        place,
        variants,
        _sizing(snapshot, known, shopper),
    )
    if rules:
        query.pins = _leaders(query, "pin", windows[0].low, windows[0].high)
        boosted = _leaders(query, "boost", 1 if gap else windows[0].low, windows[0].high)
        query.nominated = [row for row in boosted if row not in query.pins]
    return query


def _sizing(snapshot: Snapshot, cart: list[int], shopper: Shopper) -> Sizing | None:
    if not (scales := snapshot.size_scales):
        return None

    def sizes_of(rows: Sequence[int]) -> list[int]:
        return [it for row in rows for it in snapshot.variants.sizes[row].tolist() if it >= 0]

    bought = sizes_of(shopper.bought) + scales.of_shopper(shopper.history.shopper)
    for size in sizes_of(shopper.returned):
        if size in bought:
            bought.remove(size)
    return scales.sizing(
        tuple(sorted(sizes_of(cart[-_LINES_SCORED:]))), tuple(bought[:_SIZES_RECALLED])
    )


def _leaders(query: Query, action: str, low: int, high: int) -> list[int]:
    is_eligible = query.scorer.eligible.is_offered
    found = []
    for rule in query.rules:
        if rule.rule.action == action:
            prices = query.prices.counted(rule.rows)
            fits = (low <= prices) & (prices <= high) & is_eligible[rule.rows]
            found += rule.leaders(fits & ~np.isin(rule.rows, query.barred))
    return list(dict.fromkeys(found))


def _read_cart(request: CartRequest, snapshot: Snapshot, prices: PriceList) -> list[Line]:
    index, lines = snapshot.catalog_index, []
    promotion = snapshot.promotions.get(request.promotion or "")
    is_scoped = bool(promotion and promotion.reads_items)
    row_of, price_of = index.row, prices.listed
    for place, line in enumerate(request.cart):
        row, total = row_of(line.item_id, line.variant_id), None
        if line.total is not None:
            total = minor_units(line.total, f"cart.{place}.total", prices.currency)
            price = total // line.quantity
        elif line.unit_price is not None:
            price = minor_units(line.unit_price, f"cart.{place}.unit_price", prices.currency)
        else:
            price = price_of(row) if row >= 0 else -1
        # Unpacking an item takes time, and only a promotion's scope needs it.
        item = Item(line.item_id) if row < 0 else index.items[row] if is_scoped else ANY_ITEM
        lines.append(Line._make((item, row, line.quantity, price, total)))
    return lines
