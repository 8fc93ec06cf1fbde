"""Merging the sources into the candidates that are worth the ranker's time."""

import numpy as np

from cartfill.compiled import inner
from cartfill.model.arrays import SALES_14_DAYS, Tables
from cartfill.recommend.eligible import EligibleArrays
from cartfill.recommend.retrieval.habits import habit
from cartfill.recommend.retrieval.quotas import ANN_SHARE, BEST_SELLER_SHARE, HABIT_SHARE
from cartfill.recommend.retrieval.scratch import Scratch, summed
from cartfill.recommend.topk import top_k

_LONGEST_SCAN = 20_000


@inner
def _preranking_score(facts: np.ndarray, sums: np.ndarray, item: int) -> float:
    share = sums[item, summed("share")] + 0.5 * facts[item, SALES_14_DAYS]
    named = 1 + 4 * min(sums[item, summed("text_match")], 1.5)
    return share * np.sqrt(sums[item, summed("knn_count")] + 1) * named


@inner
def merge(
    tables: Tables,
    scratch: Scratch,
    eligible: EligibleArrays,
    windows: np.ndarray,
    nearest: np.ndarray,
    habitual: np.ndarray,
    barred: np.ndarray,
    taken: np.ndarray,
) -> np.ndarray:
    """For each window: a shopper's habitual items, its ANN results, its best nominees, then its best sellers.

    `taken` is all False before and after.
    """
    _, _, proxies, factors, by_sales, favoured = eligible
    facts, sums, nominated = tables.item_facts, scratch.sums, scratch.nominated[0]
    rows = np.empty(nominated + len(favoured), np.int64)
    merits = np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        row = rows[at] = scratch.nominees[at] if at < nominated else favoured[at - nominated]
        merits[at] = factors[row] * _preranking_score(facts, sums, proxies[row])
    habit_merits = np.empty(len(habitual), np.float32)
    for at, row in enumerate(habitual):
        merit = scratch.habits[row, habit("merit")] + 0.5 * sums[row, summed("share")]
        habit_merits[at] = factors[row] * merit

    chosen, size = np.empty(windows[:, 2].sum(), np.int64), 0
    for row in barred:
        taken[row] = True
    for window in range(len(windows)):
        low, high, count = windows[window, 0], windows[window, 1], windows[window, 2]
        full = size + count
        if len(habitual):
            best = _best(
                eligible, habitual, habit_merits, low, high, taken, int(count * HABIT_SHARE)
            )
            size = _take(eligible, best, low, high, taken, chosen, size, full)
            count = full - size
        best = _best(eligible, rows, merits, low, high, taken, count)
        after_ann = full - int(count * (1 - ANN_SHARE))
        after_nominees = full - int(count * BEST_SELLER_SHARE)
        size = _take(eligible, nearest[window], low, high, taken, chosen, size, after_ann)
        size = _take(eligible, best, low, high, taken, chosen, size, after_nominees)
        size = _take(eligible, by_sales[:_LONGEST_SCAN], low, high, taken, chosen, size, full)
    for row in barred:
        taken[row] = False
    for row in chosen[:size]:
        taken[row] = False
    return chosen[:size]


@inner
def _best(
    eligible: EligibleArrays,
    rows: np.ndarray,
    merits: np.ndarray,
    low: int,
    high: int,
    taken: np.ndarray,
    count: int,
) -> np.ndarray:
    prices, is_eligible = eligible.prices, eligible.is_eligible
    fitting = np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        row = np.uint32(rows[at])
        fits = (low <= prices[row]) & (prices[row] <= high) & is_eligible[row]
        fitting[at] = merits[at] if fits & (not taken[row]) else -np.inf
    best = top_k(fitting, count)
    for at in range(len(best)):
        best[at] = rows[best[at]]
    return best


@inner
def _take(
    eligible: EligibleArrays,
    rows: np.ndarray,
    low: int,
    high: int,
    taken: np.ndarray,
    chosen: np.ndarray,
    size: int,
    full: int,
) -> int:
    prices, is_eligible = eligible.prices, eligible.is_eligible
    for row in rows:
        if size >= full:
            break
        # FAISS pads its results with -1.
        if row >= 0 and low <= prices[row] <= high and is_eligible[row] and not taken[row]:
            taken[row], chosen[size] = True, row
            size += 1
    return size
