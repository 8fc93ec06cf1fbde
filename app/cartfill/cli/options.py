"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cartfill.errors import CartfillError

Orders = Annotated[
    list[str], Argument(help="Order files, folders, patterns, a database URL, or `sql`.")
]
Catalog = Annotated[
    Path | None, Option(help="A catalog file. Without one, it is derived from the orders.")
]
Complete = Annotated[
    bool, Option("--complete", help="Items absent from the catalog file are gone.")
]
StoreFolder = Annotated[
    Path | None, Option("--store", help="The store's folder.", show_default="cartfill-store")
]
Config = Annotated[Path | None, Option(help="A TOML settings file.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Host = Annotated[str | None, Option(help="The address to bind.", show_default="127.0.0.1")]
Port = Annotated[int | None, Option(help="The port to bind.", show_default="8000")]
MaxQuantity = Annotated[int | None, Option(help="The most units of one item in a bundle.")]
MaxBundleSize = Annotated[int | None, Option(help="The most units in a bundle.")]


def given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def check_writable(*paths: Path | None) -> None:
    """Refuse before the work, and not after it."""
    for path in filter(None, paths):
        if not path.parent.is_dir() or path.is_dir():
            raise CartfillError(f"cannot write {path}: it must be a file in an existing folder")
