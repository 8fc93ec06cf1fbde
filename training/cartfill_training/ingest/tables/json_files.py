"""JSON Lines, and JSON documents such as a saved reply of a REST API."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cartfill.errors import CartfillError
from cartfill_training.ingest.tables.files import LONGEST_LINE, File, lines_of
from cartfill_training.ingest.tables.records import Record, table_of_records
from cartfill_training.ingest.tables.table import Reading, Table

# A document is parsed whole, in about ten times its size of memory.
_LONGEST_DOCUMENT = 300_000_000
_WRAPPERS = ("orders", "products", "data", "results")
_LINE_KEYS = ("items", "lines", "line_items")
_NOT_SPACE = re.compile(r"\S")
_decode = json.JSONDecoder(parse_float=str, parse_int=str).raw_decode


def read_json(path: File, reading: Reading) -> Table:
    with path.open_text(reading) as file:
        first = next(filter(str.strip, iter(lambda: file.readline(LONGEST_LINE), "")), "")
    is_lines = path.suffix != ".json" or isinstance(_parsed(first), dict)

    def from_lines() -> Iterator[Record]:
        with path.open_text(reading) as file:
            for number, line in enumerate(lines_of(path, file), 1):
                if line.strip():
                    yield from ((number, record) for record in _records(_parsed(line)))

    if is_lines:
        return table_of_records(path, from_lines, reading)
    records = [record for value in _documents(path, reading) for record in _records(value)]
    return table_of_records(path, lambda: enumerate(records, 1), reading)


def _documents(path: File, reading: Reading) -> Iterator[Any]:
    """The pages of an API may be saved one after another."""
    with path.open_text(reading) as file:
        text, end = file.read(_LONGEST_DOCUMENT + 1), 0
    if len(text) > _LONGEST_DOCUMENT:
        raise CartfillError(f"{path} is a JSON document of over 300 MB; save it as JSON Lines")
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = _decode(text, start.start())
            yield value
    except (json.JSONDecodeError, RecursionError) as error:
        raise CartfillError(f"{path} is not valid JSON: {error}") from None


def _parsed(line: str) -> Any:
    try:
        return json.loads(line, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return None


def _records(value: Any) -> list[dict[str, Any] | None]:
    """An object is a row, an order that holds a list of lines, or a wrapper around a list."""
    if isinstance(value, dict):
        value = next((value[key] for key in _WRAPPERS if _holds_objects(value.get(key))), [value])
    if not isinstance(value, list):
        return [None]
    return [row for each in value for row in (_rows(each) if isinstance(each, dict) else [None])]


def _rows(record: dict[str, Any]) -> list[Any]:
    for key in _LINE_KEYS:
        if isinstance(lines := record.get(key), list):
            order = {"order_id": record.pop("id", None), **record, "name": None}
            return [order | (it if isinstance(it, dict) else {"item_id": it}) for it in lines]
    row = {key: _joined(key, it) if isinstance(it, list) else it for key, it in record.items()}
    attributes = record.get("attributes")
    for at, it in enumerate(attributes if isinstance(attributes, list) else (), 1):
        if isinstance(it, dict) and it.get("option"):  # As WooCommerce's own export has them.
            row |= {
                f"Attribute {at} name": it.get("name"),
                f"Attribute {at} value(s)": it["option"],
            }
    return [row]


def _joined(key: str, values: list[Any]) -> str:
    """A list of categories, tags or pictures, as a table's cell would hold it."""
    field = "src" if key == "images" else "name"
    if key == "attributes":  # A variable product's have no option yet, and not all of them vary.
        varying = (it for it in values if isinstance(it, dict) and it.get("variation") is not False)
        values = [it.get("option", it.get("name")) for it in varying]
    texts = (value.get(field) if isinstance(value, dict) else value for value in values)
    return ", ".join(text.replace(",", "\\,") for text in texts if isinstance(text, str))


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
