"""Gradient descent over dense layers and tables together."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from cartfill.errors import CartfillError
from cartfill_training.sdne.table import Table

# Every step moves the dense layers, but only a few table rows.
_DENSE_SHARE_OF_RATE = 0.2


def pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise CartfillError('sdne.device is "cuda", but torch finds no CUDA GPU')
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Descent:
    """The rate warms up briefly, then falls in a straight line to zero."""

    def __init__(
        self, dense: Iterable[Tensor], tables: Sequence[Table], rate: float, steps: int, name: str
    ) -> None:
        self._adam = torch.optim.Adam(dense, fused=True)
        self._tables, self._rate, self._steps, self._name = tables, rate, steps, name
        self._done = 0

    def step(self, loss: Tensor) -> None:
        if not torch.isfinite(loss):
            raise CartfillError(
                f"the loss diverged at step {self._done + 1}; lower {self._name}.learning_rate"
            )
        warmth = min(1.0, (self._done + 1) / (1 + self._steps // 30))
        rate = self._rate * warmth * (1 - self._done / self._steps)
        self._adam.param_groups[0]["lr"] = rate * _DENSE_SHARE_OF_RATE
        self._adam.zero_grad()
        loss.backward()
        self._adam.step()
        for table in self._tables:
            table.step(rate)
        self._done += 1
