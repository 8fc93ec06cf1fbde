"""The gate's quality check: two models, on orders that neither has seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.model.folder import Model
from cartfill.settings import Settings
from cartfill_training.evaluation.cases import draw_cases, ndcg
from cartfill_training.evaluation.methods import Question, cartfill_method
from cartfill_training.fitting import all_on_offer, fit_model, only_ranker
from cartfill_training.interactions import Interactions
from cartfill_training.products.pooling import Pooling
from cartfill_training.progress import log

_CARTS, _CARTS_PER_ORDER = 4000, 8
# One night in about 160 would fail by chance, were the new recipe exactly at the limit.
_STANDARD_ERRORS = 2.5


def compare_quality(
    current: Model,
    history: Interactions,
    catalog: Sequence[Item],
    currency: Currency,
    settings: Settings,
) -> tuple[dict[str, Any], Model | None]:
    """The verdict, and the new recipe's ranker, for the night to go on from."""
    seen = Interactions.of_model(current)
    is_since = ~np.isin(history.keys, seen.keys) & (history.days >= seen.days.max(initial=0))
    earlier, since = history.split(is_since)
    since = Pooling(seen, catalog, False, current.item_ids).by_product(since, current.item_ids)
    usable = int((since.sizes > 1).sum())
    if (
        usable < settings.nightly.fewest_new_orders
        or not len(seen)
        or earlier.sizes.max(initial=0) < 2
    ):
        return {"result": "inconclusive", "orders": usable}, None

    log.info("Fitting the new recipe on the orders up to the current model's last")
    cases = draw_cases(since, _CARTS, _CARTS_PER_ORDER, settings.seed)

    def scores(model: Model) -> np.ndarray:
        snapshot = all_on_offer(model, catalog)
        lead_of = Pooling(seen, catalog, False, model.item_ids).lead_of
        rows = np.array([snapshot.catalog_index.row(lead_of(it)) for it in since.item_ids])
        method, values = cartfill_method(snapshot), []
        for order, cart, bought in cases:
            given = method(Question(order, rows[cart][rows[cart] >= 0], bought, 0, 0))
            values.append(ndcg(np.isin(given.companions, rows[bought]), len(bought)))
        # Carts of one order are not independent, so each order gives one figure.
        owners = np.unique([case.order for case in cases], return_inverse=True)[1]
        return np.bincount(owners, values) / np.bincount(owners)

    candidate = fit_model(earlier, catalog, currency, settings)
    old, new = scores(current), scores(candidate)
    margins = new - (1 - settings.nightly.max_quality_loss) * old
    is_worse = margins.mean() + _STANDARD_ERRORS * margins.std() / np.sqrt(len(margins)) < 0
    return {
        "result": "worse" if is_worse else "passed",
        "compared_with": current.manifest.version,
        "orders": usable,
        "current_ndcg": round(float(old.mean()), 4),
        "new_ndcg": round(float(new.mean()), 4),
    }, only_ranker(candidate)
