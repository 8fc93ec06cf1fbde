"""A model, a catalog and merchandising settings. A request sees one snapshot from start to end."""

from collections.abc import Iterable, Sequence
from copy import copy
from decimal import Decimal

import numpy as np

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.domain.promotions import check_promotions, terms_by_market
from cartfill.errors import RequestError
from cartfill.model.arrays import frozen
from cartfill.model.folder import Model
from cartfill.recommend.context.market import Markets, Place
from cartfill.recommend.context.shoppers import KnownShoppers
from cartfill.recommend.context.sizing import SizeScales
from cartfill.recommend.inventory.catalog_index import CatalogIndex
from cartfill.recommend.inventory.diversity import DiversityRules
from cartfill.recommend.inventory.eligible import EligibleItems
from cartfill.recommend.inventory.merchandising import CountedShares, RuleBook, relative_margins
from cartfill.recommend.inventory.prices import MarketPrices, OwnPrices, PriceList
from cartfill.recommend.inventory.variants import Variants
from cartfill.recommend.retrieval.scorer import PreparedModel, Scorer
from cartfill.recommend.retrieval.stopgap import StopgapScorer
from cartfill.settings import Settings


class Snapshot:
    """Never changed once it is in use. Each `with_` method gives a new one, and shares the rest."""

    def __init__(
        self, model: Model, settings: Settings, catalog: Iterable[Item], is_stopgap: bool = False
    ) -> None:
        self.model, self.limits, self.is_stopgap = model, settings.limits, is_stopgap
        self.currency = Currency.of(settings.currency or model.manifest.currency)
        self._prepared = PreparedModel(model)
        self.shoppers = KnownShoppers(model, settings)
        self.catalog_index = CatalogIndex.of(model, self.currency, model.item_ids, catalog)
        self._merchandise(settings)

    def with_items(self, changed: Sequence[Item]) -> "Snapshot":
        snapshot = copy(self)
        index = snapshot.catalog_index = self.catalog_index.updated(changed)
        if not index.differs_only_in_stock(self.catalog_index):
            snapshot._merchandise(self.settings)
            return snapshot
        is_eligible = snapshot.is_eligible = frozen(index.available & self._is_allowed)
        snapshot.scorer, snapshot._home_prices = self.scorer.with_stock(is_eligible), {}
        snapshot._scoped_scorers = {
            name: scorer.with_stock(is_eligible) for name, scorer in self._scoped_scorers.items()
        }
        return snapshot

    def with_catalog(self, catalog: Iterable[Item]) -> "Snapshot":
        """With these items and no others."""
        snapshot, old = copy(self), self.catalog_index
        trained = [old.items[row].item_id for row in range(old.trained)]
        snapshot.catalog_index = CatalogIndex.of(self.model, self.currency, trained, catalog)
        snapshot._merchandise(self.settings)
        return snapshot

    def with_merchandising(self, settings: Settings) -> "Snapshot":
        """With the rules, promotions and experiment of `settings`."""
        snapshot = copy(self)
        snapshot._merchandise(settings)
        return snapshot

    def scorer_for(self, promotion: str | None) -> Scorer:
        """Its prices are what each item counts for."""
        return self._scoped_scorers.get(promotion or "", self.scorer)

    def prices_for(self, place: Place, promotion: str | None) -> PriceList:
        if not (home := self._home_prices.get(promotion)):
            eligible = self.scorer_for(promotion).eligible
            home = PriceList(self.catalog_index, eligible, self.median_price)
            self._home_prices[promotion] = home
        own = self._own_prices.get(place.market or "") or self._unsold.get(place.sold_in or "")
        if not own and place.currency == self.currency:
            return home
        own = own or OwnPrices()
        if place.rate:
            rate = float(place.rate) * 10.0 ** (place.currency.digits - self.currency.digits)
        elif own.ratios and not own.has_gaps:
            rate = own.ratios[1]
        else:
            raise RequestError("rate", f"is needed to convert prices to {place.currency.code}")
        return MarketPrices(home, own, place.currency, rate, self._shares.get(promotion or ""))

    def _merchandise(self, settings: Settings) -> None:
        check_promotions(settings.promotions, self.currency, settings.markets)
        index, self.settings, self.experiment = self.catalog_index, settings, settings.experiment
        self.rules, self.promotions = settings.rules, settings.promotions
        self.rule_book, self.diversity = (
            RuleBook(self.rules, index),
            DiversityRules(self.rules, index),
        )
        self.margins = relative_margins(index) if self.rules.margin_weight else None
        self._is_allowed = self.rule_book.boosts > 0
        self.is_eligible = index.available & self._is_allowed
        self.variants = Variants(index)
        self.size_scales = SizeScales(index) if self.variants else None
        self.markets = Markets(settings.markets, self.currency)
        self.terms = {
            name: terms_by_market(it, self.currency, settings.markets)
            for name, it in self.promotions.items()
        }
        self._own_prices = {
            name: OwnPrices.of(
                index.market_prices[name], index.prices, Currency.of(market.currency)
            )
            for name, market in settings.markets.items()
            if name in index.market_prices
        }
        # For a shopper who pays in another currency than their market's.
        self._unsold = {
            name: it.only_unsold() for name, it in self._own_prices.items() if it.has_unsold
        }
        self._shares = {
            name: CountedShares(it, index) for name, it in self.promotions.items() if it.is_scoped
        }

        def scorer(prices: np.ndarray) -> Scorer:
            eligible = EligibleItems(
                prices, self.is_eligible, index, self.variants, self.rule_book.boosts
            )
            return (StopgapScorer if self.is_stopgap else Scorer)(self._prepared, eligible)

        self.scorer = scorer(index.prices)
        self._home_prices: dict[str | None, PriceList] = {}
        self._scoped_scorers = {
            name: scorer(it.of(index.prices, slice(None))) for name, it in self._shares.items()
        }
        prices = index.prices[index.prices > 0]
        self.has_prices = bool(len(prices))
        if median := self.model.manifest.median_line_price:
            self.median_price = self.currency.rounded(Decimal(median))
        else:
            self.median_price = int(np.median(prices)) if self.has_prices else 0
