"""Numbers as people write them: with grouping, decimal commas and currency signs."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from babel.numbers import get_currency_precision, is_currency

from cartfill.domain.money import LARGEST_AMOUNT
from cartfill.errors import CartfillError

_NUMBER = re.compile(
    r"([^\d]*?)\s*([.,]?\d(?:[\d.,' ]*\d)?(?:[eE][+-]?\d{1,2})?)(?:[.,]-*)?\s*(\D*)"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,' ])\d{2,3})*[.,' ]\d{3}|\d*")
_CODE_OF_SIGN = {
    "€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₫": "VND", "฿": "THB",
    "₪": "ILS", "₴": "UAH", "₱": "PHP", "zł": "PLN", "kč": "CZK", "ft": "HUF", "lei": "RON",
    "r$": "BRL", "us$": "USD", "ca$": "CAD", "a$": "AUD", "元": "CNY", "円": "JPY", "rm": "MYR",
    "rp": "IDR", "euro": "EUR",
}  # fmt: skip
_VAGUE_SIGNS = {"$", "¥", "kr", "fr", "rs", "r"}
_UNITS = {"", "x", "pc", "pcs", "ea", "st", "stk", "kg", "件"}


class Number(NamedTuple):
    value: Decimal
    currency: str | None
    """A code, or a sign that several currencies share."""


class _Written(NamedTuple):
    figures: str
    is_negative: bool
    currency: str | None


def proven_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these numbers prove."""
    return {mark for text in texts if (written := _split(text)) and (mark := _proof(written))}


def read_numbers(
    texts: Iterable[str], marks: set[str], separator: str | None, where: str, section: str
) -> dict[str, Number]:
    """The readable ones among `texts`. `marks` settles those like 1,049 that read two ways."""
    written = {text: parts for text in texts if (parts := _split(text))}
    numbers = {}
    for text, parts in written.items():
        mark = _proof(parts)
        if mark is None and (lone := re.search("[.,]", parts.figures)):
            if len(marks) == 1:
                (mark,) = marks
            elif lone[0] == "." and separator != ";" and not marks:
                mark = "."
            else:
                raise CartfillError(
                    f"{where}: {parts.figures} can be read two ways;"
                    f' set {section}.decimal to "." or ","'
                )
        if (value := _value(parts.figures, mark or ".")) is not None:
            numbers[text] = Number(-value if parts.is_negative else value, parts.currency)
    return numbers


def _split(text: str) -> _Written | None:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    if len(text) > 60 or not (match := _NUMBER.fullmatch(text)):
        return None
    affix = match[1] + match[3]
    sign = re.sub(r"[-+()\s.']", "", affix).casefold()
    currency = _CODE_OF_SIGN.get(sign) or (sign if sign in _VAGUE_SIGNS else None)
    if not currency and is_currency(code := sign.strip("$€£¥").upper()):
        currency = code
    if currency or sign in _UNITS:
        figures = match[2].lstrip(".") if sign.isalpha() and match[1] else match[2]
        return _Written(figures, "-" in affix or "(" in affix, currency)
    return None


def _proof(written: _Written) -> str | None:
    marks = re.findall("[.,]", written.figures)
    if not marks:
        return None
    last, other = marks[-1], ",."[marks[-1] == ","]
    if marks.count(last) > 1:
        return other
    if len(marks) > 1 or not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", written.figures):
        return last
    currency = written.currency or ""
    has_few_decimals = currency in ("$", "¥") or (
        currency and get_currency_precision(currency) == 0
    )
    return other if has_few_decimals and (last == "," or currency not in _VAGUE_SIGNS) else None


def _value(figures: str, mark: str) -> Decimal | None:
    whole, _, fraction = figures.partition(mark)
    if not re.fullmatch(r"\d*([eE][+-]?\d+)?", fraction):
        return None
    if not (_GROUPED.fullmatch(whole) or re.fullmatch(r"\d+[eE][+-]?\d+", figures)):
        return None
    value = Decimal(re.sub("[.,' ]", "", whole) + (f".{fraction}" if fraction else ""))
    # Six decimals clear a float's noise, as in 2.5500000000000003.
    return round(value, 6) if value < LARGEST_AMOUNT else None
