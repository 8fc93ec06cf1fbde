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
            lowest = {_lowest(list(_zone_minimums(profiles, it)), market.currency) for it in own}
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


def _countries(market: Json) -> set[str]:
    condition = (market["conditions"] or {}).get("regionsCondition")
    regions = condition["regions"]["nodes"] if condition else []
    return {region.get("code") for region in regions} & countries()


def _lowest(amounts: Sequence[Json | None], currency: str) -> Decimal | None:
    """One in another currency moves with the day's rate, so nothing can be promised by it."""
    own = (Decimal(it["amount"]) for it in amounts if it and it.get("currencyCode") == currency)
    return min(own, default=None)


def _zone_minimums(profiles: Sequence[Json], country: str) -> Iterator[Json]:
    groups = (group for it in profiles if it["default"] for group in it["profileLocationGroups"])
    for zone in (zone for group in groups for zone in group["locationGroupZones"]["nodes"]):
        if country not in (it["code"]["countryCode"] for it in zone["zone"]["countries"]):
            continue
        for method in zone["methodDefinitions"]["nodes"]:
            price, conditions = method["rateProvider"].get("price"), method["methodConditions"]
            is_free = method["active"] and price and not Decimal(price["amount"])
            if is_free and [it["operator"] for it in conditions] == ["GREATER_THAN_OR_EQUAL_TO"]:
                yield conditions[0]["conditionCriteria"]
