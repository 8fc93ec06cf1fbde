"""The kinds of suggestion. A new one is a file here, and a line in this list."""

from collections.abc import Iterator
from typing import Any

from cartfill.recommend.kinds import bundles, items, partial, swaps, top_ups

KINDS = {
    kind.name: kind
    for kind in (
        items.KIND,
        bundles.KIND,
        top_ups.KIND,
        swaps.KIND,
        partial.KIND,
    )
}


def items_in(reply: Any) -> Iterator[tuple[str, Any]]:
    """Each item that a reply suggests, with the name of its list."""
    for name, kind in KINDS.items():
        for entry in reply.get(name, ()):
            for item in kind.items_of(entry):
                yield name, item


def picked_items(reply: Any, pick: Any) -> list[Any]:
    return KINDS[pick["list"]].items_of(reply[pick["list"]][pick["index"]])
