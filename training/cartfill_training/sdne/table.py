"""A weight matrix with a row per node, of which a step reads and updates only a few."""

import numpy as np
import torch
from torch import Tensor

_MEMORY = 0.99


def random_rows(count: int, width: int, scale: float) -> Tensor:
    """Handle by NumPy, which asks for huge pages: a step's reads are scattered over all of it."""
    return torch.from_numpy(np.empty((count, width), np.float32)).normal_().mul_(scale)


class Table:
    """Updated by RMSProp with one running scale a row.

    Adam would triple the memory of the two matrices that dominate it.
    """

    def __init__(self, weights: Tensor) -> None:
        self.weights = weights
        # Side by side, so that one read fetches both: the mean square, and the weight behind it.
        self._scales = torch.zeros(len(weights), 2, device=weights.device)
        self.taken: list[tuple[Tensor, Tensor]] = []

    def forget_scales(self) -> None:
        """For a new loss, whose gradients have another size."""
        self._scales.zero_()

    def take(self, ids: np.ndarray) -> Tensor:
        """Distinct rows, as a leaf whose gradient the next `step` applies."""
        index = torch.from_numpy(ids).to(self.weights.device)
        rows = self.weights.index_select(0, index).requires_grad_()
        self.taken.append((index, rows))
        return rows

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        for index, rows in self.taken:
            if rows.grad is None:
                continue
            square = torch.linalg.vector_norm(rows.grad, dim=1).square_() / rows.shape[1]
            scales = self._scales.index_select(0, index)
            squares = scales[:, 0].lerp_(square, 1 - _MEMORY)
            seen = scales[:, 1].mul_(_MEMORY).add_(1 - _MEMORY)
            self._scales.index_copy_(0, index, scales)
            scale = -learning_rate / ((squares / seen).sqrt_() + 1e-8)
            if len(self.taken) == 1:
                self.weights.index_copy_(0, index, rows.addcmul_(rows.grad, scale[:, None]))
            else:
                self.weights.index_add_(0, index, rows.grad.mul_(scale[:, None]))
        self.taken.clear()
