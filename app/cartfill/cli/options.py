"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cartfill.errors import CartfillError
from cartfill.settings import Settings, load_settings

if TYPE_CHECKING:
    from cartfill.store.models import Store

Orders = Annotated[
    list[str], Argument(help="Order files, folders, patterns, a database URL, or `sql`.")
]
MoreOrders = Annotated[
    list[str] | None,
    Argument(help="Order files, folders, patterns, a database URL or `sql`, beside the order log."),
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


def open_store(config: Path | None, folder: Path | None) -> tuple["Store", Settings]:
    """A mistyped folder must not pass for an empty store."""
    from cartfill.store.models import Store

    settings = load_settings(config, store=folder)
    if not (settings.database_url or settings.store.is_dir()):
        raise CartfillError(f"there is no store {settings.store}; name it with --store")
    return Store.of(settings), settings
