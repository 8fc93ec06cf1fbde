"""The sparse, sampled loss against the paper's dense formulas."""

import sys

import numpy as np
import pytest
import scipy.sparse as sp

if sys.platform == "darwin":
    pytest.skip("on macOS, torch cannot share a process with FAISS", allow_module_level=True)

import torch

from cartfill.settings.training import SdneSettings
from cartfill_training.sdne.batches import Batches
from cartfill_training.sdne.network import Autoencoder
from cartfill_training.sdne.pretraining import pretrain

SIZE = 24


def setting_up(**changes):
    random = np.random.default_rng(0)
    group = np.arange(SIZE) // 6
    upper = np.triu((group[:, None] == group) * random.uniform(0.5, 1, (SIZE, SIZE)), 1)
    graph = sp.csr_array((upper + upper.T).astype(np.float32))
    settings = SdneSettings(
        **{"layers": [10, 4], "own_id": False, "batch_size": 12, "negatives": 8} | changes
    )
    torch.manual_seed(0)
    return (
        Autoencoder(SIZE, settings, torch.device("cpu")),
        Batches(graph, graph, settings, 0),
        graph,
    )


def dense_losses(network, graph):
    x = s = torch.from_numpy(graph.toarray())
    first, last = (
        table.weights.clone().requires_grad_() for table in (network.first, network.last)
    )
    y = network.activate(x @ first + network.first_bias)
    for layer in network.encoder:
        y = network.activate(layer(y))
    state = y
    for layer in network.decoder:
        state = network.activate(layer(state))
    rebuilt = state @ last[:, :-1].T + last[:, -1]
    rebuilt = torch.sigmoid(rebuilt) if network.is_sigmoid else rebuilt
    second = ((rebuilt - x) * torch.where(x > 0, network.settings.beta, 1)).square().sum()
    laplacian = torch.diag(s.sum(dim=1)) - s
    layers = [
        first,
        last[:, :-1],
        *(layer.weight for layer in (*network.encoder, *network.decoder)),
    ]
    l2 = sum(weights.square().sum() for weights in layers) / 2
    return (second, 2 * torch.trace(y.T @ laplacian @ y), l2), (first, last)


def flat(gradients):
    return torch.cat([gradient.flatten() for gradient in gradients])


@pytest.mark.parametrize("activation", ["tanh", "sigmoid"])
@pytest.mark.parametrize("term", [0, 1, 2], ids=["second order", "first order", "L2"])
def test_the_sampled_loss_and_its_gradient_are_unbiased(activation, term):
    network, batches, graph = setting_up(activation=activation, beta=1.5)
    network.first.weights.normal_(0, 0.5)
    network.last.weights.normal_(0, 0.5)
    losses, tables = dense_losses(network, graph)
    dense = list(network.parameters())
    exact = flat(torch.autograd.grad(losses[term], [*tables, *dense], materialize_grads=True))

    epochs, total = 1 if term == 2 else 300, 0
    sums = [torch.zeros_like(table) for table in tables]
    for batch in (batch for _ in range(epochs) for batch in batches):
        loss = network.losses(batch)[term]
        loss.backward()
        total += loss.item()
        for table, gradient in zip((network.first, network.last), sums, strict=True):
            index, rows = table.taken.pop()
            if rows.grad is not None:
                gradient.index_add_(0, index, rows.grad.to_dense())
    sampled = (
        flat([*sums, *(torch.zeros_like(p) if p.grad is None else p.grad for p in dense)]) / epochs
    )
    assert total / epochs == pytest.approx(losses[term].item(), rel=0.02)
    assert (sampled - exact).norm() < 0.05 * exact.norm()


def test_with_no_sampling_the_second_order_loss_is_exact():
    network, batches, graph = setting_up(negatives=0)
    total = sum(network.losses(batch)[0].item() for batch in batches)
    assert total == pytest.approx(dense_losses(network, graph)[0][0].item(), rel=1e-5)


@pytest.mark.parametrize("negatives", [0, 8])
def test_a_pretrained_start_reconstructs_better_than_a_random_one(negatives):
    network, batches, graph = setting_up(
        activation="sigmoid", negatives=negatives, pretrain_epochs=400
    )
    # Against a random start that knows how dense the rows are, so that the biases alone cannot win.
    network.last.weights[:, -1] = torch.logit(torch.tensor(graph.mean()))
    before = dense_losses(network, graph)[0][0].item()
    pretrain(network, batches)
    assert dense_losses(network, graph)[0][0].item() < 0.95 * before
