"""Bundles: a few items that close the gap together, with none to spare."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter

import numpy as np

from cartfill.kernels.bundles import Parts, Terms, best_bundles
from cartfill.recommend.context.sizing import Sizing
from cartfill.recommend.query import Query
from cartfill.recommend.reply.writer import Writer
from cartfill.recommend.schemas import Bundle
from cartfill.recommend.selection.candidates import Candidates
from cartfill.recommend.selection.pairs import closing_pair
from cartfill.recommend.selection.suggestion import Kind, Suggestion

# The likeliest whole is mostly a pair with one unwanted item, there for its price. With this bonus,
# three wanted items win over that.
# The less is known, the less a pair's higher chance is to be trusted. A small shop's chances are
# so flat that only the likeliest item stands out, so there a bundle is built around that one.
_BONUS, _BONUS_OF_PRIOR = 1.1, 5.0
_STEPS_FOR_A_PAIR, _SIZES_TRIED = 1000, 16


def find(candidates: Candidates) -> list[Suggestion]:
    request, snapshot, query = candidates.request, candidates.snapshot, candidates.query
    if not request.top_bundles:
        return []
    terms = Terms(
        candidates.gap,
        candidates.max_overshoot,
        request.max_bundle_size,
        request.max_quantity,
        snapshot.diversity.per_category,
        request.top_bundles,
        snapshot.limits.bundle_steps,
        _BONUS + _BONUS_OF_PRIOR * query.scorer.prepared.constants.prior_weight,
    )
    rows, chances, caps = candidates.rows, candidates.chances, snapshot.catalog_index.unit_caps
    if query.sizing:
        fits = _in_one_size(query, query.sizing, rows)
        rows, chances = rows[fits], chances[fits]
    if found := _search(candidates, rows, chances, terms):
        return found
    for allowed in _pools(query):
        if pair := closing_pair(query, snapshot.diversity, caps, terms, allowed):
            rows, _, chances, _ = query.score([], pair)
            return _search(candidates, rows, chances, terms._replace(steps=_STEPS_FOR_A_PAIR))
    return []


def _in_one_size(query: Query, sizing: Sizing, rows: np.ndarray) -> np.ndarray:
    """One size of each scale. With `choices` a bundle is added at one tap, so that size must be told."""
    fits = query.sized(sizing.is_told if query.request.choices else sizing.is_likeliest, rows)
    for row in query.cart_rows.tolist():
        if query.variants.products.item(row) >= 0:
            fits &= query.variants.products[rows] != query.variants.products.item(row)
    return fits


def _pools(query: Query) -> Iterator[Callable[[np.ndarray], np.ndarray] | None]:
    """Which rows a pair may be made of, from the likeliest sizes to any."""
    if not (sizing := query.sizing):
        yield None
        return
    yield partial(_in_one_size, query, sizing)
    if not query.request.choices:
        for size in np.argsort(-sizing.belief)[:_SIZES_TRIED].tolist():
            yield partial(
                query.sized, np.isin(np.arange(len(sizing.is_told)), (size, len(sizing.belief)))
            )
        # Whenever some pair closes the gap there is a bundle, as was promised before sizes were known.
        yield None


def _search(
    candidates: Candidates, rows: np.ndarray, chances: np.ndarray, terms: Terms
) -> list[Suggestion]:
    index, diversity = candidates.snapshot.catalog_index, candidates.snapshot.diversity
    parts = Parts(
        index.unit_caps,
        candidates.snapshot.variants.proxies,
        index.groups,
        diversity.categories,
        diversity.groups,
    )
    pairs, weights = (
        candidates.query.scorer.prepared.pairs_handle,
        candidates.calibration.chain_weights,
    )
    prices = candidates.query.prices.counted(rows)
    found = best_bundles(pairs, weights, parts, rows, prices, chances, terms)
    bundles = []
    for members, score, chance in zip(*map(np.ndarray.tolist, found), strict=True):
        units, total = [], 0
        for row, quantity, price in members:
            if quantity:
                units.append((row, quantity))
                total += quantity * price
        bundles.append(Suggestion("bundles", units, total, score, chance))
    # A search that ran out of steps may have missed what a later one found.
    return sorted(bundles, key=lambda it: -it.score * candidates.margin_factor(it.adds))


def write(writer: Writer, bundle: Suggestion) -> Bundle:
    parts = []
    for row, quantity in bundle.adds:
        parts.append(writer.item(row, bundle.score))
        parts[-1]["quantity"] = quantity
    total = writer.target.scaled(bundle.amount)
    entry: Bundle = {
        "items": parts,
        "total": writer.text(total),
        "overshoot": writer.text(total - writer.gap),
        "score": parts[0]["score"],
    }
    if writer.target.promotion:
        entry["extra_cost"] = writer.extra_cost(bundle.adds)
    return entry


KIND = Kind("bundles", "Bundles", "in a bundle", find, write, items_of=itemgetter("items"))
