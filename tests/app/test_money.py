import operator
from decimal import Decimal

import pytest
from babel.numbers import list_currencies
from hypothesis import given
from hypothesis import strategies as st

from cartfill.domain.money import Currency, Money, parse_amount

CURRENCIES = [Currency.of(code) for code in sorted(list_currencies())]


@pytest.mark.parametrize(
    ("code", "minor", "text"),
    [("JPY", 1200, "1200"), ("EUR", 5, "0.05"), ("KWD", 1250, "1.250"), (None, -105, "-1.05")],
)
def test_amounts_have_the_currencys_decimals(code, minor, text):
    assert Currency.of(code).text(minor) == text


@given(st.integers(0, 10**12 - 1))
def test_text_and_minor_units_round_trip_in_every_currency(minor):
    for currency in CURRENCIES:
        text = currency.text(minor)
        assert currency.exact(parse_amount(text)) == minor
        assert len(text.partition(".")[2]) == currency.digits


@given(st.integers(0, 10**9), st.decimals("0.001", 20_000, places=4))
def test_a_conversion_is_to_the_nearest_minor_unit_of_every_currency(cents, rate):
    for currency in CURRENCIES:
        converted = Money(cents, Currency.of("USD")).converted(currency, rate)
        assert abs(converted.minor - cents * rate * 10**currency.digits / 100) <= 0.5


@pytest.mark.parametrize("operation", [operator.add, operator.lt, operator.ge])
def test_euros_and_dollars_do_not_mix(operation):
    with pytest.raises(TypeError, match="convert it first"):
        operation(Money(100, Currency.of("EUR")), Money(100, Currency.of("USD")))


def test_a_json_number_is_read_as_it_was_written():
    assert parse_amount(0.1) == Decimal("0.1")


@pytest.mark.parametrize(
    "value", ["-1", "1e3", "NaN", float("nan"), float("inf"), True, "", "1\n", 10**12]
)
def test_other_values_are_no_amounts(value):
    with pytest.raises(ValueError, match="must be an amount"):
        parse_amount(value)


def test_nothing_is_rounded_silently():
    with pytest.raises(ValueError, match="JPY has 0 decimals"):
        Currency.of("JPY").exact(Decimal("10.5"))
