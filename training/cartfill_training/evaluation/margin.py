"""What weighting by margin gives up in accuracy, and what it gains."""

from collections.abc import Sequence

import numpy as np

from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill_training.evaluation.methods import Question, cartfill_method

_WEIGHTS = (0, 0.25, 0.5, 1)
_CARTS, _SHOWN = 1500, 3


def margin_trade(snapshot: Snapshot, questions: Sequence[Question]) -> list[dict[str, float]]:
    """For each weight: how many of three companions were bought, and their margin, for each cart."""
    index, asked = snapshot.catalog_index, [it._replace(gap=0) for it in questions[:_CARTS]]
    margins = np.nan_to_num(index.prices - index.costs) / 10**snapshot.currency.digits
    rows = []
    for weight in _WEIGHTS if margins.any() else ():
        method = cartfill_method(
            snapshot.with_merchandising(Settings(rules={"margin_weight": weight}))
        )
        hits = np.concatenate(
            [np.intersect1d(method(it).companions[:_SHOWN], it.bought) for it in asked]
        )
        bought, margin = len(hits) / len(asked), margins[hits.astype(int)].sum() / len(asked)
        rows.append(
            {"weight": weight, "bought": round(bought, 4), "margin": round(float(margin), 4)}
        )
    return rows
