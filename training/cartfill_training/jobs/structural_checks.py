"""The gate's structural checks. Each yields what is wrong, and nothing when all is well."""

from collections.abc import Iterator, Sequence

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.settings.nightly import NightlySettings
from cartfill_training.interactions import Interactions

_ORDERS_COMPARED = 2000
# Cancellations may remove a few of the newest orders.
_LOST_AT_THE_END = 5
_MOVED_SHARE = 0.2
# In a young shop, so many edited orders or sold-out items are a large share, and no sign of a fault.
_FEW = 2


def check_orders(old: Interactions, new: Interactions, settings: NightlySettings) -> Iterator[str]:
    if not len(old):
        return
    if not len(new):
        yield "the export has no orders"
        return
    if old.is_dated and not new.is_dated:
        yield "the export has lost its dates"
        return
    first, last = max(old.days[0], new.days[0]), min(old.days[-1], new.days[-1])
    was, now = (
        int(((first <= part.days) & (part.days <= last)).sum()) if old.is_dated else len(part)
        for part in (old, new)
    )
    beyond = int((old.days > new.days[-1]).sum())
    _, in_old, in_new = np.intersect1d(old.keys, new.keys, return_indices=True)
    if now < min(settings.min_orders_share * was, was - _LOST_AT_THE_END):
        yield f"truncated export: {now:,} orders on the dates where the model has {was:,}"
    elif beyond > max(_LOST_AT_THE_END, len(old) // 200):
        yield f"truncated export: it ends before the model's newest {beyond:,} orders"
    elif len(in_old) < min(was / 2, was - _LOST_AT_THE_END):
        yield f"rewritten history: only {len(in_old):,} of the model's {was:,} order ids are left"
    if len(in_old):
        step = -(-len(in_old) // _ORDERS_COMPARED)
        yield from _compare_orders(old.select(in_old[::step]), new.select(in_new[::step]), settings)


def _compare_orders(
    old: Interactions, new: Interactions, settings: NightlySettings
) -> Iterator[str]:
    """The model keeps its orders, so they serve as their own fingerprints."""
    shared = old.matrix().multiply(new.on_items(old.item_ids).matrix()).sum(axis=1)
    same = np.mean(2 * shared > np.maximum(old.sizes, new.sizes))
    if same < settings.min_same_share and (1 - same) * len(old) > _FEW:
        yield f"rewritten history: only {same:.0%} of the orders that both hold have the same items"
    before, after = (np.add.reduceat(part.spent, part.starts[:-1]) for part in (old, new))
    is_priced = (before != old.sizes) & (after != new.sizes)
    moved = _is_far(after[is_priced] / before[is_priced], settings)
    if moved.any() and moved.mean() >= _MOVED_SHARE:
        yield f"prices are off: {moved.mean():.0%} of the orders that both hold changed their value"


def check_catalog(
    old: Sequence[Item], new: Sequence[Item], settings: NightlySettings
) -> Iterator[str]:
    for what, count in (
        ("on offer", lambda items: sum(item.available for item in items)),
        ("with a price", lambda items: sum(item.available and bool(item.price) for item in items)),
    ):
        if count(new) < min(settings.min_catalog_share * count(old), max(count(old) - _FEW, 1)):
            yield f"collapsed catalog: {count(new):,} items {what}, down from {count(old):,}"
            break
    before = {item.item_id: item.price for item in old if item.price}
    pairs = [
        (item.price, before[item.item_id]) for item in new if item.price and item.item_id in before
    ]
    factors = np.array([float(now / was) for now, was in pairs])
    moved, changed = _is_far(factors, settings), factors != 1
    # A partial file touches few items, so it is also judged by those that it changes.
    if moved.any() and (moved.mean() >= _MOVED_SHARE or moved.sum() >= max(10, changed.sum() / 2)):
        yield f"prices are off: {moved.sum():,} moved by a factor of about {np.median(factors[moved]):.3g}"


def _is_far(factors: np.ndarray, settings: NightlySettings) -> np.ndarray:
    return np.abs(np.log(factors)) > np.log(settings.max_price_factor)
