"""Which market a request is of, and at which rate its prices are converted."""

from decimal import Decimal
from typing import NamedTuple

from cartfill.domain.markets import Market
from cartfill.domain.money import Currency
from cartfill.errors import RequestError
from cartfill.recommend.schemas import CartRequest

# A rate this many times the market's, or less, is upside down or in the wrong unit.
_MOST_DRIFT = 100


class Place(NamedTuple):
    market: str | None
    currency: Currency
    rate: Decimal | None
    is_home: bool
    """The promotions' own amounts hold here."""
    sold_in: str | None = None
    """The country's market. What it does not sell goes by this, whatever the shopper pays in."""


class Markets:
    def __init__(self, markets: dict[str, Market], currency: Currency) -> None:
        self._markets, self._currency = markets, currency
        self.home = Place(None, currency, Decimal(1), True)
        self._of_country = {it: name for name, market in markets.items() for it in market.countries}
        self._of_currency: dict[str, list[str]] = {}
        for name, market in markets.items():
            self._of_currency.setdefault(market.currency, []).append(name)

    def place_of(self, request: CartRequest) -> Place:
        if not (request.country or request.currency or request.rate):
            return self.home
        name, own = self._of_country.get(request.country or ""), self._currency.code
        sold_in, code = name, request.currency or (self._markets[name].currency if name else own)
        sharing = self._of_currency.get(code or "", [])
        if not request.country and code != own and len(sharing) == 1:
            name = sharing[0]
        if name not in sharing:  # The market's amounts are in another currency than this shopper's.
            name = None
        if code == own or not (own or request.rate):
            if request.rate not in (None, 1):
                raise RequestError("rate", "is for another `currency` than the store's")
            is_home = not (request.country and self._markets)
            return Place(name, self._currency, Decimal(1), is_home, sold_in)
        usual = next(
            filter(None, (self._markets[it].rate for it in ([name] if name else sharing))), None
        )
        if (
            request.rate
            and usual
            and not 1 / _MOST_DRIFT < float(request.rate / usual) < _MOST_DRIFT
        ):
            raise RequestError(
                "rate", f"is far from the market's {usual}; send {code} for one {own}"
            )
        return Place(name, Currency.of(code), request.rate or usual, False, sold_in)
