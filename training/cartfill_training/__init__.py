"""Training cartfill's models, and SDNE for any graph."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cartfill_training.embedding.model import Embedding
    from cartfill_training.pipeline import train

__all__ = ["Embedding", "train"]

# OpenMP's threads spin while they wait. Beside a busy server that makes LightGBM ten times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_HOMES = {"Embedding": "cartfill_training.embedding.model", "train": "cartfill_training.pipeline"}


def __getattr__(name: str) -> Any:
    # Lazy, so that the torch process loads neither FAISS nor LightGBM.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
