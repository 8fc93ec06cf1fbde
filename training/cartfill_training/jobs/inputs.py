"""What a job has read, and what that does to a store's catalog."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.domain.promotions import check_promotions
from cartfill.settings import Settings
from cartfill.store.catalog import CatalogFile, CatalogWriter
from cartfill_training.ingest.catalogs.reading import CatalogUpdates, read_catalog
from cartfill_training.ingest.orders.reading import Orders, read_orders
from cartfill_training.ingest.tables.sources import Source
from cartfill_training.progress import log


@dataclass(frozen=True)
class Inputs:
    orders: Orders
    catalog: CatalogUpdates | None
    currency: Currency
    is_complete: bool = False
    """Items absent from `catalog` are gone."""
    starts_afresh: bool = False
    """The store holds the sample shop, whose items must not outlive it."""

    def write(self, writer: CatalogWriter) -> None:
        if self.starts_afresh:
            writer.withdraw_everything()
        writer.derive(self.orders.items, offer=self.catalog is None)
        if self.catalog:
            writer.import_items(self.catalog.updates, self.is_complete)

    def write_to(self, file: CatalogFile) -> None:
        with file.writing() as writer:
            self.write(writer)

    def items_after(self, file: CatalogFile) -> list[Item]:
        """The catalog as it would be once written. The file does not change."""
        with file.rehearsing() as writer:
            self.write(writer)
            return writer.items()


def read_inputs(
    sources: Sequence[Source],
    catalog_file: str | Path | None,
    settings: Settings,
    is_complete: bool = False,
    starts_afresh: bool = False,
) -> Inputs:
    catalog = read_catalog(Path(catalog_file), settings) if catalog_file else None
    orders = read_orders(sources, settings)
    currency = Currency.of(orders.currency.code or (catalog.currency if catalog else None))
    check_promotions(settings.promotions, currency)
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
    return Inputs(orders, catalog, currency, is_complete, starts_afresh)
