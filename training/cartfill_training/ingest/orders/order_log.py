"""The store's order log as one more source, under the same rules as the files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

from duckdb import DuckDBPyConnection

from cartfill.domain.money import LARGEST_AMOUNT
from cartfill.store.orders import OrderLog
from cartfill_training.ingest.orders.known import STORED
from cartfill_training.ingest.orders.layouts import ORDER_LAYOUTS
from cartfill_training.ingest.orders.loading import Loaded
from cartfill_training.ingest.orders.values import insert
from cartfill_training.ingest.tables.records import Numbered, table_of_rows
from cartfill_training.ingest.tables.table import Reading, Table

_HEADER = """cartfill_log key order_id ordered_at updated_at status currency item_id quantity unit_price
    variant_id name cartfill_rate""".split()
_TYPED = frozenset(map(_HEADER.index, ("ordered_at", "updated_at", "quantity", "unit_price")))
_DEAREST = Decimal(LARGEST_AMOUNT - 1)
_PLATFORMS = sorted({layout.platform for layout in ORDER_LAYOUTS if layout.platform})
# An export may give the day alone, and in another zone.
_SAME_DAY_SECONDS = 36 * 3600


def open_log(log: OrderLog, reading: Reading) -> Table | None:
    """Also creates `logged`, with what only the log says of each row."""

    def rows() -> Iterator[Sequence[object]]:
        for order in log.read():
            times = (datetime.fromtimestamp(at, UTC) for at in (order.ordered_at, order.updated_at))
            head = (
                order.source,
                order.customer,
                order.order_id,
                *times,
                order.state,
                order.currency,
            )
            for item_id, quantity, price, *rest in order.lines:
                units, price = f"{quantity:.6f}", price and f"{min(Decimal(price), _DEAREST):.6f}"
                yield (*head, item_id, units, price, *rest, order.rate)

    numbered: Iterator[Numbered] = enumerate(rows(), 1)
    table = table_of_rows("the order log", _HEADER, numbered, reading)
    reading.database.execute(f"""
        CREATE TABLE logged AS
        SELECT row, c0 AS origin, try_cast(c1 AS BIGINT) AS shopper, c2 AS order_id FROM ({table.query})
    """)
    is_empty = not reading.database.execute("FROM logged LIMIT 1").fetchall()
    return None if is_empty else replace(table, typed=_TYPED)


def join_log(database: DuckDBPyConnection, sources: Sequence[Loaded]) -> None:
    """An order in the log and in a file is one, while two platforms' orders of one id stay two.

    The log is the last source. Its orders get the keys of their twins in the files, or keys of
    their own. Of two twins, the log's state stands unless the file's is known to be later.
    """
    log = sources[-1].number
    database.execute("CREATE TABLE platforms (source INTEGER, platform VARCHAR)")
    insert(database, "platforms", [(source.number, source.layout.platform) for source in sources])
    database.execute(f"""
        CREATE TABLE ours AS
        SELECT origin, order_id, min(seconds) AS seconds, max(updated) AS updated, list(item) AS items
        FROM lines JOIN logged USING (row) WHERE source = {log} GROUP BY ALL;
        CREATE TABLE spellings AS
        SELECT origin, order_id, md5_number_lower(unnest([ltrim(order_id, '#'), '#' || ltrim(order_id, '#')])) AS key
        FROM ours;
        CREATE TABLE theirs AS
        SELECT key, max(platform) AS platform, min(seconds) AS seconds, max(updated) AS updated,
            list(item) AS items, bool_and(coalesce(reason, '') IN ('cancelled', 'refunded')) AS is_over
        FROM lines LEFT JOIN platforms USING (source)
        WHERE source <> {log} AND key IN (SELECT key FROM spellings) GROUP BY key;
        CREATE TABLE twins AS
        SELECT origin, order_id, key, coalesce(theirs.updated > ours.updated, is_over) AS file_wins
        FROM ours JOIN spellings USING (origin, order_id) JOIN theirs USING (key)
        WHERE CASE WHEN platform IS NOT NULL AND list_contains({_PLATFORMS}, lower(origin))
            THEN platform = lower(origin)
            ELSE list_has_any(ours.items, theirs.items) OR abs(ours.seconds - theirs.seconds) < {_SAME_DAY_SECONDS} END
        QUALIFY row_number() OVER (
            PARTITION BY key ORDER BY len(list_intersect(ours.items, theirs.items)) DESC, origin) = 1;
        UPDATE lines SET key = keyed.key, shopper = keyed.shopper FROM (
            SELECT row, shopper,
                coalesce(twins.key, md5_number_lower(if(is_taken, origin || ' ', '') || order_id)) AS key
            FROM logged LEFT JOIN twins USING (origin, order_id) JOIN (
                SELECT order_id, count(*) > 1 OR md5_number_lower(order_id) IN (SELECT key FROM theirs) AS is_taken
                FROM ours GROUP BY order_id
            ) USING (order_id)
        ) keyed WHERE source = {log} AND lines.row = keyed.row;
        UPDATE lines SET reason = 'superseded' FROM twins
        WHERE lines.key = twins.key AND source <> {STORED} AND (source = {log}) = file_wins
    """)
