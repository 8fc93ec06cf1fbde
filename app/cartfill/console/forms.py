"""Between the forms' text and the values that are stored."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

import httpx
from pydantic import ValidationError

from cartfill.console.guard import Form
from cartfill.errors import CartfillError, RequestError, first_fault
from cartfill.platforms.connecting import checked_address

_SCOPES = ("items", "categories", "tags")
_LISTS = (*_SCOPES, *(f"exclude_{it}" for it in _SCOPES), "countries")
_TIMES = ("starts_at", "ends_at")
_MONEY = ("threshold", "save", "cap", "shipping_cost")
_NUMBERS = (*_MONEY, "factor", "rate", "window_hours")
_NOT_VALUES = ("csrf", "name", "version", "do")


def form_of(value: Any, zone: tzinfo, prefix: str = "") -> Form:
    """A field's name is its path, such as `tiers.0.save`. A list of names has one a line."""
    form = {}
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        if key in _LISTS:
            form[f"{prefix}{key}"] = "\n".join(each)
        elif key in _TIMES:
            moment = local_time(datetime.fromisoformat(each), zone).replace(tzinfo=None)
            form[f"{prefix}{key}"] = moment.isoformat(timespec="minutes")
        elif isinstance(each, dict | list):
            form |= form_of(each, zone, f"{prefix}{key}.")
        else:
            form[f"{prefix}{key}"] = str(each)
    return form


def value_of(form: Form, zone: tzinfo) -> dict[str, Any]:
    """Empty fields are left out. Numbered ones stay in a dict, by their numbers."""
    value: dict[str, Any] = {}
    for path, text in form.items():
        if path in _NOT_VALUES or not text.strip():
            continue
        *parents, key = path.split(".", 4)
        holder = value
        for parent in parents:
            if not isinstance(holder := holder.setdefault(parent, {}), dict):
                raise RequestError(path, "unknown key")
        holder[key] = _typed(form, path, key, zone)
    return value


def _typed(form: Form, path: str, key: str, zone: tzinfo) -> Any:
    text = form[path].strip()
    if key == "countries":
        return text.upper().replace(",", " ").split()
    if key in _LISTS:
        return list(filter(None, map(str.strip, text.splitlines())))
    if key in _TIMES:
        try:
            return datetime.fromisoformat(text).replace(tzinfo=zone)
        except ValueError:
            raise RequestError(path, "must be a date and a time") from None
    if key in _NUMBERS:
        return amount_in(form, path)
    return text.upper() if key == "currency" else text


def fault_in(error: ValidationError | RequestError) -> RequestError:
    """A fault of the whole is laid at the first field that it names."""
    fault = first_fault(error) if isinstance(error, ValidationError) else error
    field, named = fault.field, fault.reason.split("`")[1:2]
    if field == "body":
        field = named[0] if named else "tiers.0.threshold"
    elif re.fullmatch(r".*tiers\.\d+|markets\.[^.]+", field):
        field += f".{named[0] if named else 'threshold'}"
    reason = fault.reason.replace("`", "").replace("Field required", "is needed")
    reason = reason.removeprefix("Input ").removeprefix("String ").partition(", from 0 to under")[0]
    return RequestError(re.sub(r"(countries|items|tags|categories)\.\d+$", r"\1", field), reason)


def local_time(moment: datetime, zone: tzinfo) -> datetime:
    with suppress(OverflowError):  # At the very end of the calendar.
        return moment.astimezone(zone)
    return moment


def amount_in(form: Form, field: str) -> str | None:
    """A comma may mark the decimals. A mark that could be for thousands is refused."""
    text = form.get(field, "").strip()
    is_money = field.rpartition(".")[2] in _MONEY
    if doubt := re.fullmatch(rf"([1-9]\d?\d?)(?:,{'|[.](?=.00)' * is_money})(\d{{3}})", text):
        decimal = f"{doubt[1]}.{doubt[2]}".rstrip("0").rstrip(".")
        raise RequestError(field, f"can be read two ways; write {doubt[1]}{doubt[2]} or {decimal}")
    return re.sub(r"^(\d+),(\d+)$", r"\1.\2", text) or None


def origins_in(form: Form, field: str) -> list[str]:
    """One a line."""
    origins = []
    for line in filter(None, map(str.strip, form.get(field, "").splitlines())):
        host = ""
        with suppress(CartfillError):
            host = (url := httpx.URL(checked_address(line))).raw_host.decode()
        if host != "localhost" and not re.fullmatch(r"[\w-]+(\.[\w-]+)+", host):
            raise RequestError(field, "must look like https://shop.example")
        origins.append(f"{url.scheme}://{url.netloc.decode()}")
    return origins


def number_in(form: Form, field: str) -> int:
    text = form.get(field, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0
