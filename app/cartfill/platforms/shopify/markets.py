"""A Shopify shop's markets, and their thresholds for free shipping."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from cartfill.domain.markets import Market, ShopProfile
from cartfill.domain.money import countries
from cartfill.platforms.shopify.payloads import Json


def profile_of(shop: Json, markets: Sequence[Json], profiles: Sequence[Json]) -> ShopProfile:
    """Thresholds are the markets' own where Shopify has moved them there, else the delivery zones'."""
    found, thresholds, taken = {}, {}, set[str]()
    active = [market for market in markets if market["status"] == "ACTIVE"]
    # Markets may overlap, and the narrower one holds.
    for node in sorted(active, key=lambda market: len(_countries(market))):
        if not (own := sorted(_countries(node) - taken)):
            continue
        taken.update(own)
        base = (node["currencySettings"] or {}).get("baseCurrency") or shop
        market = found[node["handle"]] = Market(
            currency=base["currencyCode"], countries=own, rate=base.get("manualRate")
        )
        if shipping := (node["delivery"] or {}).get("shipping"):
            stated = [
                it["freeDeliveryMinimumValue"] for it in shipping["optionDefinitions"]["nodes"]
            ]
            lowest = {_lowest(stated, market.currency)}
        else:
            lowest = {
                _lowest(list(_minimums(zone)), market.currency)
                for country in own
                for zone in _zones_of(country, profiles) or [{}]
            }
        if len(lowest) == 1 and (threshold := lowest.pop()):
            thresholds[node["handle"]] = threshold
    country = shop["shopAddress"]["countryCodeV2"]
    home = next((name for name, market in found.items() if country in market.countries), None)
    return ShopProfile(
        currency=shop["currencyCode"],
        timezone=shop["ianaTimezone"],
        origin=shop["url"].rstrip("/"),
        markets=found,
        home=home,
        thresholds=thresholds,
    )


def prices_of(variants: Sequence[Json], currency: str) -> dict[str, Decimal | None]:
    """By variant id. None for what the market does not sell."""
    prices: dict[str, Decimal | None] = {}
    for variant in variants:
        number, price = variant["id"].rpartition("/")[2], variant["contextualPricing"]["price"]
        if "product" in variant and not variant["product"]["publishedInContext"]:
            prices[number] = None
        elif price["currencyCode"] == currency:  # A market may show each country its own.
            prices[number] = Decimal(price["amount"])
    return prices


def _countries(market: Json) -> set[str]:
    condition = (market["conditions"] or {}).get("regionsCondition")
    regions = condition["regions"]["nodes"] if condition else []
    return {region.get("code") for region in regions} & countries()


def _lowest(amounts: Sequence[Json | None], currency: str) -> Decimal | None:
    """One in another currency moves with the day's rate, so nothing can be promised by it."""
    own = (Decimal(it["amount"]) for it in amounts if it and it.get("currencyCode") == currency)
    return min(own, default=None)


def _zones_of(country: str, profiles: Sequence[Json]) -> list[Json]:
    """A country may be split between zones, as Alaska is from the mainland."""
    groups = (group for it in profiles if it["default"] for group in it["profileLocationGroups"])
    zones = [zone for group in groups for zone in group["locationGroupZones"]["nodes"]]

    def having(code: str | None) -> list[Json]:
        return [
            zone
            for zone in zones
            if any(it["code"]["countryCode"] == code for it in zone["zone"]["countries"])
        ]

    return having(country) or having(None)  # "Rest of world" has no code.


def _minimums(zone: Json) -> Iterator[Json]:
    for method in zone["methodDefinitions"]["nodes"] if zone else ():
        price, conditions = method["rateProvider"].get("price"), method["methodConditions"]
        is_free = method["active"] and price and not Decimal(price["amount"])
        if is_free and [it["operator"] for it in conditions] == ["GREATER_THAN_OR_EQUAL_TO"]:
            yield conditions[0]["conditionCriteria"]
