"""`cartfill serve`, `demo` and `compile`."""

import logging
import sys
from pathlib import Path
from secrets import token_urlsafe
from typing import Annotated

from pydantic import SecretStr
from typer import Option

from cartfill.cli.options import Config, Host, Port, StoreFolder
from cartfill.errors import CartfillError
from cartfill.scratch import scratch_folder
from cartfill.settings import Settings, load_settings


def serve(
    store: StoreFolder = None,
    host: Host = None,
    port: Port = None,
    workers: Annotated[int | None, Option(help="Processes.", show_default="1")] = None,
    config: Config = None,
    wait: Annotated[bool, Option("--wait", help="Start with no model, and wait for one.")] = False,
) -> None:
    """Serve the API and the widget."""
    from cartfill.api import server
    from cartfill.store.models import Store

    settings = load_settings(
        config, store=store, server={"host": host, "port": port, "workers": workers}
    )
    with server.bind(settings.server) as listener:
        if not wait or Store.of(settings).pointer():
            _check_store(settings)
        server.serve(settings, listener)


def demo(
    port: Port = None,
    host: Host = None,
    store: Annotated[Path | None, Option(help="Browse this store in place of the sample.")] = None,
    simulate: Annotated[
        bool, Option("--simulate", help="Fill the results with simulated visitors.")
    ] = False,
    config: Config = None,
) -> None:
    """Train on the sample shop, and serve the API and a demo shop."""
    from cartfill.api import server
    from cartfill.store.models import Store

    if store and simulate:
        raise CartfillError("simulated visitors do not belong in your store; leave out --store")
    settings = load_settings(config, server={"host": host, "port": port})
    # A password of the owner's is never printed.
    password = "" if settings.console.password else token_urlsafe(16)
    if password:
        console = settings.console.model_copy(update={"password": SecretStr(password)})
        settings = settings.model_copy(update={"console": console})
    with server.bind(settings.server) as listener, scratch_folder() as folder:
        settings = settings.model_copy(
            update={"store": store} if store else {"store": folder, "database_url": None}
        )
        if not store:
            from cartfill_training.jobs.pipeline import train_sample

            train_sample(Store.of(settings), settings)
        _check_store(settings)
        settings = _with_promotion(settings)
        address = f"http://{settings.server.host}:{listener.getsockname()[1]}"
        if simulate:
            from cartfill.results import simulation

            settings = simulation.simulate(Store.of(settings), settings)
        print(
            f"The demo shop is at {address}/ and the API's docs at {address}/docs",
            f"The console is at {address}/admin/login#{password}",
            sep="\n",
            file=sys.stderr,
        )
        server.serve(settings, listener, with_demo_shop=True)


def compile_loops() -> None:
    """Compile the hot loops now, so that no later command waits for that."""
    from cartfill.recommend.recommender import Recommender
    from cartfill.store.models import Store
    from cartfill_training.jobs.pipeline import train_sample

    logging.getLogger("cartfill").setLevel(logging.WARNING)
    print("Compiling, which takes about a minute ...", file=sys.stderr)
    with scratch_folder() as folder:
        train_sample(Store(folder), Settings())
        Recommender(folder)


def _check_store(settings: Settings) -> None:
    """A fault here is one clear line. In a worker it would be a log entry."""
    from cartfill.domain.money import Currency
    from cartfill.domain.promotions import check_promotions
    from cartfill.store.models import Store

    store = Store.of(settings)
    manifest = store.open_usable(store.load).manifest
    with store.database.reading():
        check_promotions(
            settings.promotions,
            Currency.of(settings.currency or manifest.currency),
            settings.markets,
        )


def _with_promotion(settings: Settings) -> Settings:
    """Unless the settings have a promotion, three tiers that suit the shop's prices."""
    from cartfill.domain.promotions import Promotion
    from cartfill.store.models import Store

    store = Store.of(settings)
    price = store.open_usable(store.manifest).median_line_price
    if settings.promotions or not price:
        return settings
    step = max(10, int(float(f"{8 * float(price):.1g}")))
    tiers = [
        {"threshold": step, "free_shipping": True},
        {"threshold": 2 * step, "save": step // 5, "free_shipping": True},
        {"threshold": 3 * step, "save": step // 2, "free_shipping": True},
    ]
    promotion = Promotion.model_validate({"kind": "tiers", "tiers": tiers})
    return settings.model_copy(update={"promotions": {"demo": promotion}})
