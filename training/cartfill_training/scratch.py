"""Temporary folders. They stay out of the store, because a copy of an export holds addresses."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The torch process imports this module, and must not load FAISS.
    from cartfill.store.models import Store

_prefix = ContextVar("prefix", default="cartfill-")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=_prefix.get()) as name:
        yield Path(name)


@contextmanager
def holding(store: "Store") -> Iterator[None]:
    """Lock the store, and clear the temporary folders that a killed job on it left behind."""
    with store.writing():
        prefix = f"cartfill-{hashlib.sha256(bytes(store.root.resolve())).hexdigest()[:12]}-"
        for folder in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
            shutil.rmtree(folder, ignore_errors=True)
        token = _prefix.set(prefix)
        try:
            yield
        finally:
            _prefix.reset(token)
