"""Training cartfill's models, and SDNE for any graph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cartfill_training.graph_embedding.embedding import Embedding
    from cartfill_training.jobs.pipeline import train

__all__ = ["Embedding", "train"]

_HOMES = {
    "Embedding": "cartfill_training.graph_embedding.embedding",
    "train": "cartfill_training.jobs.pipeline",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that the torch process loads neither FAISS nor LightGBM.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
