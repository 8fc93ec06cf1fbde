"""The jobs that write to a store: train, update and import."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.model.folder import Model
from cartfill.settings import Settings
from cartfill.store.catalog import CatalogWriter
from cartfill.store.models import Store
from cartfill_sample import write_shop
from cartfill_training.fitting import extend_model, fit_model
from cartfill_training.ingest.catalogs.reading import read_catalog
from cartfill_training.ingest.orders.reading import read_orders
from cartfill_training.ingest.tables.sources import Source
from cartfill_training.interactions import Interactions
from cartfill_training.jobs.inputs import Inputs, read_inputs
from cartfill_training.progress import stage
from cartfill_training.scratch import holding, scratch_folder


def train(
    orders: Source | Sequence[Source],
    catalog: str | Path | None = None,
    store: str | Path | None = None,
    settings: Settings | None = None,
    *,
    complete: bool = False,
) -> str:
    """Train on `orders` (files, folders, patterns, database URLs or DataFrames) and publish.

    With `complete`, items absent from `catalog` are gone. Returns the model's version.
    """
    settings = settings or Settings()
    target = Store(Path(store or settings.store))
    sources = [orders] if isinstance(orders, str | Path | pd.DataFrame) else orders
    with holding(target):
        inputs = read_inputs(sources, catalog, settings, complete, target.holds_sample())
        items = inputs.items_after(target.catalog)
        model = fit_model(inputs.orders.history, items, inputs.currency, settings)
        return publish(model, inputs, target, settings)


def train_sample(store: Store, settings: Settings) -> str:
    """Publish the sample shop. Call it while holding the store."""
    # The shop's columns, currency and promotions do not describe the sample.
    settings = Settings(currency="USD", nightly=settings.nightly, cart_step={"epochs": 15})
    with scratch_folder() as folder:
        orders, catalog = write_shop(folder)
        inputs = read_inputs([orders], catalog, settings)
    model = fit_model(
        inputs.orders.history, inputs.items_after(store.catalog), inputs.currency, settings
    )
    model.manifest.is_sample = True
    return publish(model, inputs, store, settings)


def publish(model: Model, inputs: Inputs, store: Store, settings: Settings) -> str:
    with stage("Publishing"):
        return store.publish(
            model, lambda: inputs.write_to(store.catalog), settings.nightly.keep_models
        )


def update(sources: Sequence[Source], settings: Settings, force: bool = False) -> tuple[str, int]:
    """Add orders to the current model without retraining. Returns its version and the new items."""
    store = Store(settings.store)
    store.current()
    with holding(store):
        pointer = store.current()
        if pointer.held and not force:
            raise CartfillError(f"model {pointer.version} is held by a rollback; add --force")
        current = store.load(pointer.version)
        currency = Currency.of(settings.currency or current.manifest.currency)
        orders = read_orders(sources, settings.model_copy(update={"currency": currency.code}))
        earlier = Interactions.of_model(current)
        if earlier.is_dated != orders.history.is_dated:
            raise CartfillError(
                "only one of the model's orders and the new ones have dates; retrain"
            )
        history = earlier.followed_by(orders.history)

        def write(writer: CatalogWriter) -> None:
            derived = (item._replace(retired=False) for item in orders.items)
            writer.derive(derived, offer=writer.is_derived(), whole=False)

        def write_catalog() -> None:
            with store.catalog.writing() as writer:
                write(writer)

        with store.catalog.rehearsing() as writer:
            write(writer)
            model = extend_model(current, history, writer.items(), currency, settings)
        version = store.publish(model, write_catalog, settings.nightly.keep_models)
        return version, len(model.item_ids) - len(current.item_ids)


def import_catalog(path: Path, settings: Settings, complete: bool) -> tuple[int, int]:
    """Returns how many items the file holds, and how many changed."""
    store = Store(settings.store)
    manifest = store.manifest(store.current().version)
    catalog = read_catalog(path, settings)
    catalog.check(Currency.of(settings.currency or manifest.currency))
    with store.catalog.writing() as writer:
        return len(catalog.updates), writer.import_items(catalog.updates, complete)
