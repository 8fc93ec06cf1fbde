"""Products and options from names such as "Slim Jean - Indigo / 32", where nothing else gives them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cartfill.domain.catalog import DerivedItem
from cartfill.domain.sizes import looks_like_a_size, pack_amount

Variants = dict[int, dict[str, Any]]
"""The `group_id` and `options` of some items, by their places."""

_LEAST_SHARE = 0.2
_DASH = " [-\u2013\u2014] "
# How shops write a product and its options, and what stands between two options.
_STYLES = (
    (f"(.+){_DASH}(.+)", " / |, "),
    (f"(.+?){_DASH}(.+)", f"{_DASH}| / |, "),
    (r"(.+) \((.+)\)", " ?/ ?|, "),
    ("(.+?) / (.+)", " / "),
    ("(.+?), (.+)", ", "),
    (r"(.+)-(\w+-\w+)", "-"),
)
_LABELLED = re.compile(r"(?i)([^\W\d]+) ?: ?(.+)|(size|größe|taille|talla|taglia|maat) (.+)")


def with_variants(items: Sequence[DerivedItem], are_stated: bool = False) -> list[DerivedItem]:
    """Only where a good share of the shop's names end in a size or a pack.

    With `are_stated`, a variant column was added to the names, so any option will do.
    """
    names = [item.name or "" for item in items]
    styles = _STYLES[:1] if are_stated else _STYLES
    found = max((_variants(names, *style, are_stated) for style in styles), key=len)
    products = {variant["group_id"] for variant in found.values()}
    is_rare = not are_stated and len(found) < _LEAST_SHARE * len(items)
    if is_rare or len(products) == len(found):
        return list(items)
    return [item._replace(variant=found.get(place)) for place, item in enumerate(items)]


def _variants(names: list[str], pattern: str, between: str, are_stated: bool) -> Variants:
    of_product: dict[tuple[str, int], dict[int, list[str]]] = defaultdict(dict)
    for place, parts in enumerate(map(re.compile(pattern).fullmatch, names)):
        if parts:
            values = re.split(between, parts[2])
            of_product[parts[1], len(values)][place] = values
    found: Variants = {}
    for (product, _), rows in of_product.items():
        options = _options(list(zip(*rows.values(), strict=True)))
        if "Size" in options or (are_stated and len(rows) > 1):
            for at, place in enumerate(rows):
                own = {name: values[at] for name, values in options.items()}
                found[place] = {"group_id": product, "options": own}
    return found


def _options(columns: list[tuple[str, ...]]) -> dict[str, list[str]]:
    """Each option's values. The first that holds sizes is the size, and a second is the length."""
    options, spare = {}, ["Length", "Size"]
    for number, column in enumerate(columns, 1):
        values = list(map(_unlabelled, column))
        sized = sum(bool(looks_like_a_size(it) or pack_amount(it)) for it in values)
        is_series = {"1", "2"} <= set(values)  # Volumes are bought together, unlike sizes.
        is_size = spare and 2 * sized > len(values) and not is_series
        options[spare.pop() if is_size else f"Option {number}"] = values
    return options


def _unlabelled(value: str) -> str:
    """`M`, of `Size: M`."""
    parts = _LABELLED.fullmatch(value)
    return parts[2] or parts[4] if parts else value
