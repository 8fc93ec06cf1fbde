"""Products and options from names such as "Slim Jean - Indigo / 32", where nothing else gives them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cartfill.domain.catalog import DerivedItem
from cartfill.domain.sizes import looks_like_a_size, pack_amount

_LEAST_SHARE = 0.2


def with_variants(items: Sequence[DerivedItem]) -> list[DerivedItem]:
    """Only where a good share of the shop's names end in a size or a pack."""
    found: dict[tuple[str, int], list[tuple[int, list[str]]]] = defaultdict(list)
    for place, item in enumerate(items):
        product, _, variant = (item.name or "").rpartition(" - ")
        if product:
            values = re.split(r" / |, ", variant)
            found[product, len(values)].append((place, values))
    named: dict[int, dict[str, Any]] = {}
    for (product, _), variants in found.items():
        names = _option_names(list(zip(*(values for _, values in variants), strict=True)))
        for place, values in variants if "Size" in names else ():
            named[place] = {"group_id": product, "options": dict(zip(names, values, strict=True))}
    products = {variant["group_id"] for variant in named.values()}
    if len(named) < _LEAST_SHARE * len(items) or len(products) == len(named):
        return list(items)
    return [item._replace(variant=named.get(place)) for place, item in enumerate(items)]


def _option_names(columns: list[tuple[str, ...]]) -> list[str]:
    names, spare = [], ["Length", "Size"]
    for number, values in enumerate(columns, 1):
        sized = sum(bool(looks_like_a_size(it) or pack_amount(it)) for it in values)
        names.append(spare.pop() if spare and 2 * sized > len(values) else f"Option {number}")
    return names
