"""Gradient descent over dense layers and tables together."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from cartfill.errors import CartfillError
from cartfill_training.sdne.table import Table

_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "fused": True,
}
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
        # Adam's function, as its class imports torch's compiler: 1.3 s of a small shop's 7 to 11.
        self._dense = {
            it: (torch.zeros_like(it), torch.zeros_like(it), it.new_zeros(())) for it in dense
        }
        self._tables, self._rate, self._steps, self._name = tables, rate, steps, name
        self._done = 0

    def step(self, loss: Tensor) -> None:
        if not torch.isfinite(loss):
            raise CartfillError(
                f"the loss diverged at step {self._done + 1}; lower {self._name}.learning_rate"
            )
        warmth = min(1.0, (self._done + 1) / (1 + self._steps // 30))
        rate = self._rate * warmth * (1 - self._done / self._steps)
        loss.backward()
        self._step_dense(rate * _DENSE_SHARE_OF_RATE)
        for table in self._tables:
            table.step(rate)
        self._done += 1

    @torch.no_grad()
    def _step_dense(self, rate: float) -> None:
        moved = [(it, it.grad, *state) for it, state in self._dense.items() if it.grad is not None]
        if moved:
            weights, gradients, means, squares, steps = map(list, zip(*moved, strict=True))
            adam(
                weights,
                gradients,
                means,
                squares,
                [],
                steps,
                lr=rate,
                amsgrad=False,
                maximize=False,
                **_ADAM,
            )
        for each in self._dense:
            each.grad = None
