"""Uploaded exports. A file waits apart, and counts only once the owner has seen what was read of it."""

import json
import re
import shutil
from functools import reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from fastapi import APIRouter, HTTPException, Request, Response

from cartfill.console.guard import Form, require_session
from cartfill.console.jobs import output_of
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.errors import CartfillError
from cartfill.store.models import Store

router = APIRouter()

Kind = Literal["orders", "catalog", "backup"]


class Question(NamedTuple):
    text: str
    answers: dict[str, str] | None = None
    """None where the answer is typed."""


# By the setting that a reader's refusal names.
_QUESTIONS = {
    "date_order": Question(
        "How are dates written?",
        {"day_first": "Day first: 31/12", "month_first": "Month first: 12/31"},
    ),
    "decimal": Question("What marks the decimals?", {".": "A point: 12.50", ",": "A comma: 12,50"}),
    "prices": Question(
        "What is the price column?",
        {"unit": "The price of one unit", "line_total": "The line's total"},
    ),
    "encoding": Question(
        "Where was it saved?",
        {
            "cp1252": "Windows, Western Europe",
            "cp1250": "Windows, Central Europe",
            "utf-16": "As Unicode text",
            "gb18030": "Chinese",
            "cp932": "Japanese",
        },
    ),
    "sheet": Question("Which sheet holds the table?"),
}
_COLUMNS = {
    "order_id": "order's number",
    "item_id": "item's id or SKU",
    "unit_price": "price of one unit",
    "price": "price that shoppers pay",
}
_SETTING = re.compile(rf"\b(?:orders|catalog)\.(columns\.\w+|{'|'.join(_QUESTIONS)})")


def accepted_files(store: Store) -> list[tuple[str, str]]:
    return [
        (kind, path.name)
        for kind in ("orders", "catalog")
        for path in sorted((store.uploads / kind).glob("*"))
    ]


def waiting_file(store: Store, kind: Kind) -> Path:
    for path in (store.uploads / "waiting" / kind).glob("*"):
        return path
    raise CartfillError("no file is waiting; upload it again")


@router.post("/upload/{kind}")
async def upload(page: Visit, request: Request, kind: Kind, name: str = "") -> Response:
    """The body is the file itself."""
    require_session(request.headers.get("x-csrf", ""), page.session)
    limit, folder = (
        page.console.settings.limits.upload_bytes,
        page.console.store.uploads / "waiting" / kind,
    )
    too_large = HTTPException(413, f"This file is over {limit / 1e6:,g} MB. Nothing was changed.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (path := folder / (re.sub(r"[^\w.]+", "-", name).lstrip(".-")[-100:] or kind)).touch(0o600)
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > limit:
                    raise too_large
                file.write(chunk)
    except BaseException:
        path.unlink()
        raise
    return Response(status_code=204)


@router.get("/review/{kind}")
def review(page: Visit, kind: Literal["orders", "catalog"]) -> Response:
    return _reviewed(page, kind, {})


@router.post("/review/{kind}")
def decide(page: Visit, kind: Literal["orders", "catalog"], form: Posted) -> Response:
    if form.get("do") != "discard":
        return _reviewed(page, kind, form)
    waiting_file(page.console.store, kind).unlink()
    return go_to("setup")


@router.post("/forget-file")
def forget_file(page: Visit, form: Posted) -> Response:
    for kind, name in accepted_files(store := page.console.store):
        if f"{kind}/{name}" == form.get("file"):
            (store.uploads / kind / name).unlink()
    return go_to("setup")


def _reviewed(page: Page, kind: Literal["orders", "catalog"], form: Form) -> Response:
    console, path = page.console, waiting_file(page.console.store, kind)
    answers = {key: it for key, it in form.items() if _SETTING.fullmatch(key) and it}
    variables = {f"CARTFILL_{key.upper().replace('.', '__')}": it for key, it in answers.items()}
    found: Any = None
    fault, questions = "", {}
    try:
        command = [*["catalog"] * (kind == "catalog"), "inspect", str(path), "--json"]
        found = json.loads(
            output_of(command, variables | {"CARTFILL_STORE": str(console.store.root)})
        )
    except CartfillError as error:
        fault = str(error).replace(f"{path.parent}/", "")
        questions = {named[0]: _question(named[1]) for named in _SETTING.finditer(fault)}
        fault = "; ".join(part for part in fault.split("; ") if not _SETTING.search(part)) or fault
    if found and form.get("do") == "use":
        _accept(page, kind, path, answers, found.get("currency"))
        return go_to("setup?done=uploaded")
    with path.open("rb") as file:
        headings = re.split(
            r"[,;\t]", file.readline(10_000).decode("utf-8-sig", "replace").replace('"', "").strip()
        )
    return page.show(
        "review.html",
        422 if fault else 200,
        kind=kind,
        name=path.name,
        found=found,
        refusal=fault,
        questions=questions,
        form=answers,
        fault=None,
        headings=[it for it in headings if it.isprintable()],
    )


def _question(setting: str) -> Question:
    field = setting.removeprefix("columns.")
    return _QUESTIONS.get(setting) or Question(
        f"Which column holds the {_COLUMNS.get(field, field.replace('_', ' '))}?"
    )


def _accept(page: Page, kind: str, path: Path, answers: Form, currency: str | None) -> None:
    store = page.console.store
    for key, text in answers.items():
        page.console.change_settings(
            reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), cast(Any, text))
        )
    if kind == "catalog":  # A new one takes the old one's place, while orders add up.
        shutil.rmtree(store.uploads / kind, ignore_errors=True)
    (store.uploads / kind).mkdir(exist_ok=True)
    path.replace(store.uploads / kind / path.name)
    with store.owner.editing() as owner:
        owner["currency_read"] = currency or owner.get("currency_read")
    if store.pointer():
        page.console.retrain()
