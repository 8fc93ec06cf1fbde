"""Single items: a cart's companions, or those that close its gap alone."""

import numpy as np

from cartfill.recommend.context.sizing import Sizing
from cartfill.recommend.query import Query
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
    rest = rest[np.argsort(query.scorer.eligible.sales_rank[rest])]
    if query.sizing:
        rest = _likely_sizes_first(query, query.sizing, rest)
    if candidates.request.choices:
        rest = _of_new_products(candidates, rest, listed)
    by_sales = rest.tolist()
    if not (added := diversity.first(listed + by_sales, candidates.request.top_n)[len(listed) :]):
        return []
    rows, scores, chances, _ = query.score([], added)
    if query.sizing:
        # The model cannot judge another variant of what is in the cart, so it comes last.
        is_repeat = np.isin(query.variants.leads[rows], query.variants.leads[query.cart_rows])
        scores[is_repeat] = chances[is_repeat] = 1e-12
    columns = (column.tolist() for column in (rows, query.prices.counted(rows), scores, chances))
    return [Suggestion("items", ((row, 1),), *rest) for row, *rest in zip(*columns, strict=True)]


def _likely_sizes_first(query: Query, sizing: Sizing, rows: np.ndarray) -> np.ndarray:
    is_unlikely = ~query.sized(sizing.is_likely, rows)
    is_unlikely |= np.isin(query.variants.leads[rows], query.variants.leads[query.cart_rows])
    if query.request.choices:
        rows, is_unlikely = rows[~is_unlikely], is_unlikely[~is_unlikely]
    return rows[np.lexsort((~query.sized(sizing.is_likeliest, rows), is_unlikely))]


def _of_new_products(candidates: Candidates, rows: np.ndarray, listed: list[int]) -> np.ndarray:
    groups = candidates.snapshot.catalog_index.groups
    rows = rows[(groups[rows] < 0) | ~np.isin(groups[rows], groups[listed])]
    products = np.where(groups[rows] < 0, -1 - rows, groups[rows])
    return rows[np.sort(np.unique(products, return_index=True)[1])]


KIND = Kind("items", "Single items", "by itself", find, Writer.single, needs_gap=False)
