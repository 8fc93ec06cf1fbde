"""`cartfill catalog`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from cartfill.cli.options import Complete, Config, Json, StoreFolder
from cartfill.cli.printing import print_json, print_table
from cartfill.domain.catalog_check import Storefront, find_problems
from cartfill.domain.rules import labels_of
from cartfill.domain.spelling import Vocabulary, find_unmatched
from cartfill.settings import load_settings

if TYPE_CHECKING:
    from cartfill_training.ingest.catalogs.reading import CatalogUpdates

CatalogFile = Annotated[Path, Argument(help="A catalog file or product export.")]
app = Typer(no_args_is_help=True, help="Inspect, update or check prices, stock and details.")


@app.command("import")
def import_file(
    file: CatalogFile,
    store: StoreFolder = None,
    config: Config = None,
    complete: Complete = False,
    force: Annotated[bool, Option("--force", help="Take it, though it looks wrong.")] = False,
) -> None:
    """Take new prices and stock, with no retraining."""
    settings = load_settings(config, store=store)
    from cartfill_training.jobs.pipeline import import_catalog

    catalog, changed = import_catalog(file, settings, complete, force)
    _print_summary(catalog)
    print(f"Read {len(catalog.updates):,} items; {changed:,} changed")


@app.command()
def inspect(file: CatalogFile, config: Config = None, as_json: Json = False) -> None:
    """Show what is read from a catalog file. It needs no store."""
    settings = load_settings(config)
    from cartfill_training.ingest.catalogs.reading import read_catalog

    catalog = read_catalog(file, settings)
    items = [
        update.model_dump(mode="json") | {"in_stock": update.in_stock is not False}
        for update in catalog.updates
    ]
    if as_json:
        found = {"layout": catalog.layout, "columns": catalog.columns, "warnings": catalog.warnings}
        return print_json(found | {"items": items})
    _print_summary(catalog)
    shown = ("item_id", "name", "price", "category", "in_stock")
    print_table("The first items", shown, (map(item.get, shown) for item in items[:10]))
    return print(f"Read {len(items):,} items; {sum(it['in_stock'] for it in items):,} on offer")


def _print_summary(catalog: "CatalogUpdates") -> None:
    """Its warnings were logged as it was read."""
    print_table(f"Layout: {catalog.layout}", ["Field", "Heading"], catalog.columns.items())
    if catalog.missing:
        print(f"Not found: {', '.join(catalog.missing)}")


@app.command()
def check(
    platform: Annotated[
        Storefront | None, Option(help="Unset: any shop that adds by variant_id.")
    ] = None,
    store: StoreFolder = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List the items that the widget could not add, and the rules that match nothing. Exits 1 if any."""
    from cartfill.store.models import Store

    source = Store.of(settings := load_settings(config, store=store))
    source.current()
    items, settings = source.catalog.items(), source.merchandising.applied_to(settings)
    item_ids = {item.item_id for item in items}
    labels = {label for item in items for label in labels_of(item.categories, item.tags)}
    known = Vocabulary(item_ids.__contains__, lambda: item_ids, labels)
    problems = [
        *find_problems(items, platform),
        *find_unmatched(settings.rules, settings.promotions, known),
    ]
    if as_json:
        print_json([{"item_id": item_id, "problem": problem} for item_id, problem in problems])
    else:
        print_table("Problems", ["Item", "Problem"], problems)
        print(f"Problems found: {len(problems):,}")
    raise Exit(bool(problems))
