"""`cartfill connect`, `sync`, `disconnect` and `move-data`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument, BadParameter, Option, prompt

from cartfill.cli.options import Config, StoreFolder, open_store
from cartfill.cli.printing import print_table
from cartfill.errors import CartfillError
from cartfill.settings import Settings, load_settings

if TYPE_CHECKING:
    from cartfill.store.models import Store

_VARIABLES = ("CARTFILL_CONNECT_KEY", "CARTFILL_CONNECT_SECRET")


def connect(
    platform: Annotated[str, Argument(help="Such as `woocommerce` or `shopify`.")],
    address: Annotated[str, Argument(help="The shop's URL, or its name at myshopify.com.")],
    public_url: Annotated[
        str | None, Option(help="Where the shop can reach `cartfill serve`, for webhooks.")
    ] = None,
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Connect a shop, and pull its products and orders.

    It asks for the key and the secret, or takes CARTFILL_CONNECT_KEY and CARTFILL_CONNECT_SECRET.
    """
    from cartfill.platforms import PLATFORMS, connecting
    from cartfill.store.models import Store

    if platform not in PLATFORMS:
        raise BadParameter(f"must be one of {', '.join(PLATFORMS)}", param_hint="PLATFORM")
    form = PLATFORMS[platform].form
    settings = load_settings(config, store=store, server={"public_url": public_url})
    if not (sys.stdin.isatty() or all(map(os.environ.get, _VARIABLES))):
        raise CartfillError(f"set {' and '.join(_VARIABLES)}, or run this in a terminal")
    key, secret = (
        (os.environ.get(variable) or prompt(name, hide_input=True)).strip()
        for variable, name in zip(_VARIABLES, (form.key, form.secret), strict=True)
    )
    target = Store.of(settings)
    for note in connecting.connect(
        target, platform, address, key, secret, settings.server.public_url
    ):
        print(note, file=sys.stderr)
    _pull(target, settings, is_thorough=False)
    print("Connected. Next: `cartfill train`")


def sync(
    everything: Annotated[bool, Option("--all", help="Read every product again.")] = False,
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Pull what has changed in the connected shop."""
    _pull(*open_store(config, store), everything)


def disconnect(
    forget: Annotated[
        bool, Option("--forget", help="Also forget its orders and products.")
    ] = False,
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Forget the shop's credentials, and stop syncing."""
    from cartfill.platforms import connecting

    connecting.disconnect(open_store(config, store)[0], forget)
    print("Disconnected. Revoke the key or the app in the shop too, which ends its webhooks.")


def move_data(store: StoreFolder = None, config: Config = None) -> None:
    """Copy a store's SQLite data into the empty PostgreSQL database at `database_url`."""
    from cartfill.store.models import Store
    from cartfill.store.moving import copy_data

    target, settings = open_store(config, store)
    source = Store(settings.store)
    if not settings.database_url:
        raise CartfillError("set database_url to the PostgreSQL database first")
    source.current()
    with source.writing():
        copied = copy_data([(source.database, target.database), (source.activity, target.activity)])
    print_table("Copied", ["Table", "Rows"], copied.items())
    print("Restart the servers and the job with database_url set. The SQLite files are unchanged.")


def _pull(store: "Store", settings: Settings, is_thorough: bool) -> None:
    from cartfill.platforms import sync as shop

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    console, tasks = Console(stderr=True), {}
    with Progress(
        *columns, console=console, transient=True, disable=not sys.stderr.isatty()
    ) as bars:

        def advance(stream: str, count: int, total: int | None) -> None:
            if stream not in tasks:
                tasks[stream] = bars.add_task(stream.capitalize(), total=total)
            bars.advance(tasks[stream], count)

        shop.sync(store, settings, is_thorough, advance)
    print("Read", ", ".join(f"{it.completed:,.0f} {it.description.lower()}" for it in bars.tasks))
