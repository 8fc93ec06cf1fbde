"""Choosing what to suggest for one cart: lists, bundles and top-ups, as rows of the catalog index."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from cartfill.compiled import compiled
from cartfill.model.arrays import MOST_UNITS, SEVERAL_SHARE
from cartfill.recommend.query import Query
from cartfill.recommend.retrieval.quotas import Window
from cartfill.recommend.scorer import Scored
from cartfill.recommend.selection.bundles import Parts, Terms, best_bundles
from cartfill.recommend.selection.pairs import closing_pair
from cartfill.recommend.selection.spend_target import Line
from cartfill.recommend.snapshot import Snapshot
from cartfill.recommend.topk import top_k

_LEAST_SEVERAL_SHARE = 0.1
# The likeliest whole is mostly a pair with one unwanted item, there for its price. With this bonus,
# three wanted items win over that.
_BUNDLE_BONUS = 1.1

Ranked = list[tuple[int, float]]


class ChosenBundle(NamedTuple):
    units: list[tuple[int, int]]
    """Rows and their quantities."""
    score: float
    chance: float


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
        self._rows, self._scores, self._chances, _ = scored
        self._known_rows, self._known_chances = self._rows, self._chances
        self.calibration = query.scorer.prepared.ranking(query.history).calibration
        if pins := len(query.pins):
            self._scores[:pins] = np.ceil(self._scores.max()) + np.arange(pins, 0, -1)

    def chances_of(self, ranked: Ranked) -> list[float]:
        """Times any boost."""
        place_of = self._known_rows.tolist().index
        return [self._known_chances.item(place_of(row)) for row, _ in ranked]

    def items(self) -> Ranked:
        """As many as were asked for, unless no more eligible items fit."""
        count, diversity, eligible = (
            self._request.top_n,
            self._snapshot.diversity,
            self._scorer.eligible,
        )
        ranked = self._best(self._scores, self._query.windows[0], count)
        rest = eligible.within(*self._query.windows[0][:2]) if len(ranked) < count else ()
        if len(rest) > len(ranked):
            listed = [row for row, _ in ranked]
            rest = diversity.with_room(np.asarray(rest), listed)
            rest = rest[~np.isin(rest, np.concatenate([self._rows, self._query.barred]))]
            by_sales = rest[np.argsort(eligible.sales_rank[rest])].tolist()
            if added := diversity.first(listed + by_sales, count)[len(listed) :]:
                ranked += zip(added, self._score(added).scores.tolist(), strict=True)
                ranked.sort(key=self._merit, reverse=True)
        return ranked

    def partial(self) -> Ranked:
        """Wanted items under the gap, with some weight on how much of it they close."""
        gap = self._gap or 1
        merits = self._scores * np.sqrt(self._prices[self._rows].clip(0) / gap, dtype=np.float32)
        return self._best(merits, Window(1, gap - 1, 0), self._request.top_n)

    def bundles(self) -> list[ChosenBundle]:
        request, diversity = self._request, self._snapshot.diversity
        if not request.top_bundles:
            return []
        sizes = (request.max_bundle_size, request.max_quantity, diversity.per_category)
        steps = self._snapshot.limits.bundle_steps
        terms = Terms(self._gap, self._room, *sizes, request.top_bundles, steps, _BUNDLE_BONUS)
        if found := self._search(self._rows, self._chances, terms):
            return found
        if pair := closing_pair(
            self._scorer.eligible, diversity, self._unit_caps, self._query.barred, terms
        ):
            return self._search(
                np.array(pair), self._score(pair).chances, terms._replace(steps=1000)
            )
        return []

    def top_ups(self) -> list[TopUp]:
        """More of a cart's item, in a quantity that people really buy."""
        target, snapshot, query = self._target, self._snapshot, self._query
        facts, gap = snapshot.catalog_index.tables.item_facts, target.gap or 0
        held: dict[int, int] = {}
        closing = []
        for line in query.lines:
            item, row, units, price, _ = line
            held[row] = held.get(row, 0) + units
            counted = target.counts_as(item, price) if target.promotion else price
            if row >= 0 and counted > 0 and -gap % counted <= target.room:
                closing.append((line, -(-gap // counted)))
        found, trained = {}, len(facts)
        for line, quantity in closing:
            if (row := line.row) < trained and quantity < facts.item(row, MOST_UNITS):
                found[row] = facts.item(row, SEVERAL_SHARE) / quantity, line, quantity
        excluded = set(query.excluded.tolist())
        top_ups: list[TopUp] = []
        for score, line, quantity in sorted(found.values(), key=itemgetter(0), reverse=True):
            if len(top_ups) == self._request.top_n:
                break
            if (
                (row := line.row) not in excluded
                and facts.item(row, SEVERAL_SHARE) >= _LEAST_SEVERAL_SHARE
                and held[row] + quantity <= self._unit_caps.item(row)
                and snapshot.is_eligible.item(row)
            ):
                top_ups.append(TopUp(line, quantity, score))
        return top_ups

    def _best(self, scores: np.ndarray, window: Window, count: int) -> Ranked:
        diversity, margins, merits = self._snapshot.diversity, self._snapshot.margins, scores
        if margins is not None:
            merits = scores * margins[self._rows] ** np.float32(self._snapshot.rules.margin_weight)
            pins = len(self._query.pins)
            merits[:pins] = (merits.max(initial=0) + 1) * np.arange(pins + 1, 1, -1)
        depth = count if diversity.is_free else len(merits)
        rows, best = _best_within(self._rows, merits, scores, self._prices, *window[:2], depth)
        ranked = list(zip(rows.tolist(), best.tolist(), strict=True))
        if not diversity.is_free:
            kept = set(diversity.first(rows.tolist(), count))
            ranked = [entry for entry in ranked if entry[0] in kept]
        return ranked

    def _score(self, rows: list[int]) -> Scored:
        scored = self._query.score([], rows)
        self._known_rows = np.append(scored.rows, self._known_rows)
        self._known_chances = np.append(scored.chances, self._known_chances)
        return scored

    def _merit(self, entry: tuple[int, float]) -> tuple[bool, float]:
        (row, score), is_pinned = entry, entry[0] in self._query.pins
        return is_pinned, score * (1 if is_pinned else self.margin_factor([(row, 1)]))

    def margin_factor(self, units: Sequence[tuple[int, int]]) -> float:
        if (margins := self._snapshot.margins) is None:
            return 1
        margin = sum(margins.item(row) * quantity for row, quantity in units)
        return margin**self._snapshot.rules.margin_weight

    def _search(self, rows: np.ndarray, chances: np.ndarray, terms: Terms) -> list[ChosenBundle]:
        index, diversity = self._snapshot.catalog_index, self._snapshot.diversity
        rules = diversity.categories, diversity.groups
        parts = Parts(self._prices, index.unit_caps, index.proxies, index.groups, *rules)
        found = best_bundles(
            self._scorer.prepared.held_pairs,
            self.calibration.chain_weights,
            parts,
            rows,
            chances,
            terms,
        )
        chosen = [
            ChosenBundle([(row, quantity) for row, quantity in bundle if quantity], score, chance)
            for bundle, score, chance in zip(*map(np.ndarray.tolist, found), strict=True)
        ]
        # A search that ran out of steps may have missed what a later one found.
        return sorted(chosen, key=lambda bundle: -bundle.score * self.margin_factor(bundle.units))


@compiled
def _best_within(
    rows: np.ndarray,
    merits: np.ndarray,
    scores: np.ndarray,
    prices: np.ndarray,
    low: int,
    high: int,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    fitting = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        fitting[at] = merits[at] if low <= prices[row] <= high else -np.inf
    places = top_k(fitting, count)
    best = np.empty(len(places), np.float32)
    for at, place in enumerate(places):
        places[at], best[at] = rows[place], scores[place]
    return places, best
