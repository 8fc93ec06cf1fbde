"""Promotions, rules and the margin weight: listing, previewing, saving and undoing."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import ValidationError

from cartfill.console.context import Console, Page, Posted, Visit, go_to
from cartfill.console.forms import fault_in, form_of, number_in, value_of
from cartfill.console.guard import Form
from cartfill.console.preview import preview
from cartfill.errors import RequestError
from cartfill.recommend.reply.explain import unmatched_in
from cartfill.store.merchandising import SINGLE, ConflictError, checked_edit

router = APIRouter()
Editable = Literal["promotion", "rule", "margin"]
_HISTORY = 30
_FIELDS_OF_KIND = {
    "free_shipping": ("threshold", "save", "label"),
    "repeating": ("threshold", "save", "cap", "label"),
    "tiers": ("tiers",),
}


@router.get("/merchandising")
def listing(page: Visit) -> Response:
    console, snapshot = page.console, page.console.snapshot
    problems: dict[str, list[str]] = {}
    for name, problem in unmatched_in(snapshot):
        problems.setdefault(name, []).append(problem)
    current = console.store.merchandising.current()
    return page.show(
        "merchandising.html",
        promotions=snapshot.promotions,
        rules=snapshot.rules,
        in_file=console.settings,
        problems=problems,
        history=console.store.merchandising.history(_HISTORY),
        undoable={edit.number for edit in current.values()},
    )


@router.get("/edit/{kind}")
def edit(page: Visit, kind: Editable, name: str = "") -> Response:
    name = SINGLE if kind == "margin" else name
    stored = page.console.store.merchandising.current().get((kind, name))
    if kind == "margin":
        form = {"margin_weight": f"{page.console.snapshot.rules.margin_weight:g}"}
    else:
        form = form_of(stored.value or {}, page.console.zone) if stored else {}
    version = stored.number if stored and (stored.value or kind == "margin") else 0
    return _form_page(page, kind, form | {"name": name, "version": str(version)})


@router.post("/edit/{kind}")
def submit(page: Visit, kind: Editable, form: Posted) -> Response:
    console, name = page.console, form.get("name", "").strip()
    try:
        value = None if form.get("do") == "delete" else _value(console, kind, name, form)
        if form.get("do") == "preview":
            value = checked_edit(kind, name, value, console.settings, console.snapshot.currency)
            return _form_page(page, kind, form, preview=preview(console, kind, name, value))
        console.save(kind, name, value, number_in(form, "version"))
    except (ValidationError, RequestError) as error:
        return _form_page(page, kind, form, 422, fault=fault_in(error))
    except ConflictError:
        reason = "someone else has changed this, or the name is taken. Open it again in a new tab"
        return _form_page(page, kind, form, 409, fault=RequestError("name", reason))
    return go_to("merchandising?done=saved")


@router.post("/undo")
def undo(page: Visit, form: Posted) -> Response:
    page.console.undo(number_in(form, "version"))
    return go_to("merchandising?done=undone")


def _value(console: Console, kind: str, name: str, form: Form) -> Any:
    if kind == "margin":
        return form.get("margin_weight", "")
    value = value_of(form, console.zone)
    if kind == "rule":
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
    if isinstance(tiers := value.get("tiers"), dict):
        value["tiers"] = list(tiers.values())
    return kept | {key: it for key, it in value.items() if key not in hidden}


def _form_page(page: Page, kind: str, form: Form, status: int = 200, **shown: Any) -> Response:
    index = page.console.snapshot.catalog_index
    facts: dict[str, Any] = {
        "zone": page.console.zone.key,
        "currency": index.currency.code,
        "has_costs": (index.costs >= 0).any(),
    }
    tiers = sum(bool(text) for path, text in form.items() if path.endswith(".threshold"))
    facts["tier_rows"] = max(tiers + 1, 3)
    return page.show(
        f"{kind}.html", status, form=form, **facts, **{"fault": None, "preview": None} | shown
    )
