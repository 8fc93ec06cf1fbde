"""A model, a catalog and merchandising settings. A request sees one snapshot from start to end."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from decimal import Decimal

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.domain.promotions import Promotion, check_promotions
from cartfill.domain.rules import Rules
from cartfill.model.folder import Model
from cartfill.recommend.catalog_index import CatalogIndex
from cartfill.recommend.eligible import NO_PRICE, EligibleItems
from cartfill.recommend.scorer import PreparedModel, Scorer
from cartfill.recommend.selection.diversity import DiversityRules
from cartfill.settings import Settings


class Snapshot:
    """Never changed once it is in use. Each `with_` method gives a new one, and shares the rest."""

    def __init__(self, model: Model, settings: Settings, catalog: Sequence[Item]) -> None:
        self.model, self.limits = model, settings.limits
        self.currency = Currency.of(settings.currency or model.manifest.currency)
        self._prepared = PreparedModel(model)
        self.catalog_index = CatalogIndex(model, self.currency).updated(catalog)
        self._merchandise(settings.rules, settings.promotions)

    def with_items(self, changed: Sequence[Item]) -> "Snapshot":
        snapshot = copy(self)
        snapshot.catalog_index = self.catalog_index.updated(changed)
        snapshot._apply(changed)
        return snapshot

    def with_catalog(self, catalog: Sequence[Item]) -> "Snapshot":
        """With these items and no others."""
        snapshot = copy(self)
        snapshot.catalog_index = CatalogIndex(self.model, self.currency).updated(catalog)
        snapshot._merchandise(self.rules, self.promotions)
        return snapshot

    def with_merchandising(self, rules: Rules, promotions: Mapping[str, Promotion]) -> "Snapshot":
        snapshot = copy(self)
        snapshot._merchandise(rules, promotions)
        return snapshot

    def _merchandise(self, rules: Rules, promotions: Mapping[str, Promotion]) -> None:
        check_promotions(promotions, self.currency)
        self.rules, self.promotions = rules, promotions
        self._boosts = np.empty(0, np.float32)
        self._counted = dict.fromkeys(promotions, np.empty(0, np.int64))
        self._apply(self.catalog_index.items)

    def _apply(self, changed: Sequence[Item]) -> None:
        """Work out what the rules and promotions make of the changed items."""
        index, promotions = self.catalog_index, self.promotions
        rows = [index.row_of[item.item_id] for item in changed]

        def rewritten(values: np.ndarray, of_item: Callable[[Item, int], float]) -> np.ndarray:
            values = np.pad(values, (0, len(index.items) - len(values)))
            values[rows] = list(map(of_item, changed, index.prices[rows].tolist()))
            return values

        self._boosts = rewritten(self._boosts, lambda item, _: self.rules.boost_of(item))
        self._counted = {
            name: np.where(index.prices < 0, NO_PRICE, rewritten(old, promotions[name].counts_as))
            for name, old in self._counted.items()
        }
        self.is_eligible = index.available & (self._boosts > 0)
        self.scorer = self._scorer(index.prices)
        self.promotion_scorers = {name: self._scorer(of) for name, of in self._counted.items()}
        self.diversity = DiversityRules(self.rules, index)
        pins = (index.row_of.get(item_id) for item_id in dict.fromkeys(self.rules.pin))
        self.pins = [row for row in pins if row is not None and self.is_eligible[row]]
        prices = index.prices[index.prices > 0]
        self.has_prices = bool(len(prices))
        if median := self.model.manifest.median_line_price:
            self.median_price = self.currency.rounded(Decimal(median))
        else:
            self.median_price = int(np.median(prices)) if self.has_prices else 0

    def _scorer(self, prices: np.ndarray) -> Scorer:
        index = self.catalog_index
        factors = index.discounts * self._boosts
        eligible = EligibleItems(
            prices, self.is_eligible, index.sales_order, index.proxies, factors
        )
        return Scorer(self._prepared, eligible)
