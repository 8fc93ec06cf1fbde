"""One small set of sales, to be written in many ways."""

import csv
import io
from datetime import datetime
from decimal import Decimal

HEADER = ["order_id", "item_id", "name", "quantity", "unit_price", "ordered_at"]
MAY, JUNE = datetime(2026, 5, 4, 10, 30), datetime(2026, 6, 17, 15, 45)
LINES = [
    ("501", "007", 'Ruler, 12"', 2, Decimal("1.25"), MAY),
    ("501", "7", "Crème pot", 1, Decimal("1210.00"), MAY),
    ("502", "NA", "筆", 3, Decimal("4.10"), JUNE),
    ("502", "2.50", "Ink", 1, Decimal("6.00"), JUNE),
    ("502", "2.5", "Nib", 1, Decimal("0.95"), JUNE),
]
TOTALS = {"orders": 2, "lines": 5, "items": 5, "revenue": "1231.75"}
DAYS = {"first_day": "2026-05-04", "last_day": "2026-06-17"}


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def saved(price=str, date=str, header=HEADER, **dialect):
    return table(
        [header, *((*line[:4], price(line[4]), date(line[5])) for line in LINES)], **dialect
    )


def assert_clean(found, days=DAYS):
    assert {key: found[key] for key in TOTALS | days} == TOTALS | days
