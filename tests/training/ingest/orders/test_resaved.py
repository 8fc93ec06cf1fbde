import gzip
from datetime import UTC, timedelta, timezone

import pytest

from cartfill import CartfillError
from sales import HEADER, assert_clean, saved


def german(price):
    return f"{price:,} €".translate(str.maketrans(",.", ".,"))


def written(pattern):
    return saved(date=lambda moment: moment.strftime(pattern))


CLEAN = saved()
WAYS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "all quoted": saved(quoting=1),
    "all quoted tabs": saved(quoting=1, delimiter="\t"),
    "old Mac line ends": saved(lineterminator="\r"),
    "mixed line ends": CLEAN.replace("\r\n", "\n", 2),
    "no last line end": CLEAN.rstrip(),
    "trailing separators": CLEAN.replace("\r\n", ",,\r\n"),
    "spaces after commas": CLEAN.replace("501,", "501, ").replace("502,", " 502 , "),
    "title rows": 'sep=,\n"Sales, by order"\n,,,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\r\n", "\r\n\r\n,,,,,\r\n"),
    "a total row": CLEAN + "Total,,,8,1231.75,\r\n",
    "a repeated header": CLEAN + ",".join(HEADER),
    "other headings": saved(
        header=["Invoice No", " STOCK CODE", "Description", "Qty.", "Price (EUR)", "Date"]
    ),
    "decimal commas": saved(price=german, delimiter=";"),
    "quoted decimal commas": saved(price=german),
    "dollar signs": saved(price=lambda price: f"${price:,}"),
    "Swiss": saved(price=lambda price: f"CHF {price:,}".replace(",", "'")),
    "French": saved(price=lambda price: f"{price:,}".replace(",", "\u202f").replace(".", ",")),
    "day first": written("%d/%m/%Y %H:%M"),
    "month first": written("%m/%d/%Y %I:%M %p"),
    "two-digit years": written("%d-%m-%y"),
    "dots": written("%d.%m.%y %H:%M:%S"),
    "month names": written("%a, %d %b %Y %H:%M:%S GMT"),
    "month name first": written("%B %d, %Y"),
    "year first": written("%Y/%m/%d %H:%M"),
    "Chinese": written("%Y年%m月%d日"),
    "compact": written("%Y%m%d"),
    "offsets": saved(
        date=lambda moment: moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=14)))
    ),
    "epoch seconds": saved(date=lambda moment: int(moment.replace(tzinfo=UTC).timestamp())),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_file_as_people_save_it_gives_the_clean_result(inspect, way):
    assert_clean(inspect(WAYS[way]))


def test_gzip(inspect):
    packed = gzip.compress(CLEAN.encode())
    assert_clean(inspect(packed, suffix=".csv.gz"))
    with pytest.raises(CartfillError, match="cut short"):
        inspect(packed[:-20], suffix=".csv.gz")


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_an_encoding_is_a_setting_and_never_a_guess(inspect, encoding):
    with pytest.raises(CartfillError, match=r"orders\.encoding"):
        inspect(CLEAN.encode(encoding))
    assert_clean(inspect(CLEAN.encode(encoding), encoding=encoding))


def test_ambiguous_dates_name_their_setting(inspect):
    text = "order_id,item_id,date\n1,a,03/04/2026\n"
    with pytest.raises(CartfillError, match=r"03/04/2026.*orders\.date_order"):
        inspect(text)
    assert inspect(text, date_order="month_first")["first_day"] == "2026-03-04"
    assert inspect(text, "order_id,item_id,date\n2,a,13/04/2026\n")["first_day"] == "2026-04-03"


def test_ambiguous_numbers_name_their_setting(inspect):
    text = "order_id;item_id;price\n1;a;1,250\n"
    with pytest.raises(CartfillError, match=r"1,250.*orders\.decimal"):
        inspect(text)
    assert inspect(text, decimal=",")["revenue"] == "1.25"
    assert inspect(text.replace("1,250", "¥1,250"))["revenue"] == "1250.00"


def test_days_are_the_shops(inspect):
    assert (
        inspect("order_id,item_id,date\n1,a,2026-01-01T20:00:00Z\n", timezone="Asia/Tokyo")[
            "last_day"
        ]
        == "2026-01-02"
    )


GOOD_ROWS = "".join(f'{at},a,"Two\nlines",1,2.00,2026-01-01\n' for at in range(150))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("9,b,B,many,1,2026-01-01", "quantity"),
        ("9,b,B,1,1.2.3,2026-01-01", "price"),
        ("9,b,B,1,1,2026-02-30", "date"),
        ("9,b,B,1,1,50,2026-01-01", "more cells"),
        ("9,b", "too few cells"),
        (",b,B,1,1,2026-01-01", "no order id"),
        ("9,,,1,1,2026-01-01", "no item"),
        ("1.23457E+15,b,B,1,1,2026-01-01", "scientific"),
    ],
)
def test_a_broken_row_is_reported_with_its_line(inspect, row, cause):
    found = inspect(f"Title\n{','.join(HEADER)}\n{GOOD_ROWS}\n{row}\n{GOOD_ROWS}")
    assert found["dropped"] == {"broken": 1}
    assert "orders.csv, line 304: " in found["warnings"][0]
    assert cause in found["warnings"][0]


def test_many_broken_rows_stop_the_run(inspect):
    with pytest.raises(CartfillError, match=r"line 7.*max_broken_share"):
        inspect(CLEAN + "9,b,B,many,1,2026-01-01\n")


def test_an_open_quote_does_not_swallow_the_file_silently(inspect):
    rows = "".join(f"{at},a,A,1,2.00,2026-01-01\n" for at in range(300))
    with pytest.raises(CartfillError, match=r"line 302|quote"):
        inspect(f'{",".join(HEADER)}\n{rows}9,b,"B,1,1,2026-01-01\n{rows}')
