"""Exact money: decimal text outside, whole minor units inside."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache, total_ordering
from typing import Annotated

from babel.core import get_global
from babel.numbers import get_currency_precision, is_currency
from pydantic import AfterValidator, PlainSerializer, PlainValidator, WithJsonSchema

LARGEST_AMOUNT = 10**12
_LEAST_RATE = Decimal("1e-7")
# Unions, former states and "unknown", which the locale data also list.
_NO_COUNTRIES = frozenset("EU EZ ZZ BU CS DD SU TP YD YU ZR".split())
_DECIMAL_TEXT = r"^[0-9]{1,12}(\.[0-9]{1,20})?$"
_is_decimal_text = re.compile(_DECIMAL_TEXT).fullmatch


def parse_amount(value: object) -> Decimal:
    text = format(value, "f") if isinstance(value, Decimal) else value
    if isinstance(text, int | float) and not isinstance(text, bool) and 0 <= text < LARGEST_AMOUNT:
        return abs(Decimal(str(text)))
    if isinstance(text, str) and _is_decimal_text(text):
        return Decimal(text)
    raise ValueError('must be an amount such as "12.40", from 0 to under 1,000,000,000,000')


def _known_currency(code: str) -> str:
    if not is_currency(code.upper()):
        raise ValueError("must be an ISO 4217 currency code, such as EUR")
    return code.upper()


@cache
def countries() -> frozenset[str]:
    """ISO 3166-1's codes, and the few others that shops ship to, such as XK."""
    return (
        frozenset(code for code in get_global("territory_currencies") if code.isalpha())
        - _NO_COUNTRIES
    )


def _known_country(code: str) -> str:
    if code.upper() not in countries():
        raise ValueError("must be an ISO 3166 country code, such as DE")
    return code.upper()


def _usable_rate(rate: Decimal) -> Decimal:
    if not _LEAST_RATE <= rate <= 1 / _LEAST_RATE:
        raise ValueError("must be more than 0: from 0.0000001 to 10,000,000")
    return rate


Amount = Annotated[
    Decimal,
    PlainValidator(parse_amount),
    PlainSerializer(lambda amount: format(amount, "f"), return_type=str, when_used="json"),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "string", "pattern": _DECIMAL_TEXT},
                {"type": "number", "minimum": 0, "exclusiveMaximum": LARGEST_AMOUNT},
            ]
        }
    ),
]
CurrencyCode = Annotated[str, AfterValidator(_known_currency)]
CountryCode = Annotated[str, AfterValidator(_known_country)]
Rate = Annotated[Amount, AfterValidator(_usable_rate)]


@dataclass(frozen=True, slots=True)
class Currency:
    code: str | None
    digits: int

    @classmethod
    @cache
    def of(cls, code: str | None) -> "Currency":
        return cls(code, get_currency_precision(code) if code else 2)

    def exact(self, amount: Decimal) -> int:
        """Minor units. Raises ValueError where that would round."""
        numerator, denominator = amount.as_integer_ratio()
        minor, rest = divmod(numerator * 10**self.digits, denominator)
        if rest:
            whose = f"{self.code} has" if self.code else "with no `currency` set, amounts have"
            raise ValueError(f"{amount:f} is too precise: {whose} {self.digits} decimals")
        return minor

    def rounded(self, amount: Decimal) -> int:
        return int(amount.scaleb(self.digits).to_integral_value(ROUND_HALF_UP))

    @property
    def text(self) -> Callable[[int], str]:
        """From minor units to decimal text."""
        return _writer(self.digits)


@total_ordering
@dataclass(frozen=True, slots=True)
class Money:
    """An amount that knows its currency. Adding or comparing across two raises TypeError."""

    minor: int
    currency: Currency

    @classmethod
    def of(cls, amount: Decimal, currency: Currency) -> "Money":
        return cls(currency.rounded(amount), currency)

    def converted(self, currency: Currency, rate: Decimal) -> "Money":
        """`rate` is units of `currency` for one of ours."""
        return Money.of(Decimal(self.minor).scaleb(-self.currency.digits) * rate, currency)

    def __add__(self, other: "Money") -> "Money":
        return Money(self.minor + other.minor_in(self.currency), self.currency)

    def __lt__(self, other: "Money") -> bool:
        return self.minor < other.minor_in(self.currency)

    def minor_in(self, currency: Currency) -> int:
        if currency != self.currency:
            raise TypeError(f"{self.currency.code} is not {currency.code}; convert it first")
        return self.minor


@cache
def _writer(digits: int) -> Callable[[int], str]:
    # A reply holds dozens of amounts, and a shop has few distinct ones.
    @lru_cache(maxsize=8192)
    def text(minor: int) -> str:
        if not digits:
            return str(minor)
        figures = str(abs(minor)).zfill(digits + 1)
        return f"{'-' if minor < 0 else ''}{figures[:-digits]}.{figures[-digits:]}"

    return text
