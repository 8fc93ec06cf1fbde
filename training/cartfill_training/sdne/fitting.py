"""Training SDNE."""

import numpy as np
import scipy.sparse as sp
import torch

from cartfill.errors import CartfillError
from cartfill.settings.training import SdneSettings
from cartfill_training.progress import counting
from cartfill_training.sdne.batches import Batches
from cartfill_training.sdne.descent import Descent, pick_device
from cartfill_training.sdne.encoder import Encoder
from cartfill_training.sdne.network import Autoencoder
from cartfill_training.sdne.pretraining import pretrain, spread_out

_ROW_BUDGET = 300_000


class Trainer:
    def __init__(
        self, rows: sp.csr_array, pairs: sp.csr_array, settings: SdneSettings, seed: int
    ) -> None:
        torch.manual_seed(seed)
        self.batches = Batches(rows, pairs, settings, seed)
        self.network = Autoencoder(rows.shape[0], settings, pick_device(settings.device))
        self.epochs = settings.epochs or min(100, max(3, _ROW_BUDGET // rows.shape[0]))
        if settings.pretrain_epochs:
            pretrain(self.network, self.batches)
            if settings.preset != "paper" or not self.network.is_sigmoid:
                spread_out(self.network, self.batches.rows)
        tables, steps = [self.network.first, self.network.last], self.epochs * len(self.batches)
        rate = settings.learning_rate
        self._descent = Descent(self.network.parameters(), tables, rate, steps, "sdne")

    def run_epoch(self) -> None:
        settings = self.network.settings
        for batch in self.batches:
            second_order, first_order, l2 = self.network.losses(batch)
            loss = second_order + settings.alpha * first_order + settings.nu * l2
            self._descent.step(loss / len(batch.nodes))

    def encoder(self) -> Encoder:
        network = self.network
        layers = [(network.first.weights, network.first_bias)]
        layers += [(layer.weight.T, layer.bias) for layer in network.encoder]
        arrays = {"is_sigmoid": np.array(network.is_sigmoid)}
        for depth, (weights, bias) in enumerate(layers):
            arrays[f"weights_{depth}"] = weights.detach().cpu().contiguous().numpy()
            arrays[f"bias_{depth}"] = bias.detach().cpu().numpy()
        arrays["centre"] = Encoder(arrays).codes(self.batches.rows).mean(axis=0)
        return Encoder(_finite(arrays))

    def decoder(self) -> dict[str, np.ndarray]:
        """`weights_K` and `bias_K` for each hidden layer, and `output`, with its bias last."""
        arrays = {"output": self.network.last.weights.cpu().numpy()}
        for depth, layer in enumerate(self.network.decoder):
            arrays[f"weights_{depth}"] = layer.weight.T.detach().cpu().contiguous().numpy()
            arrays[f"bias_{depth}"] = layer.bias.detach().cpu().numpy()
        return _finite(arrays)


def _finite(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise CartfillError("the weights diverged; lower sdne.learning_rate")
    return arrays


def fit_sdne(rows: sp.csr_array, pairs: sp.csr_array, settings: SdneSettings, seed: int) -> Trainer:
    trainer = Trainer(rows, pairs, settings, seed)
    for _ in counting(trainer.epochs, "SDNE"):
        trainer.run_epoch()
    return trainer
