"""`cartfill start`, `serve`, `reset-password`, `demo` and `compile`."""

import logging
import os
import sys
from pathlib import Path
from secrets import token_urlsafe
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import SecretStr
from typer import Option

from cartfill.cli.options import Catalog, Config, Host, MoreOrders, Port, StoreFolder, open_store
from cartfill.errors import CartfillError
from cartfill.scratch import scratch_folder
from cartfill.settings import Settings, given_settings, with_owners

if TYPE_CHECKING:
    from cartfill.store.models import Store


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

    given = _given(config, store=store, server={"host": host, "port": port, "workers": workers})
    with server.bind((settings := with_owners(given)).server) as listener:
        if not wait or Store.of(settings).pointer():
            _check_store(settings)
        server.serve(given, listener)


def start(
    orders: MoreOrders = None,
    catalog: Catalog = None,
    store: StoreFolder = None,
    host: Host = None,
    port: Port = None,
    public_url: Annotated[
        str | None, Option(help="This server's address, as the shop reaches it.")
    ] = None,
    config: Config = None,
) -> None:
    """Serve, sync and retrain on schedule. Everything else is done in the browser."""
    from cartfill.api import server
    from cartfill.console.guard import Guard, new_claim
    from cartfill.schedule import Schedule
    from cartfill.store.models import Store

    given = _given(
        config,
        store=store,
        server={"host": host, "port": port, "public_url": public_url, "workers": 1},
    )
    if given.nightly.schedule:
        Schedule(given.nightly.schedule, given.nightly.timezone)
    with server.bind(given.server) as listener:
        target = Store.of(given)
        with target.keys.editing() as keys:
            keys.setdefault("settings", {}).setdefault("server", {}).setdefault(
                "shop_key", token_urlsafe(32)
            )
            keys["sources"] = {"orders": orders or [], "catalog": catalog and str(catalog)}
        address = (
            given.server.public_url or f"http://{given.server.host}:{listener.getsockname()[1]}"
        )
        with target.owner.editing() as owner:
            owner["address"] = address.rstrip("/")
        if Guard(target, given.console.password).is_claimed:
            print(f"The console is at {owner['address']}/admin/", file=sys.stderr, flush=True)
        else:
            _print_claim(owner["address"], new_claim(target))
        server.serve(given, listener, "start")


def reset_password(store: StoreFolder = None, config: Config = None) -> None:
    """Forget the console's password, and print a one-time link that sets a new one."""
    from cartfill.console.guard import new_claim

    target, settings = open_store(config, store)
    if settings.console.password:
        raise CartfillError("the password is console.password in the settings; change it there")
    _print_claim(
        target.owner.read().get("address", f"http://{settings.server.host}:{settings.server.port}"),
        new_claim(target),
    )


def _print_claim(address: str, token: str) -> None:
    print(
        f"Set your password at this one-time link: {address}/admin/claim#{token}",
        file=sys.stderr,
        flush=True,
    )


def _given(config: Path | None, **overrides: Any) -> Settings:
    if config:  # The console's jobs are commands of their own, and must read the same file.
        os.environ["CARTFILL_CONFIG"] = str(config.absolute())
    return given_settings(config, **overrides)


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
    settings = _given(config, server={"host": host, "port": port})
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
            _make_keys(Store.of(settings))
        _check_store(with_owners(settings))
        settings = _with_promotion(settings, is_editable=not store)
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
        server.serve(settings, listener, "demo")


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


def _make_keys(store: "Store") -> None:
    """For the sample's store, so that every route can be tried."""
    with store.keys.editing() as keys:
        names = {"server": "shop_key", "console": "api_key", "customers": "secret"}
        keys["settings"] = {section: {name: token_urlsafe(32)} for section, name in names.items()}
    store.merchandising.save("margin", "default", 0.0, 0)


def _with_promotion(settings: Settings, is_editable: bool) -> Settings:
    """Unless the settings have a promotion, three tiers that suit the shop's prices."""
    from cartfill.domain.promotions import Promotion
    from cartfill.store.models import Store

    store = Store.of(settings)
    price = store.open_usable(store.manifest).median_line_price
    if store.merchandising.applied_to(settings).promotions or not price:
        return settings
    step = max(10, int(float(f"{8 * float(price):.1g}")))
    tiers = [
        {"threshold": step, "free_shipping": True},
        {"threshold": 2 * step, "save": step // 5, "free_shipping": True},
        {"threshold": 3 * step, "save": step // 2, "free_shipping": True},
    ]
    promotion = Promotion.model_validate({"kind": "tiers", "tiers": tiers})
    if is_editable:
        store.merchandising.save(
            "promotion", "demo", promotion.model_dump(mode="json", exclude_defaults=True), 0
        )
        return settings
    return settings.model_copy(update={"promotions": {"demo": promotion}})
