"""Compact stand-ins for a list of items and a dict of ids.

Each worker holds the whole catalog. 200,000 plain items take 12 MB in these, and 122 MB without.
"""

import zlib
from collections.abc import Mapping, Sequence
from copy import copy
from decimal import Decimal
from functools import lru_cache
from itertools import groupby, repeat

import numpy as np
import orjson

from cartfill.domain.catalog import AMOUNTS, Item

_BLOCK = 16
_MOST_IN_DICT = 20_000
_AMOUNTS = [Item._fields.index(name) for name in AMOUNTS]


class PackedItems:
    """Items by row, in compressed blocks. Never changed: `with_items` shares the other blocks."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, row: int) -> Item:
        return _unpacked(self._blocks[row // _BLOCK], row % _BLOCK)

    def with_items(self, item_of_row: Mapping[int, Item]) -> "PackedItems":
        packed = copy(self)
        packed._size = max(self._size, max(item_of_row, default=-1) + 1)
        blocks = packed._blocks = self._blocks + [b""] * (
            -(-packed._size // _BLOCK) - len(self._blocks)
        )
        for number, rows in groupby(sorted(item_of_row), lambda row: row // _BLOCK):
            lines = _lines(blocks[number]) if blocks[number] else [b""] * _BLOCK
            for row in rows:
                lines[row % _BLOCK] = orjson.dumps(tuple(item_of_row[row]), default=str)
            blocks[number] = zlib.compress(b"\n".join(lines), 1)
        return packed


def _lines(block: bytes) -> list[bytes]:
    return zlib.decompress(block).split(b"\n")


@lru_cache(maxsize=16_384)
def _unpacked(block: bytes, place: int) -> Item:
    fields = [tuple(it) if type(it) is list else it for it in orjson.loads(_lines(block)[place])]
    for at in _AMOUNTS:
        fields[at] = fields[at] and Decimal(fields[at])
    return Item._make(fields)


class RowLookup:
    """Ids to rows, or to -1. A dict while it is small, and then sorted 64-bit hashes."""

    def __init__(self) -> None:
        self._recent: dict[str, int] = {}
        self._hashes, self._rows = np.empty(0, np.int64), np.empty(0, np.int32)

    def get(self, name: str) -> int:
        row = self._recent.get(name)
        if row is None and len(self._hashes):
            place = min(int(self._hashes.searchsorted(code := hash(name))), len(self._hashes) - 1)
            return self._rows.item(place) if self._hashes.item(place) == code else -1
        return -1 if row is None else row

    def get_all(self, names: Sequence[str]) -> np.ndarray:
        rows = np.fromiter(map(self._recent.get, names, repeat(-2)), np.int64, len(names))
        if len(self._hashes):
            codes = np.fromiter(map(hash, names), np.int64, len(names))
            places = self._hashes.searchsorted(codes).clip(max=len(self._hashes) - 1)
            rows = np.where(
                (rows == -2) & (self._hashes[places] == codes), self._rows[places], rows
            )
        return np.maximum(rows, -1)

    def with_rows(self, row_of: Mapping[str, int]) -> "RowLookup":
        if not row_of:
            return self
        lookup = copy(self)
        recent = lookup._recent = {**self._recent, **row_of}
        if len(recent) > _MOST_IN_DICT:
            hashes = np.append(np.fromiter(map(hash, recent), np.int64), self._hashes)
            rows = np.append(np.fromiter(recent.values(), np.int32), self._rows)
            lookup._hashes, firsts = np.unique(hashes, return_index=True)
            lookup._rows, lookup._recent = rows[firsts], {}
        return lookup
