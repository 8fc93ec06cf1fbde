"""Orders in several currencies: which one is the store's, and converting the others."""

from collections.abc import Iterator

from babel.numbers import get_currency_symbol, is_currency
from duckdb import DuckDBPyConnection

from cartfill.errors import CartfillError
from cartfill.settings import Settings
from cartfill_training.ingest.orders.known import Known


def settle(database: DuckDBPyConnection, settings: Settings, known: Known) -> str | None:
    """The store's currency. Also marks the lines in others, or does what the settings ask instead."""
    counts = database.execute("""
        SELECT currency, coalesce(bool_and(rate NOT IN (0, 1)), false) AS has_rate, count(*) FROM lines
        WHERE reason IS NULL AND currency IS NOT NULL GROUP BY currency ORDER BY has_rate, 3 DESC, 1
    """).fetchall()
    found, policy = [currency for currency, *_ in counts], settings.orders.other_currencies
    of_markets = {market.currency for market in settings.markets.values()}
    # One other currency alone, with no rate and of no market's, is more likely a mistake, which the
    # gate then names.
    is_doubtful = len(found) == 1 and not counts[0][1] and found[0] not in of_markets
    wanted = settings.currency or (None if is_doubtful else known.currency)
    usual = wanted or next(iter(found), None)
    # A sign such as $ fits many codes, so it conflicts only with what the same log holds.
    own_signs = {
        usual,
        get_currency_symbol(usual, "en")[-1:] if usual and policy == "convert" else None,
    }
    others = [it for it in found if it not in own_signs and (is_currency(it) or found[1:])]
    if others and (policy == "refuse" or (policy == "drop" and not settings.currency)):
        listed = ", ".join(dict.fromkeys(code[:8] for code in [*found[:5], wanted] if code))
        raise CartfillError(
            f"the currencies are mixed ({listed}); set `currency` to the shop's and"
            ' orders.other_currencies to "convert" or "drop"'
        )
    is_other = "coalesce(list_contains($1::VARCHAR[], currency), false)"
    database.execute("ALTER TABLE lines ADD COLUMN is_converted BOOLEAN")
    drop = "UPDATE lines SET reason = 'other_currency' WHERE reason IS NULL AND "
    if others and policy == "drop":
        database.execute(
            f"{drop} (source, key) IN (SELECT source, key FROM lines WHERE {is_other})", [others]
        )
    elif others:
        # Some exports state an order's currency on its first row only.
        database.execute(
            f"""
            UPDATE lines SET is_converted = true, currency = stated.currency, rate = stated.rate FROM (
                SELECT source, key, max(currency) AS currency, max(rate) AS rate
                FROM lines WHERE {is_other} GROUP BY ALL
            ) stated WHERE lines.source = stated.source AND lines.key = stated.key""",
            [others],
        )
    if known.only_currency:
        database.execute(
            f"{drop} if(is_converted, currency, $1) IS DISTINCT FROM $2",
            [usual, known.only_currency],
        )
    return usual if usual and is_currency(usual) else None


def convert(database: DuckDBPyConnection, code: str | None, settings: Settings) -> Iterator[str]:
    """At the order's own rate, else at its market's. Without either, the order still teaches pairs."""
    for market in settings.markets.values():
        query = "UPDATE lines SET rate = ? WHERE is_converted AND currency = ? AND (rate > 0) IS NOT TRUE"
        database.execute(query, [float(market.rate or 0), market.currency])
    database.execute(
        "UPDATE lines SET price = try_cast(price / if(rate > 0, rate, NULL) AS DECIMAL(18, 6)) WHERE is_converted"
    )
    ((count,),) = database.execute(
        "SELECT count(DISTINCT key) FROM lines WHERE is_converted AND price IS NULL AND reason IS NULL"
    ).fetchall()
    if count:
        yield (
            f"orders in another currency than {code or 'the usual one'} with no rate teach"
            f" pairs, but are left out of the money: {count:,}"
        )
