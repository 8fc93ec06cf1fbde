"""Which sizes are the shopper's, by their cart and their history."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cartfill.model.arrays import Products, frozen, gather
from cartfill.recommend.inventory.catalog_index import CatalogIndex

# Before any order shows it, a shopper keeps to their size this often. That is worth so many pairs.
_KEEPS_SIZE, _PAIRS_OF_DOUBT = 0.9, 8
# Against 1 for a size in the cart on the same scale.
_OF_HISTORY, _OF_ANOTHER_SCALE, _OF_SALES = 0.2, 0.15, 0.001
_SURE, _UNLIKELY = 0.55, 0.08


class Sizing(NamedTuple):
    """The arrays are over the sizes' codes, with one more place at the end for "no size"."""

    belief: np.ndarray
    """Each size's chance, on its scale."""
    is_told: np.ndarray
    """It may be added unasked."""
    is_likely: np.ndarray
    """Nothing tells against it."""
    is_likeliest: np.ndarray


class SizeScales:
    def __init__(self, index: CatalogIndex) -> None:
        sizes, counts = list(index.size_codes), index.size_counts
        self.scales = np.unique([size.scale for size in sizes], return_inverse=True)[1]
        self._shoppers = gather(Products, index.model.arrays).shopper_sizes
        self._sold = self._on_its_scale(
            np.pad(counts.sold, (0, len(sizes) - len(counts.sold))) + 1.0
        )
        pairs = np.array(counts.together).reshape(-1, 3)
        self._pairs = np.vstack([pairs, pairs[:, [1, 0, 2]]])
        self.sizing = lru_cache(maxsize=1024)(self._sizing)

    def of_shopper(self, shopper: int) -> list[int]:
        """Newest first."""
        is_known = 0 <= shopper < len(self._shoppers)
        return [size for size in self._shoppers[shopper].tolist() if size >= 0] if is_known else []

    def _sizing(self, in_cart: Sequence[int], bought: Sequence[int]) -> Sizing:
        votes, weights = _OF_SALES * self._sold, np.full(len(self._sold), _OF_SALES)
        told = [(size, 1.0) for size in in_cart]
        told += [(size, _OF_HISTORY * 0.7**age) for age, size in enumerate(bought)]
        for size, weight in told:
            chances, trust = self._given(size)
            votes, weights = votes + weight * trust * chances, weights + weight * trust
        belief, best = votes / weights, np.zeros(len(votes))
        np.maximum.at(best, self.scales, belief)
        is_informed = weights > 2 * _OF_SALES
        is_told = is_informed & (belief >= _SURE)
        is_likely = ~is_informed | (belief >= _UNLIKELY * best[self.scales]) & (
            is_told | (best[self.scales] < _SURE)
        )
        is_likeliest = np.zeros(len(votes), bool)
        by_belief = np.argsort(-belief, kind="stable")
        is_likeliest[by_belief[np.unique(self.scales[by_belief], return_index=True)[1]]] = True
        marks = (np.append(it, True) for it in (is_told, is_likely, is_likeliest))
        return Sizing(frozen(belief), *marks)

    def _given(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Each size's chance beside this one, and how much that says on its scale."""
        _, others, counts = self._pairs[self._pairs[:, 0] == size].T
        seen = np.bincount(others.astype(int), counts, len(self.scales))
        pairs, is_same = (
            np.bincount(self.scales, seen)[self.scales],
            self.scales == self.scales[size],
        )
        prior = np.where(is_same, (1 - _KEEPS_SIZE) * self._sold, self._sold)
        prior[size] += _KEEPS_SIZE
        chances = (seen + _PAIRS_OF_DOUBT * prior) / (pairs + _PAIRS_OF_DOUBT)
        return chances, np.where(is_same, 1, _OF_ANOTHER_SCALE * (pairs >= _PAIRS_OF_DOUBT))

    def _on_its_scale(self, amounts: np.ndarray) -> np.ndarray:
        return amounts / np.bincount(self.scales, amounts)[self.scales]
