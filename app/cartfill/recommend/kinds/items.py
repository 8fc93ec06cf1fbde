"""Single items: a cart's companions, or those that close its gap alone."""

import numpy as np

from cartfill.recommend.reply.writer import Writer
from cartfill.recommend.selection.candidates import Candidates
from cartfill.recommend.selection.suggestion import Kind, Suggestion


def find(candidates: Candidates) -> list[Suggestion]:
    """As many as were asked for, unless no more eligible items fit."""
    low, high, _ = candidates.query.windows[0]
    found = candidates.best("items", candidates.scores, low, high)
    if len(found) < candidates.request.top_n and (added := _best_sellers(candidates, found)):

        def priority(suggestion: Suggestion) -> tuple[bool, float]:
            is_pinned = suggestion.adds[0][0] in candidates.query.pins
            factor = 1 if is_pinned else candidates.margin_factor(suggestion.adds)
            return is_pinned, suggestion.score * factor

        found = sorted(found + added, key=priority, reverse=True)
    return found


def _best_sellers(candidates: Candidates, found: list[Suggestion]) -> list[Suggestion]:
    """Those that fit, but were no candidates."""
    query, diversity = candidates.query, candidates.snapshot.diversity
    rest = query.prices.within(*query.windows[0][:2])
    if len(rest) <= len(found):
        return []
    listed = [suggestion.adds[0][0] for suggestion in found]
    rest = diversity.within_caps(rest, listed)
    rest = rest[~np.isin(rest, np.concatenate([candidates.rows, query.barred]))]
    by_sales = rest[np.argsort(query.scorer.eligible.sales_rank[rest])].tolist()
    if not (added := diversity.first(listed + by_sales, candidates.request.top_n)[len(listed) :]):
        return []
    rows, scores, chances, _ = query.score([], added)
    columns = (column.tolist() for column in (rows, query.prices.counted(rows), scores, chances))
    return [Suggestion("items", ((row, 1),), *rest) for row, *rest in zip(*columns, strict=True)]


KIND = Kind("items", "Single items", "by itself", find, Writer.single, needs_gap=False)
