"""`cartfill models`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from cartfill.cli.options import Config, Json, StoreFolder, check_writable
from cartfill.cli.printing import print_json, print_table
from cartfill.errors import CartfillError
from cartfill.settings import load_settings

app = Typer(no_args_is_help=True, help="List the store's models, roll back, or draw a map.")


@app.command("list")
def list_models(store: StoreFolder = None, config: Config = None, as_json: Json = False) -> None:
    """List the published models, oldest first."""
    from cartfill.store.models import Store

    source = Store.of(load_settings(config, store=store))
    pointer, models, rows = source.current(), [], []
    for version in pointer.published:
        is_current = version == pointer.version
        model: dict[str, Any] = {
            "version": version,
            "current": is_current,
            "held": is_current and pointer.held,
        }
        try:
            model |= source.manifest(version).model_dump(
                include={"created_at", "ranker", "data", "scores", "is_update"}
            )
            kind = "update" if model["is_update"] else "trained"
            facts = [kind, model["data"]["orders"], model["data"]["items"], model["ranker"]]
        except CartfillError as error:
            model["fault"] = str(error)
            facts = [None, None, None, error]
        models.append(model)
        rows.append(
            [version, ", ".join(state for state in ("current", "held") if model[state]), *facts]
        )
    if as_json:
        print_json(models)
    else:
        print_table("Models", ["Version", "State", "Kind", "Orders", "Items", "Ranker"], rows)


@app.command()
def rollback(
    version: Annotated[str | None, Argument(help="Unset: the one before the current.")] = None,
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Serve an earlier model, and hold it until `nightly --force` or `train`."""
    from cartfill.store.models import Store

    print(f"Rolled back to {Store.of(load_settings(config, store=store)).roll_back(version)}")


@app.command("map")
def draw(
    picture: Annotated[Path, Argument(help="The .png, .svg or .pdf file to write.")],
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Draw the current model's items in two dimensions, coloured by category."""
    settings = load_settings(config, store=store)
    check_writable(picture)
    from cartfill.domain.catalog import Item
    from cartfill.store.models import Store
    from cartfill_training.graph_embedding.picture import draw_map

    source = Store.of(settings)
    model = source.load(source.current().version)
    by_id = {item.item_id: item for item in source.catalog.items()}
    items = [by_id.get(item_id) or Item(item_id) for item_id in model.item_ids]
    names, labels = [item.name or item.item_id for item in items], [item.category for item in items]
    draw_map(model.arrays["sdne_vectors"], names, labels, picture, settings.seed)
    print(f"Wrote {picture}")
