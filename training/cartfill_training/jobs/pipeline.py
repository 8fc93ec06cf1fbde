"""The jobs that write to a store: train, update and import."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cartfill.domain.customers import fingerprint
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.model.folder import Model
from cartfill.model.knowledge import knowledge
from cartfill.platforms import connecting
from cartfill.scratch import scratch_folder
from cartfill.settings import Settings
from cartfill.store.catalog_writer import CatalogWriter
from cartfill.store.customers import NO_SECRET
from cartfill.store.models import Store
from cartfill_sample import write_shop
from cartfill_training.fitting import extend_model, fit_model
from cartfill_training.ingest.catalogs.reading import CatalogUpdates, read_catalog
from cartfill_training.ingest.orders.reading import Orders, read_orders
from cartfill_training.ingest.tables.sources import Source
from cartfill_training.interactions import NOBODY, Interactions
from cartfill_training.jobs.inputs import Inputs, known_to, read_inputs
from cartfill_training.jobs.structural_checks import check_catalog, check_orders
from cartfill_training.progress import log, stage
from cartfill_training.retrieval.shoppers import alias_tables


def train(
    orders: Source | Sequence[Source] = (),
    catalog: str | Path | None = None,
    store: str | Path | None = None,
    settings: Settings | None = None,
    *,
    complete: bool = False,
) -> str:
    """Train on `orders` (files, folders, patterns, database URLs or DataFrames) and the order log.

    With `complete`, items absent from `catalog` are gone. Returns the model's version.
    """
    settings = settings or Settings()
    target = Store.of(settings, store)
    sources = [orders] if isinstance(orders, str | Path | pd.DataFrame) else orders
    if target.customers.lack_their_secret():
        log.warning("Everyone will be a guest: %s", NO_SECRET)
    with target.writing():
        inputs = read_inputs(sources, catalog, settings, complete, target)
        items = inputs.items_after(target)
        model = fit_model(inputs.orders.history, items, inputs.currency, settings)
        return publish(model, inputs, target, settings)


def train_sample(store: Store, settings: Settings) -> str:
    """Publish the sample shop. Call it while holding the store."""
    # The shop's columns, currency and promotions do not describe the sample.
    settings = Settings(currency="USD", nightly=settings.nightly, cart_step={"epochs": 15})
    with scratch_folder() as folder:
        orders, catalog = write_shop(folder)
        inputs = read_inputs([orders], catalog, settings)
    model = fit_model(inputs.orders.history, inputs.items_after(store), inputs.currency, settings)
    model.manifest.is_sample = True
    return publish(model, inputs, store, settings)


def publish(
    model: Model, inputs: Inputs, store: Store, settings: Settings, benchmark: str | None = None
) -> str:
    _note_what_was_read(model, inputs.orders, settings)
    log.info("%s", knowledge(model.manifest.data["orders"]))
    with stage("Publishing"):
        keep = settings.nightly.keep_models
        return store.publish(model, lambda: inputs.write_to(store), keep, benchmark)


def _note_what_was_read(model: Model, orders: Orders, settings: Settings) -> None:
    manifest, secret = model.manifest, settings.customers.plain_secret
    manifest.reading, manifest.log_position = orders.reading, orders.log_position
    manifest.customer_secret = fingerprint(secret) if secret else None
    model.arrays |= alias_tables(orders.identities.of_alias)


def update(
    sources: Sequence[Source], settings: Settings, force: bool = False, is_gated: bool = False
) -> tuple[str | None, int]:
    """Add orders to the current model without retraining.

    Returns the new version, or None if nothing was new, and the number of new items.
    """
    store = Store.of(settings)
    store.current()
    if store.customers.lack_their_secret():
        raise CartfillError(NO_SECRET)
    with store.writing():
        pointer = store.current()
        if pointer.held and not force:
            raise CartfillError(f"model {pointer.version} is held by a rollback; add --force")
        current = store.load(pointer.version)
        currency = Currency.of(settings.currency or current.manifest.currency)
        earlier, prices = (
            Interactions.of_model(current),
            {it.item_id: it.price for it in store.catalog.items()},
        )
        secret = settings.customers.plain_secret
        if current.manifest.customer_secret != (secret and fingerprint(secret)):
            earlier = replace(earlier, customers=NOBODY)
        known = replace(known_to(store), orders=earlier, prices=prices)
        orders = read_orders(
            sources,
            store.merchandising.applied_to(settings).model_copy(update={"currency": currency.code}),
            known,
        )
        if orders.history.digest() == earlier.digest():
            return None, 0

        is_connected = connecting.is_connected(store)

        def write(writer: CatalogWriter) -> None:
            charges = [item.item_id for item in writer.items() if item.withdrawal == "charge"]
            writer.derive(orders.items, offer=writer.is_derived() and not is_connected)
            writer.mark_charges(
                {*charges, *orders.charges} - {item.item_id for item in orders.items}
            )

        def write_catalog() -> None:
            with store.catalog.writing() as writer:
                write(writer)

        write(dry_run := store.catalog.dry_run())
        if is_gated and (
            faults := [
                *check_orders(earlier, orders.history, settings.nightly),
                *check_catalog(store.catalog.items(), dry_run.items(), settings.nightly),
            ]
        ):
            raise CartfillError(f"the update was rejected: {'; '.join(faults)}")
        model = extend_model(current, orders.history, dry_run.items(), currency, settings)
        _note_what_was_read(model, orders, settings)
        keep = settings.nightly.keep_models
        version = store.publish(model, write_catalog, keep, store.benchmark())
        return version, len(model.item_ids) - len(current.item_ids)


def import_catalog(
    path: Path, settings: Settings, complete: bool, force: bool = False
) -> tuple[CatalogUpdates, int]:
    """Returns what the file holds, and how many items changed."""
    store = Store.of(settings)
    manifest = store.open_usable(store.manifest)
    catalog = read_catalog(path, settings)
    catalog.check(Currency.of(settings.currency or manifest.currency))
    with store.catalog.writing() as writer:
        before = writer.items()
        changed = catalog.write(writer, complete, force)
        if not force and (faults := list(check_catalog(before, writer.items(), settings.nightly))):
            raise CartfillError(
                f"{path}: {'; '.join(faults)}; nothing was changed (--force takes it)"
            )
        return catalog, changed
