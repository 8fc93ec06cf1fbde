"""Settings for reading orders and catalogs."""

import codecs
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PositiveInt, SecretStr

from cartfill.domain.section import Section


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("must be a time zone such as Europe/Berlin") from None
    return name


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("must be an encoding such as cp1252, utf-16 or gb18030") from None
    return codecs.lookup(name).name


TimeZone = Annotated[str, AfterValidator(_known_zone)]
OrderField = Literal[
    "order_id",
    "item_id",
    "quantity",
    "unit_price",
    "line_total",
    "ordered_at",
    "updated_at",
    "name",
    "category",
    "status",
    "currency",
    "customer",
    "variant_id",
    "rate",
]
CatalogField = Literal[
    "item_id",
    "price",
    "name",
    "category",
    "in_stock",
    "group_id",
    "image_url",
    "url",
    "variant_id",
    "product_id",
    "tags",
    "cost",
]


class FileSettings(Section):
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"
    """The text files' encoding."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Unset: whichever the file proves."""
    sheet: str | None = None
    """The sheet of a workbook. Unset: the first that holds a table of the right kind."""


class OrderSettings(FileSettings):
    columns: dict[OrderField, str] = Field(default_factory=dict)
    """Our field to your column, for columns that are not recognised. `""` ignores a field."""
    format: Literal["table", "baskets"] = "table"
    """`baskets` reads one order a line: its items, split at commas, tabs or else spaces."""
    date_order: Literal["day_first", "month_first"] | None = None
    """How to read 03/04/2026. Unset: whichever the file proves."""
    timezone: TimeZone = "UTC"
    """The shop's zone: of times with no offset, and of the days in reports."""
    prices: Literal["unit", "line_total"] | None = None
    """What the price column holds. Unset: unit prices, unless they plainly are totals."""
    keep_items: frozenset[str] = frozenset()
    """Ids that are products, whatever their names suggest."""
    drop_items: frozenset[str] = frozenset()
    """Ids that are not products."""
    drop_statuses: frozenset[str] = frozenset()
    """More order statuses that mean no sale."""
    keep_statuses: frozenset[str] = frozenset()
    """Order statuses that are sales, whatever their words suggest."""
    other_currencies: Literal["convert", "refuse", "drop"] = "convert"
    """What becomes of orders that are not in `currency`. `convert` uses their rate, or their market's."""
    max_broken_share: Annotated[float, Field(ge=0, le=1)] = 0.01
    """A larger share of broken rows in a file stops the run."""
    keep_days: PositiveInt = 730
    """How long the order log keeps an order, and how far back `connect` reads."""
    query: str | None = None
    """The SQL that reads order lines, when a source is a database."""
    database_url: SecretStr | None = None
    """The SQLAlchemy URL that the source `sql` stands for. Keeps a password off the command line."""


class CatalogSettings(FileSettings):
    columns: dict[CatalogField, str] = Field(default_factory=dict)
    """Our field to your column, for columns that are not recognised. `""` ignores a field."""
    retire_below: Annotated[float, Field(ge=0, lt=1)] = 0.001
    """A derived item retires when its silence is less likely than this. 0 retires none."""
