"""Edge lists: `a b [weight]` a line."""

import gzip
from array import array
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from cartfill.errors import CartfillError

Edge = Sequence[object]
"""(a, b) or (a, b, weight)."""


def read_edges(path: Path) -> tuple[list[str], sp.csr_array]:
    try:
        return _graph(_numbered_lines(path), f"{path}, line")
    except UnicodeDecodeError:
        raise CartfillError(f"{path} is not UTF-8 text") from None
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CartfillError(f"cannot read {path}: {reason}") from None


def graph_of(edges: Iterable[Edge]) -> tuple[list[str], sp.csr_array]:
    return _graph(enumerate(edges, 1), "edge")


def _numbered_lines(path: Path) -> Iterator[tuple[int, Edge]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            fields = line.split()
            if len(fields) == 1:
                fields = line.strip().split(",")
            elif "#" in line:
                fields = fields[: next((at for at, f in enumerate(fields) if f == "#"), None)]
            if fields and not fields[0].startswith(("#", "%")):
                yield number, fields


def _graph(edges: Iterable[tuple[int, Edge]], where: str) -> tuple[list[str], sp.csr_array]:
    """Undirected. Repeats add up. A self-loop or a weight of 0 names its nodes and adds no edge."""
    row_of: dict[str, int] = {}
    ends, weights = array("i"), array("d")
    for number, edge in edges:
        if isinstance(edge, str) or len(edge) not in (2, 3) or edge[0] == "" or edge[1] == "":
            raise CartfillError(f"{where} {number}: expected two nodes and an optional weight")
        first = row_of.setdefault(str(edge[0]), len(row_of))
        second = row_of.setdefault(str(edge[1]), len(row_of))
        weight = checked_weight(edge[2], f"{where} {number}") if len(edge) == 3 else 1
        if weight and first != second:
            ends.extend((first, second))
            weights.append(weight)
    if not weights:
        raise CartfillError("the graph has no edge between two different nodes")
    # Only ratios matter, and these fit float32 whatever the file's scale.
    values = np.maximum(np.asarray(weights) / max(weights), 1e-20).astype(np.float32)
    pairs = np.asarray(ends).reshape(-1, 2).T
    one_way = sp.csr_array((values, tuple(pairs)), shape=(len(row_of), len(row_of)))
    return list(row_of), sp.csr_array(one_way + one_way.T)


def checked_weight(value: object, where: str) -> float:
    try:
        weight = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        weight = -1
    if not 0 <= weight < inf:
        raise CartfillError(
            f"{where}: the weight must be a finite number from 0 up, not {str(value)[:40]!r}"
        )
    return weight
