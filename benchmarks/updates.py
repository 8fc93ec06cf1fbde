"""New items: placed by name, by `update`, or by retraining. Usage: updates.py ORDERS

A tenth of the items are kept out of the first 85% of the orders, and so are new in the next 5%.
The carts come from the last 10%.
"""

import sys
from dataclasses import replace

import numpy as np

from cartfill.domain.money import Currency
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill_training.evaluation.cases import draw_cases, ndcg
from cartfill_training.evaluation.methods import Question, cartfill_method
from cartfill_training.fitting import extend_model, fit_model
from common import read_shop, row, timed

if __name__ == "__main__":
    history, catalog = read_shop(sys.argv[1])
    catalog, money, settings = (
        [item._replace(available=True) for item in catalog],
        Currency.of(None),
        Settings(),
    )
    is_new = np.random.default_rng(0).random(len(history.item_ids)) < 0.1
    first, second = len(history) * 85 // 100, len(history) * 9 // 10
    old = (
        history.span(0, first)
        .on_items(np.array(history.item_ids)[~is_new].tolist())
        .without_unsold()
    )
    is_withheld = is_new[history.items] & (np.arange(len(history.items)) < history.starts[first])
    marked = replace(
        history,
        items=np.where(is_withheld, len(is_new), history.items),
        item_ids=[*history.item_ids, ""],
    )
    sold = marked.span(0, second).without_unsold().item_ids
    both = marked.span(0, second).on_items([*dict.fromkeys(old.item_ids + sold[:-1])])
    base = fit_model(old, catalog, money, settings)
    ways = {
        "name and category alone": (0, base),
        "update": timed(lambda: extend_model(base, both, catalog, money, settings)),
        "retraining": timed(lambda: fit_model(both, catalog, money, settings)),
    }
    cases = draw_cases(history.span(second, len(history)), 6000, 4, 0)
    row("Way", "Seconds", "NDCG", "NDCG, new items as answers", "NDCG, one new item as the cart")
    for name, (seconds, model) in ways.items():
        snapshot = Snapshot(model, settings, catalog)
        rows, method = (
            np.array([snapshot.catalog_index.row(item) for item in history.item_ids]),
            cartfill_method(snapshot),
        )
        scores: tuple[list[float], ...] = [], [], []
        for order, cart, bought in cases:
            tasks = (cart, bought), (cart, bought[is_new[bought]]), (cart[is_new[cart]][:1], bought)
            for found, (shown, wanted) in zip(scores, tasks, strict=True):
                if len(shown) and len(wanted):
                    given = method(Question(order, rows[shown], wanted, 0, 0)).companions
                    found.append(ndcg(np.isin(given, rows[wanted]), len(wanted)))
        row(name, float(seconds), *(float(np.mean(found)) for found in scores))
