"""Dates and times as people write them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

from babel.dates import get_month_names

from cartfill.errors import CartfillError

_TIME = re.compile(
    r"(?:[T\s,]+|^)(?:at\s+)?(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?\s*(.*)$",
    re.I,
)
_YEAR_LAST = re.compile(r"(\d{1,2})([-/. ])\s?(\d{1,2})\2\s?(\d{4}|\d\d)\.?")
_YEAR_FIRST = re.compile(r"(\d{4})(?:\D{1,2}(\d{1,2})\D{1,2}(\d{1,2})\D?|(\d\d)(\d\d))")
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])(\d{1,2}):?(\d\d)?(?:\s.*)?")
_HOURS_OF_ZONE = {
    "Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "UHR": None,
}  # fmt: skip
_EXCEL_EPOCH = datetime(1899, 12, 30)
_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")


def proven_orders(texts: Iterable[str]) -> set[str]:
    """Whether these dates prove that the day comes first, or the month."""
    proven = set()
    for match in filter(None, (_YEAR_LAST.match(text) for text in texts)):
        first, second = int(match[1]), int(match[3])
        if min(first, second) <= 12 < max(first, second) <= 31:
            proven.add("day_first" if first > 12 else "month_first")
    return proven


def read_times(texts: Iterable[str], orders: set[str], zone: str, where: str) -> dict[str, float]:
    """Seconds since 1970, for the readable ones among `texts`."""
    times = {}
    for text in texts:
        try:
            moment = _moment(text, orders, ZoneInfo(zone), where)
        except (ValueError, KeyError, OverflowError, OSError):
            continue
        if 1970 < moment.year < 2200:
            times[text] = moment.timestamp()
    return times


def _moment(text: str, orders: set[str], zone: tzinfo, where: str) -> datetime:
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):
        return (_EXCEL_EPOCH + timedelta(float(text.replace(",", ".")))).replace(tzinfo=zone)
    clock = _TIME.search(text)
    if not clock:
        return datetime(*_day(text, orders, where), tzinfo=zone)
    hour = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
    day = _day(text[: clock.start()], orders, where)
    return datetime(*day, hour, int(clock[2]), int(clock[3] or 0), tzinfo=_zone(clock[5]) or zone)


def _day(text: str, orders: set[str], where: str) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.fullmatch(text):
        return int(match[1]), int(match[2] or match[4]), int(match[3] or match[5])
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[3])
        # Dates with dots put the day first wherever they are the custom.
        orders = orders or ({"day_first"} if match[2] == "." or first == second else orders)
        if len(orders) != 1:
            trouble = "the dates mix both orders" if orders else f"{text} can be read two ways"
            raise CartfillError(
                f'{where}: {trouble}; set orders.date_order to "day_first" or "month_first"'
            )
        day, month = (first, second) if "day_first" in orders else (second, first)
        return _year(match[4]), month, day
    months = [
        _months()[word] for word in re.findall(r"[^\W\d]+", text.casefold()) if word in _months()
    ]
    figures = re.findall(r"\d+", text)
    if not months or len(figures) != 2:
        raise ValueError(text)
    day_text, year = sorted(figures, key=lambda figure: len(figure) == 4)
    return _year(year), months[-1], int(day_text)


def _year(text: str) -> int:
    return int(text) if len(text) == 4 else int(text) + (2000 if int(text) < 70 else 1900)


@cache
def _zone(text: str) -> tzinfo | None:
    if match := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    if "/" in text:
        return ZoneInfo(text)
    hours = _HOURS_OF_ZONE[text.upper()] if text else None
    return None if hours is None else timezone(timedelta(hours=hours))


@cache
def _months() -> dict[str, int]:
    return {"sept": 9, "mrz": 3} | {
        name.casefold().rstrip("."): number
        for language in _LANGUAGES
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=language).items()
    }
