"""The command line: the one place that joins serving and training. Both are imported lazily."""

import atexit
import gc
import logging
import os
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from cartfill.cli import (
    backups,
    catalog,
    customers,
    embed,
    evaluate,
    inspect,
    models,
    recommend,
    results,
    serve,
    shop,
    train,
)
from cartfill.cli.printing import PrintableFormatter, printable
from cartfill.errors import CartfillError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    serve.start,
    serve.reset_password,
    serve.demo,
    shop.connect,
    shop.sync,
    shop.disconnect,
    inspect.inspect,
    train.train,
    evaluate.evaluate,
    serve.serve,
    recommend.recommend,
    train.update,
    train.nightly,
    results.results,
    results.thresholds,
    backups.backup,
    backups.restore,
    shop.move_data,
    embed.embed,
):
    app.command()(command)
app.command("compile")(serve.compile_loops)
app.add_typer(catalog.app, name="catalog")
app.add_typer(customers.app, name="customers")
app.add_typer(models.app, name="models")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(version("cartfill"))
        raise typer.Exit


@app.callback()
def _start(
    verbose: Annotated[bool, typer.Option("--verbose", help="Log each stage's time.")] = False,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Suggest the items and bundles that close a cart's gap."""
    log = logging.getLogger("cartfill")
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(PrintableFormatter())
    log.setLevel(logging.DEBUG if verbose else logging.INFO)


def main() -> None:
    # As an exception, so that a job takes back what it has half written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Searching the libraries' objects for garbage costs a second as they load, and another on exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Arrow's own allocator keeps what it frees: 60 MB of a small shop's 350.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        app(prog_name="cartfill")
    except CartfillError as error:
        sys.exit(f"error: {printable(' '.join(str(error).split()))}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(printable(f"error: {place}{error.strerror or error}"))
    except ModuleNotFoundError as error:
        sys.exit(f"error: this command needs {error.name}, which a serving-only install lacks")
