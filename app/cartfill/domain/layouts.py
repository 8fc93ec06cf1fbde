"""Recognising an export by its headings, and the rows that a layout reads."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import unescape

Row = dict[str, str]
"""The cells that are not empty, by field, and the row's number under `row`.

A field may have a qualifier, as in `option:Size` and `price:eu`.
"""


def plain(heading: str) -> str:
    """A heading without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading).casefold())


@dataclass(frozen=True, kw_only=True)
class Layout:
    name: str
    signs: str = ""
    """Headings that together mark the layout. All are written as `plain` gives them, and
    `a|b` stands for either."""
    columns: Mapping[str, str]
    """For each field, its headings, the likeliest first."""

    def fits(self, header: Sequence[str]) -> bool:
        headings = set(map(plain, header))
        return all(headings.intersection(sign.split("|")) for sign in self.signs.split())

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


def either(headings: str) -> str:
    """A sign that any of the headings gives."""
    return "|".join(headings.split())


@dataclass(frozen=True, kw_only=True)
class OrderLayout(Layout):
    """Beside the fields of the settings, a layout may name: `other_id` (for a line with no SKU), `option`
    and `colour` (added to the name), `time` (of a date without one), `product_id` (the platform's), `line_status`,
    `cancelled_at`, `cancelled_units`, `refunded_units`, `parent` (set on a line that repeats its
    parent's sale), `is_shipped` and `kind` (the type of product or line).
    """

    numbered: str | None = None
    """In an export with one row an order, the pattern of a line's headings: its number, then the
    field. With no field, the cell packs them all as `sku:A1|quantity:2`."""
    line_columns: Layout | None = None
    packed: str | None = None
    """Where the field `lines` holds all of an order's lines: the pattern between two, whose group
    starts the second. `line_columns` then has a pattern for each field."""
    has_order_rows: bool = False
    """A row that names no item sums up an order or the file."""
    date_order: str | None = None
    """Where the platform has only one."""
    note: str | None = None
    instead: str | None = None
    """Set for an export that cannot serve: what to export instead."""

    @property
    def platform(self) -> str | None:
        """As a logged order's `source` names it."""
        return (
            None if self.name in ("plain", "order log") else self.name.split()[0].strip(",").lower()
        )


def _plain_rows(rows: list[Row]) -> Iterator[Row]:
    has_ids = any("item_id" in row for row in rows)
    return (row if has_ids else row | {"item_id": row.get("name", "")} for row in rows)


@dataclass(frozen=True, kw_only=True)
class CatalogLayout(Layout):
    items: Callable[[list[Row]], Iterator[Row]] = _plain_rows
    telling_values: str | None = None
    """The pattern of a column's cells that give this export away under headings of any language."""
    merges_repeats: bool = False
    """The platform lets variants share a SKU or a name."""


def listed(text: str) -> list[str]:
    r"""The entries of a cell such as `Pots\, pans, Gifts`."""
    entries = (entry.replace("\\,", ",").strip() for entry in re.split(r"(?<!\\),", text))
    return list(dict.fromkeys(filter(None, entries)))


def says(row: Row, field: str, *values: str) -> bool:
    return row.get(field, "").casefold() in values


def with_categories(text: str) -> Row:
    first, *others = listed(unescape(text)) or [""]
    # A lone comma is an empty list, where an empty cell would leave the old one standing.
    rest = joined(others) or ","
    return {"category": first, "other_categories": rest if first else ""}


def joined(entries: Iterable[str]) -> str:
    """The cell that `listed` reads."""
    return ",".join(entry.replace(",", "\\,") for entry in entries)


def as_options(pairs: Iterable[tuple[str | None, str | None]]) -> Row:
    return {f"option:{name}": value for name, value in pairs if name and value}
