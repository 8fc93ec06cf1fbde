"""Merging the sources into the candidates that are worth the ranker's time."""

import numpy as np

from cartfill.kernels.compiling import inner, inner_no_refcounts
from cartfill.kernels.retrieval.eligible import EligibleArrays
from cartfill.kernels.retrieval.habits import habit
from cartfill.kernels.retrieval.scratch import WHOLE, Scratch, summed
from cartfill.kernels.retrieval.shares import ANN_SHARE, BEST_SELLER_SHARE, HABIT_SHARE
from cartfill.kernels.topk import top_k
from cartfill.model.arrays import SALES_14_DAYS, Tables

# The pre-ranking score is about this many times a share.
_PRIOR_SCALE = 8
_LONGEST_SCAN = 20_000
_LEFT_OUT = np.array([-np.inf, 0], np.float32)


@inner_no_refcounts
def _preranking_score(
    statistics: np.ndarray, sums: np.ndarray, item: np.uint32, slot: np.uint32
) -> np.float32:
    one, half = np.float32(1), np.float32(0.5)
    share = sums[slot, summed("share")] + half * statistics[item, SALES_14_DAYS]
    named = one + np.float32(4) * min(sums[slot, summed("text_match")], one + half)
    return share * np.sqrt(sums[slot, summed("knn_count")] + one) * named


@inner
def merge(
    tables: Tables,
    prior_weight: float,
    scratch: Scratch,
    nominated: int,
    eligible: EligibleArrays,
    windows: np.ndarray,
    nearest: np.ndarray,
    habitual: np.ndarray,
    barred: np.ndarray,
    taken: np.ndarray,
) -> np.ndarray:
    """For each window: a shopper's habitual items, ANN results, the best nominees, then best sellers.

    The nominees have the first `nominated` slots. `nearest` is of the first window. `taken` is
    all False before and after.
    """
    prices, is_eligible, proxies, factors, by_sales, favoured = eligible
    statistics, sums, slots, nominees = (
        tables.item_facts,
        scratch.sums,
        scratch.slots,
        scratch.items[1:],
    )
    rows = np.empty(nominated + len(favoured), np.int64)
    priorities = np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        row = rows[at] = np.uint32(nominees[at] if at < nominated else favoured[at - nominated])
        item = np.uint32(proxies[row])
        priority = _preranking_score(statistics, sums, item, slots[item])
        if prior_weight:
            priority += prior_weight * (_PRIOR_SCALE * scratch.prior[slots[item], WHOLE] - priority)
        priority *= factors[row]
        priorities[at] = priority if is_eligible[row] else -np.inf
    habit_priorities = np.empty(len(habitual), np.float32)
    for at, row in enumerate(habitual):
        priority = (
            scratch.habits[slots[row], habit("priority")] + 0.5 * sums[slots[row], summed("share")]
        )
        habit_priorities[at] = factors[row] * priority if is_eligible[row] else -np.inf

    chosen, size = np.empty(windows[:, 2].sum(), np.int64), 0
    for row in barred:
        taken[row] = True
    for window in range(len(windows)):
        low, high, count = windows[window, 0], windows[window, 1], windows[window, 2]
        full = size + count
        if len(habitual):
            best = _best(
                prices, habitual, habit_priorities, low, high, taken, int(count * HABIT_SHARE)
            )
            size = _take(eligible, best, low, high, taken, chosen, size, full)
            count = full - size
        best = _best(prices, rows, priorities, low, high, taken, count)
        after_ann = full - int(count * (1 - ANN_SHARE))
        after_nominees = full - int(count * BEST_SELLER_SHARE)
        size = _take(
            eligible,
            nearest[: 0 if window else len(nearest)],
            low,
            high,
            taken,
            chosen,
            size,
            after_ann,
        )
        size = _take(eligible, best, low, high, taken, chosen, size, after_nominees)
        size = _take(eligible, by_sales[:_LONGEST_SCAN], low, high, taken, chosen, size, full)
    for row in barred:
        taken[row] = False
    for row in chosen[:size]:
        taken[row] = False
    return chosen[:size]


@inner
def _best(
    prices: np.ndarray,
    rows: np.ndarray,
    priorities: np.ndarray,
    low: int,
    high: int,
    taken: np.ndarray,
    count: int,
) -> np.ndarray:
    fitting = np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        row = np.uint32(rows[at])
        fits = (np.uint64(prices[row] - low) <= np.uint64(high - low)) & (not taken[row])
        # Added and not chosen, because a branch here is a coin toss.
        fitting[at] = priorities[at] + _LEFT_OUT[np.uint8(fits & (low <= high))]
    best = top_k(fitting, count)
    for at in range(len(best)):
        best[at] = rows[best[at]]
    return best


@inner_no_refcounts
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
