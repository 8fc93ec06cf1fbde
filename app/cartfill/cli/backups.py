"""`cartfill backup` and `restore`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from cartfill.cli.options import Config, StoreFolder, check_writable, open_store
from cartfill.settings import load_settings


def backup(
    file: Annotated[Path, Argument(help="The archive to write.")],
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Write one consistent archive of a store, which may be running. It holds no key."""
    from cartfill.platforms.connecting import seal_connection
    from cartfill.store.backup import back_up

    check_writable(file)
    source, _ = open_store(config, store)
    seal_connection(source)
    back_up(source, file)
    print(f"Wrote {file}. Keep {source.keys.path} and customers.secret apart from it.")


def restore(
    file: Annotated[Path, Argument(help="An archive from `cartfill backup`.")],
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Replace a store's data with an archive's. Erased customers stay erased."""
    from cartfill.store import backup
    from cartfill.store.models import Store

    settings = load_settings(config, store=store)
    for note in backup.restore(Store.of(settings), file):
        print(note, file=sys.stderr)
    print(f"Restored {settings.store}")
