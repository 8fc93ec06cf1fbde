"""`cartfill catalog`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cartfill.cli.options import Complete, Config, Json, StoreFolder
from cartfill.cli.printing import print_json, print_table
from cartfill.domain.catalog_check import Platform, find_problems
from cartfill.settings import load_settings

app = Typer(no_args_is_help=True, help="Update or check prices, stock and details.")


@app.command("import")
def import_file(
    file: Annotated[Path, Argument(help="A catalog file or product export.")],
    store: StoreFolder = None,
    config: Config = None,
    complete: Complete = False,
) -> None:
    """Take new prices and stock, with no retraining."""
    settings = load_settings(config, store=store)
    from cartfill_training.jobs.pipeline import import_catalog

    print("Read {:,} items; {:,} changed".format(*import_catalog(file, settings, complete)))


@app.command()
def check(
    platform: Annotated[
        Platform | None, Option(help="Unset: any shop that adds by variant_id.")
    ] = None,
    store: StoreFolder = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List the items on offer that the widget could not add. Exits 1 if there are any."""
    from cartfill.store.models import Store

    source = Store(load_settings(config, store=store).store)
    source.current()
    problems = list(find_problems(source.catalog.read()[1], platform))
    if as_json:
        print_json([{"item_id": item_id, "problem": problem} for item_id, problem in problems])
    else:
        print_table("Problems", ["Item", "Problem"], problems)
        print(f"Problems found: {len(problems):,}")
    raise Exit(bool(problems))
