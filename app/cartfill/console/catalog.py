"""Searching the catalog, and blocking or pinning from it."""

from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, Response

from cartfill.console.editing import refuse_pin_on_blocked
from cartfill.console.forms import number_in
from cartfill.console.page import Posted, Visit, go_to
from cartfill.domain.catalog import WITHDRAWALS, Item
from cartfill.domain.catalog_check import find_problems
from cartfill.store.catalog import VIEWS

router = APIRouter()
_PAGE, _MOST_BLOCKED, _PICKED = 40, 10_000, 10


@router.get("/catalog")
def catalog(page: Visit, q: str = "", show: str = "all", after: str = "") -> Response:
    store, snapshot = page.console.store, page.console.snapshot
    index, blocked = snapshot.catalog_index, list[str]()
    if show == "withdrawn":
        blocked = sorted(
            it
            for row in np.flatnonzero(snapshot.rule_book.boosts == 0).tolist()
            if (it := index.items[row].item_id) > after
        )
    found = store.catalog.search(q, show, after, _PAGE + 1, blocked[:_MOST_BLOCKED])
    edits = store.merchandising.current()

    def described(item: Item) -> dict[str, object]:
        edit, row = edits.get(("rule", _rule_name(item.item_id))), index.row(item.item_id)
        problems = [f"{text[0].upper()}{text[1:]}." for _, text in find_problems([item], "plain")]
        is_blocked = row >= 0 and not snapshot.rule_book.boosts[row]
        return {
            "item": item,
            "notes": [WITHDRAWALS[item.withdrawal]] if item.withdrawal else problems,
            "blocked_by": next(snapshot.rule_book.blocking(index, row, ()), None)
            if is_blocked
            else None,
            "action": edit and edit.value and edit.value["action"],
            "version": edit.number if edit else 0,
        }

    more = (
        urlencode({"q": q, "show": show, "after": found[_PAGE - 1].item_id})
        if found[_PAGE:]
        else None
    )
    rows, place = list(map(described, found[:_PAGE])), {"q": q, "show": show, "after": after}
    return page.show(
        "catalog.html", rows=rows, more=more, place=place, views=VIEWS, currency=snapshot.currency
    )


@router.get("/items")
def items_named(page: Visit, q: str = "") -> list[dict[str, str]]:
    """For the picker."""
    return [
        {"item_id": it.item_id, "name": it.name or it.item_id}
        for it in page.console.store.catalog.search(q, most=_PICKED)
    ]


@router.post("/catalog")
def block_or_pin(page: Visit, form: Posted) -> Response:
    item_id, action = form.get("item_id", ""), form.get("do")
    rule = {"action": action, "items": [item_id]} if action in ("block", "pin") else None
    refuse_pin_on_blocked(page.console, _rule_name(item_id), rule)
    page.console.save_form("rule", _rule_name(item_id), rule, number_in(form, "version"))
    place = {field: form.get(field, "") for field in ("q", "show", "after")}
    return go_to(f"catalog?{urlencode(place)}&done=saved")


def _rule_name(item_id: str) -> str:
    return "Item " + "".join(char if char.isprintable() else "?" for char in item_id).strip()
