"""The carts and answers where counting has least to go by, and what each candidate source finds."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from cartfill.kernels.features.names import FEATURES
from cartfill.model.arrays import DAYS_ON_SALE, ORDERS
from cartfill.recommend.retrieval import quotas
from cartfill.recommend.snapshot import Snapshot
from cartfill_training.evaluation.methods import Question
from cartfill_training.interactions import Interactions

SLICES = {
    "never_paired": "Right answers never bought with the cart's items",
    "under_5_orders": "Carts of items with under 5 orders",
    "under_20_orders": "Carts of items with under 20 orders",
    "new_items": "Right answers first sold in the last two weeks",
}
_NEW_DAYS = 14
_CARTS_TRACED = 1500


def sliced(
    name: str, questions: Sequence[Question], earlier: Interactions, statistics: np.ndarray
) -> list[Question]:
    """The questions of a slice, each cut down to its part of the cart or of the right answers."""
    baskets = earlier.matrix().T.tocsr()

    def is_unpaired(asked: Question) -> np.ndarray:
        with_cart = np.zeros(len(earlier), np.float32)
        with_cart[baskets[asked.cart].indices] = 1
        return baskets[asked.bought] @ with_cart == 0

    def rarer(asked: Question, orders: int) -> Question:
        return asked._replace(cart=asked.cart[statistics[asked.cart, ORDERS] < orders])

    is_new = (statistics[:, DAYS_ON_SALE] < _NEW_DAYS) & earlier.is_dated
    cuts: dict[str, Callable[[Question], Question]] = {
        "never_paired": lambda asked: asked._replace(bought=asked.bought[is_unpaired(asked)]),
        "under_5_orders": lambda asked: rarer(asked, 5),
        "under_20_orders": lambda asked: rarer(asked, 20),
        "new_items": lambda asked: asked._replace(bought=asked.bought[is_new[asked.bought]]),
    }
    cut = (cuts[name](asked._replace(gap=0)) for asked in questions)
    return [asked for asked in cut if len(asked.cart) and len(asked.bought)]


def source_recall(snapshot: Snapshot, questions: Sequence[Question]) -> dict[str, dict[str, float]]:
    """For each source: the share of the right answers among its candidates, and how many only it had."""
    scorer, window, wanted = snapshot.scorer, quotas.companions(), 0
    found, alone = Counter[str](), Counter[str]()
    for asked in questions[:_CARTS_TRACED]:
        scored = scorer.score(asked.cart, [window], asked.cart, history=asked.history)
        is_right = np.isin(scored.rows, asked.bought)
        of = dict(zip(FEATURES, scored.features[:, : len(is_right)][:, is_right], strict=True))
        sources = {
            "co-occurrence": of["linked_share"] > 0,
            "walks": of["walk_mean"] > 0,
            "basket kNN": of["orders_count"] > 0,
            "names and ids": (of["name_max"] > 0) | (of["id_distance"] <= 6),
            "FAISS": np.isin(scored.rows[is_right], scorer.nearest(asked.cart, window)),
            "shopper history": of["own_orders"] + of["peers_share"] > 0,
        }
        finders = sum(sources.values())
        sources["best sellers"] = finders == 0
        for name, marks in sources.items():
            found[name] += int(marks.sum())
            alone[name] += int((marks & (finders <= 1)).sum())
        found["all"] += int(is_right.sum())
        wanted += len(asked.bought)
    return {
        name: {"recall": round(count / wanted, 4), "only_here": alone[name]}
        for name, count in found.items()
        if count
    }
