"""One model and one revision of the catalog. A request sees one snapshot from start to end."""

from collections.abc import Callable, Sequence
from copy import copy
from decimal import Decimal

import numpy as np

from cartfill.catalog import Item
from cartfill.errors import CartfillError
from cartfill.money import Currency
from cartfill.recommend.offer import NO_PRICE, Offer
from cartfill.recommend.rules import Variety, favour
from cartfill.recommend.scorer import Scorer
from cartfill.recommend.shelf import Shelf
from cartfill.recommend.tallies import Scratch
from cartfill.settings import Settings
from cartfill.store.model import Model


def check_promotions(settings: Settings, currency: Currency) -> None:
    for name, promotion in settings.promotions.items():
        try:
            promotion.check_amounts(currency)
        except ValueError as error:
            raise CartfillError(f"bad setting promotions.{name}: {error}") from None


class Snapshot:
    def __init__(self, model: Model, settings: Settings, catalog: Sequence[Item]) -> None:
        self.model, self.settings = model, settings
        self.currency = Currency.of(settings.currency or model.manifest.currency)
        check_promotions(settings, self.currency)
        self.shelf = Shelf(model, self.currency)
        self._scratch = Scratch.for_tables(self.shelf.tables)
        self._favour = np.ones(self.shelf.trained, np.float32)
        self._counted = dict.fromkeys(settings.promotions, self.shelf.prices)
        self._apply(catalog)

    def updated(self, changed: Sequence[Item]) -> "Snapshot":
        snapshot = copy(self)
        snapshot._apply(changed)
        return snapshot

    def _apply(self, changed: Sequence[Item]) -> None:
        shelf = self.shelf = self.shelf.updated(changed)
        rules, promotions = self.settings.rules, self.settings.promotions
        rows = [shelf.row_of[item.item_id] for item in changed]

        def rewritten(values: np.ndarray, of_item: Callable[[Item, int], float]) -> np.ndarray:
            values = np.pad(values, (0, len(shelf.items) - len(values)))
            values[rows] = list(map(of_item, changed, shelf.prices[rows].tolist()))
            return values

        self._favour = rewritten(self._favour, lambda item, _: favour(rules, item))
        self._counted = {
            name: np.where(shelf.prices < 0, NO_PRICE, rewritten(old, promotions[name].counts_as))
            for name, old in self._counted.items()
        }
        self.eligible = shelf.available & (self._favour > 0)
        self.scorer = self._scorer(shelf.prices)
        self.promotion_scorers = {name: self._scorer(of) for name, of in self._counted.items()}
        self.variety = Variety(rules, shelf)
        pins = (shelf.row_of.get(item_id) for item_id in dict.fromkeys(rules.pin))
        self.pins = [row for row in pins if row is not None and self.eligible[row]]
        prices = shelf.prices[shelf.prices > 0]
        self.has_prices = bool(len(prices))
        if median := self.model.manifest.median_line_price:
            self.median_price = self.currency.rounded(Decimal(median))
        else:
            self.median_price = int(np.median(prices)) if self.has_prices else 0

    def _scorer(self, prices: np.ndarray) -> Scorer:
        shelf = self.shelf
        trust = shelf.trust * self._favour
        offer = Offer(prices, self.eligible, shelf.sales_order, shelf.twins, trust)
        return Scorer(self.model, offer, self._scratch)
