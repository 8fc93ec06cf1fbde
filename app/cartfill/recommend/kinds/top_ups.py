"""Top-ups: more of a cart's item, in a quantity that people really buy."""

from operator import attrgetter

import numpy as np

from cartfill.model.arrays import MOST_UNITS, SEVERAL_SHARE
from cartfill.recommend.reply.writer import Writer
from cartfill.recommend.schemas import SuggestedItem
from cartfill.recommend.selection.candidates import Candidates
from cartfill.recommend.selection.suggestion import Kind, Suggestion

_LEAST_SEVERAL_SHARE = 0.1


def find(candidates: Candidates) -> list[Suggestion]:
    snapshot, query = candidates.snapshot, candidates.query
    index, target = snapshot.catalog_index, query.target
    statistics, gap = index.tables.item_facts, target.gap or 0
    found, leads = {}, snapshot.variants.leads
    for line in query.lines:
        row, counted = line.row, target.unit_counts_as(line)
        lead = leads.item(row) if 0 <= row < len(leads) else row
        if not 0 <= lead < index.trained or counted <= 0 or -gap % counted > target.max_overshoot:
            continue
        quantity, several = -(-gap // counted), statistics.item(lead, SEVERAL_SHARE)
        if quantity < statistics.item(lead, MOST_UNITS) and several >= _LEAST_SEVERAL_SHARE:
            score = several / quantity
            # Orders do not show a quantity being raised, so it is set against a usual filler.
            chance = (
                candidates.calibration.usual_chance.item()
                * score
                / quantity
                * candidates.boost(row)
            )
            found[row] = Suggestion(
                "top_ups", ((row, quantity),), counted * quantity, score, chance, line=line
            )
    if not found:
        return []
    in_cart, excluded = dict.fromkeys(found, 0), set(query.excluded.tolist())
    if (is_sold := query.prices.sold_here(rows := np.array(list(found)))) is not None:
        excluded.update(rows[~is_sold].tolist())
    for line in query.lines:
        if line.row in found:
            in_cart[line.row] += line.quantity
    allowed = [
        top_up
        for row, top_up in found.items()
        if row not in excluded
        and snapshot.is_eligible.item(row)
        and in_cart[row] + top_up.adds[0][1] <= index.unit_caps.item(row)
    ]
    return sorted(allowed, key=attrgetter("score"), reverse=True)[: candidates.request.top_n]


def write(writer: Writer, top_up: Suggestion) -> SuggestedItem:
    """The line's price is the shop's own, which needs no `price_factor`."""
    assert top_up.line
    ((row, quantity),), target, text = top_up.adds, writer.target, writer.text
    entry = writer.item(row, top_up.score)
    entry.update({"evidence": None, "because": None, "because_name": None})
    if "choices" in entry:  # It is the cart's own variant, so there is nothing to choose.
        entry["choices"] = [it for it in entry["choices"] if it["item_id"] == entry["item_id"]]
        entry["needs_choice"] = False
    entry["price"] = text(top_up.line.price)
    entry["quantity"], entry["total"] = quantity, text(top_up.amount)
    entry["overshoot"] = text(top_up.amount - writer.gap)
    if target.promotion:
        paid = target.unit_pays(top_up.line) * quantity
        entry["counts_as"] = text(top_up.amount // quantity)
        entry["extra_cost"] = text(target.extra_cost(paid, top_up.amount))
    return entry


KIND = Kind("top_ups", "Top-ups", "as a top-up", find, write)
