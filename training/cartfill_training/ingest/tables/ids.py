"""Ids that a spreadsheet has taken for numbers, and spoilt."""

from collections.abc import Iterable

SCIENTIFIC = r"^\d([.,]\d+)?E\+\d\d$|^\d[.,]\d+e\+\d\d$"
LONG_NUMBER = r"^[1-9]\d{15,}$"
ADVICE = "export it again, and do not save it from a spreadsheet"
_DIGITS_KEPT = 15


def are_rounded(long_numbers: Iterable[str]) -> bool:
    """A spreadsheet turns every digit after the 15th into 0. Three by chance are unlikely."""
    tails = "".join(number[_DIGITS_KEPT:] for number in set(long_numbers))
    return len(tails) >= 3 and not tails.strip("0")
