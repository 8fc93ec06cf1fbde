"""Promotions, rules and the margin weight: listing, previewing, saving and undoing."""

import re
from datetime import UTC, datetime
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
from cartfill.recommend.reply.explain import unmatched_in
from cartfill.store.merchandising import SINGLE, ConflictError

router = APIRouter()
Editable = Literal["promotion", "rule", "margin", "market"]
_HISTORY, _AS_ABOVE = 30, "as_above"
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
        described=_described,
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
        return _form_page(page, kind, form, 422, fault=fault_in(error))
    except ConflictError:
        reason = "someone else has changed this, or the name is taken. Open it again in a new tab"
        return _form_page(page, kind, form, 409, fault=RequestError("name", reason))
    dated = (
        Dated.model_validate({it: value[it] for it in Dated.model_fields if it in value})
        if isinstance(value, dict)
        else Dated()
    )
    done = (
        "removed"
        if value is None
        else "saved"
        if dated.is_active(datetime.now(UTC))
        else "saved_for_later"
    )
    return go_to(f"merchandising?done={done}")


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
    # The page hides the fields of the other kinds, and has none for what only the API can set.
    hidden = set().union(*_FIELDS_OF_KIND.values()) - {
        *_FIELDS_OF_KIND.get(form.get("kind", ""), ())
    }
    stored = console.store.merchandising.current().get((kind, name))
    kept = {
        key: it
        for key, it in ((stored and stored.value) or {}).items()
        if key in ("discounts", "counts")
    }

    def shown(terms: Any) -> Any:
        if not isinstance(terms, dict):
            return terms
        tiers = (
            {"tiers": list(terms["tiers"].values())} if isinstance(terms.get("tiers"), dict) else {}
        )
        return {key: it for key, it in (terms | tiers).items() if key not in hidden}

    markets = value.pop("markets", {})
    if isinstance(markets, dict):
        markets = {
            market: {} if _AS_ABOVE in terms else shown(terms)
            for market, terms in markets.items()
            if shown(terms)
        }
    return kept | shown(value) | {"markets": markets}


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


def refuse_pin_on_blocked(console: Console, name: str, rule: Any) -> None:
    snapshot = console.snapshot
    for row in (
        snapshot.catalog_index.rows(rule.get("items", [])).tolist()
        if rule and rule.get("action") == "pin"
        else ()
    ):
        for blocker in set(snapshot.rule_book.blocking(snapshot.catalog_index, row, ())) - {name}:
            item = snapshot.catalog_index.items[row]
            raise RequestError(
                "items",
                f"“{item.name or item.item_id}” is blocked by “{blocker}”, so a pin would never show it",
            )


def _described(value: Any) -> str:
    """An edit's value in a line."""
    if isinstance(value, dict):
        return "; ".join(f"{key.replace('_', ' ')} {_described(it)}" for key, it in value.items())
    return (
        ", ".join(f"({_described(it)})" if isinstance(it, dict) else str(it) for it in value[:5])
        if isinstance(value, list)
        else str(value)
    )


def _form_page(page: Page, kind: str, form: Form, status: int = 200, **shown: Any) -> Response:
    index = page.console.snapshot.catalog_index
    common: dict[str, Any] = {
        "zone": page.console.zone.key,
        "currency": index.currency.code,
        "has_costs": (index.costs >= 0).any(),
    }
    tiers = [int(row[2]) for row in map(_TIER.fullmatch, form) if row]
    common["tier_rows"] = max(max(tiers, default=0) + 3, 4)
    common["markets"] = page.console.snapshot.settings.markets
    named = (
        it for path, text in form.items() if path.endswith("items") for it in text.splitlines()
    )
    common["item_names"] = {
        it.item_id: it.name or it.item_id for it in page.console.store.catalog.find(named).values()
    }
    return page.show(
        f"{kind}.html", status, form=form, **common, **{"fault": None, "preview": None} | shown
    )
