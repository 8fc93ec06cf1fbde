"""How many candidates are drawn, from which prices and which sources. Training uses the same."""

from typing import NamedTuple

from cartfill.recommend.inventory.eligible import ANY_PRICE, NO_PRICE

# The trees work in blocks of 32, so each kind of request adds up to whole blocks.
_COMPANIONS = 96
_FILLERS, _PARTS, _DEAR_PARTS = 48, 64, 16


class Window(NamedTuple):
    """A range of prices, both ends included, and how many candidates to draw from it."""

    low: int
    high: int
    size: int


def companions(top_n: int = 10) -> Window:
    return Window(NO_PRICE, ANY_PRICE, _COMPANIONS + _extra(top_n))


def fillers(gap: int, max_overshoot: int, top_n: int = 10) -> Window:
    return Window(gap, gap + max_overshoot, _FILLERS + _extra(top_n))


def bundle_parts(gap: int, top_n: int = 10) -> Window:
    return Window(1, gap - 1, _PARTS + _extra(top_n))


def dear_bundle_parts(gap: int, most_units: int) -> Window:
    """Every bundle holds one of these, and the best parts of all may be too cheap."""
    return Window(-(-gap // most_units), gap - 1, _DEAR_PARTS)


def _extra(top_n: int) -> int:
    return 2 * max(top_n - 10, 0)
