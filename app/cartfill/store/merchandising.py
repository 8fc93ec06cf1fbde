"""What the console and its API have changed: promotions, rules, markets, margin and holdout."""

import time
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from cartfill.domain.experiments import Experiment
from cartfill.domain.markets import Market, ShopProfile, check_countries
from cartfill.domain.money import Currency
from cartfill.domain.promotions import Promotion, terms_by_market, with_shops_terms
from cartfill.domain.rules import Rule, Rules
from cartfill.errors import CartfillError, RequestError
from cartfill.settings import Settings
from cartfill.store.database import Database, NoDatabaseError, column_at
from cartfill.store.schema import edits

Kind = Literal["promotion", "rule", "margin", "experiment", "market"]
SINGLE = "default"
"""The name of the margin weight and of the experiment, of which there is one each."""
OF_FILE = "belongs to the settings file, and can be changed only there"
_PROFILE = "shop"
_LONGEST_NAME = 300


class ConflictError(CartfillError):
    """Someone else has changed it since it was read."""


class Edit(NamedTuple):
    number: int
    kind: str
    name: str
    value: Any
    """None removes it."""
    at: float
    is_undo: bool | None = None


class Merchandising:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self) -> dict[tuple[str, str], Edit]:
        """The last edit of each kind and name. Its number is that thing's version."""
        return {key: edit for key, edit in self._latest().items() if edit.kind != _PROFILE}

    def profile(self) -> ShopProfile:
        edit = self._latest().get((_PROFILE, SINGLE))
        return ShopProfile.model_validate(edit.value if edit else {})

    def save_profile(self, profile: ShopProfile) -> None:
        if profile != self.profile():
            edit = self._latest().get((_PROFILE, SINGLE))
            self.save(_PROFILE, SINGLE, profile.model_dump(mode="json"), edit.number if edit else 0)

    def _latest(self) -> dict[tuple[str, str], Edit]:
        latest = sa.select(sa.func.max(edits.c.number)).group_by(edits.c.kind, edits.c.name)
        return {edit[1:3]: edit for edit in reversed(self._read(edits.c.number.in_(latest)))}

    def history(self, most: int) -> list[Edit]:
        return self._read(edits.c.kind != _PROFILE, most)

    def applied_to(
        self, settings: Settings, unsaved: dict[tuple[str, str], Any] | None = None
    ) -> Settings:
        saved = {key: edit.value for key, edit in self._latest().items()}
        return with_edits(settings, saved | (unsaved or {}))

    def save(self, kind: str, name: str, value: Any, version: int, is_undo: bool = False) -> int:
        """`version` is the one that was read, or 0 for something new. Returns the new one."""
        with self._database.writing(create=True) as connection:
            query = edits.select().filter_by(kind=kind, name=name).order_by(edits.c.number.desc())
            last = connection.execute(query.limit(1)).first()
            if version != (last.number if last else 0) and (
                version or (last and last.value is not None)
            ):
                raise ConflictError("someone else has changed this, or the name is taken")
            number = (connection.scalar(sa.select(sa.func.max(edits.c.number))) or 0) + 1
            connection.execute(
                edits.insert(), Edit(number, kind, name, value, time.time(), is_undo)._asdict()
            )
            return number

    def undo(self, number: int) -> int:
        """Undoing again goes further back."""
        for edit in self._read((edits.c.number == number) & (edits.c.kind != _PROFILE)):
            if not (values := self.in_force(edit)):
                raise RequestError("version", "there is nothing left to undo")
            return self.save(edit.kind, edit.name, [None, *values][-2], number, is_undo=True)
        raise RequestError("version", "there is no such change")

    def in_force(self, last: Edit) -> list[Any]:
        """A thing's values up to this edit, oldest first, without those that were undone."""
        is_same = sa.and_(edits.c.kind == last.kind, edits.c.name == last.name)
        values: list[Any] = []
        for edit in reversed(self._read(is_same & (edits.c.number <= last.number))):
            values = values[:-1] if edit.is_undo else [*values, edit.value]
        return values

    def _read(self, where: sa.ColumnElement[bool], most: int | None = None) -> list[Edit]:
        with suppress(NoDatabaseError), self._database.reading() as (connection, format_):
            columns = (column_at(edits.c[name], format_) for name in Edit._fields)
            query = sa.select(*columns).where(where).order_by(edits.c.number.desc()).limit(most)
            return list(map(Edit._make, connection.execute(query))) if format_ > 1 else []
        return []


def checked_edit(kind: str, name: str, value: Any, settings: Settings, currency: Currency) -> Any:
    """The value as it is stored. Raises ValidationError or RequestError.

    `settings` are the file's, with today's markets.
    """
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise RequestError("name", f"must be 1 to {_LONGEST_NAME} printable characters")
    of_file: dict[str, Any] = {"promotion": settings.promotions, "rule": settings.rules.named}
    if name in of_file.get(kind, ()):
        raise RequestError("name", OF_FILE)
    if kind in ("margin", "experiment") and name != SINGLE:
        raise RequestError("name", f"must be `{SINGLE}`")
    if value is None:
        return None
    if kind == "margin":
        return Rules(margin_weight=value).margin_weight
    section: Any = {
        "promotion": Promotion,
        "rule": Rule,
        "experiment": Experiment,
        "market": Market,
    }[kind]
    checked = section.model_validate(value)
    if kind == "promotion":
        terms_by_market(checked, currency, settings.markets)
    if kind == "market":
        try:
            check_countries(settings.markets | {name: checked})
        except ValueError as error:
            raise RequestError("countries", str(error)) from None
    return checked.model_dump(mode="json", exclude_defaults=True)


def with_edits(settings: Settings, values: dict[tuple[str, str], Any]) -> Settings:
    """A promotion, rule or market of the file stands. Its margin weight and experiment give way."""

    def of_kind(kind: str) -> dict[str, Any]:
        return {name: it for (of, name), it in values.items() if of == kind and it is not None}

    promotions = {name: Promotion.model_validate(it) for name, it in of_kind("promotion").items()}
    named = {name: Rule.model_validate(it) for name, it in of_kind("rule").items()}
    rules = {
        "named": settings.rules.named | named | settings.rules.named,
        "margin_weight": of_kind("margin").get(SINGLE, settings.rules.margin_weight),
    }
    profile = ShopProfile.model_validate(of_kind(_PROFILE).get(SINGLE, {}))
    typed = {name: Market.model_validate(it) for name, it in of_kind("market").items()}
    promotions = settings.promotions | promotions | settings.promotions
    markets = profile.beside(settings.markets | typed | settings.markets)
    changes = {
        "markets": markets,
        "promotions": {
            name: with_shops_terms(it, profile, markets) for name, it in promotions.items()
        },
        "rules": settings.rules.model_copy(update=rules),
        "experiment": Experiment.model_validate(
            of_kind("experiment").get(SINGLE, settings.experiment)
        ),
    }
    return settings.model_copy(update=changes)
