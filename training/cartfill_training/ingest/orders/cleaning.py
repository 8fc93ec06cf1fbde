"""Giving each line of `lines` that is no sale its reason. What is left is the view `sales`."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from cartfill.settings.reading import OrderSettings
from cartfill_training.ingest.orders.known import STORED
from cartfill_training.ingest.orders.loading import Loaded
from cartfill_training.ingest.orders.non_products import judge
from cartfill_training.ingest.orders.values import insert

# With no customer to go by, only a quantity this large identifies the sale that was returned.
_TELLING_QUANTITY = 50
_ROWS_SAMPLED = 300_000
# One to an order, and a small part of it. It is alone only by mishap, as in a free exchange.
_IS_SIDELINE = (
    "avg(quantity) < 1.05 AND avg((rest <= 0)::INT) < 0.05 AND avg((price < rest / 3)::INT) >= 0.5"
)
_IS_LINE = "reason IS DISTINCT FROM 'broken' AND reason IS DISTINCT FROM 'not_a_line'"


def drop_by_status(database: DuckDBPyConnection) -> None:
    """Some exports state an order's status on its first row only."""
    database.execute("""
        UPDATE lines SET reason = 'cancelled' WHERE reason IS NULL
            AND (source, key) IN (SELECT source, key FROM lines WHERE is_cancelled);
        UPDATE lines SET reason = status_reason WHERE reason IS NULL AND status_reason IS NOT NULL;
        UPDATE lines SET reason = stated.status_reason FROM (
            SELECT source, key, min(status_reason) AS status_reason FROM lines
            WHERE status IS NOT NULL GROUP BY ALL HAVING count(status_reason) = count(*)
        ) stated
        WHERE reason IS NULL AND status IS NULL AND lines.source = stated.source AND lines.key = stated.key
    """)


def tell_basket_files_apart(database: DuckDBPyConnection, sources: Sequence[Loaded]) -> None:
    """Another file of the same name has the same made-up ids. Unless it repeats them, it gets new ones."""
    repeated = """
        SELECT avg((new.item IS NOT NULL)::INT) FROM lines old
        LEFT JOIN (SELECT DISTINCT key, item FROM lines WHERE source = $1) new USING (key, item)
        WHERE old.source < $1 AND old.key IN (SELECT key FROM lines WHERE source = $1)"""
    for number in (source.number for source in sources if source.table.is_baskets):
        while (share := database.execute(repeated, [number]).fetchall()[0][0]) is not None:
            if share >= 0.9:
                break
            change = "UPDATE lines SET key = md5_number_lower(key::VARCHAR) WHERE source = ?"
            database.execute(change, [number])


def drop_superseded(database: DuckDBPyConnection, sources: Sequence[Loaded]) -> None:
    """Keep an order's latest state. Files that share orders but not their items are parts of one log."""
    # A model's order gives way to any file that has more of it than a return.
    database.execute(f"""
        DELETE FROM lines WHERE source = {STORED} AND key IN (
            SELECT key FROM lines WHERE source >= 0 AND ordered > 0 AND {_IS_LINE})
    """)
    if len(sources) < 2:
        return
    database.execute("CREATE TABLE files (source INTEGER, modified DOUBLE)")
    insert(database, "files", [(source.number, source.table.modified) for source in sources])
    database.execute(f"""
        CREATE TABLE shared AS FROM lines WHERE {_IS_LINE} AND source IN (SELECT source FROM files) AND key IN (
            SELECT key FROM lines GROUP BY key HAVING min(source) < max(source));
        CREATE TABLE rivals AS
        SELECT key, source, first_value(source) OVER (PARTITION BY key, only_returns
            ORDER BY updated DESC NULLS LAST, is_over DESC, newest DESC NULLS LAST, modified DESC, source DESC
        ) AS winner
        FROM (
            SELECT key, source, max(updated) AS updated, max(ordered) < 0 AS only_returns,
                bool_and(coalesce(reason, '') IN ('cancelled', 'refunded', 'part_of_another_line')) AS is_over
            FROM shared GROUP BY ALL
        ) JOIN (SELECT source, max(seconds) AS newest FROM lines GROUP BY source) USING (source)
        JOIN files USING (source);
        UPDATE lines SET reason = 'superseded' FROM (
            SELECT key, source FROM (
                SELECT key, old.source, winner, bool_or(new.item IS NOT NULL) AS repeats
                FROM shared old JOIN rivals USING (key, source)
                LEFT JOIN (SELECT DISTINCT key AS new_key, source, item FROM shared) new
                    ON new_key = key AND new.source = winner AND new.item = old.item
                WHERE old.source <> winner GROUP BY ALL
            ) QUALIFY avg(repeats::INT) OVER (PARTITION BY source, winner) >= 0.5
        ) stale WHERE lines.key = stale.key AND lines.source = stale.source AND {_IS_LINE}
    """)


def drop_non_products(database: DuckDBPyConnection, settings: OrderSettings) -> None:
    """Also creates `items`, with each item's verdict and its usual name and category."""
    database.execute(f"""
        CREATE TABLE beside AS
        SELECT item, name, quantity, is_shipped, price::DOUBLE AS price, max(currency) OVER own AS currency,
            round(sum(price::DOUBLE * quantity) OVER own - price::DOUBLE * quantity, 6) AS rest
        FROM lines WHERE reason IS NULL AND source >= 0 AND price > 0
            AND (row <= {_ROWS_SAMPLED} OR is_shipped IS NOT NULL)
        WINDOW own AS (PARTITION BY key);
        CREATE TABLE described AS
        SELECT item, arg_max(name, (count, name)) AS name, arg_max(category, (count, category)) AS category,
            max(kind) AS kind, sum(count) AS lines, max(most) AS most_units, bool_or(is_shipped) AS is_shipped
        FROM (
            SELECT item, name, category, kind, count(*) FILTER (price > 0 OR price IS NULL) AS count,
                max(quantity) AS most, bool_or(is_shipped) AS is_shipped
            FROM lines WHERE reason IS NULL AND source >= 0 GROUP BY ALL
        ) GROUP BY item;
        CREATE TABLE verdicts (item VARCHAR, verdict VARCHAR)
    """)
    dropped = [*_priced_by_the_cart(database), *settings.drop_items]
    chosen = dict.fromkeys(dropped, "not_a_product") | dict.fromkeys(settings.keep_items, "product")
    described = database.execute(
        "SELECT item, name, kind, category, most_units, is_shipped FROM described"
    ).fetchall()
    sidelines = _sidelines(database)
    verdicts = [
        (
            item,
            chosen.get(item) or judge(item, name, kind, category, most, ships, item in sidelines),
        )
        for item, name, kind, category, most, ships in described
    ]
    insert(database, "verdicts", verdicts)
    database.execute("""
        DROP TABLE beside;
        CREATE TABLE items AS FROM described JOIN verdicts USING (item);
        UPDATE lines SET reason = 'not_a_product'
        WHERE reason IS NULL AND item IN (SELECT item FROM items WHERE verdict = 'not_a_product')
    """)


def _sidelines(database: DuckDBPyConnection) -> set[str]:
    found = database.execute(f"SELECT item FROM beside GROUP BY item HAVING {_IS_SIDELINE}")
    return {item for (item,) in found.fetchall()}


def _priced_by_the_cart(database: DuckDBPyConnection) -> list[str]:
    """Insurance and tips: sidelines whose price rises with the rest of the order, in one currency.

    Such an add-on often has a variant for each price, so lines are grouped by their product's name.
    """
    found = database.execute(rf"""
        SELECT list(DISTINCT item) FROM beside
        GROUP BY currency, regexp_replace(coalesce(name, item), ' - .*|[ (]+\pS?\d+[.,]\d+.*', '')
        HAVING {_IS_SIDELINE} AND count(*) >= 8 AND count(DISTINCT price) >= 4
            AND bool_or(is_shipped) IS NOT TRUE
            AND corr(ln(price), ln(greatest(rest, 0.01))) FILTER (rest > 0) BETWEEN 0.8 AND 1.01
    """)
    return [item for (items,) in found.fetchall() for item in items]


def drop_returns(database: DuckDBPyConnection) -> None:
    """A return is dropped, and takes its units off the sale: in its order, else the latest before it."""
    database.execute(f"""
        CREATE TABLE returns AS
        SELECT rowid AS id, key, customer, item, -quantity AS units, coalesce(seconds, row) AS moment
        FROM lines WHERE quantity < 0 AND coalesce(price, 1) <> 0 AND (reason IS NULL OR reason = 'refunded');
        UPDATE lines SET reason = CASE WHEN quantity < 0 THEN 'return' WHEN quantity = 0 THEN 'zero_quantity'
            WHEN price = 0 THEN 'zero_price' ELSE 'negative_price' END
        WHERE reason IS NULL AND (quantity <= 0 OR price <= 0);
        CREATE TABLE sold AS
        SELECT rowid AS id, key, customer, item, quantity, coalesce(seconds, row) AS moment
        FROM lines WHERE reason IS NULL AND item IN (SELECT item FROM returns);
        UPDATE lines SET quantity = quantity - least(units, quantity),
            reason = CASE WHEN units >= quantity THEN 'returned' END
        FROM (
            SELECT coalesce(own.id, theirs.id, alike.id) AS id, sum(units) AS units FROM returns r
            LEFT JOIN (SELECT key, item, arg_max(id, (quantity, id)) AS id FROM sold GROUP BY ALL) own
                ON own.key = r.key AND own.item = r.item
            ASOF LEFT JOIN sold theirs
                ON theirs.customer = r.customer AND theirs.item = r.item AND theirs.moment <= r.moment
            ASOF LEFT JOIN (FROM sold WHERE quantity >= {_TELLING_QUANTITY} AND customer IS NULL) alike
                ON alike.item = r.item AND alike.quantity = r.units AND alike.moment <= r.moment
            GROUP BY ALL
        ) taken WHERE lines.rowid = taken.id
    """)
