"""Recognising an export by its headings."""

from collections.abc import Mapping, Sequence
from typing import Any

from cartfill.domain.layouts import Layout, plain
from cartfill.errors import CartfillError
from cartfill_training.ingest.tables.table import Reading, Table, cell

_AMOUNTS = ("price", "sale_price", "unit_price", "line_total")


def likeness(layouts: Sequence[Layout], chosen: Mapping[Any, str], row: Sequence[str]) -> int:
    """How many of a row's cells are known headings."""
    named = {plain(heading) for heading in chosen.values() if heading} & set(map(plain, row))
    return len(named) + max(len(layout.places(row)) for layout in layouts if layout.fits(row))


def chosen_places(
    layout: Layout, table: Table, chosen: Mapping[Any, str], reading: Reading
) -> dict[str, int]:
    """The layout's columns, overruled by the settings."""
    headings, stated = [plain(heading) for heading in table.header], {}
    section = reading.section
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
    places = {field: at for field, at in found.items() if field not in chosen and at not in taken}
    for field, place in (places | stated).items():
        _refuse_twins(table, field, place, field in stated, reading)
    return places | stated


def _refuse_twins(table: Table, field: str, place: int, is_stated: bool, reading: Reading) -> None:
    """Two columns of one name, or of one name and two units, must not differ."""
    heading = table.header[place]

    def name_of(text: str) -> str:
        if is_stated:
            return text
        return plain(text.partition("(")[0] if field in _AMOUNTS and "(" in heading else text)

    for other, text in enumerate(table.header):
        if other != place and name_of(text) == name_of(heading):
            differs = f"{cell(place)} IS DISTINCT FROM {cell(other)} AND {cell(other)} IS NOT NULL"
            query = f"SELECT 1 FROM ({table.query}) WHERE torn = 0 AND {differs} LIMIT 1"
            if reading.database.execute(query).fetchall():
                raise CartfillError(
                    f'{table.name} has two columns for {field}, "{heading}" and "{text}", that'
                    f" differ; rename one, or choose in {reading.section}.columns"
                )
