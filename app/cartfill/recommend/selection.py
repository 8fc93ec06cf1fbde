"""Choosing what to suggest for one cart: lists, bundles and top-ups, as rows of the shelf."""

from typing import NamedTuple

import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.bundles import Terms, best_bundles
from cartfill.recommend.goal import Goal, Line
from cartfill.recommend.largest import largest
from cartfill.recommend.offer import ANY_PRICE, NO_PRICE, Window
from cartfill.recommend.pairs import closing_pair
from cartfill.recommend.request import CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill.recommend.tables import MOST_UNITS, SEVERAL_SHARE

# The scorer works in blocks of 32, so these add up to whole blocks.
_COMPANIONS = 128
_FILLERS, _PARTS, _DEAR_PARTS = 48, 64, 16
_LINES_SCORED = 50
_LEAST_SEVERAL_SHARE = 0.1

Ranked = list[tuple[int, float]]


class Pick(NamedTuple):
    units: list[tuple[int, int]]
    """Rows and their quantities."""
    score: float


class TopUp(NamedTuple):
    line: Line
    quantity: int
    score: float


class Selection:
    def __init__(
        self, snapshot: Snapshot, request: CartRequest, lines: list[Line], goal: Goal
    ) -> None:
        self._snapshot, self._request, self._lines, self._goal = snapshot, request, lines, goal
        scorers, shelf = snapshot.promotion_scorers, snapshot.shelf
        self._scorer = scorers[request.promotion or ""] if goal.promotion else snapshot.scorer
        self.prices = self._scorer.offer.stock.prices
        known = list(dict.fromkeys(line.row for line in lines if line.row >= 0))
        self._excluded = [shelf.row_of[name] for name in request.exclude if name in shelf.row_of]
        barred = known + self._excluded + snapshot.variety.variants_of(known)
        self._barred = np.array(barred, np.int64)
        self.cart_rows = np.array(known[-_LINES_SCORED:], np.int64)
        twins = dict.fromkeys(shelf.twins[self.cart_rows].tolist())
        self.cart = np.array([twin for twin in twins if twin >= 0], np.int64)

        gap, extra = goal.gap, 2 * max(request.top_n - 10, 0)
        if gap:
            self._window = Window(gap, gap + goal.room, _FILLERS + extra)
            dear = Window(-(-gap // request.max_bundle_size), gap - 1, _DEAR_PARTS)
            windows = [self._window, Window(1, gap - 1, _PARTS + extra), dear]
        else:
            self._window = Window(NO_PRICE, ANY_PRICE, _COMPANIONS + extra)
            windows = [self._window]
        low, high, _ = self._window
        self.pins = [
            row for row in snapshot.pins if low <= self.prices[row] <= high and row not in barred
        ]
        pinned = np.array(self.pins, np.int64)
        self._rows, self._chances, _ = self._scorer.score(self.cart, windows, self._barred, pinned)
        if self.pins:
            places = np.arange(len(self.pins), 0, -1)
            self._chances[: len(self.pins)] = np.ceil(self._chances.max()) + places

    def items(self) -> Ranked:
        """As many as were asked for, unless no more eligible items fit."""
        count, variety, offer = self._request.top_n, self._snapshot.variety, self._scorer.offer
        ranked = self._best(self._chances, self._window, count)
        if len(ranked) < count and len(rest := offer.within(*self._window[:2])) > len(ranked):
            listed = [row for row, _ in ranked]
            rest = variety.with_room(rest, listed)
            rest = rest[~np.isin(rest, np.concatenate([self._rows, self._barred]))]
            by_sales = rest[np.argsort(offer.sales_rank[rest])].tolist()
            if added := variety.first(listed + by_sales, count)[len(listed) :]:
                ranked += zip(added, self._chances_of(added).tolist(), strict=True)
                ranked.sort(key=lambda entry: -entry[1])
        return ranked

    def partial(self) -> Ranked:
        """Wanted items under the gap, with some weight on how much of it they close."""
        gap = self._goal.gap or 1
        merits = self._chances * np.sqrt(self.prices[self._rows].clip(0) / gap, dtype=np.float32)
        return self._best(merits, Window(1, gap - 1, 0), self._request.top_n)

    def bundles(self) -> list[Pick]:
        request, goal, variety = self._request, self._goal, self._snapshot.variety
        if not goal.gap or not request.top_bundles:
            return []
        sizes = (request.max_bundle_size, request.max_quantity, variety.per_category)
        steps = self._snapshot.settings.limits.bundle_steps
        terms = Terms(goal.gap, goal.room, *sizes, request.top_bundles, steps)
        if found := self._search(self._rows, self._chances, terms):
            return found
        if pair := closing_pair(self._scorer.offer, variety, self._barred, terms):
            return self._search(np.array(pair), self._chances_of(pair), terms._replace(steps=1000))
        return []

    def top_ups(self) -> list[TopUp]:
        """More of a cart's item, in a quantity that people really buy."""
        goal, snapshot, found = self._goal, self._snapshot, {}
        facts = snapshot.shelf.tables.item_facts
        for line in self._lines if goal.gap else ():
            row, counted = line.row, goal.counts_as(line.item, line.price)
            if not (0 <= row < len(facts) and counted > 0 and goal.gap):
                continue
            quantity, several = -(-goal.gap // counted), facts.item(row, SEVERAL_SHARE)
            is_usual = several >= _LEAST_SEVERAL_SHARE and quantity < facts.item(row, MOST_UNITS)
            fits = quantity * counted <= goal.gap + goal.room
            if is_usual and fits and snapshot.eligible[row] and row not in self._excluded:
                found[row] = TopUp(line, quantity, several / quantity)
        return sorted(found.values(), key=lambda top_up: -top_up.score)[: self._request.top_n]

    def _best(self, merits: np.ndarray, window: Window, count: int) -> Ranked:
        variety = self._snapshot.variety
        depth = count if variety.is_free else len(merits)
        rows, best = _best_within(self._rows, merits, self.prices, window.low, window.high, depth)
        ranked = list(zip(rows.tolist(), best.tolist(), strict=True))
        if variety.is_free:
            return ranked
        kept = set(variety.first(rows.tolist(), count))
        return [entry for entry in ranked if entry[0] in kept]

    def _chances_of(self, rows: list[int]) -> np.ndarray:
        return self._scorer.score(self.cart, [], self._barred, np.array(rows, np.int64)).chances

    def _search(self, rows: np.ndarray, chances: np.ndarray, terms: Terms) -> list[Pick]:
        variety, tables = self._snapshot.variety, self._scorer.tables
        bundles, scores = best_bundles(
            tables, self.prices, variety.categories, variety.groups, rows, chances, terms
        )
        picks = [
            Pick([(row, quantity) for row, quantity in bundle if quantity], score)
            for bundle, score in zip(bundles.tolist(), scores.tolist(), strict=True)
        ]
        # A search that ran out of steps may have missed what a later one found.
        return sorted(picks, key=lambda pick: -pick.score)


@compiled
def _best_within(
    rows: np.ndarray, merits: np.ndarray, prices: np.ndarray, low: int, high: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    fitting = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        fitting[at] = merits[at] if low <= prices[row] <= high else -np.inf
    places = largest(fitting, count)
    best = np.empty(len(places), np.float32)
    for at, place in enumerate(places):
        places[at], best[at] = rows[place], fitting[place]
    return places, best
