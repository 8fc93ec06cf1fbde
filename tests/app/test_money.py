from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartfill.domain.money import Currency, parse_amount


@pytest.mark.parametrize(
    ("code", "minor", "text"),
    [("JPY", 1200, "1200"), ("EUR", 5, "0.05"), ("KWD", 1250, "1.250"), (None, -105, "-1.05")],
)
def test_amounts_have_the_currencys_decimals(code, minor, text):
    assert Currency.of(code).text(minor) == text


@given(st.sampled_from(["JPY", "EUR", "KWD"]), st.integers(0, 10**12 - 1))
def test_text_and_minor_units_round_trip(code, minor):
    currency = Currency.of(code)
    assert currency.exact(parse_amount(currency.text(minor))) == minor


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
