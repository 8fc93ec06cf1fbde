"""Publishing, rolling back and pruning a store's models."""

import fcntl
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from cartfill.errors import CartfillError
from cartfill.json_file import JsonFile
from cartfill.model.folder import (
    MANIFEST,
    Manifest,
    Model,
    flush_to_disk,
    read_manifest,
    read_model,
    take_lease,
    write_model,
)
from cartfill.settings import KEYS, OWNER, Settings
from cartfill.store.activity import ACTIVITY
from cartfill.store.catalog import Catalog
from cartfill.store.customers import Customers
from cartfill.store.database import Database
from cartfill.store.keys import Keys
from cartfill.store.merchandising import Merchandising
from cartfill.store.orders import OrderLog
from cartfill.store.schema import CATALOG

log = logging.getLogger("cartfill.store")
Opened = TypeVar("Opened")
_VERSION = "[0-9]*-*Z"


class StoreBusyError(CartfillError):
    """Another job holds the store's lock."""


class Pointer(BaseModel):
    version: str
    published: list[str]
    """Oldest first."""
    held: bool = False
    """Set by a rollback: the nightly job must not replace this model."""
    benchmark: str | None = None
    """The model that the quality check compares with. It stays while new orders add up."""
    pruned: list[str] = []
    """To be removed once no worker uses them."""


class Store:
    def __init__(
        self, root: Path, database_url: str | None = None, secret: str | None = None
    ) -> None:
        self.root = root
        self.models = root / "models"
        self.reports = root / "reports"
        self.database = Database(CATALOG, root, database_url)
        self.catalog = Catalog(self.database)
        self.merchandising = Merchandising(self.database)
        self.activity = Database(ACTIVITY, root, database_url)
        self.customers = Customers(self.activity, secret, self._has_customers, root / "erased.txt")
        self.keys = Keys(root / KEYS)
        self.owner = JsonFile(root / OWNER)
        self.uploads = root / "uploads"
        self.orders = OrderLog(self.activity, self.customers)
        self._pointer = root / "current.json"
        self._next_pointer = root / "current.json.next"

    @classmethod
    def of(cls, settings: Settings, root: str | Path | None = None) -> Self:
        url = settings.database_url.get_secret_value() if settings.database_url else None
        return cls(Path(root or settings.store), url, settings.customers.plain_secret)

    def stored_pointer(self) -> Pointer | None:
        try:
            return Pointer.model_validate_json(self._pointer.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def pointer(self) -> Pointer | None:
        """Where current.json is lost or corrupt, the newest complete model is the current one."""
        if pointer := self.stored_pointer():
            return pointer
        complete = self._complete()
        return Pointer(version=complete[-1], published=complete) if complete else None

    def current(self) -> Pointer:
        pointer = self.pointer()
        if pointer is None:
            raise CartfillError(
                f"the store {self.root} has no model; run `cartfill start`, or `cartfill train`"
            )
        return pointer

    def manifest(self, version: str) -> Manifest:
        return read_manifest(self.models / version)

    def _has_customers(self) -> bool:
        with suppress(CartfillError):  # A training is how a broken model is replaced.
            return bool((it := self.pointer()) and self.manifest(it.version).customer_secret)
        return False

    def holds_sample(self) -> bool:
        """Whether the catalog is still the sample shop's. A rollback leaves the catalog alone."""
        pointer = self.pointer()
        return bool(pointer and self._is(pointer.published[-1], "is_sample"))

    def open_usable(self, open_version: Callable[[str], Opened]) -> Opened:
        """Open the current model. If that fails, the newest before it that opens."""
        pointer = self.current()
        try:
            return open_version(pointer.version)
        except CartfillError as error:
            for version in reversed(pointer.published):
                if version < pointer.version and not self._is(version, "is_sample"):
                    with suppress(CartfillError):
                        opened = open_version(version)
                        log.error("%s; using model %s instead", error, version)
                        return opened
            raise

    def benchmark(self) -> str:
        """The model for the quality check to compare with: a trained one, where one is left."""
        pointer = self.current()
        earlier = [version for version in pointer.published if version <= pointer.version]
        trained = [version for version in earlier if not self._is(version, "is_update")]
        return pointer.benchmark or (trained or earlier)[-1]

    def load(self, version: str) -> Model:
        return read_model(self.models / version)

    def newest(self) -> Model:
        """The one with the latest orders, which after a rollback is not the one that serves."""
        with suppress(CartfillError):
            return self.load(self.current().published[-1])
        return self.open_usable(self.load)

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
            if not self.stored_pointer() and (recovered := self.pointer()):
                with self._pointing_at(recovered):
                    log.warning("%s was lost; it now names %s", self._pointer, recovered.version)
            self._clear_leftovers()
            yield
        finally:
            if is_new and [path.name for path in self.root.iterdir()] == ["write.lock"]:
                shutil.rmtree(self.root)
            lock.release()

    def publish(
        self,
        model: Model,
        write_catalog: Callable[[], object],
        keep: int,
        benchmark: str | None = None,
    ) -> str:
        """Make `model` current. Call it while `writing`.

        All that can fail for lack of space comes before the catalog's transaction, and only a
        rename comes after it.
        """
        pointer = self.pointer() or Pointer(version="", published=[])
        earlier = sorted({*pointer.published, *self._complete()}.difference(pointer.pruned))
        number = int(earlier[-1].partition("-")[0]) + 1 if earlier else 1
        version = model.manifest.version = f"{number:06}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        self.models.mkdir(exist_ok=True)
        try:
            write_model(model, self.models / version)
            flush_to_disk(self.models)
            kept = self._newest_of_each_kind([*earlier, version], keep) | {benchmark or version}
            pruned = sorted(set(self._complete()) - kept)
            published = Pointer(
                version=version, published=sorted(kept), benchmark=benchmark, pruned=pruned
            )
            with self._pointing_at(published):
                write_catalog()
        except BaseException:
            if (stored := self.stored_pointer()) is None or stored.version != version:
                shutil.rmtree(self.models / version, ignore_errors=True)
            raise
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
            held = pointer.model_copy(update={"version": version, "held": True, "benchmark": None})
            with self._pointing_at(held):
                return version

    def adopt(self, folder: Path, is_held: bool) -> None:
        """Make another store's model current, under a new number. Call it while `writing`."""
        self.publish(read_model(folder), bool, keep=len(self._complete()) + 1)
        with self._pointing_at(self.current().model_copy(update={"held": is_held})):
            pass

    @contextmanager
    def _pointing_at(self, pointer: Pointer) -> Iterator[None]:
        self._next_pointer.write_text(pointer.model_dump_json(indent=1), encoding="utf-8")
        flush_to_disk(self._next_pointer)
        yield
        self._next_pointer.replace(self._pointer)
        flush_to_disk(self.root)

    def _complete(self) -> list[str]:
        return sorted(path.parent.name for path in self.models.glob(f"{_VERSION}/{MANIFEST}"))

    def _is(self, version: str, kind: Literal["is_sample", "is_update"]) -> bool:
        try:
            return getattr(self.manifest(version), kind)
        except CartfillError:  # Training must be able to replace a corrupt model.
            return False

    def _newest_of_each_kind(self, versions: list[str], count: int) -> set[str]:
        updates = [version for version in versions if self._is(version, "is_update")]
        trained = [version for version in versions if version not in updates]
        return {*updates[-count:], *trained[-count:]}

    def _clear_leftovers(self) -> None:
        """Remove half-written models, and the pruned ones that no worker uses."""
        self._next_pointer.unlink(missing_ok=True)
        pointer = self.pointer() or Pointer(version="", published=[])
        for folder in self.models.glob(_VERSION):
            if not (folder / MANIFEST).exists():
                if folder.name not in pointer.published:
                    shutil.rmtree(folder)
            elif folder.name in pointer.pruned:
                with suppress(BlockingIOError), take_lease(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder)
