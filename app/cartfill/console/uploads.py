"""Uploaded exports. A file waits apart, and counts only once the owner has seen what was read of it."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from secrets import token_urlsafe
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response

from cartfill.console.context import Console
from cartfill.console.guard import Form, require_session
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.domain.customers import customer_key
from cartfill.errors import CartfillError
from cartfill.store.models import Store

router = APIRouter()

Export = Literal["orders", "catalog"]
LASTING = ("date_order", "decimal", "prices")
"""The answers that hold for all order files. The others are worked into the copy that is kept."""
_KEPT, _NO_COLUMN = ".kept.zip", "-"
_PRICES = {"price", "unit_price", "line_total"}


class Question(NamedTuple):
    text: str
    answers: dict[str, str]


# By the setting that a reader's refusal or warning names.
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
}
_COLUMNS = {
    "orders": {
        "order_id": "order's number",
        "item_id": "item's id or SKU",
        "name": "item's name",
        "quantity": "quantity",
        "unit_price": "price of one unit",
        "line_total": "line's total",
        "ordered_at": "date",
        "status": "order's status",
    },
    "catalog": {
        "item_id": "item's id or SKU",
        "name": "item's name",
        "price": "price that shoppers pay",
        "category": "category",
        "in_stock": "stock",
    },
}
_SETTING = re.compile(rf"\b(?:orders|catalog)\.(columns|{'|'.join(_QUESTIONS)})")


def accepted_files(store: Store) -> dict[Path, str]:
    """Each with the name that it came under."""
    kept = (path for kind in _COLUMNS for path in sorted((store.uploads / kind).glob("*")))
    return {path: path.name.removesuffix(_KEPT) for path in kept}


def waiting_file(store: Store, kind: str) -> Path:
    for path in (store.uploads / "waiting" / kind).glob("*"):
        return path
    raise HTTPException(404, "No file is waiting. Upload it again.")


def upload_salt(store: Store) -> str:
    with store.keys.editing() as keys:
        return keys.setdefault("upload_salt", token_urlsafe(32))


def pseudonym(salt: str, customer: str) -> str:
    """A customer in a kept file. A guest stays one, and a name keeps a space, so that it is no identity."""
    key = customer_key(salt, customer.removesuffix(".0"))
    is_name = " " in customer or customer.isalpha()
    return f"{'name ' * is_name}{key}" if key else ""


@router.post("/upload/{kind}")
async def upload(
    page: Visit, request: Request, kind: Literal["orders", "catalog", "backup"], name: str = ""
) -> Response:
    """The body is the file itself."""
    require_session(request.headers.get("x-csrf", ""), page.session)
    limit = page.console.settings.limits.upload_bytes
    too_large = HTTPException(413, f"This file is over {limit / 1e6:,g} MB. Nothing was changed.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    folder = page.console.store.uploads / "waiting" / kind
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    path = folder / (re.sub(r"[^\w.]+", "-", name)[-60:].lstrip(".-") or kind)
    path.touch(0o600)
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
def review(page: Visit, kind: Export) -> Response:
    return _review_page(page, kind, {}, _read(page.console.store, kind, {}))


@router.post("/review/{kind}")
def decide(page: Visit, kind: Export, form: Posted) -> Response:
    console, store = page.console, page.console.store
    if form.get("do") == "discard":
        waiting_file(store, kind).unlink()
        return go_to("setup")
    asked = {*_QUESTIONS, *(f"columns.{field}" for field in _COLUMNS[kind])}
    answers = {key: it for key, it in form.items() if key in asked and it}
    if form.get("do") != "use":
        return _review_page(page, kind, answers, _read(store, kind, answers))
    _refuse_while_training(console)
    copy = store.uploads / "waiting" / f"{kind}{_KEPT}"
    copy.touch(0o600)
    try:
        read = _read(store, kind, answers, copy)
        if "found" not in read:
            return _review_page(page, kind, answers, read)
        if kind == "orders":
            _accept_orders(console, answers, copy)
        else:
            _accept_catalog(console, answers)
    finally:
        copy.unlink(missing_ok=True)
    with store.owner.editing() as owner:
        owner["currency_read"] = read["found"]["currency"] or owner.get("currency_read")
    if store.pointer():
        console.retrain()
    return go_to("setup?done=uploaded")


@router.post("/forget-file")
def forget_file(page: Visit, form: Posted) -> Response:
    console, store = page.console, page.console.store
    _refuse_while_training(console)
    named = (
        it for it in accepted_files(store) if f"{it.parent.name}/{it.name}" == form.get("file")
    )
    if not (path := next(named, None)):
        return go_to("setup")
    kind, is_last = path.parent.name, len(list(path.parent.iterdir())) == 1
    if kind == "orders" and is_last and store.pointer() and not console.has_orders_elsewhere():
        raise CartfillError("the model has no other orders to learn from, so upload those first")
    path.unlink()
    if is_last:
        answered = dict.fromkeys(LASTING) if kind == "orders" else None
        console.change_settings({kind: answered})
    if kind == "orders" and store.pointer():
        console.retrain_as_meant()
    return go_to("setup?done=removed")


def _refuse_while_training(console: Console) -> None:
    if console.jobs.status().get("is_running"):
        raise CartfillError("a training is running; go back and try again when it has ended")


def _read(store: Store, kind: Export, answers: Form, keep_as: Path | None = None) -> dict[str, Any]:
    """In another process, since the readers are large, and a file may be."""
    asked = {
        "kind": kind,
        "file": str(waiting_file(store, kind)),
        "answers": _as_settings(answers),
        "keep_as": keep_as and str(keep_as),
    }
    done = subprocess.run(
        [sys.executable, "-m", "cartfill.cli.uploads"],
        input=json.dumps(asked),
        capture_output=True,
        text=True,
        env=os.environ | {"CARTFILL_STORE": str(store.root)},
        check=False,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or "most likely for lack of memory"
        return {"headings": [], "refusal": f"It could not be read: {cause}"}
    return json.loads(done.stdout)


def _as_settings(answers: Form) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, answer in answers.items():
        if key in _QUESTIONS:
            settings[key] = answer
        else:
            heading = "" if answer == _NO_COLUMN else answer
            settings.setdefault("columns", {})[key.removeprefix("columns.")] = heading
    return settings


def _accept_orders(console: Console, answers: Form, copy: Path) -> None:
    """They add up. The file as it came is gone after this."""
    waiting, folder = waiting_file(console.store, "orders"), console.store.uploads / "orders"
    console.change_settings({"orders": {key: answers[key] for key in LASTING if key in answers}})
    folder.mkdir(exist_ok=True)
    copy.replace(folder / f"{waiting.name}{_KEPT}")
    waiting.unlink()


def _accept_catalog(console: Console, answers: Form) -> None:
    """It takes the last one's place, and so do its answers."""
    waiting, folder = waiting_file(console.store, "catalog"), console.store.uploads / "catalog"
    console.change_settings({"catalog": None})
    console.change_settings({"catalog": _as_settings(answers)})
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    waiting.replace(folder / waiting.name).touch()


def _review_page(page: Page, kind: Export, answers: Form, read: dict[str, Any]) -> Response:
    path = waiting_file(page.console.store, kind)
    found: Any = read.get("found")
    messages = found["warnings"] if found else [read["refusal"]]
    named = [it[1] for message in messages for it in _SETTING.finditer(message)]
    questions = {key: it for key, it in _QUESTIONS.items() if key in named or key in answers}
    is_unsure = any(it.startswith("columns") for it in [*named, *answers])
    is_plain = found and found["layout"] == "plain"
    columns = _column_questions(kind, read) if is_unsure or is_plain else {}
    return page.show(
        "review.html",
        200 if found else 422,
        kind=kind,
        name=path.name,
        found=found,
        messages=_in_plain_words(messages, path),
        questions=questions,
        columns=columns,
        is_unsure=is_unsure or (is_plain and not _PRICES & found["columns"].keys()),
        form=answers,
        fault=None,
    )


def _column_questions(kind: Export, read: dict[str, Any]) -> dict[str, Question]:
    used = read.get("found", {}).get("columns", {})
    headings = {it: it for it in map(str.strip, read["headings"]) if it}
    return {
        f"columns.{field}": Question(
            f"The {title}",
            {"": f"As found: {used[field]}" if field in used else "Automatic"}
            | headings
            | {_NO_COLUMN: "There is none"},
        )
        for field, title in _COLUMNS[kind].items()
        if headings
    }


def _in_plain_words(messages: Iterable[str], path: Path) -> list[str]:
    """Without the server's folders, and without the advice on settings that the questions replace."""
    plain = []
    for message in messages:
        first, *rest = message.replace(f"{path.parent}/", "").split("; ")
        rest = [it for it in rest if not _SETTING.search(it) and "was changed" not in it]
        first = re.sub(r" that orders\.max_broken_share allows", " that is allowed", first)
        plain.append("; ".join([re.sub(r" \((orders|catalog)\.[\w.]+\)", "", first), *rest]))
    return plain
