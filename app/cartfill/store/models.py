"""Publishing, rolling back and pruning a store's models."""

import fcntl
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from cartfill.errors import CartfillError
from cartfill.model.folder import (
    Manifest,
    Model,
    flush_to_disk,
    read_manifest,
    read_model,
    take_lease,
    write_model,
)
from cartfill.store.catalog import CatalogFile


class StoreBusyError(CartfillError):
    """Another job holds the store's lock."""


class Pointer(BaseModel):
    version: str
    published: list[str]
    """Oldest first. Any other folder is a leftover."""
    held: bool = False
    """Set by a rollback: the nightly job must not replace this model."""


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.models = root / "models"
        self.reports = root / "reports"
        self.catalog = CatalogFile(root / "catalog.sqlite")
        self._pointer = root / "current.json"
        self._next_pointer = root / "current.json.next"

    def pointer(self) -> Pointer | None:
        try:
            return Pointer.model_validate_json(self._pointer.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise CartfillError(
                f"{self._pointer} is corrupt; restore it, or delete it and train"
            ) from None

    def current(self) -> Pointer:
        pointer = self.pointer()
        if pointer is None:
            raise CartfillError(f"the store {self.root} has no model; run `cartfill train` first")
        return pointer

    def manifest(self, version: str) -> Manifest:
        return read_manifest(self.models / version)

    def holds_sample(self) -> bool:
        try:
            return self.manifest(self.current().version).is_sample
        except CartfillError:  # Training must be able to replace a corrupt model.
            return False

    def load(self, version: str) -> Model:
        return read_model(self.models / version)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The one lock over whatever writes models. It dies with its process."""
        is_new = not self.root.exists()
        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / "write.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise StoreBusyError(f"another job is writing to the store {self.root}") from None
        try:
            self._clear_leftovers()
            yield
        finally:
            if is_new and [path.name for path in self.root.iterdir()] == ["write.lock"]:
                shutil.rmtree(self.root)
            lock.release()

    def publish(self, model: Model, write_catalog: Callable[[], object], keep: int) -> str:
        """Make `model` current. Call it while `writing`.

        All that can fail for lack of space comes before the catalog's transaction, and only a
        rename comes after it.
        """
        pointer = self.pointer()
        earlier = pointer.published if pointer else []
        number = int(earlier[-1].partition("-")[0]) + 1 if earlier else 1
        version = model.manifest.version = f"{number:06}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        published = [*earlier, version][-keep:]
        self.models.mkdir(exist_ok=True)
        try:
            write_model(model, self.models / version)
            flush_to_disk(self.models)
            with self._pointing_at(Pointer(version=version, published=published)):
                write_catalog()
        finally:
            self._clear_leftovers()
        return version

    def roll_back(self, version: str | None = None) -> str:
        """Return to `version`, by default the one before the current, and hold it."""
        self.current()
        with self.writing():
            pointer = self.current()
            if version is None:
                place = pointer.published.index(pointer.version)
                if not place:
                    raise CartfillError(f"there is no model older than {pointer.version}")
                version = pointer.published[place - 1]
            if version not in pointer.published:
                raise CartfillError(f"there is no model {version}; see `cartfill models list`")
            self.load(version)
            with self._pointing_at(
                Pointer(version=version, published=pointer.published, held=True)
            ):
                return version

    @contextmanager
    def _pointing_at(self, pointer: Pointer) -> Iterator[None]:
        self._next_pointer.write_text(pointer.model_dump_json(indent=1), encoding="utf-8")
        flush_to_disk(self._next_pointer)
        yield
        self._next_pointer.replace(self._pointer)
        flush_to_disk(self.root)

    def _clear_leftovers(self) -> None:
        """Remove pruned models and half-written ones, but none that a worker still uses."""
        self._next_pointer.unlink(missing_ok=True)
        pointer = self.pointer()
        for folder in self.models.glob("[0-9]*-*Z"):
            if pointer and folder.name in pointer.published:
                continue
            with suppress(BlockingIOError):
                try:
                    with take_lease(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                        shutil.rmtree(folder)
                except FileNotFoundError:
                    shutil.rmtree(folder)
