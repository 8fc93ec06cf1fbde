"""What rules, promotions and the margin weight make of the catalog's rows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from cartfill.domain.promotions import Discount, Promotion
from cartfill.domain.rules import Rule, Rules, Scope
from cartfill.recommend.inventory.catalog_index import CatalogIndex

# Of a pinned category or tag, and of a boost that depends on the cart: the best sellers that fit.
_MOST_PINNED, _MOST_NOMINATED = 3, 16
# Of a usual margin. What is sold at a loss comes last, but is still there to close a gap.
_LEAST_MARGIN = 0.01


class CartRule(NamedTuple):
    """A rule that is applied to each request."""

    name: str
    rule: Rule
    marks: np.ndarray
    rows: np.ndarray
    """Its items in their order, then its other rows by sales."""
    needed: np.ndarray | None
    forbidden: np.ndarray | None

    def holds(self, cart: list[int], now: datetime) -> bool:
        return (
            (self.needed is None or any(map(self.needed.item, cart)))
            and (self.forbidden is None or not any(map(self.forbidden.item, cart)))
            and self.rule.is_active(now)
        )

    def leaders(self, fits: np.ndarray) -> list[int]:
        """`fits` marks which of `rows` could be shown."""
        most = len(self.rule.items) + (
            _MOST_PINNED if self.rule.action == "pin" else _MOST_NOMINATED
        )
        return self.rows[fits][:most].tolist()


class RuleBook:
    def __init__(self, rules: Rules, index: CatalogIndex) -> None:
        self._rules, self.has_rules = rules, bool(rules.each())
        self.boosts = np.ones(len(index.prices), np.float32)
        """The factor of the rules that always hold. 0 for what is never suggested."""
        if rules.include_categories:
            self.boosts *= index.marks(Scope.of(categories=rules.include_categories))
        self._cart_rules = []
        for name, rule in rules.each():
            if rule.always_holds and rule.action != "pin":
                rows = index.marks(rule) if rule.labels else index.rows(rule.items)
                self.boosts[rows] *= 0 if rule.action == "block" else rule.factor
                continue
            marks, named = index.marks(rule), index.rows(list(dict.fromkeys(rule.items)))
            others = index.sales_order[marks[index.sales_order]]
            rows = np.append(named, others[~np.isin(others, named)])
            scopes = (rule.if_cart_has, rule.unless_cart_has)
            needed, forbidden = (index.marks(scope) if scope else None for scope in scopes)
            self._cart_rules.append(CartRule(name, rule, marks, rows, needed, forbidden))

    def holding(self, cart: list[int]) -> Sequence[CartRule]:
        if not self._cart_rules:
            return ()
        now = datetime.now(UTC)
        return [rule for rule in self._cart_rules if rule.holds(cart, now)]

    def blocking(self, index: CatalogIndex, row: int, holding: Sequence[CartRule]) -> Iterator[str]:
        item, included = index.items[row], Scope.of(categories=self._rules.include_categories)
        if included and not included.holds(item):
            yield "rules.include_categories"
        rules = [(name, rule) for name, rule in self._rules.each() if rule.always_holds]
        for name, rule in (*rules, *(each[:2] for each in holding)):
            if rule.action == "block" and rule.holds(item):
                yield name


class CountedShares:
    """`Promotion.counts_as` for many rows: the share of each one's price that counts."""

    def __init__(self, promotion: Promotion, index: CatalogIndex) -> None:
        def covered(part: Promotion | Discount) -> np.ndarray:
            included, excluded = part.scopes
            return (index.marks(included) | (not included)) & ~index.marks(excluded)

        discounts = promotion.discounts if promotion.counts == "discounted" else ()
        self._shares: list[Callable[[int], int]] = [*(it.of for it in discounts), int, lambda _: 0]
        self._places = np.full(len(index.prices), len(discounts), np.int16)
        for place in reversed(range(len(discounts))):
            self._places[covered(discounts[place])] = place
        self._places[~covered(promotion)] = len(discounts) + 1

    def of(self, prices: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        counted, places = prices.copy(), self._places[rows]
        for place, share in enumerate(self._shares):
            if share is not int and (is_theirs := (places == place) & (prices > 0)).any():
                distinct, spread = np.unique(prices[is_theirs], return_inverse=True)
                counted[is_theirs] = np.array(list(map(share, distinct.tolist())), np.int64)[spread]
        return counted


def relative_margins(index: CatalogIndex) -> np.ndarray | None:
    """Each row's margin over the usual one. An unknown cost is the usual share of the price."""
    prices = index.prices.clip(0).astype(np.float32)
    is_known = (prices > 0) & ~np.isnan(index.costs)
    if not is_known.any():
        return None
    share = np.median(index.costs[is_known] / prices[is_known])
    margins = prices - np.where(is_known, index.costs, prices * share)
    return (margins / max(float(np.median(margins[is_known])), 1)).clip(_LEAST_MARGIN)
