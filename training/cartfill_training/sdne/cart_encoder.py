"""The two-tower cart encoder on top of SDNE: from part of an order, predict the rest.

An item's two vectors are linear maps of its SDNE embedding plus a correction of its own. A new
item has no correction, so one pass through SDNE's encoder places it.
"""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from cartfill.settings.training import CartStepSettings
from cartfill_training.progress import counting
from cartfill_training.sdne.descent import Descent
from cartfill_training.sdne.network import zero_mask
from cartfill_training.sdne.sparse import Columns, sparse_dots, sparse_times
from cartfill_training.sdne.table import Table

_BATCH = 512
_NEGATIVES = 1024
_HIDDEN = 128
_LARGEST_CART = 10
_MOST_TARGETS = 8
_FULL_RUN_EPOCHS = 30
_MOST_STEPS = 2500
_DROPOUT = 0.2
_DECAY = 0.01


class CartNetwork(nn.Module):
    def __init__(self, sdne: np.ndarray, log_sales: np.ndarray, device: torch.device) -> None:
        super().__init__()
        size, width = sdne.shape
        self.sdne = torch.from_numpy(sdne).to(device)
        self.log_sales = torch.from_numpy(log_sales).to(device)
        self.cart_own = Table(torch.zeros(size, width, device=device))
        self.target_own = Table(torch.zeros(size, width, device=device))
        self.cart_map = nn.Parameter(torch.eye(width))
        self.target_map = nn.Parameter(torch.eye(width))
        self.cart_hidden = nn.Parameter(torch.randn(_HIDDEN, width + 2) / width**0.5)
        self.cart_output = nn.Parameter(torch.zeros(_HIDDEN, width))
        self.device = device
        self.to(device)

    def state(self) -> dict[str, Tensor]:
        tables = {"cart_own": self.cart_own.weights, "target_own": self.target_own.weights}
        return tables | {name: weights.data for name, weights in self.named_parameters()}

    def encode(self, carts: sp.csr_array) -> tuple[Tensor, Tensor]:
        """Each cart's vector, and the corrections that went into them."""
        read = Columns(len(self.sdne), carts.indices)
        inputs, cart_own = read.block(carts, self.device), self.cart_own.take(read.ids)
        pooled = sparse_times(inputs, cart_own)
        pooled = pooled + inputs.times(inputs.values, self.sdne[read.ids]) @ self.cart_map
        pooled = nn.functional.dropout(pooled, _DROPOUT, self.training)
        log_sizes = inputs.tensor(np.log(np.diff(carts.indptr), dtype=np.float32))[:, None]
        state = torch.cat([pooled, log_sizes, torch.ones_like(log_sizes)], dim=1)
        return pooled + torch.relu(state @ self.cart_hidden.T) @ self.cart_output, cart_own

    def loss(
        self, carts: sp.csr_array, wanted: sp.csr_array, negatives: np.ndarray, odds: np.ndarray
    ) -> Tensor:
        """Sampled softmax. `odds` is the log of the chance that each negative was drawn."""
        queries, cart_own = self.encode(carts)
        scored = Columns(len(self.sdne), wanted.indices, negatives)
        targets, target_own = scored.block(wanted, self.device), self.target_own.take(scored.ids)
        vectors = target_own + self.sdne[scored.ids] @ self.target_map
        right = sparse_dots(targets, queries, vectors) + self.log_sales[wanted.indices]
        shift = self.log_sales[negatives] - targets.tensor(odds)
        wrong = torch.addmm(shift, queries, vectors[scored.place[negatives]].T)
        in_order = 1 - zero_mask(carts + wanted, negatives, self.device)
        rivals = torch.logsumexp(wrong.sub_(in_order, alpha=1e4), dim=1)
        owners = targets.tensor(np.repeat(np.arange(wanted.shape[0]), np.diff(wanted.indptr)))
        missed = nn.functional.softplus(rivals[owners] - right) @ targets.values
        corrections = cart_own.square().sum() + target_own.square().sum()
        return (missed + _DECAY * corrections) / carts.shape[0]


def fit_cart_encoder(
    given: Mapping[str, np.ndarray], settings: CartStepSettings, seed: int, device: torch.device
) -> dict[str, np.ndarray]:
    """`given` holds `sdne`, `log_sales`, and the orders with their `weights`."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = CartNetwork(given["sdne"], given["log_sales"], device)
    starts, items, size = given["starts"], given["items"], len(given["sdne"])
    reach = np.cumsum(given["weights"] * (np.diff(starts) > 1))
    usable = int((np.diff(starts) > 1).sum())
    steps = -(-usable * (settings.epochs or _FULL_RUN_EPOCHS) // _BATCH)
    steps = steps if settings.epochs else min(steps, _MOST_STEPS)
    steps = 0 if settings.epochs == 0 else steps

    drawn = np.exp(given["log_sales"] * 0.6, dtype=np.float64)
    drawn = 1 - np.exp(-_NEGATIVES * drawn / drawn.sum())
    drawn = np.ones(size) if size <= _NEGATIVES else drawn
    draw_reach, odds = np.cumsum(drawn), np.log(drawn, dtype=np.float32)
    tables = [network.cart_own, network.target_own]
    descent = Descent(network.parameters(), tables, settings.learning_rate, steps, "cart_step")
    for _ in counting(steps, "Cart encoder"):
        orders = reach.searchsorted(random.random(_BATCH) * reach[-1], side="right")
        # Systematic sampling draws each item with exactly its own chance, and never twice.
        points = np.arange(random.random(), draw_reach[-1], 1.0)
        negatives = np.unique(draw_reach.searchsorted(points, side="right").clip(max=size - 1))
        carts, wanted = _split(starts, items, orders, size, random)
        descent.step(network.loss(carts, wanted, negatives, odds[negatives]))
    return {name: weights.cpu().numpy() for name, weights in network.state().items()}


def _split(
    starts: np.ndarray,
    items: np.ndarray,
    orders: np.ndarray,
    size: int,
    random: np.random.Generator,
) -> tuple[sp.csr_array, sp.csr_array]:
    """Shuffle each order, and cut it into a cart and the items to predict."""
    sizes = starts[orders + 1] - starts[orders]
    owners = np.repeat(np.arange(len(orders)), sizes)
    places = np.arange(len(owners)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    lines = (starts[orders][owners] + places)[np.argsort(owners + random.random(len(owners)))]
    shown = random.integers(1, np.minimum(sizes - 1, _LARGEST_CART) + 1)
    hidden = np.minimum(sizes - shown, _MOST_TARGETS)

    def part(first: np.ndarray, counts: np.ndarray, power: float) -> sp.csr_array:
        kept = (places >= first[owners]) & (places < (first + counts)[owners])
        values = np.repeat(counts**power, counts).astype(np.float32)
        parts = (values, items[lines[kept]], np.concatenate([[0], np.cumsum(counts)]))
        return sp.csr_array(parts, shape=(len(orders), size)).sorted_indices()

    return part(np.zeros_like(shown), shown, -0.5), part(shown, hidden, -0.5)
