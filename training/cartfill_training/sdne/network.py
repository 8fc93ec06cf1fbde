"""The deep autoencoder and its loss on one batch."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from cartfill.settings.training import SdneSettings
from cartfill_training.sdne.sparse import Block, Columns, sparse_dots, sparse_times
from cartfill_training.sdne.table import Table, random_rows


@dataclass(frozen=True)
class Batch:
    nodes: np.ndarray
    inputs: sp.csr_array
    """What the encoder reads: a row for each node, then a row for each node's partner."""
    targets: sp.csr_array
    pair_weights: np.ndarray
    """Each node's sum of s_ij. Its partner was drawn in proportion to s_ij."""
    zeros: np.ndarray | None
    """Distinct columns drawn uniformly, or None for all of them."""


class Autoencoder(nn.Module):
    # torch's annotations lose the type of a ModuleList's layers.
    encoder: Any
    decoder: Any

    def __init__(self, size: int, settings: SdneSettings, device: torch.device) -> None:
        super().__init__()
        self.size, self.settings, self.device = size, settings, device
        widths = settings.layers
        self.is_sigmoid = settings.activation == "sigmoid"
        self.activate = torch.sigmoid if self.is_sigmoid else torch.tanh
        self.first = Table(random_rows(size, widths[0], 0.05).to(device))
        self.first_bias = nn.Parameter(torch.zeros(widths[0]))
        self.encoder = nn.ModuleList(nn.Linear(*shape) for shape in pairwise(widths))
        self.decoder = nn.ModuleList(nn.Linear(*shape) for shape in pairwise(widths[::-1]))
        # The last column is the output's bias.
        last = random_rows(size, widths[0] + 1, 0.001)
        if self.is_sigmoid:
            last[:, -1] = -4.0
        self.last = Table(last.to(device))
        self.to(device)

    def encode(self, inputs: Block, first: Tensor) -> Tensor:
        hidden = self.activate(sparse_times(inputs, first) + self.first_bias)
        for layer in self.encoder:
            hidden = self.activate(layer(hidden))
        return hidden

    def decode(self, codes: Tensor) -> Tensor:
        """The state that the output layer reads, with a 1 for its bias."""
        for layer in self.decoder:
            codes = self.activate(layer(codes))
        return nn.functional.pad(codes, (0, 1), value=1.0)

    def losses(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The second-order, first-order and L2 terms.

        Summed over an epoch's batches, each is an unbiased estimate of the whole graph's term.
        """
        count = len(batch.nodes)
        read = Columns(self.size, batch.inputs.indices, batch.nodes)
        zeros = np.arange(self.size) if batch.zeros is None else batch.zeros
        rebuilt = Columns(self.size, batch.targets.indices, batch.nodes, zeros)
        first, last = self.first.take(read.ids), self.last.take(rebuilt.ids)

        inputs = read.block(batch.inputs, self.device)
        codes = self.encode(inputs, first)
        distances = (codes[:count] - codes[count:]).square().sum(dim=1)
        first_order = distances @ inputs.tensor(batch.pair_weights)

        targets = rebuilt.block(batch.targets, self.device)
        state = self.decode(codes[:count])
        errors = self._output(sparse_dots(targets, state, last)) - targets.values
        sampled = last if batch.zeros is None else _rows(last, rebuilt.place[zeros])
        guesses = self._output(state @ sampled.T) * zero_mask(batch.targets, zeros, self.device)
        second_order = (
            self.settings.beta**2 * errors.square().sum()
            + self.size / len(zeros) * guesses.square().sum()
        )

        # A node carries the L2 of its own two table rows, and its share of the dense layers.
        own = _rows(first, read.place[batch.nodes]).square().sum()
        own = own + _rows(last, rebuilt.place[batch.nodes])[:, :-1].square().sum()
        dense = sum(p.square().sum() for p in self.parameters() if p.ndim == 2)
        return second_order, first_order, (own + dense * count / self.size) / 2

    def _output(self, values: Tensor) -> Tensor:
        return torch.sigmoid(values) if self.is_sigmoid else values


def _rows(matrix: Tensor, places: np.ndarray) -> Tensor:
    # A sparse gradient spares a zero-filled copy of the whole matrix.
    index = torch.from_numpy(places).to(matrix.device)
    return nn.functional.embedding(index, matrix, sparse=True)


def zero_mask(rows: sp.csr_array, columns: np.ndarray, device: torch.device) -> Tensor:
    """1 where `rows` is zero in the given ascending columns, and 0 on its edges."""
    places = np.minimum(np.searchsorted(columns, rows.indices), len(columns) - 1)
    entries = np.flatnonzero(columns[places] == rows.indices)
    mask = np.ones((rows.shape[0], len(columns)), np.float32)
    mask[np.searchsorted(rows.indptr, entries, side="right") - 1, places[entries]] = 0
    return torch.from_numpy(mask).to(device)
