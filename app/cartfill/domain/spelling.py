"""Finding the names in rules and promotions that match nothing in the catalog."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from cartfill.domain.promotions import Promotion
from cartfill.domain.rules import Label, Rules, Scope

_MOST_CORRECTED = 10


class Vocabulary(NamedTuple):
    has_item: Callable[[str], bool]
    some_item_ids: Callable[[], Iterable[str]]
    labels: Collection[Label]


def find_unmatched(
    rules: Rules, promotions: Mapping[str, Promotion], known: Vocabulary
) -> Iterator[tuple[str, str]]:
    """Yields the rule's or promotion's name, and its problem."""
    scopes = [("rules.include_categories", Scope.of(categories=rules.include_categories))]
    for name, rule in rules.each():
        scopes += [(name, scope) for scope in (rule, rule.if_cart_has, rule.unless_cart_has)]
    for name, promotion in promotions.items():
        scopes += [
            (name, scope) for part in (promotion, *promotion.discounts) for scope in part.scopes
        ]
    unmatched = [
        (owner, kind, name)
        for owner, scope in scopes
        for kind, name in [("item", it) for it in scope.items] + sorted(scope.labels)
        if not (known.has_item(name) if kind == "item" else (kind, name) in known.labels)
    ]
    for place, (owner, kind, name) in enumerate(unmatched):
        hint = _nearest(kind, name, known) if place < _MOST_CORRECTED else ""
        yield owner, f'the {kind} "{name}" matches nothing{hint}'


def _nearest(kind: str, name: str, known: Vocabulary) -> str:
    names = (
        known.some_item_ids() if kind == "item" else (it for of, it in known.labels if of == kind)
    )
    spelling_of = {each.casefold(): each for each in names}
    for nearest in get_close_matches(name.casefold(), spelling_of, 1):
        return f'; did you mean "{spelling_of[nearest]}"?'
    return ""
