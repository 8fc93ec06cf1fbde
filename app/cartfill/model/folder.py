"""A model folder: a JSON manifest, the item ids, NumPy arrays and a FAISS index. No pickle."""

import fcntl
import hashlib
import os
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import faiss
import numpy as np
import orjson
from pydantic import BaseModel, Field

from cartfill.errors import CartfillError
from cartfill.model.arrays import GROUPS, LEAVES, Trees, gather
from cartfill.model.constants import Constants

FORMAT = 1
MANIFEST = "manifest.json"
_IDS = "items.json"
_INDEX = "items.faiss"


class Manifest(BaseModel):
    format: int = FORMAT
    version: str = "unpublished"
    created_at: str
    currency: str | None
    median_line_price: str | None
    ranker: str
    """`lightgbm` or `blend`."""
    ranker_reason: str
    features: list[str]
    """The trees refer to features by their places here."""
    constants: dict[str, float] = Field(default_factory=dict)
    settings: dict[str, Any]
    data: dict[str, Any]
    scores: dict[str, float]
    is_sample: bool = False
    is_update: bool = False
    """Made by `cartfill update`, so the next night retrains even with no new orders."""
    trained_at: str | None = None
    """Of an update: when the model that it extends was trained."""
    reading: dict[str, str] = Field(default_factory=dict)
    """How the orders were read: a digest of the settings, and the conventions that they proved."""
    customer_secret: str | None = None
    """The fingerprint of the secret that its customers are hashed with."""
    log_position: int = 0
    """How much of the order log it has read."""
    catalog_digest: str | None = None
    """Of what it learnt from the catalog."""
    checksums: dict[str, str] = Field(default_factory=dict)


@dataclass
class Model:
    manifest: Manifest
    item_ids: list[str]
    arrays: dict[str, np.ndarray]
    index: faiss.Index

    def constants(self) -> Constants:
        self._require_known(self.manifest.constants, Constants._fields, "constant")
        return Constants(**self.manifest.constants)

    def trees(self, features: Sequence[str], prefix: str = "") -> Trees:
        """The trees, renumbered to test rows of `features`.

        They read raw addresses, so a wrong shape or number here would be a read out of bounds.
        """
        names, trees = self.manifest.features, gather(Trees, self.arrays, prefix)
        self._require_known(names, features, "ranker feature")
        count, tested = len(trees.tree_leaves), trees.tree_features
        nodes = (count, LEAVES - 1)
        layout = [(nodes, "int32"), (nodes, "float32"), (nodes, "uint32")]
        layout.append(((count, LEAVES), "float32"))
        is_laid_out = [(array.shape, array.dtype.name) for array in trees] == layout
        if not is_laid_out or ((tested < 0) | (tested >= len(names))).any():
            raise CartfillError(
                f"model {self.manifest.version} is corrupt: its trees are malformed"
            )
        rows = np.array([features.index(name) for name in names], np.int32)
        return gather(Trees, trees._asdict() | {"tree_features": rows[tested]})

    def _require_known(self, names: Iterable[str], known: Sequence[str], what: str) -> None:
        if unknown := sorted(set(names).difference(known)):
            raise CartfillError(
                f"model {self.manifest.version} has a {what} that this release lacks"
                f" ({unknown[0]}); upgrade cartfill"
            )


def write_model(model: Model, folder: Path) -> None:
    folder.mkdir()
    (folder / _IDS).write_bytes(orjson.dumps(model.item_ids))
    for name, array in model.arrays.items():
        with (folder / f"{name}.npy").open("wb") as file:
            # Through `write`, because `tofile` reports a full disk without its cause.
            header = np.lib.format.header_data_from_array_1_0(array := np.asarray(array, order="C"))
            np.lib.format.write_array_header_1_0(file, header)
            file.write(array.reshape(-1).view(np.uint8).data)
    (folder / _INDEX).write_bytes(faiss.serialize_index(model.index).data)
    model.manifest.checksums = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
    draft = folder / f"{MANIFEST}.next"
    draft.write_text(model.manifest.model_dump_json(indent=1), encoding="utf-8")
    for path in folder.iterdir():
        flush_to_disk(path)
    # A folder is complete once it has its manifest.
    draft.rename(folder / MANIFEST)
    flush_to_disk(folder)


def read_manifest(folder: Path) -> Manifest:
    try:
        fields = orjson.loads((folder / MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise CartfillError(
                f"model {folder.name} has format {fields['format']}, and this release reads up to"
                f" {FORMAT}; upgrade cartfill"
            )
        return Manifest.model_validate(fields)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CartfillError(f"model {folder.name} is corrupt: cannot read {MANIFEST}") from error


def read_model(folder: Path) -> Model:
    """Verify and map a folder. Pruning leaves it alone for as long as the model is in use."""
    manifest = read_manifest(folder)
    try:
        lease = take_lease(folder, fcntl.LOCK_SH)
        for name in {*manifest.checksums, _IDS, _INDEX}:
            if _checksum(folder / name) != manifest.checksums.get(name):
                raise CartfillError(f"model {folder.name} is corrupt: {name} fails its checksum")
        arrays = {
            name.removesuffix(".npy"): np.asarray(np.load(folder / name, mmap_mode="r"))
            for name in manifest.checksums
            if name.endswith(".npy")
        }
        for group in GROUPS:
            gather(group, arrays)
        index = faiss.read_index(str(folder / _INDEX), faiss.IO_FLAG_MMAP_IFC)
        model = Model(manifest, orjson.loads((folder / _IDS).read_bytes()), arrays, index)
    except KeyError as error:
        raise CartfillError(f"model {folder.name} is corrupt: it lacks {error}") from error
    except (OSError, ValueError, RuntimeError) as error:
        raise CartfillError(f"model {folder.name} is corrupt: {error}") from error
    weakref.finalize(model, lease.close)
    return model


def take_lease(folder: Path, mode: int) -> BinaryIO:
    """Lock a folder until the result is closed, or its process dies."""
    lease = (folder / MANIFEST).open("rb")
    try:
        fcntl.flock(lease, mode)
    except OSError:
        lease.close()
        raise
    return lease


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
