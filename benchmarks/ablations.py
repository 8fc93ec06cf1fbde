"""What the embedding and its parts add. Usage: ablations.py ORDERS [--nameless] [VARIANT...]

The newest tenth of the orders is left out altogether, and the tenth before it gives the carts.
`--nameless` takes away names and categories, and puts the ids in random order.
"""

import sys
from dataclasses import replace

import numpy as np

from cartfill.domain.money import Currency
from cartfill.settings import Settings
from cartfill_training.evaluation.methods import Answer, baselines, cartfill_method
from cartfill_training.evaluation.metrics import leads
from cartfill_training.evaluation.slices import SLICES, sliced, source_recall
from cartfill_training.evaluation.trial import draw_questions
from cartfill_training.fitting import all_on_offer, fit_model
from common import read_shop, row

VARIANTS = {
    "no-embedding": {"sdne": {"enabled": False}},
    "no-walks-or-sdne": {"walks": {"kind": "none"}, "cart_step": {"reads_sdne": False}},
    "no-walks": {"walks": {"kind": "none"}},
    "edges-by-count": {"graph": {"weight": "count"}},
}
CARTS = 6000


def ndcg_lead(questions: list, ours: list, theirs: list | None = None) -> tuple[float, ...]:
    return leads(questions, ours, theirs or [Answer([], [], [])] * len(ours))["ndcg"]


if __name__ == "__main__":
    history, catalog = read_shop(sys.argv[1])
    if "--nameless" in sys.argv:
        numbers = np.random.default_rng(0).permutation(len(catalog)).tolist()
        id_of = {item.item_id: f"{at:07}" for item, at in zip(catalog, numbers, strict=True)}
        catalog = [
            it._replace(item_id=id_of[it.item_id], name=None, category=None) for it in catalog
        ]
        history = replace(history, item_ids=[id_of[item_id] for item_id in history.item_ids])
    earlier, later = history.span(0, len(history) * 9 // 10).split_newest(1 / 9)

    def fitted(changes: dict) -> object:
        return all_on_offer(
            fit_model(earlier, catalog, Currency.of(None), Settings(**changes)), catalog
        )

    default = fitted({})
    questions = [it._replace(gap=0) for it in draw_questions(default, earlier, later, CARTS, 0)]
    facts = default.catalog_index.tables.item_facts
    slices = {"all": questions} | {name: sliced(name, questions, earlier, facts) for name in SLICES}
    slices = {name: asked for name, asked in slices.items() if asked}
    answers = {name: list(map(cartfill_method(default), asked)) for name, asked in slices.items()}
    alone = list(map(baselines(default, earlier)["embedding alone"], questions))
    row(
        "NDCG, or the default's lead with its 95% interval",
        *(f"{name}, {len(it)} carts" for name, it in slices.items()),
    )
    row("default", *(ndcg_lead(slices[name], answers[name])[0] for name in slices))
    row("embedding alone", ndcg_lead(questions, alone)[0])
    for variant in [name for name in sys.argv[2:] if name != "--nameless"] or VARIANTS:
        snapshot = fitted(VARIANTS[variant])
        found = (
            ndcg_lead(asked, answers[name], list(map(cartfill_method(snapshot), asked)))
            for name, asked in slices.items()
        )
        row(variant, *("{:+.4f} ({:+.4f} to {:+.4f})".format(*lead) for lead in found))
        if method := baselines(snapshot, earlier).get("embedding alone"):
            row(
                "  embedding alone",
                "{:+.4f} ({:+.4f} to {:+.4f})".format(
                    *ndcg_lead(questions, alone, list(map(method, questions)))
                ),
            )
    for source, found in source_recall(default, questions).items():
        row(f"{source}: recall, and found only here", *found.values())
