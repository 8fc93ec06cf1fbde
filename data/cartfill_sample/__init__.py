"""An invented sample shop: a catalog, and seeded orders with planted companions."""

from cartfill_sample.shop import item_ids as item_ids
from cartfill_sample.shop import write_shop

__all__ = ["write_shop"]
