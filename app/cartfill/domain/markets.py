"""Markets: a currency, and the countries that pay in it."""

from collections.abc import Mapping

from pydantic import Field

from cartfill.domain.money import Amount, CountryCode, CurrencyCode, Rate
from cartfill.domain.section import Section


class Market(Section):
    currency: CurrencyCode
    countries: tuple[CountryCode, ...] = ()
    rate: Rate | None = None
    """Units of its currency for one of the store's."""


class ShopProfile(Section):
    """What a connected shop says of itself."""

    currency: CurrencyCode | None = None
    timezone: str | None = None
    origin: str | None = None
    """Of its storefront."""
    markets: dict[str, Market] = Field(default_factory=dict)
    home: str | None = None
    """The market of the shop's own country."""
    thresholds: dict[str, Amount] = Field(default_factory=dict)
    """Of free shipping, by market."""

    def beside(self, typed: Mapping[str, Market]) -> dict[str, Market]:
        """The typed markets, and the shop's own for the countries that those leave."""
        markets: dict[str, Market] = {}
        taken: set[str] = set()
        for name, market in (*typed.items(), *self.markets.items()):
            left = tuple(it for it in market.countries if it not in taken)
            if name not in markets and (left or name in typed):
                markets[name] = market.model_copy(update={"countries": left})
                taken.update(left)
        return markets


def check_countries(markets: Mapping[str, Market]) -> None:
    market_of: dict[str, str] = {}
    for name, market in markets.items():
        for country in market.countries:
            if market_of.setdefault(country, name) != name:
                raise ValueError(
                    f"markets.{name}.countries: {country} is also in markets.{market_of[country]}"
                )
