"""From `raw` to the typed table `lines`, in which a row that is no sale has its `reason`."""

from collections.abc import Mapping, Sequence
from html import unescape

from duckdb import DuckDBPyConnection

from cartfill.errors import CartfillError
from cartfill.settings.reading import OrderSettings
from cartfill_training.ingest.orders.layouts import ORDER_LOG
from cartfill_training.ingest.orders.loading import Loaded
from cartfill_training.ingest.orders.values import insert
from cartfill_training.ingest.tables.ids import ADVICE, LONG_NUMBER, SCIENTIFIC, are_rounded

_BROKEN_SHOWN = 10
_SUMMARY = r"(?i)^(grand |sub)?(totals?|summe|gesamt\w*|sum|合计|总计)\b"
# What a till or a script writes where there is no item. NA and NULL may be real ids.
_PLACEHOLDERS = {*"NONE None none N/A n/a #N/A - -- ? nan NaN undefined".split(), "(not set)"}
_NOT_SET = "('0', 'false', 'no', 'n', 'none', 'nat', 'nan', 'n/a', '-', '0000-00-00 00:00:00')"

_LINES = f"""
    CREATE TABLE lines AS
    WITH parsed AS (
        SELECT raw.source, row, torn, customer, shopper, name, category, kind, status,
            lower(is_shipped) NOT IN {_NOT_SET} AS is_shipped, try_cast(raw.rate AS DOUBLE) AS rate,
            CASE WHEN list_contains($by_customer, raw.source)
                THEN customer::VARCHAR || ' ' || to_timestamp(placed.seconds)::DATE
                ELSE order_id END AS order_id,
            coalesce(listed.item, item_id, other_id, name) AS item,
            coalesce(listed.item, item_id, other_id) IS NULL AS is_named,
            coalesce(units.value, 1) AS ordered, amount.value AS price,
            coalesce(cancelled.value, 0) AS cancelled_units, abs(coalesce(refunded.value, 0)) AS refunded_units,
            coalesce(upper(raw.currency), amount.currency) AS currency,
            placed.seconds, updated.seconds AS updated,
            lower(cancelled_at) NOT IN {_NOT_SET} AS is_cancelled,
            of_order.reason AS status_reason, of_line.reason AS line_reason,
            lower(parent) NOT IN {_NOT_SET} AS is_child,
            CASE
                WHEN is_heading THEN 'not_a_line'
                WHEN torn > 0 THEN 'it is malformed, or has more cells than the header'
                WHEN coalesce(item_id, other_id, name) IS NULL
                    AND (order_id IS NULL OR list_contains($with_order_rows, raw.source)) THEN 'not_a_line'
                WHEN placed.seconds IS NULL AND (order_id IS NULL OR coalesce(item_id, name) IS NULL)
                    AND regexp_matches(coalesce(order_id, item_id, name), '{_SUMMARY}') THEN 'not_a_line'
                WHEN torn < 0 THEN 'it has too few cells'
                WHEN coalesce(item_id, other_id, name) IS NULL THEN 'it names no item'
                WHEN len(coalesce(item_id, other_id, name)) > 256 THEN 'its item id is too long'
                WHEN raw.source <> $log AND (regexp_matches(order_id, '{SCIENTIFIC}')
                    OR regexp_matches(variant_id, '{SCIENTIFIC}')
                    OR regexp_matches(coalesce(item_id, other_id), '{SCIENTIFIC}'))
                    THEN 'a spreadsheet has rounded its id to scientific notation'
                WHEN quantity IS NOT NULL AND units.value IS NULL THEN 'its quantity is not a number'
                WHEN price IS NOT NULL AND amount.value IS NULL THEN 'its price is not a number'
                WHEN ordered_at IS NOT NULL AND placed.seconds IS NULL THEN 'its date cannot be read'
            END AS fault
        FROM raw
        LEFT JOIN variants listed ON listed.variant = coalesce(nullif(variant_id, '0'), product_id)
        LEFT JOIN numbers units ON units.source = raw.source AND units.text = quantity
        LEFT JOIN numbers amount ON amount.source = raw.source AND amount.text = price
        LEFT JOIN numbers cancelled ON cancelled.source = raw.source AND cancelled.text = raw.cancelled_units
        LEFT JOIN numbers refunded ON refunded.source = raw.source AND refunded.text = raw.refunded_units
        LEFT JOIN times placed ON placed.source = raw.source AND placed.text = ordered_at
        LEFT JOIN times updated ON updated.source = raw.source AND updated.text = updated_at
        LEFT JOIN statuses of_order ON of_order.text = status
        LEFT JOIN statuses of_line ON of_line.text = line_status
    )
    SELECT source, row, md5_number_lower(order_id) AS key, customer, shopper, item, is_named, name, category,
        kind, is_shipped, rate, status, currency, seconds, updated, price, ordered, is_cancelled, status_reason,
        (ordered - cancelled_units - refunded_units)::DECIMAL(18, 6) AS quantity, greatest(torn, 1) AS size,
        CASE WHEN fault IS NULL AND order_id IS NULL AND NOT list_contains($by_customer, source)
            THEN 'it has no order id' ELSE nullif(fault, 'not_a_line') END AS fault,
        CASE
            WHEN fault = 'not_a_line' THEN fault
            WHEN fault IS NOT NULL THEN 'broken'
            WHEN order_id IS NULL THEN if(list_contains($by_customer, source), 'no_customer', 'broken')
            WHEN list_contains($placeholders, item) THEN 'placeholder'
            WHEN is_child THEN 'part_of_another_line'
            WHEN line_reason IS NOT NULL THEN line_reason
            WHEN ordered > 0 AND ordered <= cancelled_units THEN 'cancelled'
            WHEN ordered > 0 AND ordered <= cancelled_units + refunded_units THEN 'refunded'
        END AS reason
    FROM parsed
"""


def parse_lines(
    database: DuckDBPyConnection,
    sources: Sequence[Loaded],
    settings: OrderSettings,
    item_of_variant: Mapping[str, str],
) -> list[str]:
    """Returns a message for each of the first broken rows. Too many of them stop the run."""
    by_customer = [source.number for source in sources if "order_id" not in source.columns]
    placeholders = ["", *_PLACEHOLDERS - settings.keep_items]
    _refuse_rounded_ids(database, sources)
    _tidy_texts(database, placeholders)
    database.execute("CREATE TABLE variants (variant VARCHAR, item VARCHAR)")
    insert(database, "variants", list(item_of_variant.items()))
    given = {
        "by_customer": [-1, *by_customer],
        "with_order_rows": [-1, *(it.number for it in sources if it.layout.has_order_rows)],
        "placeholders": placeholders,
        "log": next((it.number for it in sources if it.layout is ORDER_LOG), -1),
    }
    database.execute(_LINES, given)
    database.execute("DROP TABLE raw; DROP TABLE times")
    counts = database.execute("""
        SELECT source, sum(size) FILTER (reason = 'broken') AS broken, sum(size) FROM lines
        GROUP BY source HAVING broken > 0 ORDER BY source
    """).fetchall()
    messages = []
    for number, broken, total in counts:
        table = sources[number].table
        first = database.execute(
            """SELECT DISTINCT ON (row) row, fault FROM lines
                WHERE source = ? AND reason = 'broken' ORDER BY row LIMIT ?""",
            [number, _BROKEN_SHOWN],
        ).fetchall()
        lines = table.lines_of([row for row, _ in first])
        found = [
            f"{table.name}, line {line}: {fault}"
            for line, (_, fault) in zip(lines, first, strict=False)
        ]
        # What the API has accepted cannot be corrected in a file, so it stops nothing.
        if sources[number].layout is not ORDER_LOG and broken > settings.max_broken_share * total:
            raise CartfillError(
                f"{found[0] if found else table.name}; {broken:,} of {total:,} rows are broken, over"
                f" the {settings.max_broken_share:.0%} that orders.max_broken_share allows"
            )
        messages += found
    return messages


def _refuse_rounded_ids(database: DuckDBPyConnection, sources: Sequence[Loaded]) -> None:
    for field in ("order_id", "item_id", "other_id", "variant_id"):
        query = f"""SELECT source, min({field}, 1000) FROM raw
            WHERE len({field}) > 15 AND regexp_matches({field}, '{LONG_NUMBER}') GROUP BY source"""
        for number, ids in database.execute(query).fetchall():
            if sources[number].layout is not ORDER_LOG and are_rounded(ids):
                name = sources[number].table.name
                raise CartfillError(f"{name}: a spreadsheet has rounded each {field}; {ADVICE}")


def _tidy_texts(database: DuckDBPyConnection, placeholders: list[str]) -> None:
    """Undo the apostrophe that guards an id from a spreadsheet, and HTML's entities in names."""
    database.execute(r"""
        UPDATE raw SET item_id = item_id[2:] WHERE item_id LIKE '''%' AND item_id SIMILAR TO '.[-+=@\d].*';
        CREATE TABLE unescaped (text VARCHAR, plain VARCHAR)
    """)
    query = "UPDATE raw SET item_id = NULL WHERE list_contains(?, item_id) AND name IS NOT NULL"
    database.execute(query, [placeholders])
    names = database.execute("SELECT DISTINCT name FROM raw WHERE name LIKE '%&%;%'").fetchall()
    insert(database, "unescaped", [(name, unescape(name)) for (name,) in names])
    database.execute("UPDATE raw SET name = plain FROM unescaped WHERE name = text")
