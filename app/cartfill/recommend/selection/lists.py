"""Choosing what to suggest for one cart: lists, bundles and top-ups, as rows of the catalog index."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from cartfill.compiled import compiled
from cartfill.model.arrays import MOST_UNITS, SEVERAL_SHARE
from cartfill.recommend.query import Query
from cartfill.recommend.retrieval.quotas import Window
from cartfill.recommend.scorer import Scored
from cartfill.recommend.selection.bundles import Terms, best_bundles
from cartfill.recommend.selection.pairs import closing_pair
from cartfill.recommend.selection.spend_target import Line
from cartfill.recommend.snapshot import Snapshot
from cartfill.recommend.topk import top_k

_LEAST_SEVERAL_SHARE = 0.1

Ranked = list[tuple[int, float]]


class ChosenBundle(NamedTuple):
    units: list[tuple[int, int]]
    """Rows and their quantities."""
    score: float


class TopUp(NamedTuple):
    line: Line
    quantity: int
    score: float


class Selection:
    def __init__(self, snapshot: Snapshot, query: Query, scored: Scored) -> None:
        self._snapshot, self._query = snapshot, query
        self._request, self._target, self._scorer = query.request, query.target, query.scorer
        self._prices = query.scorer.eligible.arrays.prices
        self._gap, self._room = query.target.window()
        self._unit_caps = snapshot.catalog_index.unit_caps
        self._rows, self._chances, _ = scored
        if pins := len(query.pins):
            self._chances[:pins] = np.ceil(self._chances.max()) + np.arange(pins, 0, -1)

    def items(self) -> Ranked:
        """As many as were asked for, unless no more eligible items fit."""
        count, diversity, eligible = (
            self._request.top_n,
            self._snapshot.diversity,
            self._scorer.eligible,
        )
        ranked = self._best(self._chances, self._query.windows[0], count)
        if len(ranked) < count and len(rest := eligible.within(*self._query.windows[0][:2])) > len(
            ranked
        ):
            listed = [row for row, _ in ranked]
            rest = diversity.with_room(rest, listed)
            rest = rest[~np.isin(rest, np.concatenate([self._rows, self._query.barred]))]
            by_sales = rest[np.argsort(eligible.sales_rank[rest])].tolist()
            if added := diversity.first(listed + by_sales, count)[len(listed) :]:
                ranked += zip(added, self._chances_of(added).tolist(), strict=True)
                ranked.sort(key=lambda entry: -entry[1])
        return ranked

    def partial(self) -> Ranked:
        """Wanted items under the gap, with some weight on how much of it they close."""
        gap = self._gap or 1
        merits = self._chances * np.sqrt(self._prices[self._rows].clip(0) / gap, dtype=np.float32)
        return self._best(merits, Window(1, gap - 1, 0), self._request.top_n)

    def bundles(self) -> list[ChosenBundle]:
        request, diversity = self._request, self._snapshot.diversity
        if not self._gap or not request.top_bundles:
            return []
        sizes = (request.max_bundle_size, request.max_quantity, diversity.per_category)
        steps = self._snapshot.limits.bundle_steps
        terms = Terms(self._gap, self._room, *sizes, request.top_bundles, steps)
        if found := self._search(self._rows, self._chances, terms):
            return found
        if pair := closing_pair(
            self._scorer.eligible, diversity, self._unit_caps, self._query.barred, terms
        ):
            return self._search(np.array(pair), self._chances_of(pair), terms._replace(steps=1000))
        return []

    def top_ups(self) -> list[TopUp]:
        """More of a cart's item, in a quantity that people really buy."""
        target, snapshot, found = self._target, self._snapshot, {}
        facts = snapshot.catalog_index.tables.item_facts
        gap, held = target.gap or 0, Counter[int]()
        for line in self._query.lines if gap else ():
            held[line.row] += line.quantity
        for line in self._query.lines if gap else ():
            row, counted = line.row, target.counts_as(line.item, line.price)
            if not (0 <= row < len(facts) and counted > 0):
                continue
            quantity, several = -(-gap // counted), facts.item(row, SEVERAL_SHARE)
            is_usual = several >= _LEAST_SEVERAL_SHARE and quantity < facts.item(row, MOST_UNITS)
            fits = (
                quantity * counted <= gap + target.room
                and held[row] + quantity <= self._unit_caps[row]
            )
            if is_usual and fits and snapshot.is_eligible[row] and row not in self._query.excluded:
                found[row] = TopUp(line, quantity, several / quantity)
        return sorted(found.values(), key=lambda top_up: -top_up.score)[: self._request.top_n]

    def _best(self, merits: np.ndarray, window: Window, count: int) -> Ranked:
        diversity = self._snapshot.diversity
        depth = count if diversity.is_free else len(merits)
        rows, best = _best_within(self._rows, merits, self._prices, window.low, window.high, depth)
        ranked = list(zip(rows.tolist(), best.tolist(), strict=True))
        if diversity.is_free:
            return ranked
        kept = set(diversity.first(rows.tolist(), count))
        return [entry for entry in ranked if entry[0] in kept]

    def _chances_of(self, rows: list[int]) -> np.ndarray:
        query, forced = self._query, np.array(rows, np.int64)
        return self._scorer.score(query.cart, [], query.barred, forced).chances

    def _search(self, rows: np.ndarray, chances: np.ndarray, terms: Terms) -> list[ChosenBundle]:
        diversity, tables = self._snapshot.diversity, self._scorer.prepared.tables
        bundles, scores = best_bundles(
            tables,
            self._prices,
            diversity.categories,
            diversity.groups,
            self._unit_caps,
            rows,
            chances,
            terms,
        )
        chosen = [
            ChosenBundle([(row, quantity) for row, quantity in bundle if quantity], score)
            for bundle, score in zip(bundles.tolist(), scores.tolist(), strict=True)
        ]
        # A search that ran out of steps may have missed what a later one found.
        return sorted(chosen, key=lambda bundle: -bundle.score)


@compiled
def _best_within(
    rows: np.ndarray, merits: np.ndarray, prices: np.ndarray, low: int, high: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    fitting = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        fitting[at] = merits[at] if low <= prices[row] <= high else -np.inf
    places = top_k(fitting, count)
    best = np.empty(len(places), np.float32)
    for at, place in enumerate(places):
        places[at], best[at] = rows[place], fitting[place]
    return places, best
