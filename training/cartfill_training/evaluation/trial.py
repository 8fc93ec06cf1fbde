"""Fitting on the earlier orders, and asking about the later ones."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.model.arrays import ORDERS
from cartfill.model.knowledge import knowledge
from cartfill.recommend.context.history import NO_HISTORY
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill_training.evaluation.cases import draw_cases
from cartfill_training.evaluation.closing import check_threshold, measure_closing
from cartfill_training.evaluation.margin import margin_trade
from cartfill_training.evaluation.methods import (
    Answer,
    Method,
    Question,
    baselines,
    cartfill_method,
)
from cartfill_training.evaluation.metrics import Estimate, leads, measure, measure_picks
from cartfill_training.evaluation.slices import SLICES, sliced, source_recall
from cartfill_training.fitting import all_on_offer, fit_model
from cartfill_training.interactions import Interactions
from cartfill_training.products.pooling import Pooling
from cartfill_training.progress import stage
from cartfill_training.ranker.samples import Histories

_LATER_SHARE = 0.1
_FEWEST_ORDERS = 20
_CARTS, _CARTS_PER_ORDER = 4000, 4
_RARE_SALES_SHARE = 0.2
_EXAMPLES = 5
_SLICE_CARTS = 1000
_VERDICTS = {
    (True, False): "better",
    (True, True): "partly better and partly worse",
    (False, True): "worse",
    (False, False): "not measurably better",
}


def evaluate(
    history: Interactions,
    catalog: Sequence[Item],
    currency: Currency,
    settings: Settings,
    closing: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    # It is judged as it is learnt: by product.
    pooling = Pooling(history, catalog, has_prior=False)
    earlier, later = pooling.history.split_newest(_LATER_SHARE)
    catalog = [pooling.products[item_id]._replace(options={}) for item_id in earlier.item_ids]
    if (usable := int((later.sizes > 1).sum())) < _FEWEST_ORDERS:
        raise CartfillError(
            f"too few orders to evaluate: the last tenth has {usable} with two or more known items,"
            f" and {_FEWEST_ORDERS} are needed. {knowledge(len(history))}"
        )
    if closing:
        check_threshold(closing["threshold"], later, catalog, currency)
    snapshot = all_on_offer(fit_model(earlier, catalog, currency, settings), catalog)
    questions = draw_questions(snapshot, earlier, later, _CARTS, settings.seed)
    methods = {"cartfill": cartfill_method(snapshot)} | baselines(snapshot, earlier)
    with stage("Asking each method"):
        answers = {name: list(map(method, questions)) for name, method in methods.items()}
        slices = _measure_slices(snapshot, methods, questions, earlier)
    notes = [knowledge(len(history))]
    if not history.is_dated:
        notes.append("The log has no dates, so the last tenth of the file stands for later orders.")
    if not questions[0].gap:
        notes.append("There are no prices, so fillers and bundles are not measured.")
    everything, everyone = np.ones(len(earlier.item_ids), bool), [True] * len(questions)
    groups = {"all": (everyone, everything), "rare": (everyone, rare_items(snapshot))}
    is_known = [question.history is not NO_HISTORY for question in questions]
    if any(is_known):
        is_guest = [not known for known in is_known]
        groups |= {"known": (is_known, everything), "guests": (is_guest, everything)}
    rivals = {"counting pairs": "pair counts", '"buy it again"': "buy it again"}
    verdicts = (
        _verdict(title, leads(questions, answers["cartfill"], answers[name]), questions[0].gap > 0)
        for title, name in rivals.items()
        if name in answers
    )
    return {
        "trained_on": earlier.summary(),
        "tested_on": {"orders": usable, "carts": len(questions), "known_carts": sum(is_known)},
        "currency": currency.code,
        "ranker": snapshot.model.manifest.ranker,
        "verdict": " ".join(verdicts),
        "scores": {
            group: {
                name: _as_json(
                    measure([*compress(questions, carts)], [*compress(given, carts)], counted)
                )
                for name, given in answers.items()
            }
            for group, (carts, counted) in groups.items()
            if any(carts)
        },
        "picks": measure_picks(questions, answers["cartfill"]),
        "slices": slices,
        "margin": margin_trade(snapshot, questions),
        "sources": source_recall(snapshot, questions),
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
    histories = Histories(snapshot.shoppers.lookup, later)
    return [
        Question(*case, gap, one + other, histories.of(case.order, is_fresh=True))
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


def _as_json(estimates: Mapping[str, Estimate | None]) -> dict[str, Any]:
    return {key: found and found._asdict() for key, found in estimates.items()}


def _measure_slices(
    snapshot: Snapshot,
    methods: Mapping[str, Method],
    questions: list[Question],
    earlier: Interactions,
) -> dict[str, Any]:
    """NDCG, and cartfill's lead over each method."""
    statistics, slices = snapshot.catalog_index.tables.item_facts, {}
    for name in SLICES:
        if (
            len(asked := sliced(name, questions, earlier, statistics)[:_SLICE_CARTS])
            >= _FEWEST_ORDERS
        ):
            answers = {method: list(map(ask, asked)) for method, ask in methods.items()}
            nothing = [Answer([], [], [])] * len(asked)
            slices[name] = {
                "carts": len(asked),
                "ndcg": _as_json(
                    {it: leads(asked, answers[it], nothing)["ndcg"] for it in answers}
                ),
                "lead": _as_json(
                    {it: leads(asked, answers["cartfill"], answers[it])["ndcg"] for it in answers}
                ),
            }
    return slices


def _verdict(rival: str, lead: Mapping[str, Estimate], has_prices: bool) -> str:
    """It is better only if it wins somewhere, and loses nowhere."""
    judged = {"companions": lead["ndcg"]}
    judged |= {"fillers": lead["fill"], "bundles": lead["bundle"]} if has_prices else {}
    wins, losses = (
        any(it.low > 0 for it in judged.values()),
        any(it.high < 0 for it in judged.values()),
    )
    verdict = _VERDICTS[wins, losses]
    figures = (
        f"{name} {it.value:+.3f} ({it.low:+.3f} to {it.high:+.3f})" for name, it in judged.items()
    )
    return f"On these orders cartfill is {verdict} than {rival}: {', '.join(figures)}."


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
