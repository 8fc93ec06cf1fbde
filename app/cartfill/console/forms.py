"""Between the forms' text and the values that are stored."""

from datetime import datetime, tzinfo
from typing import Any

from pydantic import ValidationError

from cartfill.console.guard import Form
from cartfill.errors import RequestError, first_fault

_LISTS = ("items", "categories", "tags", "exclude_items", "exclude_categories", "exclude_tags")
_TIMES = ("starts_at", "ends_at")
_NOT_VALUES = ("csrf", "name", "version", "do")


def form_of(value: Any, zone: tzinfo, prefix: str = "") -> Form:
    """A field's name is its path, such as `tiers.0.save`. A list of names has one a line."""
    form = {}
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        if key in _LISTS:
            form[f"{prefix}{key}"] = "\n".join(each)
        elif key in _TIMES:
            form[f"{prefix}{key}"] = (
                f"{datetime.fromisoformat(each).astimezone(zone):%Y-%m-%dT%H:%M}"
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
        *parents, key = path.split(".", 2)
        holder = value
        for parent in parents:
            if not isinstance(holder := holder.setdefault(parent, {}), dict):
                raise RequestError(path, "unknown key")
        holder[key] = (
            list(filter(None, map(str.strip, text.splitlines()))) if key in _LISTS else text
        )
        try:
            if key in _TIMES:
                holder[key] = datetime.fromisoformat(text).replace(tzinfo=zone)
        except ValueError:
            raise RequestError(path, "must be a date and a time") from None
    return value


def fault_in(error: ValidationError | RequestError) -> RequestError:
    """A fault of the whole is laid at the first field that it names."""
    fault = first_fault(error) if isinstance(error, ValidationError) else error
    if fault.field != "body":
        return fault
    named = fault.reason.split("`")[1:2] or ["tiers"]
    return RequestError(named[0], fault.reason.replace("`", ""))


def number_in(form: Form, field: str) -> int:
    text = form.get(field, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0
