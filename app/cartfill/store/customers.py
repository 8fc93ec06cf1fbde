"""Customers in the store: the secret that their hashes belong to, their aliases, and erasures."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from cartfill.domain.customers import GUEST, customer_key, fingerprint
from cartfill.errors import CartfillError
from cartfill.store import activity
from cartfill.store.activity import aliases, erasures, events, orders, visitors
from cartfill.store.database import Database, upsert

SECRET = "customer_secret"
WRONG_SECRET = (
    "customers.secret is not the one that this store's customers are hashed with;"
    " restore it, or start afresh with `cartfill customers reset`"
)
LOST_ERASURES = (
    "the model has customers, but the store has lost its list of the erased ones; restore its"
    " database, or run `cartfill customers reset` and erase them again"
)


class Identities(NamedTuple):
    """How the hashes in orders become customers."""

    of_alias: Mapping[int, int] = {}
    erased: Collection[int] = ()


class Customers:
    def __init__(
        self, database: Database, secret: str | None, are_in_model: Callable[[], bool]
    ) -> None:
        self._database, self.secret, self._are_in_model = database, secret, are_in_model

    def key(self, customer_id: str | None) -> int:
        return customer_key(self.secret, customer_id) if self.secret else GUEST

    def claim(self, connection: sa.Connection) -> None:
        """Tie the store to our secret, before anything is hashed with it."""
        if self.secret:
            if (found := activity.state(connection, SECRET)) is None and self._are_in_model():
                raise CartfillError(LOST_ERASURES)
            if not found:
                activity.set_state(connection, SECRET, fingerprint(self.secret))
            elif found != fingerprint(self.secret):
                raise CartfillError(WRONG_SECRET)

    def identities(self) -> Identities:
        if not self.secret:
            return Identities()
        with self._database.writing(create=True) as connection:
            self.claim(connection)
            links: dict[int, int] = dict(connection.execute(aliases.select()).all())
            return Identities(links, set(connection.scalars(erasures.select())))

    def link(self, connection: sa.Connection, names: Iterable[tuple[str, str]]) -> None:
        """Note each (alias, customer id). Erasing either erases both, also in hindsight."""
        pairs = [(self.key(alias), self.key(name), "@" in alias) for alias, name in names]
        if pairs := [pair for pair in pairs if pair[0] and pair[1] and pair[0] != pair[1]]:
            self.claim(connection)
            known = aliases.select().where(aliases.c.alias.in_({pair[0] for pair in pairs}))
            links: dict[int, int] = dict(connection.execute(known).all())
            for alias, customer, is_email in pairs:
                # A number outlasts a change of email, while an email may pass to a stranger.
                if links.setdefault(alias, customer) != customer and not is_email:
                    links[customer] = links[alias]
            rows = [{"alias": alias, "customer": customer} for alias, customer in links.items()]
            connection.execute(upsert(connection, aliases).on_conflict_do_nothing(), rows)
            named = erasures.c.customer.in_([*links, *links.values()])
            _erase(connection, set(connection.scalars(erasures.select().where(named))))

    def erase(self, customer_ids: Iterable[str]) -> None:
        """Their orders stay, as a guest's. Their hashes stay too, so that nothing brings them back."""
        if not self.secret:
            raise CartfillError("no customer is stored while customers.secret is unset")
        with self._database.writing(create=True) as connection:
            self.claim(connection)
            _erase(connection, set(map(self.key, customer_ids)) - {GUEST})

    def reset(self, force: bool) -> int:
        """Forget every hash, so that another secret can be used. Returns the erasures lost."""
        with self._database.writing(create=True) as connection:
            lost = connection.scalar(sa.select(sa.func.count()).select_from(erasures)) or 0
            if lost and not force:
                raise CartfillError(
                    f"{lost:,} erased ids would be known again under a new secret; add --force,"
                    " and erase them again before the next training or sync"
                )
            connection.execute(orders.update().values(customer=None))
            for table in (aliases, erasures):
                connection.execute(table.delete())
            activity.set_state(connection, SECRET, "")
            return lost


def _erase(connection: sa.Connection, keys: set[int]) -> None:
    if not keys:
        return
    keys |= set(connection.scalars(sa.select(aliases.c.customer).where(aliases.c.alias.in_(keys))))
    keys |= set(connection.scalars(sa.select(aliases.c.alias).where(aliases.c.customer.in_(keys))))
    rows = [{"customer": key} for key in keys]
    connection.execute(upsert(connection, erasures).on_conflict_do_nothing(), rows)
    is_theirs = orders.c.customer.in_(keys)
    for table in (events, visitors):
        their_visits = sa.select(orders.c.visitor).where(is_theirs)
        connection.execute(table.delete().where(table.c.visitor.in_(their_visits)))
    connection.execute(orders.update().where(is_theirs).values(customer=None, visitor=None))
