"""What updates between nights gain over the night alone. Usage: freshness.py ORDERS [DAYS]

The last DAYS (default 10) days with orders are replayed. Each starts from a model of all earlier
orders, and is asked about in four parts. One side has folded in the day's earlier parts, as `update` does.
"""

import sys
from itertools import pairwise

import numpy as np

from cartfill.domain.money import Currency
from cartfill.model.folder import Model
from cartfill.settings import Settings
from cartfill_training.evaluation.methods import cartfill_method
from cartfill_training.evaluation.metrics import leads, measure
from cartfill_training.evaluation.trial import draw_questions
from cartfill_training.fitting import all_on_offer, extend_model, fit_model, refit_model
from common import read_shop, row

PARTS = 4

if __name__ == "__main__":
    (history, catalog), settings, money = read_shop(sys.argv[1]), Settings(), Currency.of(None)
    days = np.unique(history.days.astype(int), return_index=True)[1][
        -int((sys.argv[2:] or [10])[0]) :
    ]
    night: Model | None = None
    questions, nightly, updated = [], [], []
    for first, last in pairwise([*days, len(history)]):
        known = history.span(0, first).without_unsold()
        given = (known, catalog, money, settings)
        night = fresh = refit_model(night, *given) if night else fit_model(*given)
        for start, stop in pairwise(np.linspace(first, last, PARTS + 1).astype(int)):
            so_far = history.span(0, start).without_unsold()
            so_far = so_far.on_items(list(dict.fromkeys(known.item_ids + so_far.item_ids)))
            if start > first:
                fresh = extend_model(night, so_far, catalog, money, settings)
            snapshots = [all_on_offer(model, catalog) for model in (night, fresh)]
            later = history.span(start, stop).on_items(known.item_ids)
            asked = [
                it._replace(gap=0) for it in draw_questions(snapshots[0], known, later, 2000, 0)
            ]
            for answers, snapshot in zip((nightly, updated), snapshots, strict=True):
                answers += map(cartfill_method(snapshot), asked)
            questions += [it._replace(order=it.order + start) for it in asked]
    everything = np.ones(len(history.item_ids), bool)
    row(
        "Carts; NDCG with the night alone",
        len(questions),
        measure(questions, nightly, everything)["ndcg"].value,
    )
    row("Gain from updates; its 95% interval", *leads(questions, updated, nightly)["ndcg"])
