"""Swaps: units of a cart's line for a larger pack of it, or for an up-sell that the merchant named."""

from collections.abc import Iterator
from math import floor

import numpy as np

from cartfill.domain.sizes import is_more_of_the_same
from cartfill.recommend.context.spend_target import Line, SpendTarget
from cartfill.recommend.reply.writer import Writer
from cartfill.recommend.schemas import Swap
from cartfill.recommend.selection.candidates import Candidates
from cartfill.recommend.selection.suggestion import Kind, Suggestion
from cartfill.recommend.snapshot import Snapshot

# Orders do not show a swap. So its chance is a prior: this many times that of a usual best filler.
_LARGER_PACK, _UP_SELL = 1.0, 0.5
_MOST_LINES = 50


def find(candidates: Candidates) -> list[Suggestion]:
    best: dict[int, Suggestion] = {}
    for line in candidates.query.lines[-_MOST_LINES:]:
        if line.row >= 0 and line.price >= 0 and (swaps := list(_closing(candidates, line))):
            best[line.row] = max(swaps, key=_priority)
    return sorted(best.values(), key=_priority, reverse=True)[: candidates.request.top_swaps]


def _priority(swap: Suggestion) -> tuple[float, int]:
    return swap.score, -swap.amount


def _closing(candidates: Candidates, line: Line) -> Iterator[Suggestion]:
    snapshot, query, target = candidates.snapshot, candidates.query, candidates.query.target
    for row, is_pack in _upgrades(snapshot, line.row):
        rows = np.array([row])
        gain = target.scaled(query.prices.counted(rows).item()) - _unit_counts_as(target, line)
        if gain <= 0 or not snapshot.is_eligible.item(row) or row in query.excluded:
            continue
        if query.sizing and not is_pack and not query.sized(query.sizing.is_told, rows).item():
            continue
        # Under a factor the shop rounds, so one unit more is asked for.
        gap = (target.gap or 0) + (target.factor != 1)
        units, held = -(-gap // gain), sum(it.quantity for it in query.lines if it.row == row)
        fits = units <= line.quantity and held + units <= snapshot.catalog_index.unit_caps.item(row)
        if fits and units * gain <= (target.gap or 0) + target.max_overshoot:
            score = (_LARGER_PACK if is_pack else _UP_SELL) / units * candidates.boost(row)
            chance = score * candidates.calibration.usual_chance.item()
            amount = floor(units * gain / target.factor)
            yield Suggestion(
                "swaps", ((row, units),), amount, score, chance, ((line.row, units),), line
            )


def _unit_counts_as(target: SpendTarget, line: Line) -> int:
    """Rounded up, where the line's total does not divide evenly."""
    counted = target.unit_counts_as(line)
    return counted + bool(counted and line.total is not None and line.total % line.quantity)


def _upgrades(snapshot: Snapshot, row: int) -> list[tuple[int, bool]]:
    """Each row that may take this one's place, and whether it is a larger pack."""
    index, variants = snapshot.catalog_index, snapshot.variants
    if row not in index.upgrades:
        item, own = index.items[row], variants.of_product(row)
        packs = [it for it in own if is_more_of_the_same(item.options, index.items[it].options)]
        named = (it for it in map(index.row_named, item.upgrades) if it >= 0 and it not in own)
        up_sells = [variant for it in named for variant in variants.of_product(it)]
        index.upgrades[row] = [(it, it in packs) for it in packs + up_sells]
    return index.upgrades[row]


def write(writer: Writer, swap: Suggestion) -> Swap:
    assert swap.line
    ((row, units),), target = swap.adds, writer.target
    added, removed = writer.item(row, swap.score), writer.item(swap.line.row, 0)
    added.update({"evidence": None, "because": None, "because_name": None, "needs_choice": False})
    added["quantity"] = units
    added.pop("choices", None)
    counted = writer.query.prices.counted(np.array([row])).item()
    total = units * (target.scaled(counted) - _unit_counts_as(target, swap.line))
    return {
        "remove": {
            "item_id": removed["item_id"],
            "name": removed["name"],
            "variant_id": removed["variant_id"],
            "quantity": units,
        },
        "add": added,
        "total": writer.text(total),
        "overshoot": writer.text(total - writer.gap),
        "score": added["score"],
    }


KIND = Kind(
    "swaps",
    "Swaps",
    "in place of a line",
    find,
    write,
    items_of=lambda entry: [entry["add"]],
    asked_by="top_swaps",
)
