"""Suggest the items and bundles that close a cart's gap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cartfill.errors import CartfillError, RequestError
    from cartfill.recommend.recommender import Recommender
    from cartfill.settings import load_settings

__all__ = ["CartfillError", "Recommender", "RequestError", "load_settings"]

_HOMES = {
    "CartfillError": "cartfill.errors",
    "Recommender": "cartfill.recommend.recommender",
    "RequestError": "cartfill.errors",
    "load_settings": "cartfill.settings",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that the torch process and `--help` load neither FAISS nor numba.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
