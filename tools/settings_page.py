"""Write the tables of docs/settings.md from the settings' own types and docstrings."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from cartfill.settings import Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
MARK = "<!-- `make docs` writes the rest of this page. -->\n"
USUAL = """
    store currency orders.timezone promotions markets server.public_url server.cors_origins
    server.shop_key console.password customers.secret nightly.schedule nightly.notify
""".split()
"""These open the page, and are left out of their own sections."""
_LEAD_INS: dict[object, str] = {dict: "Its keys are", tuple: "Any of"}


def page() -> str:
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "".join(_tables())


def _tables() -> Iterator[str]:
    fields = Settings.model_fields
    sections = {name: it for name, it in fields.items() if isinstance(it.default, BaseModel)}
    tables = {"General": {name: it for name, it in fields.items() if name not in sections}}
    for section, field in sections.items():
        keys = type(field.default).model_fields
        tables[str(field.title)] = {f"{section}.{key}": it for key, it in keys.items()}
    every = {name: it for table in tables.values() for name, it in table.items()}
    yield from _table("What a shop usually sets", {name: every[name] for name in USUAL})
    yield "\nThe other keys follow by section. Their defaults suit most shops.\n"
    for title, table in tables.items():
        yield from _table(title, {name: it for name, it in table.items() if name not in USUAL})


def _table(title: str, fields: dict[str, FieldInfo]) -> Iterator[str]:
    yield f"\n## {title}\n\n| Setting | Default | Meaning |\n|---|---|---|\n"
    for name, field in fields.items():
        default = to_jsonable_python(field.get_default(call_default_factory=True))
        shown = "unset" if default is None else f"`{json.dumps(default)}`"
        meaning = " ".join((field.description or "").split())
        for kind in (field.annotation, *get_args(field.annotation)):
            if get_origin(kind) is Literal:
                what = _LEAD_INS.get(get_origin(field.annotation), "One of")
                meaning += f" {what} {', '.join(f'`{json.dumps(it)}`' for it in get_args(kind))}."
        yield f"| `{name}` | {shown} | {meaning} |\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
