"""Recognising an export by its headings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cartfill.errors import CartfillError
from cartfill_training.ingest.tables.table import Table, plain


@dataclass(frozen=True, kw_only=True)
class Layout:
    name: str
    signs: str = ""
    """Headings that together mark the layout. All are written as `plain` gives them."""
    columns: Mapping[str, str]
    """For each field, its headings, the likeliest first."""

    def fits(self, header: Sequence[str]) -> bool:
        return set(self.signs.split()) <= set(map(plain, header))

    def places(self, header: Sequence[str]) -> dict[str, int]:
        # A heading may carry a unit, as in "Price (EUR)".
        place_of = {
            plain(text.partition("(")[0]): at for at, text in reversed(list(enumerate(header)))
        }
        place_of |= {plain(text): at for at, text in reversed(list(enumerate(header)))}
        found = {
            field: [place_of[heading] for heading in headings.split() if heading in place_of]
            for field, headings in self.columns.items()
        }
        return {field: places[0] for field, places in found.items() if places}


def likeness(layouts: Sequence[Layout], chosen: Mapping[Any, str], row: Sequence[str]) -> int:
    """How many of a row's cells are known headings."""
    named = {plain(heading) for heading in chosen.values() if heading} & set(map(plain, row))
    return len(named) + max(len(layout.places(row)) for layout in layouts if layout.fits(row))


def chosen_places(
    layout: Layout, table: Table, chosen: Mapping[Any, str], section: str
) -> dict[str, int]:
    """The layout's columns, overruled by the settings."""
    headings, stated = [plain(heading) for heading in table.header], {}
    for field, heading in chosen.items():
        if heading and plain(heading) not in headings:
            raise CartfillError(
                f'{table.name} has no column "{heading}" ({section}.columns.{field})'
            )
        if heading:
            exact = heading in table.header
            stated[field] = table.header.index(heading) if exact else headings.index(plain(heading))
    found = layout.places(table.header)
    taken = stated.values()
    return {
        field: at for field, at in found.items() if field not in chosen and at not in taken
    } | stated
