import json
import os

import openpyxl
import pandas as pd
import pytest
import sqlalchemy

from cartfill import CartfillError
from cartfill.settings import Settings
from cartfill_training.ingest.orders.reading import inspect_orders, read_orders
from helpers import needs
from sales import HEADER, LINES, assert_clean, table

FRAME = pd.DataFrame(LINES, columns=HEADER).astype({"unit_price": float})


def read(*sources, **orders):
    return inspect_orders(sources, Settings(orders=orders))


def test_a_frame_and_parquet(tmp_path):
    FRAME.to_parquet(tmp_path / "orders [1].parquet")
    assert_clean(read(FRAME))
    assert_clean(read(tmp_path / "orders [1].parquet"))
    assert read_orders([FRAME], Settings()).history.item_ids == ["007", "2.5", "2.50", "7", "NA"]


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Report"])
    sheet = book.create_sheet()
    for row in [["Sales"], [], HEADER, *((int(order), *rest) for order, *rest in LINES)]:
        sheet.append(row)
    book.save(tmp_path / "orders.xlsx")
    assert_clean(read(tmp_path / "orders.xlsx"))


def test_json_lines_flat_or_nested(inspect):
    records = json.loads(FRAME.to_json(orient="records", date_format="iso"))
    assert_clean(inspect("\n".join(map(json.dumps, records)), suffix=".jsonl"))
    nested = [{"id": 1, "items": [{"sku": "a", "price": 1.10}, {"sku": "b", "price": "2"}]}]
    assert inspect("\n".join(map(json.dumps, nested)), suffix=".jsonl")["revenue"] == "3.10"


@pytest.mark.parametrize("text", ["whole milk,tea\n\ntea,jam,bread\n", "milk tea\ntea  jam bread"])
def test_one_basket_a_line(inspect, text):
    found = inspect(text, format="baskets")
    assert (found["orders"], found["lines"], found["items"]) == (2, 5, 4)


def test_folders_and_patterns_join_an_order_that_is_split_across_files(tmp_path):
    (tmp_path / "a.csv").write_text(table([HEADER, *LINES[:3]]), encoding="utf-8")
    (tmp_path / "b.csv").write_text(table([HEADER, *LINES[3:]]), encoding="utf-8")
    (tmp_path / ".hidden.csv").write_text("junk")
    assert_clean(read(tmp_path))
    assert_clean(read(f"{tmp_path}/*.csv"))
    with pytest.raises(CartfillError, match="no order files"):
        read(f"{tmp_path}/*.tsv")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".jsonl"])
def test_a_file_that_is_not_what_its_name_says(inspect, suffix):
    with pytest.raises(CartfillError, match=f"orders{suffix}"):
        inspect("order_id,item_id\n1,a\n", suffix=suffix)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_query(tmp_path, kind):
    url = f"sqlite:///{tmp_path}/shop.db"
    if kind == "postgresql":
        url = needs(
            os.environ.get("CARTFILL_TEST_POSTGRES"), "a PostgreSQL URL in CARTFILL_TEST_POSTGRES"
        )
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    FRAME.to_sql(
        "sold",
        engine,
        if_exists="replace",
        index=False,
        dtype={"unit_price": sqlalchemy.Numeric(9, 2)},
    )
    query = "SELECT * FROM sold WHERE name NOT LIKE '%:none%'"
    assert_clean(read(url, query=query))
    assert_clean(read("sql", query=query, database_url=url))
    with pytest.raises(CartfillError, match=r"query failed.*missing"):
        read(url, query="SELECT * FROM missing")


def test_a_password_is_not_repeated():
    with pytest.raises(CartfillError) as raised:
        read("nosuchdriver://shop:hunter2@/db", query="SELECT 1")
    assert "hunter2" not in str(raised.value)
