"""Fitting on the earlier orders, and asking about the later ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.model.arrays import ORDERS
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill_training.evaluation.cases import draw_cases
from cartfill_training.evaluation.closing import measure_closing
from cartfill_training.evaluation.methods import Answer, Question, baselines, cartfill_method
from cartfill_training.evaluation.metrics import Estimate, measure, ndcg_lead
from cartfill_training.fitting import all_on_offer, fit_model
from cartfill_training.interactions import Interactions
from cartfill_training.progress import stage

_LATER_SHARE = 0.1
_FEWEST_ORDERS = 20
_CARTS, _CARTS_PER_ORDER = 4000, 4
_RARE_SALES_SHARE = 0.2
_EXAMPLES = 5


def evaluate(
    history: Interactions,
    catalog: Sequence[Item],
    currency: Currency,
    settings: Settings,
    closing: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    earlier, later = history.split_newest(_LATER_SHARE)
    if (usable := int((later.sizes > 1).sum())) < _FEWEST_ORDERS:
        raise CartfillError(
            f"too few orders to evaluate: the last tenth has {usable} with two or more known items,"
            f" and {_FEWEST_ORDERS} are needed"
        )
    if closing and not any(item.price for item in catalog):
        raise CartfillError(
            "a threshold needs prices, and neither the orders nor a catalog has any"
        )
    snapshot = all_on_offer(fit_model(earlier, catalog, currency, settings), catalog)
    questions = draw_questions(snapshot, earlier, later, _CARTS, settings.seed)
    methods = {"cartfill": cartfill_method(snapshot)} | baselines(snapshot, earlier)
    with stage("Asking each method"):
        answers = {name: list(map(method, questions)) for name, method in methods.items()}
    notes = []
    if not history.is_dated:
        notes.append("The log has no dates, so the last tenth of the file stands for later orders.")
    if not questions[0].gap:
        notes.append("There are no prices, so fillers and bundles are not measured.")
    groups = {"all": np.ones(len(earlier.item_ids), bool), "rare": rare_items(snapshot)}
    return {
        "trained_on": earlier.summary(),
        "tested_on": {"orders": usable, "carts": len(questions)},
        "ranker": snapshot.model.manifest.ranker,
        "verdict": _verdict(ndcg_lead(questions, answers["cartfill"], answers["pair counts"])),
        "scores": {
            group: {
                name: {
                    key: found and found._asdict()
                    for key, found in measure(questions, given, counted).items()
                }
                for name, given in answers.items()
            }
            for group, counted in groups.items()
        },
        "closing": measure_closing(snapshot, later, closing, settings.seed) if closing else None,
        "examples": _examples(snapshot, questions, answers["cartfill"]),
        "notes": notes,
    }


def draw_questions(
    snapshot: Snapshot, earlier: Interactions, later: Interactions, most: int, seed: int
) -> list[Question]:
    """Gaps are prices of random earlier lines, so they say nothing about what was bought."""
    prices = snapshot.catalog_index.prices[earlier.items[-1_000_000:]]
    prices = prices[prices > 0] if (prices > 0).any() else np.zeros(1, int)
    cases = draw_cases(later, most, _CARTS_PER_ORDER, seed)
    gaps = np.random.default_rng(seed).choice(prices, (len(cases), 3)).tolist()
    return [
        Question(*case, gap, one + other)
        for case, (gap, one, other) in zip(cases, gaps, strict=True)
    ]


def rare_items(snapshot: Snapshot) -> np.ndarray:
    """The slowest sellers, which together make a fifth of the sold lines."""
    orders = snapshot.catalog_index.tables.item_facts[:, ORDERS]
    rising = np.sort(orders)
    return (
        orders
        <= rising[np.cumsum(rising, dtype=float).searchsorted(_RARE_SALES_SHARE * orders.sum())]
    )


def _verdict(lead: Estimate) -> str:
    standing = "better" if lead.low > 0 else "worse" if lead.high < 0 else "not measurably better"
    return (
        f"On these orders cartfill is {standing} than counting pairs:"
        f" NDCG {lead.value:+.3f} ({lead.low:+.3f} to {lead.high:+.3f})."
    )


def _examples(
    snapshot: Snapshot, questions: list[Question], answers: list[Answer]
) -> list[dict[str, Any]]:
    """The first small carts as drawn, hit or miss."""

    def name(row: int) -> str:
        return snapshot.catalog_index.items[row].name or snapshot.catalog_index.items[row].item_id

    small = [pair for pair in zip(questions, answers, strict=True) if len(pair[0].cart) <= 3]
    return [
        {
            "cart": list(map(name, question.cart)),
            "suggested": [
                {"name": name(row), "bought": row in question.bought}
                for row in given.companions[:5]
            ],
        }
        for question, given in small[:_EXAMPLES]
    ]
