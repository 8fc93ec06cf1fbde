"""Fitting a graph's vectors to its pairs directly, starting from SDNE's.

SDNE's squared error trains the decoder, and a readout only approximates that. This trains the inner
products themselves, by a softmax over each node's partners.
"""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp
import torch

from cartfill.settings.training import SdneSettings
from cartfill_training.graph.matrices import sum_to_one
from cartfill_training.progress import counting
from cartfill_training.sdne.descent import Descent, pick_device
from cartfill_training.sdne.network import zero_mask
from cartfill_training.sdne.sparse import Columns, sparse_dots
from cartfill_training.sdne.table import Table

_BATCH, _NEGATIVES = 512, 4096


def polish(
    given: Mapping[str, np.ndarray], pairs: sp.csr_array, settings: SdneSettings, seed: int
) -> np.ndarray:
    random, device = np.random.default_rng(seed), pick_device(settings.device)
    table, size = Table(torch.from_numpy(given["vectors"]).to(device)), pairs.shape[0]
    # Codes are read as cosines, so how popular a partner is must not use up their directions.
    is_cosine = settings.readout == "encoder"
    bias = torch.from_numpy(np.log(pairs.sum(axis=0, dtype=np.float32) + 1e-9) * is_cosine).to(
        device
    )
    shares, batches = sum_to_one(pairs), -(-size // _BATCH)
    scale = torch.nn.Parameter(torch.ones((), device=device))
    steps = settings.polish_epochs * batches
    descent = Descent([scale], [table], settings.polish_rate, steps, "sdne")
    for _ in counting(settings.polish_epochs, "Polishing"):
        for nodes in map(np.sort, np.array_split(random.permutation(size), batches)):
            rivals = np.sort(random.choice(size, min(size, _NEGATIVES), replace=False))
            wanted = shares[nodes]
            read = Columns(size, wanted.indices, nodes, rivals)
            vectors, targets = table.take(read.ids), read.block(wanted, device)
            queries = vectors[read.place[nodes]] * scale
            right = sparse_dots(targets, queries, vectors) + bias[wanted.indices]
            wrong = torch.addmm(bias[rivals], queries, vectors[read.place[rivals]].T)
            own = sp.csr_array(
                (np.ones(len(nodes)), nodes, np.arange(len(nodes) + 1)), wanted.shape
            )
            # To rebuild a graph, partners need only beat the others, and not match their weights.
            left_out = 1 - zero_mask(own if is_cosine else own + wanted, rivals, device)
            rest = torch.logsumexp(wrong.sub_(left_out, alpha=1e4), dim=1) + np.log(
                size / len(rivals)
            )
            lags = rest[np.repeat(np.arange(len(nodes)), np.diff(wanted.indptr))] - right
            missed = lags if is_cosine else torch.nn.functional.softplus(lags)
            descent.step(missed @ targets.values / len(nodes))
    return table.weights.cpu().numpy()
