"""Products with their variants. The model scores a product, and each variant has a share of that."""

from typing import NamedTuple

import numpy as np

from cartfill.model.arrays import Products, frozen, gather
from cartfill.recommend.inventory.catalog_index import CatalogIndex


class Families(NamedTuple):
    stand_ins: np.ndarray
    """For each row, the one that retrieval knows it by."""
    has_variants: bool

    def offered(self, is_offered: np.ndarray) -> np.ndarray:
        """A stand-in is on offer while any of its family is."""
        if not self.has_variants:
            return is_offered
        return np.bincount(self.stand_ins[is_offered], minlength=len(is_offered)) > 0


class Variants:
    def __init__(self, index: CatalogIndex) -> None:
        rows = index.sales_order[index.is_variant[index.sales_order]]
        # Of each product, the best-selling trained variant comes first. It is the product's lead.
        members = rows[np.argsort(index.groups[rows], kind="stable")]
        _, firsts, owners = np.unique(index.groups[members], return_index=True, return_inverse=True)
        self.members, self.starts = frozen(members), frozen(np.append(firsts, len(members)))
        self.proxies, self.discounts = index.proxies, index.discounts
        self.products = self.leads = self.tastes = self.sizes = index.proxies[:0]
        if not len(members):
            return
        products = np.full(len(index.prices), -1, np.int32)
        self.leads = np.arange(len(products), dtype=np.int32)
        products[members], self.leads[members] = owners, members[firsts][owners]
        self.proxies, self.discounts = index.proxies[self.leads], index.discounts[self.leads]
        # A product that comes in one value of a scale offers no choice on it.
        sizes, stated = index.sizes.copy(), index.sizes[members]
        varies = np.maximum.reduceat(stated, firsts) > np.minimum.reduceat(stated, firsts)
        is_worded = np.array(
            [it.scale.endswith("/word") for it in list(index.size_codes)] + [False]
        )
        sizes[members] = np.where(varies[owners] | ~is_worded[stated], stated, -1)
        tastes = np.ones(len(products), np.float32)
        tastes[members] = _taste_shares(index, members, np.column_stack([owners, sizes[members]]))
        self.products, self.sizes, self.tastes = frozen(products), frozen(sizes), frozen(tastes)

    def __bool__(self) -> bool:
        return bool(len(self.members))

    def of_product(self, row: int) -> list[int]:
        """All variants of a row's product, or the row alone."""
        if not self or (product := self.products.item(row)) < 0:
            return [row]
        return self.members[self.starts.item(product) : self.starts.item(product + 1)].tolist()

    def families(self, prices: np.ndarray, factors: np.ndarray) -> Families:
        stand_ins, members = np.arange(len(prices), dtype=np.int32), self.members
        if self:
            keys = np.column_stack(
                [self.products[members], prices[members], factors[members].view(np.int32)]
            )
            _, firsts, families = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            stand_ins[members] = members[firsts][families.ravel()]
        return Families(frozen(stand_ins), bool(self))


def _taste_shares(index: CatalogIndex, members: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each variant's share of the sales of those with its product and its size."""
    known, checksums = gather(Products, index.model.arrays), index.id_checksums[members]
    places = known.variant_keys.searchsorted(checksums)
    is_sold = np.append(known.variant_keys, 0)[places] == checksums
    orders = np.append(known.variant_orders, 0)[places] * is_sold + 1
    groups = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    return orders / np.bincount(groups, orders)[groups]
