"""What the texts in `raw` mean. Each distinct text is read once, into a table to join."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import pyarrow as pa
from duckdb import DuckDBPyConnection

from cartfill.domain.statuses import reason_of_status
from cartfill.settings.reading import OrderSettings
from cartfill_training.database import quoted
from cartfill_training.ingest.orders.layouts import ORDER_LOG
from cartfill_training.ingest.orders.loading import Loaded
from cartfill_training.ingest.tables.dates import proven_orders, read_times
from cartfill_training.ingest.tables.numbers import proven_marks, read_numbers

_ISO_TIME = r"(19[7-9]|2[01]\d)\d-\d\d-\d\d([T ]\d\d:\d\d(:[\d.]+(Z|[+-]\d\d(:?\d\d)?)?)?)?"


def read_values(
    database: DuckDBPyConnection,
    sources: Sequence[Loaded],
    settings: OrderSettings,
    conventions: Mapping[str, str],
) -> dict[str, str]:
    """Create the tables `numbers`, `times` and `statuses`. Returns the conventions that held."""
    used = {
        "decimal": _read_numbers(database, sources, settings, conventions.get("decimal")),
        "date_order": _read_times(database, sources, settings, conventions.get("date_order")),
    }
    texts = database.execute(f"SELECT DISTINCT text FROM ({_distinct('status', 'line_status')})")
    rows = [
        (text, reason_of_status(text, settings.drop_statuses, settings.keep_statuses))
        for (text,) in texts.fetchall()
    ]
    database.execute("CREATE TABLE statuses (text VARCHAR, reason VARCHAR)")
    insert(database, "statuses", rows)
    return {name: min(found) for name, found in used.items() if len(found) == 1}


def insert(database: DuckDBPyConnection, table: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        columns = {
            f"c{place}": list(column) for place, column in enumerate(zip(*rows, strict=True))
        }
        database.register("given", pa.table(columns))
        database.execute(f"INSERT INTO {table} FROM given")
        database.unregister("given")


def _read_numbers(
    database: DuckDBPyConnection,
    sources: Sequence[Loaded],
    settings: OrderSettings,
    before: str | None,
) -> set[str]:
    texts = _by_source(
        database, _distinct("quantity", "price", "cancelled_units", "refunded_units")
    )
    marks = _proofs(sources, texts, proven_marks, settings.decimal, before)
    logged = {source.number: {"."} for source in sources if source.layout is ORDER_LOG}
    rows = [
        (source.number, text, format(number.value, "f"), number.currency)
        for source in sources
        for text, number in read_numbers(
            texts[source.number],
            (marks | logged)[source.number],
            source.table.separator,
            source.table.name,
            "orders",
        ).items()
    ]
    database.execute(
        "CREATE TABLE numbers (source INTEGER, text VARCHAR, value DECIMAL(18, 6), currency VARCHAR)"
    )
    insert(database, "numbers", rows)
    return set().union(*(marks[number] for number in marks.keys() - logged))


def _read_times(
    database: DuckDBPyConnection,
    sources: Sequence[Loaded],
    settings: OrderSettings,
    before: str | None,
) -> set[str]:
    # There may be millions of distinct times, so DuckDB reads the usual form itself.
    database.execute(f"""
        SET TimeZone = {quoted(settings.timezone)};
        CREATE TABLE times AS
        SELECT source, text, CASE WHEN regexp_full_match(text, {quoted(_ISO_TIME)})
            THEN floor(epoch(try_cast(text AS TIMESTAMPTZ))) END AS seconds
        FROM ({_distinct("ordered_at", "updated_at")});
    """)
    texts = _by_source(database, "SELECT source, text FROM times WHERE seconds IS NULL")
    database.execute("DELETE FROM times WHERE seconds IS NULL")
    orders = _proofs(sources, texts, proven_orders, settings.date_order, before)
    for source in sources:
        number, name = source.number, source.table.name
        order = orders[number] or {source.layout.date_order or ""} - {""}
        times = read_times(texts[number], order, settings.timezone, name)
        insert(database, "times", [(number, text, seconds) for text, seconds in times.items()])
    return set().union(*orders.values())


def _distinct(*fields: str) -> str:
    return " UNION ".join(
        f"""SELECT DISTINCT source, {field} AS text FROM raw
            WHERE {field} IS NOT NULL AND torn = 0 AND NOT is_heading"""
        for field in fields
    )


def _by_source(database: DuckDBPyConnection, query: str) -> dict[int, list[str]]:
    texts = defaultdict(list)
    for source, text in database.execute(f"FROM ({query}) ORDER BY ALL").fetchall():
        texts[source].append(text)
    return texts


def _proofs(
    sources: Sequence[Loaded],
    texts: dict[int, list[str]],
    prove: Callable[[Iterable[str]], set[str]],
    stated: str | None,
    before: str | None,
) -> dict[int, set[str]]:
    """The setting, else what a file proves, the exporter's other files, or earlier ones."""
    own = {source.number: {stated} if stated else prove(texts[source.number]) for source in sources}
    shared: dict[object, set[str]] = defaultdict(set)
    for source in sources:
        shared[source.kind] |= own[source.number]
    earlier = {before} if before else set()
    return {it.number: own[it.number] or shared[it.kind] or earlier for it in sources}
