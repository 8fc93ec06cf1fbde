"""Between the forms' text and the values that are stored."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from cartfill.console.guard import Form
from cartfill.errors import CartfillError, RequestError, first_fault
from cartfill.platforms.connecting import checked_address

_LISTS = (
    "items",
    "categories",
    "tags",
    "exclude_items",
    "exclude_categories",
    "exclude_tags",
    "countries",
)
_TIMES = ("starts_at", "ends_at")
_NUMBERS = ("threshold", "save", "cap", "factor", "rate", "shipping_cost", "window_hours")
_NOT_VALUES = ("csrf", "name", "version", "do")


def form_of(value: Any, zone: tzinfo, prefix: str = "") -> Form:
    """A field's name is its path, such as `tiers.0.save`. A list of names has one a line."""
    form = {}
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        if key in _LISTS:
            form[f"{prefix}{key}"] = "\n".join(each)
        elif key in _TIMES:
            form[f"{prefix}{key}"] = (
                local_time(datetime.fromisoformat(each), zone)
                .replace(tzinfo=None)
                .isoformat(timespec="minutes")
            )
        elif isinstance(each, dict | list):
            form |= form_of(each, zone, f"{prefix}{key}.")
        else:
            form[f"{prefix}{key}"] = str(each)
    return form


def value_of(form: Form, zone: tzinfo) -> dict[str, Any]:
    """Empty fields are left out. Numbered ones stay in a dict, by their numbers."""
    value: dict[str, Any] = {}
    for path, text in form.items():
        if path in _NOT_VALUES or not (text := text.strip()):
            continue
        *parents, key = path.split(".", 4)
        holder = value
        for parent in parents:
            if not isinstance(holder := holder.setdefault(parent, {}), dict):
                raise RequestError(path, "unknown key")
        holder[key] = (
            list(filter(None, map(str.strip, text.splitlines()))) if key in _LISTS else text
        )
        if key in _NUMBERS:
            holder[key] = amount_in(form, path)
        try:
            if key in _TIMES:
                holder[key] = datetime.fromisoformat(text).replace(tzinfo=zone)
        except ValueError:
            raise RequestError(path, "must be a date and a time") from None
    return value


def fault_in(error: ValidationError | RequestError) -> RequestError:
    """A fault of the whole is laid at the first field that it names."""
    fault = first_fault(error) if isinstance(error, ValidationError) else error
    field, named = fault.field, fault.reason.split("`")[1:2]
    if field == "body":
        field = named[0] if named else "tiers.0.threshold"
    elif re.fullmatch(r".*tiers\.\d+|markets\.[^.]+", field):
        field += f".{named[0] if named else 'threshold'}"
    reason = fault.reason.replace("`", "").replace("Field required", "is needed")
    return RequestError(re.sub(r"(countries|items|tags|categories)\.\d+$", r"\1", field), reason)


def local_time(moment: datetime, zone: tzinfo) -> datetime:
    with suppress(OverflowError):  # At the very end of the calendar.
        return moment.astimezone(zone)
    return moment


def amount_in(form: Form, field: str) -> str | None:
    """A comma may mark the decimals, but not where it could be marking thousands."""
    return (
        re.sub(r"^(\d+),(\d{1,2}|\d{4,}|(?<=^0,)\d+)$", r"\1.\2", form.get(field, "").strip())
        or None
    )


def origin_in(form: Form, field: str) -> list[str]:
    try:
        urls = [urlsplit(checked_address(it)) for it in form.get(field, "").split() if it != "*"]
    except CartfillError as error:
        raise RequestError(field, str(error)) from None
    return [f"{url.scheme}://{url.netloc}" for url in urls]


def number_in(form: Form, field: str) -> int:
    text = form.get(field, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0
