"""Promotions, rules and the margin weight: listing, previewing, saving and undoing."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import pairwise
from operator import le, lt
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import ValidationError

from cartfill.console.context import Console
from cartfill.console.forms import amount_in, fault_in, form_of, number_in, value_of
from cartfill.console.guard import Form
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.console.preview import preview
from cartfill.domain.rules import Dated
from cartfill.errors import RequestError
from cartfill.recommend.inventory.catalog_index import CatalogIndex
from cartfill.recommend.reply.explain import unmatched_in
from cartfill.store.merchandising import SINGLE, ConflictError

router = APIRouter()
Editable = Literal["promotion", "rule", "margin", "market"]
_HISTORY, _AS_ABOVE = 30, "as_above"
_ORDER_OF_TIERS = (("rising threshold", "threshold", lt), ("save less", "save", le))
_WITHOUT_FIELDS = ("discounts", "counts")
"""What only the API can set."""
_TIER = re.compile(r"(.*tiers\.)(\d{1,2})(\.\w+)")
_FIELDS_OF_KIND = {
    "free_shipping": ("threshold", "save", "label"),
    "repeating": ("threshold", "save", "cap", "label"),
    "tiers": ("tiers",),
}


@router.get("/merchandising")
def listing(page: Visit) -> Response:
    console, snapshot = page.console, page.console.snapshot
    problems: dict[str, list[str]] = {}
    for name, problem in unmatched_in(snapshot, console.store.merchandising.profile()):
        problems.setdefault(name, []).append(problem)
    current = console.store.merchandising.current()
    return page.show(
        "merchandising.html",
        promotions=snapshot.promotions,
        rules=snapshot.rules,
        in_file=console.settings,
        problems=problems,
        history=console.store.merchandising.history(_HISTORY),
        undoable={
            edit.number for edit in current.values() if console.store.merchandising.in_force(edit)
        },
        markets=snapshot.settings.markets,
        of_shop=console.store.merchandising.profile().markets,
        described=partial(_described, snapshot.catalog_index),
        name_of=partial(_name_of, snapshot.catalog_index),
        now=datetime.now(UTC),
    )


@router.get("/edit/{kind}")
def edit(page: Visit, kind: Editable, name: str = "") -> Response:
    name = SINGLE if kind == "margin" else name
    stored = page.console.store.merchandising.current().get((kind, name))
    if kind == "margin":
        form = {"margin_weight": f"{page.console.snapshot.rules.margin_weight:g}"}
    else:
        form = form_of(stored.value or {}, page.console.zone) if stored else {}
        for market, terms in ((stored and stored.value) or {}).get("markets", {}).items():
            form[f"markets.{market}.{_AS_ABOVE}"] = "" if terms else "yes"
    version = stored.number if stored and (stored.value or kind == "margin") else 0
    return _form_page(page, kind, form | {"name": name, "version": str(version)})


@router.post("/edit/{kind}")
def submit(page: Visit, kind: Editable, form: Posted) -> Response:
    console, name, form = page.console, form.get("name", "").strip(), _with_tiers_in_a_row(form)
    try:
        value = None if form.get("do") == "delete" else _value(console, kind, name, form)
        if form.get("do") == "preview":
            value = console.checked(kind, name, value)
            return _form_page(page, kind, form, preview=preview(console, kind, name, value))
        refuse_pin_on_blocked(console, name, value if kind == "rule" else None)
        console.save_form(kind, name, value, number_in(form, "version"))
    except (ValidationError, RequestError) as error:
        return _form_page(page, kind, form, 422, fault=_at_its_tier(fault_in(error), form))
    except ConflictError:
        reason = "someone else has changed this, or the name is taken. Open it again in a new tab"
        return _form_page(page, kind, form, 409, fault=RequestError("name", reason))
    return go_to(f"merchandising?done={_outcome(value)}")


def _outcome(saved: Any) -> str:
    if saved is None:
        return "removed"
    dates = {it: saved[it] for it in Dated.model_fields if isinstance(saved, dict) and it in saved}
    return "saved" if Dated(**dates).is_active(datetime.now(UTC)) else "saved_for_later"


@router.post("/undo")
def undo(page: Visit, form: Posted) -> Response:
    page.console.undo(number_in(form, "version"))
    return go_to("merchandising?done=undone")


def _value(console: Console, kind: str, name: str, form: Form) -> Any:
    if kind == "margin":
        return amount_in(form, "margin_weight") or ""
    value = value_of(form, console.zone)
    if kind != "promotion":
        return value
    kind_of_promotion, markets = form.get("kind", ""), {}
    typed = value.pop("markets", {})
    for market, terms in typed.items() if isinstance(typed, dict) else ():
        if terms := _as_shown(terms, kind_of_promotion):
            markets[market] = {} if _AS_ABOVE in terms else terms
    stored = console.store.merchandising.current().get((kind, name))
    before = (stored and stored.value) or {}
    kept = {key: before[key] for key in _WITHOUT_FIELDS if key in before}
    return kept | _as_shown(value, kind_of_promotion) | {"markets": markets}


def _as_shown(terms: Any, kind: str) -> Any:
    """Without the fields of the other kinds, which the page hides."""
    if not isinstance(terms, dict):
        return terms
    hidden = set().union(*_FIELDS_OF_KIND.values()).difference(_FIELDS_OF_KIND.get(kind, ()))
    if isinstance(terms.get("tiers"), dict):
        terms = terms | {"tiers": list(terms["tiers"].values())}
    return {key: it for key, it in terms.items() if key not in hidden}


def _with_tiers_in_a_row(form: Form) -> Form:
    """Without the empty rows, so that a fault's place in the list is its place on the page."""
    numbers: dict[str, list[str]] = {}
    for path, text in form.items():
        if (
            (row := _TIER.fullmatch(path))
            and text.strip()
            and row[2] not in numbers.setdefault(row[1], [])
        ):
            numbers[row[1]].append(row[2])
    moved = {}
    for path, text in form.items():
        if not (row := _TIER.fullmatch(path)):
            moved[path] = text
        elif row[2] in numbers.get(row[1], ()):
            moved[f"{row[1]}{numbers[row[1]].index(row[2])}{row[3]}"] = text
    return moved


def _at_its_tier(fault: RequestError, form: Form) -> RequestError:
    """A fault in the order of the tiers is laid at the first that is out of place."""
    market = "".join(re.findall(r"^markets\.[^.]+\.", fault.field))
    for words, key, is_in_order in _ORDER_OF_TIERS:
        if words in fault.reason:
            fields = [it for it in form if it.startswith(f"{market}tiers.") and it.endswith(key)]
            for before, field in pairwise(fields):
                if not is_in_order(*(Decimal(amount_in(form, it) or 0) for it in (before, field))):
                    return RequestError(field, fault.reason)
    return fault


def refuse_pin_on_blocked(console: Console, name: str, rule: Any) -> None:
    if not rule or rule.get("action") != "pin":
        return
    index, rule_book = console.snapshot.catalog_index, console.snapshot.rule_book
    for row in index.rows(rule.get("items", [])).tolist():
        for blocker in set(rule_book.blocking(index, row, ())) - {name}:
            title = _name_of(index, index.items[row].item_id)
            reason = f"“{title}” is blocked by “{blocker}”, so a pin would never show it"
            raise RequestError("items", reason)


def _name_of(index: CatalogIndex, item_id: str) -> str:
    return ((row := index.row(item_id)) >= 0 and index.items[row].name) or item_id


def _described(index: CatalogIndex, value: Any, key: str = "") -> str:
    """An edit's value in a line. `key` is the one that it lies under."""
    if isinstance(value, dict):
        named = (
            f"{name.replace('_', ' ')} {_described(index, it, name)}" for name, it in value.items()
        )
        parts = "; ".join(map(str.strip, named))
        return f"({parts})" if key else parts
    if isinstance(value, list):
        return ", ".join(_described(index, it, key) for it in value[:5]) + " ..." * bool(value[5:])
    if key.endswith("items"):
        return _name_of(index, value)
    if value is True:  # Its key says all.
        return ""
    return value.replace("_", " ") if key == "kind" else str(value)


def _form_page(page: Page, kind: str, form: Form, status: int = 200, **shown: Any) -> Response:
    snapshot = page.console.snapshot
    index = snapshot.catalog_index
    tiers = [int(row[2]) for row in map(_TIER.fullmatch, form) if row]
    lists = (text for path, text in form.items() if path.endswith("items"))
    return page.show(
        f"{kind}.html",
        status,
        form=form,
        zone=page.console.zone.key,
        currency=index.currency.code,
        has_costs=(index.costs >= 0).any(),
        tier_rows=max(max(tiers, default=0) + 3, 4),
        markets=snapshot.settings.markets,
        item_names={it: _name_of(index, it) for text in lists for it in text.splitlines()},
        **{"fault": None, "preview": None} | shown,
    )
