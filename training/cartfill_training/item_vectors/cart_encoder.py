"""The two-tower cart encoder on top of SDNE: from part of an order, predict the rest.

An item has a vector in each tower: a linear map of its SDNE embedding, plus the vectors of its side
inputs (as in EGES; Wang and others, KDD 2018), plus a correction of its own. A new item has no
correction, so its words and one pass through SDNE's encoder place it.
"""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from cartfill.settings.training import CartStepSettings
from cartfill_training.graph.matrices import row_of_each_entry
from cartfill_training.progress import counting
from cartfill_training.sdne.descent import Descent
from cartfill_training.sdne.sparse import Columns, sparse_dots, sparse_times
from cartfill_training.sdne.table import Table

_BATCH = 512
_NEGATIVES = 1024
_HIDDEN = 128
_LARGEST_CART = 10
_MOST_TARGETS = 64
_FULL_RUN_EPOCHS = 22
# A small catalog has less to learn, however many orders there are.
_FEWEST_STEPS, _MOST_STEPS = 150, 1500
_DROPOUT = 0.3
_DECAY = 0.06
_START = 0.1


class Tower(nn.Module):
    def __init__(self, sdne: Tensor, sides: sp.csr_array, side_vectors: Tensor) -> None:
        super().__init__()
        self._sdne, self._sides = sdne, sides
        self.own, self.sides = Table(torch.zeros_like(sdne)), Table(side_vectors.clone())
        self.map = nn.Parameter(_START * torch.eye(sdne.shape[1], device=sdne.device))

    def forward(self, items: np.ndarray) -> tuple[Tensor, Tensor]:
        """The items' vectors, and the squared size of their corrections."""
        own, inputs = self.own.take(items), self._sides[items]
        read = Columns(inputs.shape[1], inputs.indices)
        described = sparse_times(read.block(inputs, own.device), self.sides.take(read.ids))
        flat = own.view(-1)
        return torch.addmm(own + described, self._sdne[items], self.map), flat @ flat


class CartNetwork(nn.Module):
    def __init__(self, sdne: np.ndarray, sides: sp.csr_array, device: torch.device) -> None:
        super().__init__()
        (self.size, width), self.device = sdne.shape, device
        # Alike in both towers, so that items which share a word start out drawn to each other.
        side_vectors = (_START * torch.randn(sides.shape[1], width)).to(device)
        self.cart, self.target = (
            Tower(torch.from_numpy(sdne).to(device), sides, side_vectors) for _ in range(2)
        )
        self.cart_hidden = nn.Parameter(torch.randn(_HIDDEN, width + 2) / width**0.5)
        self.cart_output = nn.Parameter(torch.zeros(_HIDDEN, width))
        self.to(device)

    def tables(self) -> dict[str, Table]:
        towers = {"cart": self.cart, "target": self.target}
        return {
            f"{name}_{part}": getattr(tower, part)
            for name, tower in towers.items()
            for part in ("own", "sides")
        }

    def state(self) -> dict[str, Tensor]:
        dense = {name.replace(".", "_"): it.data for name, it in self.named_parameters()}
        return dense | {name: table.weights for name, table in self.tables().items()}

    def encode(self, carts: sp.csr_array) -> tuple[Tensor, Tensor]:
        """Each cart's vector, and the squared size of the corrections that went into them."""
        read = Columns(self.size, carts.indices)
        inputs, (vectors, corrections) = read.block(carts, self.device), self.cart(read.ids)
        pooled = nn.functional.dropout(sparse_times(inputs, vectors), _DROPOUT, self.training)
        log_sizes = inputs.tensor(np.log(np.diff(carts.indptr), dtype=np.float32))[:, None]
        state = torch.cat([pooled, log_sizes, torch.ones_like(log_sizes)], dim=1)
        return pooled + torch.relu(state @ self.cart_hidden.T) @ self.cart_output, corrections

    def loss(
        self,
        carts: sp.csr_array,
        wanted: sp.csr_array,
        negatives: np.ndarray,
        biases: tuple[np.ndarray, np.ndarray],
    ) -> Tensor:
        """Sampled softmax. `biases` are those of `wanted`'s entries, and of each cart's negatives."""
        queries, cart_corrections = self.encode(carts)
        scored = Columns(self.size, wanted.indices, negatives)
        targets, (vectors, corrections) = scored.block(wanted, self.device), self.target(scored.ids)
        right = sparse_dots(targets, queries, vectors) + targets.tensor(biases[0])
        wrong = torch.addmm(targets.tensor(biases[1]), queries, vectors[scored.place[negatives]].T)
        # Not logsumexp, which takes three passes over the largest array of the step.
        shares = torch.log_softmax(wrong, dim=1)
        best = wrong.detach().argmax(dim=1, keepdim=True)
        rivals = (wrong.gather(1, best) - shares.gather(1, best))[:, 0]
        owners = targets.tensor(row_of_each_entry(wanted).astype(np.int64))
        missed = nn.functional.softplus(rivals[owners] - right) @ targets.values
        return (missed + _DECAY * (cart_corrections + corrections)) / carts.shape[0]


def fit_cart_encoder(
    given: Mapping[str, np.ndarray],
    sides: sp.csr_array,
    settings: CartStepSettings,
    seed: int,
    device: torch.device,
) -> dict[str, np.ndarray]:
    """`given` holds `sdne`, the orders with their `weights` and `periods`, and each period's `log_sales`.

    What sold well in an order's own period is a fixed bias, so the vectors need not learn past seasons.
    """
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network, log_sales = CartNetwork(given["sdne"], sides, device), given["log_sales"]
    starts, items, size = given["starts"], given["items"], len(given["sdne"])
    reach = np.cumsum(given["weights"] * (np.diff(starts) > 1))
    usable = int((np.diff(starts) > 1).sum())
    steps = -(-usable * (settings.epochs or _FULL_RUN_EPOCHS) // _BATCH)
    steps = steps if settings.epochs else min(steps, _MOST_STEPS, _FEWEST_STEPS + size // 4)
    steps = 0 if settings.epochs == 0 else steps

    sales = np.bincount(items, np.repeat(given["weights"], np.diff(starts)), size)
    drawn = (sales / sales.mean() + 1e-3) ** 0.6
    drawn = 1 - np.exp(-_NEGATIVES * drawn / drawn.sum())
    drawn = np.ones(size) if size <= _NEGATIVES else drawn
    draw_reach, odds = np.cumsum(drawn), np.log(drawn, dtype=np.float32)
    tables = list(network.tables().values())
    descent = Descent(network.parameters(), tables, settings.learning_rate, steps, "cart_step")
    for _ in counting(steps, "Cart encoder"):
        orders = reach.searchsorted(random.random(_BATCH) * reach[-1], side="right")
        # Systematic sampling draws each item with exactly its own chance, and never twice.
        points = np.arange(random.random(), draw_reach[-1], 1.0)
        negatives = np.unique(draw_reach.searchsorted(points, side="right").clip(max=size - 1))
        carts, wanted = _split(starts, items, orders, size, random)
        periods = given["periods"][orders]
        of_negatives = (log_sales[:, negatives] - odds[negatives])[periods]
        of_negatives[(carts + wanted)[:, negatives].nonzero()] = -1e4
        of_wanted = log_sales[periods[row_of_each_entry(wanted)], wanted.indices]
        descent.step(network.loss(carts, wanted, negatives, (of_wanted, of_negatives)))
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
