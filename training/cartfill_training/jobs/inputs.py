"""What a job has read, and what that does to a store's catalog."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cartfill.domain.catalog import Item, ItemUpdate
from cartfill.domain.money import Currency
from cartfill.domain.promotions import check_promotions
from cartfill.errors import CartfillError
from cartfill.platforms import connecting
from cartfill.settings import Settings
from cartfill.store.catalog_writer import CatalogWriter
from cartfill.store.models import Store
from cartfill_sample import item_ids
from cartfill_training.ingest.catalogs.reading import CatalogUpdates, read_catalog
from cartfill_training.ingest.orders.known import Known
from cartfill_training.ingest.orders.non_products import judge
from cartfill_training.ingest.orders.reading import Orders, no_orders, read_orders
from cartfill_training.ingest.tables.sources import NoFilesError, Source
from cartfill_training.progress import log


@dataclass(frozen=True)
class Inputs:
    orders: Orders
    catalog: CatalogUpdates | None
    currency: Currency
    is_complete: bool = False
    """Items absent from `catalog` are gone."""
    replaces_sample: bool = False
    is_connected: bool = False
    """The shop itself says what it sells."""
    kept_items: frozenset[str] = frozenset()

    def write(self, writer: CatalogWriter) -> None:
        if self.replaces_sample:
            writer.forget(item_ids())
        writer.derive(self.orders.items, offer=not (self.catalog or self.is_connected))
        if self.catalog:
            self.catalog.write(writer, self.is_complete)
        writer.mark_charges([*self.orders.charges, *self._unsold_charges(writer)])

    def _unsold_charges(self, writer: CatalogWriter) -> list[str]:
        """Gift cards and checkout add-ons that no order has shown yet."""
        judged = {item.item_id for item in self.orders.items} | self.kept_items
        unsold = (it for it in writer.items() if it.available and it.item_id not in judged)
        return [
            it.item_id
            for it in unsold
            if it.name and judge(it.item_id, it.name, None, it.category, 2) == "not_a_product"
        ]

    def write_to(self, store: Store) -> None:
        with store.catalog.writing(create=True) as writer:
            self.write(writer)

    def items_after(self, store: Store | None) -> list[Item]:
        """The catalog as it would be once written. The store does not change."""
        writer = store.catalog.dry_run() if store else CatalogWriter((), 0)
        self.write(writer)
        return writer.items()


def read_inputs(
    sources: Sequence[Source],
    catalog_file: str | Path | None,
    settings: Settings,
    is_complete: bool = False,
    store: Store | None = None,
) -> Inputs:
    catalog = read_catalog(Path(catalog_file), settings) if catalog_file else None
    known = known_to(store, catalog.updates if catalog else [])
    known = replace(known, currency=known.currency or (catalog.currency if catalog else None))
    if store:
        settings = settings.model_copy(
            update={"markets": store.merchandising.applied_to(settings).markets}
        )
    try:
        orders = read_orders(sources, settings, known)
    except NoFilesError:
        if not _may_do_without_orders(sources, bool(catalog), store):
            raise
        orders = no_orders(Currency.of(settings.currency or known.currency), known)
    currency = Currency.of(orders.currency.code or (catalog.currency if catalog else None))
    check_promotions(settings.promotions, currency, settings.markets)
    if catalog:
        catalog.check(currency)
        listed = {update.item_id for update in catalog.updates}
        if absent := [item.item_id for item in orders.items if item.item_id not in listed]:
            log.warning(
                "%s of %s sold items are not in the catalog file, such as %s",
                f"{len(absent):,}",
                f"{len(orders.items):,}",
                absent[0],
            )
    of_store = (store.holds_sample(), connecting.is_connected(store)) if store else (False, False)
    return Inputs(orders, catalog, currency, is_complete, *of_store, settings.orders.keep_items)


def _may_do_without_orders(sources: Sequence[Source], has_file: bool, store: Store | None) -> bool:
    """A catalog must be at hand. A mistyped name, or a model that knows orders, still stops the run."""
    if not all(isinstance(source, str | Path) and Path(source).is_dir() for source in sources):
        return False
    if store and store.pointer() and not store.holds_sample():
        return not store.manifest(store.current().version).data["orders"]
    return (
        has_file
        or bool(store and store.catalog.search("", most=1) and not store.holds_sample())
        or bool(store and connecting.is_connected(store))
    )


def known_to(store: Store | None, updates: Sequence[ItemUpdate] = ()) -> Known:
    """What a store, and a catalog file that is newer, tell about how to read orders."""
    items, conventions = store.catalog.dry_run().items() if store else [], {}
    currency = store.merchandising.profile().currency if store else None
    if store and not store.holds_sample():
        with suppress(CartfillError):  # There may be no model, or a corrupt one to replace.
            manifest = store.manifest(store.current().version)
            conventions, currency = manifest.reading, currency or manifest.currency
    described: list[Item | ItemUpdate] = [*items, *updates]
    item_of_variant = {
        variant: item.item_id
        for item in described
        for variant in (item.variant_id, *(item.other_variant_ids or ()))
        if variant
    }
    if not store:
        return Known(conventions, item_of_variant)
    return Known(
        conventions,
        item_of_variant,
        log=store.orders,
        identities=store.customers.identities(),
        currency=currency,
    )
