"""A deep belief network as the autoencoder's start: restricted Boltzmann machines, one a layer,
each trained by one-step contrastive divergence on the layer below.
"""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from cartfill_training.progress import counting
from cartfill_training.sdne.batches import Batches
from cartfill_training.sdne.network import Autoencoder, Batch, zero_mask
from cartfill_training.sdne.sparse import Block, Columns
from cartfill_training.sdne.table import Table

_RATE = 0.01


@torch.no_grad()
def pretrain(network: Autoencoder, batches: Batches) -> None:
    epochs, size = network.settings.pretrain_epochs, network.settings.batch_size
    bottom = _SparseMachine(network, batches)
    for _ in counting(epochs, "Pre-training layer 1"):
        for batch in batches:
            bottom.learn(batch)
    network.first.forget_scales()
    network.first_bias.copy_(bottom.hidden_bias)
    if network.is_sigmoid:
        network.last.weights[:, :-1] = network.first.weights
        network.last.weights[:, -1] = bottom.visible_bias.weights[:, 0]

    everything = Block(batches.rows, network.device)
    states = everything.times(everything.values, network.first.weights)
    states = states.add_(bottom.hidden_bias).sigmoid_()
    for depth, (up, down) in enumerate(zip(network.encoder, network.decoder[::-1], strict=True)):
        up.weight.normal_(0, 0.05)
        up.bias.zero_()
        down.bias.copy_(torch.logit(states.mean(dim=0), eps=1e-3))
        optimiser = torch.optim.Adam([up.weight, up.bias, down.bias], _RATE / 3, maximize=True)
        for _ in counting(epochs, f"Pre-training layer {depth + 2}"):
            for nodes in torch.randperm(len(states)).split(size):
                _contrast(states[nodes], up, down.bias)
                optimiser.step()
        down.weight.copy_(up.weight.T)
        states = torch.sigmoid(up(states))
    if not network.is_sigmoid:
        # sigmoid(z) = (tanh(z / 2) + 1) / 2
        network.first.weights /= 2


class _SparseMachine:
    """The first machine. It rebuilds a row's edges and a sample of its zeros, not all n units."""

    def __init__(self, network: Autoencoder, batches: Batches) -> None:
        self._network = network
        density = torch.from_numpy(batches.rows.sum(axis=0) / batches.size).float()
        self.visible_bias = Table(torch.logit(density, eps=1e-7)[:, None].to(network.device))
        self.hidden_bias = torch.zeros_like(network.first_bias)
        self._optimiser = torch.optim.Adam([self.hidden_bias], _RATE)

    def learn(self, batch: Batch) -> None:
        size, device = self._network.size, self._network.device
        zeros = np.arange(size) if batch.zeros is None else batch.zeros
        columns = Columns(size, batch.targets.indices, zeros)
        data = columns.block(batch.targets, device)
        weights, bias = self._network.first.take(columns.ids), self.visible_bias.take(columns.ids)
        sampled = data.tensor(columns.place[zeros]).long()

        hidden = torch.sigmoid(data.times(data.values, weights) + self.hidden_bias)
        fired = torch.bernoulli(hidden)
        on_edges = torch.sigmoid(data.dots(fired, weights) + bias[data.columns, 0])
        on_zeros = torch.sigmoid(fired @ weights[sampled].T + bias[sampled, 0])
        on_zeros *= zero_mask(batch.targets, zeros, device) * (size / len(zeros))
        dreamt = data.times(on_edges, weights) + on_zeros @ weights[sampled]
        dreamt = torch.sigmoid(dreamt + self.hidden_bias)

        ones = torch.ones(len(hidden), 1, device=device)
        for rows, real, imagined in ((weights, hidden, dreamt), (bias, ones, ones)):
            gradient = data.transposed_times(on_edges, imagined)
            gradient -= data.transposed_times(data.values, real)
            rows.grad = gradient.index_add_(0, sampled, on_zeros.T @ imagined)
        self.hidden_bias.grad = (dreamt - hidden).mean(dim=0)
        self._network.first.step(_RATE)
        self.visible_bias.step(_RATE)
        self._optimiser.step()


def _contrast(visible: Tensor, up: nn.Linear, visible_bias: Tensor) -> None:
    hidden = torch.sigmoid(up(visible))
    rebuilt = torch.sigmoid(torch.bernoulli(hidden) @ up.weight + visible_bias)
    dreamt = torch.sigmoid(up(rebuilt))
    up.weight.grad = (hidden.T @ visible - dreamt.T @ rebuilt) / len(visible)
    up.bias.grad = (hidden - dreamt).mean(dim=0)
    visible_bias.grad = (visible - rebuilt).mean(dim=0)


@torch.no_grad()
def spread_out(network: Autoencoder, rows: sp.csr_array) -> None:
    """Centre every unit, and give each direction of a dense layer the same gain.

    On sparse rows the machines spend nearly all of their weight on a few directions, and
    fine-tuning takes hundreds of epochs to win the others back.
    """
    everything = Block(rows, network.device)
    sums = everything.times(everything.values, network.first.weights)
    network.first_bias.copy_(-sums.mean(dim=0))
    states = network.activate(sums.add_(network.first_bias))
    # A sigmoid's slope is a quarter of tanh's.
    gain = 4.0 if network.is_sigmoid else 1.0
    for layer in (*network.encoder, *network.decoder):
        left, _, right = torch.linalg.svd(layer.weight, full_matrices=False)
        layer.weight.copy_(gain * left @ right)
        layer.bias.copy_(-layer.weight @ states.mean(dim=0))
        states = network.activate(layer(states))
