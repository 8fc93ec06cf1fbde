"""Products with a few sparse rows, whose cost forward and backward is that of their entries."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)", UserWarning)


@dataclass
class Block:
    """Sparse rows whose columns are renumbered to the table rows that a step has in hand."""

    rows: sp.csr_array
    device: torch.device

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @cached_property
    def values(self) -> Tensor:
        return self.tensor(self.rows.data)

    @cached_property
    def _by_row(self) -> tuple[Tensor, Tensor]:
        starts, columns = self.rows.indptr.astype(np.int64), self.rows.indices.astype(np.int64)
        return self.tensor(starts), self.tensor(columns)

    @cached_property
    def _by_column(self) -> tuple[Tensor, Tensor, Tensor]:
        numbered = (np.arange(self.rows.nnz), self.rows.indices, self.rows.indptr)
        turned = sp.csr_array(numbered, shape=self.rows.shape).tocsc()
        starts, rows = turned.indptr.astype(np.int64), turned.indices.astype(np.int64)
        return self.tensor(starts), self.tensor(rows), self.tensor(turned.data)

    @property
    def columns(self) -> Tensor:
        return self._by_row[1]

    def times(self, values: Tensor, dense: Tensor) -> Tensor:
        starts, columns = self._by_row
        return _weighted_sums(starts, columns, values, dense)

    def transposed_times(self, values: Tensor, dense: Tensor) -> Tensor:
        starts, rows, order = self._by_column
        return _weighted_sums(starts, rows, values[order], dense)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """`left[i] . right[j]` for each entry (i, j)."""
        zeros = torch.zeros_like(self.values)
        pattern = torch.sparse_csr_tensor(*self._by_row, zeros, self.rows.shape)
        return torch.sparse.sampled_addmm(pattern, left, right.T, beta=0).values()


def _weighted_sums(starts: Tensor, members: Tensor, weights: Tensor, dense: Tensor) -> Tensor:
    return embedding_bag(
        members,
        dense.detach().contiguous(),
        starts,
        mode="sum",
        per_sample_weights=weights.detach().contiguous(),
        include_last_offset=True,
    )


class Columns:
    """The distinct columns that a step touches, in ascending order."""

    def __init__(self, size: int, *members: np.ndarray) -> None:
        every = np.sort(np.concatenate(members))
        self.ids = every[np.diff(every, prepend=-1) > 0].astype(np.int64)
        # Never cleared, so a step pays for the columns it touches and not for `size`.
        self.place = np.empty(size, np.int32)
        self.place[self.ids] = np.arange(len(self.ids))

    def block(self, rows: sp.csr_array, device: torch.device) -> Block:
        parts = (rows.data, self.place[rows.indices], rows.indptr)
        return Block(sp.csr_array(parts, shape=(rows.shape[0], len(self.ids))), device)


class _Times(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, block: Block, dense: Tensor) -> Tensor:
        ctx.block = block
        return block.times(block.values, dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.block.transposed_times(ctx.block.values, gradient)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, block: Block, left: Tensor, right: Tensor) -> Tensor:
        ctx.block = block
        ctx.save_for_backward(left, right)
        return block.dots(left, right).clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = ctx.saved_tensors
        return None, ctx.block.times(gradient, right), ctx.block.transposed_times(gradient, left)


def sparse_times(block: Block, dense: Tensor) -> Tensor:
    return _Times.apply(block, dense)


def sparse_dots(block: Block, left: Tensor, right: Tensor) -> Tensor:
    return _Dots.apply(block, left, right)
