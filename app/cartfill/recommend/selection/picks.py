"""Picks: one list across all kinds of suggestion, by the chance that the order will hold each."""

from math import prod
from operator import itemgetter
from typing import Any

from cartfill.recommend.schemas import Pick
from cartfill.recommend.selection.candidates import Candidates
from cartfill.recommend.selection.suggestion import Suggestion

# Of the chance of a usual cart's best filler.
_FLOOR_SHARE = 0.05
# The most that overshoot may count against an entry. The API promises a factor under 1.5.
_MOST_PENALTY = 0.49
_PINNED = 1e9


class Picks:
    """The suggestions that are likely enough to show, across the reply's lists."""

    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        floor = candidates.request.min_chance
        usual = candidates.calibration.usual_chance.item()
        self._floor = _FLOOR_SHARE * usual if floor is None else floor
        self._wide_miss = max(candidates.gap // 2, candidates.query.prices.median, 1)
        self._entries: list[tuple[float, Any, int, float]] = []
        """Each one's priority, list, place there, and chance."""
        self._unlikely: list[tuple[float, Any, int, float]] = []
        """The first of each list that closes the gap, where it is under our own floor."""
        self._closes = False

    def __bool__(self) -> bool:
        return bool(self._entries)

    def consider(self, suggestions: list[Suggestion]) -> None:
        candidates = self._candidates
        pins, is_boosted = candidates.query.pins, candidates.snapshot.rule_book.has_rules
        for place, suggestion in enumerate(suggestions):
            chance, adds = suggestion.chance, suggestion.adds
            if is_boosted:
                chance /= prod(candidates.boost(row) for row, _ in adds) or 1
            closes = suggestion.amount >= candidates.gap > 0
            self._closes |= closes and chance >= self._floor
            if pins and len(adds) == 1 and adds[0][0] in pins:
                self._entries.append((_PINNED - place, suggestion.kind, place, chance))
            elif chance >= self._floor and suggestion.may_be_picked:
                self._entries.append((self._priority(suggestion), suggestion.kind, place, chance))
            elif closes and not place and candidates.request.min_chance is None:
                self._unlikely.append((self._priority(suggestion), suggestion.kind, place, chance))

    def best(self) -> list[Pick]:
        """Whenever something closes the gap, one such entry is among them."""
        self._entries.sort(key=itemgetter(0), reverse=True)
        if self._unlikely and not self._closes:
            last = min(len(self._entries), self._candidates.request.top_picks - 1)
            self._entries.insert(last, max(self._unlikely, key=itemgetter(0)))
        return [
            {"list": name, "index": place, "chance": float(f"{min(chance, 1):.4g}")}
            for _, name, place, chance in self._entries[: self._candidates.request.top_picks]
        ]

    def _priority(self, suggestion: Suggestion) -> float:
        gap = self._candidates.gap
        # The overshoot, or for a partial step what is still to go.
        miss = (suggestion.amount - gap) / self._wide_miss if gap else 0
        penalty = _MOST_PENALTY * min(miss * miss, 1)
        return suggestion.chance * self._candidates.margin_factor(suggestion.adds) / (1 + penalty)
