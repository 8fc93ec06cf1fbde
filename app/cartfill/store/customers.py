"""Customers in the store: the secret that their hashes belong to, their aliases, and erasures."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from cartfill.domain.customers import GUEST, customer_key, fingerprint
from cartfill.errors import CartfillError
from cartfill.model.folder import flush_to_disk
from cartfill.store import activity
from cartfill.store.activity import aliases, erasures, events, orders, visitors
from cartfill.store.database import Database, upsert

SECRET = "customer_secret"
WRONG_SECRET = (
    "customers.secret is not the one that this store's customers are hashed with;"
    " restore it, or start afresh with `cartfill customers reset`"
)
NO_SECRET = (
    "this store has customers, but customers.secret is unset; set it again, or turn shopper history"
    " off with `cartfill customers reset`"
)
_RETIRED = "retired_customer_secret"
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
        self, database: Database, secret: str | None, are_in_model: Callable[[], bool], ledger: Path
    ) -> None:
        self.ledger = ledger
        """A second list of the erased hashes. It is outside the database, so a restore keeps it."""
        self._database, self.secret, self._are_in_model = database, secret, are_in_model
        self._ever_listed: set[int] = set()

    def key(self, customer_id: str | None) -> int:
        return customer_key(self.secret, customer_id) if self.secret else GUEST

    def claim(self, connection: sa.Connection) -> None:
        """Tie the store to our secret, before anything is hashed with it."""
        found = activity.state(connection, SECRET)
        if not self.secret:
            if found:
                raise CartfillError(NO_SECRET)
            return
        if found is None and self._are_in_model():
            raise CartfillError(LOST_ERASURES)
        if found != (ours := fingerprint(self.secret)):
            if found and found != activity.state(connection, _RETIRED):
                raise CartfillError(WRONG_SECRET)
            if found:  # A server that outlived a reset went on with the old secret.
                _forget_hashes(connection)
            activity.set_state(connection, SECRET, ours)
        self._match_ledger(connection)

    def lack_their_secret(self) -> bool:
        return not self.secret and bool(activity.read_state(self._database, SECRET))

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
            self._match_ledger(connection)

    def reset(self, force: bool) -> int:
        """Forget every hash, so that another secret can be used. Returns the erasures lost."""
        with self._database.writing(create=True) as connection:
            lost = connection.scalar(sa.select(sa.func.count()).select_from(erasures)) or 0
            if lost and not force:
                raise CartfillError(
                    f"{lost:,} erased ids would be known again under a new secret; add --force,"
                    " and erase them again before the next training or sync"
                )
            self._match_ledger(connection)
            if found := activity.state(connection, SECRET):
                activity.set_state(connection, _RETIRED, found)
            _forget_hashes(connection)
            return lost

    def keep_erasures(self, others: set[int]) -> None:
        """Before the database is replaced: list its erasures in the ledger, and `others` too."""
        with suppress(CartfillError), self._database.reading() as (connection, _):
            others = others.union(connection.scalars(erasures.select()))
        self._list(others)

    def erased_in_ledger(self) -> set[int]:
        """Also those that it listed earlier, in case an older folder has taken the store's place."""
        self._ever_listed = self._ever_listed | self._listed()
        return self._ever_listed

    def _listed(self) -> set[int]:
        with suppress(FileNotFoundError):
            return {int(key) for key in self.ledger.read_text().split() if key.isdecimal()}
        return set()

    def _match_ledger(self, connection: sa.Connection) -> None:
        listed, stored = self.erased_in_ledger(), set(connection.scalars(erasures.select()))
        _erase(connection, listed - stored)
        self._list(stored | listed)

    def _list(self, keys: set[int]) -> None:
        self._ever_listed = self._ever_listed | keys
        if new := keys and keys - self._listed():
            self.ledger.parent.mkdir(parents=True, exist_ok=True)
            with self.ledger.open("a") as file:
                file.writelines(f"\n{key}\n" for key in new)
            flush_to_disk(self.ledger)


def _forget_hashes(connection: sa.Connection) -> None:
    connection.execute(orders.update().values(customer=None))
    for table in (aliases, erasures):
        connection.execute(table.delete())
    activity.set_state(connection, SECRET, "")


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
