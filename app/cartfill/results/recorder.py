"""Writing enrolments and events in the background, so that no answer waits for the database."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from cartfill.domain.experiments import Experiment, Variant
from cartfill.errors import CartfillError
from cartfill.results.first_reply import FirstReply
from cartfill.settings import Settings
from cartfill.settings.serving import EventSettings
from cartfill.store import activity
from cartfill.store.database import Database, upsert

Row = dict[str, Any]
_MOST_WAITING = 100_000
_BURST_SECONDS = 10


class _TokenBucket:
    def __init__(self, per_second: int) -> None:
        self._rate, self._tokens, self._filled_at = per_second, 0.0, -float(_BURST_SECONDS)

    def takes(self, count: int) -> bool:
        now = time.monotonic()
        tokens = self._tokens + (now - self._filled_at) * self._rate
        self._tokens, self._filled_at = min(tokens, _BURST_SECONDS * self._rate), now
        is_taken = self._tokens >= count
        self._tokens -= count * is_taken
        return is_taken


class Recorder:
    """One thread calls `flush`, and another the rest."""

    def __init__(
        self, database: Database, settings: EventSettings, on_drop: Callable[[str, int], object]
    ) -> None:
        self.key: bytes | None = None
        self.ended: set[str] = set()
        self._database, self._most, self._on_drop = database, settings.most_stored, on_drop
        self._event_rate, self._visitor_rate = (_TokenBucket(settings.per_second) for _ in range(2))
        self._events: deque[Row] = deque()
        self._visitors: deque[tuple[Experiment, str, Variant, float, FirstReply]] = deque()
        self._enrolled: set[tuple[str, str]] = set()
        self._is_full = False
        self._terms: Settings | None = None
        self._has_answered = False

    def enrol(
        self,
        experiment: Experiment,
        visitor_id: str,
        variant: Variant,
        is_trusted: Callable[[], bool],
        first: Callable[[], FirstReply],
    ) -> None:
        self._has_answered = True
        if (seen := (experiment.id, visitor_id)) in self._enrolled:
            return
        has_room = len(self._visitors) < _MOST_WAITING and not self._is_full
        if is_trusted() or (has_room and self._visitor_rate.takes(1)):
            self._visitors.append((experiment, visitor_id, variant, time.time(), first()))
            if len(self._enrolled) >= _MOST_WAITING:
                self._enrolled.clear()
            self._enrolled.add(seen)
        else:
            self._on_drop("visitor", 1)

    def add(self, events: list[Row]) -> bool:
        if len(self._events) < _MOST_WAITING and self._event_rate.takes(len(events)):
            self._events.extend(events)
            return True
        self._on_drop("event", len(events))
        return False

    def flush(self, settings: Settings) -> None:
        """Events that cannot be written are dropped. Enrolments wait for another try."""
        visitors = [self._visitors.popleft() for _ in range(len(self._visitors))]
        events = [self._events.popleft() for _ in range(len(self._events))]
        try:
            self.key = self.key or activity.own_key(self._database)
            if visitors or events:
                with self._database.writing(create=True) as connection:
                    self._write(connection, visitors, events)
        except CartfillError:
            self._on_drop("event", len(events))
            self._on_drop("visitor", len(visitors[_MOST_WAITING:]))
            self._visitors.extendleft(reversed(visitors[:_MOST_WAITING]))
            raise
        if settings.experiment.name:
            # Until a model serves, `settings` lack the console's promotions.
            if self._has_answered and settings is not self._terms:
                note_terms(self._database, settings)
                self._terms = settings
            with self._database.reading() as (connection, _):
                table = activity.experiments.c
                self.ended = set(connection.scalars(sa.select(table.id).where(table.ended_at > 0)))

    def _write(self, connection: sa.Connection, visitors: list[Any], events: list[Row]) -> None:
        def insert(table: sa.Table, rows: list[Row]) -> None:
            if rows:
                connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)

        firsts = {experiment.id: (experiment, at) for experiment, _, _, at, _ in reversed(visitors)}
        insert(
            activity.experiments,
            [
                {"id": id_, "design": experiment.model_dump(mode="json"), "started_at": at}
                for id_, (experiment, at) in firsts.items()
            ],
        )
        enrolments = {
            (experiment.id, visitor): {
                "experiment": experiment.id,
                "visitor": visitor,
                "variant": variant,
                "enrolled_at": at,
            }
            | first._asdict()
            for experiment, visitor, variant, at, first in reversed(visitors)
        }
        if enrolments:
            # Another worker may have written a later reply first.
            new, ours = upsert(connection, activity.visitors), activity.visitors.c
            changes = {name: new.excluded[name] for name in ("enrolled_at", *FirstReply._fields)}
            is_earlier = new.excluded.enrolled_at < ours.enrolled_at
            connection.execute(
                new.on_conflict_do_update(
                    index_elements=["visitor", "experiment"], set_=changes, where=is_earlier
                ),
                list(enrolments.values()),
            )
        insert(activity.events, events)
        oldest, newest = _span(connection, activity.visitors)
        self._is_full = newest - oldest >= self._most
        surplus = activity.events.c.number <= _span(connection, activity.events)[1] - self._most
        connection.execute(activity.events.delete().where(surplus))


def note_terms(database: Database, settings: Settings) -> None:
    """So that an order is judged by the promotions of its own time."""
    table, included = activity.terms, {"promotions", "markets"}
    terms = settings.model_dump(mode="json", include=included, exclude_defaults=True)
    with database.writing(create=True) as connection:
        newest = sa.select(table.c.promotions).order_by(table.c.at.desc()).limit(1)
        if connection.scalar(newest) != terms:
            connection.execute(table.insert(), {"at": time.time(), "promotions": terms})


def _span(connection: sa.Connection, table: sa.Table) -> list[int]:
    ends = (sa.func.min, sa.func.max)
    return [connection.scalar(sa.select(end(table.c.number))) or 0 for end in ends]
