"""What is suggested, and what a kind of suggestion has to provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cartfill.recommend.context.spend_target import Line

if TYPE_CHECKING:
    from cartfill.recommend.reply.writer import Writer
    from cartfill.recommend.selection.candidates import Candidates

Units = Sequence[tuple[int, int]]
"""Rows of the catalog index, each with a quantity."""


@dataclass(slots=True)
class Suggestion:
    """One change to a cart."""

    kind: str
    adds: Units
    amount: int
    """How much more the cart then counts for, in minor units."""
    score: float
    """What orders its list."""
    chance: float
    """That the order will hold it, times any boost."""
    removes: Units = ()
    line: Line | None = None
    """The cart's line that it changes."""
    may_be_picked: bool = True


@dataclass(frozen=True, slots=True)
class Kind:
    """A list of the reply."""

    name: str
    title: str
    """Its heading in reports."""
    phrase: str
    """It ends the sentence "Suggested ..."."""
    find: Callable[["Candidates"], list[Suggestion]]
    """Best first."""
    write: Callable[["Writer", Suggestion], Any]
    items_of: Callable[[Any], list[Any]] = lambda entry: [entry]
    """The items that one of its entries adds."""
    needs_gap: bool = True
    is_last_resort: bool = False
    """It is searched only when no kind before it gave anything worth showing."""
    asked_by: str | None = None
    """A field of the request without which the reply lacks this list."""
