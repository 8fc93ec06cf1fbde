"""What each part adds, on full and thinned orders. Usage: ablations.py ORDERS [SIZE...]

The newest tenth of the orders is left out altogether, and the tenth before it gives the carts.
A size is how many of the earlier orders are kept, drawn at random; 0 keeps all.
"""

import sys

import numpy as np

from cartfill.domain.money import Currency
from cartfill.settings import Settings
from cartfill_training.evaluation.methods import baselines, cartfill_method
from cartfill_training.evaluation.metrics import measure
from cartfill_training.evaluation.trial import draw_questions, rare_items
from cartfill_training.fitting import all_on_offer, fit_model
from common import read_shop, row

VARIANTS = {
    "default": {},
    "no walks": {"walks": {"kind": "none"}},
    "uniform walks": {"walks": {"kind": "uniform"}},
    "no SDNE": {"sdne": {"enabled": False}},
    "no walks, no SDNE": {"walks": {"kind": "none"}, "sdne": {"enabled": False}},
    "weight by count": {"graph": {"weight": "count"}},
    "weight by amount": {"graph": {"weight": "amount"}},
}

if __name__ == "__main__":
    history, catalog = read_shop(sys.argv[1])
    split, end = len(history) * 8 // 10, len(history) * 9 // 10
    row("Orders", "Variant", "NDCG", "±", "NDCG, rare items", "Hits never bought with the cart")
    for size in map(int, sys.argv[2:] or (500, 5000, 0)):
        kept = np.sort(np.random.default_rng(0).permutation(split)[: size or split])
        earlier = history.select(kept).without_unsold()
        later = history.span(split, end).on_items(earlier.item_ids)
        baskets = earlier.matrix().tocsc()
        for variant, changes in VARIANTS.items():
            settings = Settings(**changes)
            snapshot = all_on_offer(
                fit_model(earlier, catalog, Currency.of(None), settings), catalog
            )
            questions = [
                asked._replace(gap=0) for asked in draw_questions(snapshot, earlier, later, 6000, 0)
            ]
            methods = {variant: cartfill_method(snapshot)} | (
                {} if changes else baselines(snapshot, earlier)
            )
            for name, method in methods.items():
                answers, unpaired = list(map(method, questions)), 0
                for asked, given in zip(questions, answers, strict=True):
                    hits = np.intersect1d(given.companions, asked.bought)
                    unpaired += int(
                        ((baskets[:, asked.cart].T @ baskets[:, hits]).sum(axis=0) == 0).sum()
                    )
                rare = rare_items(snapshot)
                of_all, of_rare = (
                    measure(questions, answers, counted)["ndcg"] for counted in (rare | True, rare)
                )
                row(
                    len(earlier),
                    name,
                    of_all.value,
                    (of_all.high - of_all.low) / 2,
                    of_rare.value,
                    unpaired,
                )
