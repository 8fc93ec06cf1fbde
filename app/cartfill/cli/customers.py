"""`cartfill customers`."""

from typing import Annotated

from typer import Argument, Option, Typer

from cartfill.cli.options import Config, StoreFolder, open_store

app = Typer(no_args_is_help=True, help="Erase customers, or change the secret of their hashes.")


@app.command()
def erase(
    customer_ids: Annotated[list[str], Argument(help="Ids or emails, as the orders have them.")],
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Forget customers for good. Their orders stay, as a guest's."""
    open_store(config, store)[0].customers.erase(customer_ids)
    print(f"Erased: {len(customer_ids):,}")


@app.command()
def reset(
    force: Annotated[
        bool, Option("--force", help="Though erasures hold only under the old secret.")
    ] = False,
    store: StoreFolder = None,
    config: Config = None,
) -> None:
    """Forget every customer's hash, so that customers.secret can change."""
    lost = open_store(config, store)[0].customers.reset(force)
    print(f"Now set the new secret{f', erase the {lost:,} ids again' if lost else ''}, and train")
