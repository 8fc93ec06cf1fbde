"""Picks: one list across all kinds of suggestion, by the chance that the order will hold each."""

from math import prod
from operator import itemgetter

from cartfill.recommend.query import Query
from cartfill.recommend.schemas import ListName, Pick
from cartfill.recommend.selection.lists import ChosenBundle, Ranked, Selection, TopUp
from cartfill.recommend.snapshot import Snapshot

# Of the chance of a usual cart's best filler.
_FLOOR_SHARE = 0.05
# The most that overshoot may count against an entry. The API promises a factor under 1.5.
_MOST_PENALTY = 0.49
# A partial step under both of these shares would look absurd beside the gap.
_LEAST_STEP_OF_GAP, _LEAST_STEP_OF_DEAREST = 0.1, 0.25


Entry = tuple[float, ListName, int, float]
"""Its merit, list, place there, and chance."""


class Picks:
    def __init__(self, snapshot: Snapshot, query: Query, selection: Selection) -> None:
        self._query, self._selection, self._boosts = query, selection, snapshot.rule_book.boosts
        self._prices, (self._gap, _) = query.scorer.eligible.arrays.prices, query.target.window()
        self._usual = selection.calibration.usual_chance.item()
        floor = query.request.min_chance
        self._floor = _FLOOR_SHARE * self._usual if floor is None else floor
        self._wide_square = max(self._gap // 2, snapshot.median_price, 1) ** 2
        self._is_boosted = snapshot.rule_book.has_rules
        self._has_margins = snapshot.margins is not None
        self._entries: list[Entry] = []

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add_singles(self, name: ListName, ranked: Ranked) -> None:
        chances, pins = self._selection.chances_of(ranked), self._query.pins
        least = 0.0
        if name == "partial":
            dearest = max(self._prices.item(row) for row, _ in ranked)
            least = min(self._gap * _LEAST_STEP_OF_GAP, dearest * _LEAST_STEP_OF_DEAREST)
        for index, (row, _) in enumerate(ranked):
            if row in pins:
                self._entries.append((1e9 - index, name, index, chances[index] / self._boost(row)))
            elif not least or self._prices.item(row) >= least:
                self._add(name, index, chances[index], [(row, 1)])

    def add_bundles(self, bundles: list[ChosenBundle]) -> None:
        for index, (units, _, chance) in enumerate(bundles):
            self._add("bundles", index, chance, units)

    def add_top_ups(self, top_ups: list[TopUp]) -> None:
        """Orders do not show a quantity being raised, so a top-up is set against a usual filler."""
        for index, (line, quantity, score) in enumerate(top_ups):
            boosted = self._usual * score / quantity * self._boost(line.row)
            self._add("top_ups", index, boosted, [(line.row, quantity)])

    def best(self) -> list[Pick]:
        self._entries.sort(key=itemgetter(0), reverse=True)
        return [
            {"list": name, "index": index, "chance": float(f"{min(chance, 1):.4g}")}
            for _, name, index, chance in self._entries[: self._query.request.top_picks]
        ]

    def _add(
        self, name: ListName, index: int, boosted: float, units: list[tuple[int, int]]
    ) -> None:
        chance = (
            boosted / prod(self._boost(row) for row, _ in units) if self._is_boosted else boosted
        )
        if chance < self._floor:
            return
        # The overshoot, or for a partial step what is still to go.
        miss = -self._gap
        for row, quantity in units if self._gap else ():
            miss += self._prices.item(row) * quantity
        share = miss * miss / self._wide_square
        merit = boosted * self._selection.margin_factor(units) if self._has_margins else boosted
        merit /= 1 + _MOST_PENALTY * (share if share < 1 else 1)
        self._entries.append((merit, name, index, chance))

    def _boost(self, row: int) -> float:
        return self._boosts.item(row) * (self._query.boost_of(row) if self._query.rules else 1)
