"""One archive of a running store, and putting it back. It holds no key."""

import json
import re
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import ExitStack, closing, suppress
from fcntl import LOCK_SH
from pathlib import Path
from typing import Any

from cartfill.domain.customers import fingerprint
from cartfill.errors import CartfillError
from cartfill.model.folder import flush_to_disk, take_lease
from cartfill.scratch import scratch_folder
from cartfill.store.activity import CONNECTION, read_state, write_state
from cartfill.store.customers import SECRET, Customers
from cartfill.store.database import Database, NoDatabaseError
from cartfill.store.models import Store
from cartfill.store.moving import copy_data

FORMAT = 1
_CONTENTS = "backup.json"
_UPLOADS = ("orders", "catalog")
_FILES = ("erased.txt", "owner.json")


def back_up(store: Store, archive: Path) -> None:
    """It has all that was acknowledged before this began, and the current model."""
    draft = archive.with_name(f"{archive.name}.partial")
    with scratch_folder() as folder, ExitStack() as stack:
        stack.callback(draft.unlink, missing_ok=True)
        copy, pointer = Store(folder), store.pointer()
        if pointer:
            stack.enter_context(take_lease(store.models / pointer.version, LOCK_SH))
        for ours, theirs in _pairs(store, copy):
            with suppress(NoDatabaseError):
                _copy(ours, theirs)
        files = {path.name: path for path in folder.glob("*.sqlite")}
        for name, path in files.items():
            if not _is_intact(path):  # Its backup would pass for a good one, and push those out.
                raise CartfillError(f"{store.root / name} is damaged; restore an earlier backup")
        if not (files or pointer):
            raise CartfillError(f"the store {store.root} is empty, so there is nothing to back up")
        extra = [*map(store.root.joinpath, _FILES), *store.reports.glob("*.json")]
        extra += [path for kind in _UPLOADS for path in (store.uploads / kind).glob("*")]
        extra += (store.models / pointer.version).iterdir() if pointer else ()
        files |= {str(path.relative_to(store.root)): path for path in extra if path.exists()}
        draft.touch(0o600)
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as packed:
            model = pointer and {"version": pointer.version, "held": pointer.held}
            packed.writestr(_CONTENTS, json.dumps({"format": FORMAT, "model": model}))
            for name, path in files.items():
                packed.write(path, name)
        flush_to_disk(draft)
        draft.replace(archive)


def restore(store: Store, archive: Path) -> list[str]:
    """Servers may go on running. Returns what could not be brought back."""
    with scratch_folder() as folder:
        copy, model = Store(folder), _unpacked(archive, folder)["model"]
        for database in (copy.database, copy.activity):
            with database.writing(create=True):
                pass  # It is checked and migrated before the store is touched.
        if model:
            copy.load(model["version"])
        with store.writing():
            store.customers.keep_erasures(copy.customers.erased_in_ledger())
            notes = _without_what_lacks_keys(copy, store)
            for ours, theirs in _pairs(store, copy):
                _copy(theirs, ours)
            with suppress(FileNotFoundError):
                shutil.copy(folder / "owner.json", store.root)
            with suppress(FileNotFoundError):
                shutil.copytree(copy.reports, store.reports, dirs_exist_ok=True)
            for kind in _UPLOADS:
                shutil.rmtree(store.uploads / kind, ignore_errors=True)
                with suppress(FileNotFoundError):
                    shutil.copytree(copy.uploads / kind, store.uploads / kind)
            if model:
                store.adopt(copy.models / model["version"], model["held"])
    return notes


def _pairs(one: Store, other: Store) -> list[tuple[Database, Database]]:
    return [(one.database, other.database), (one.activity, other.activity)]


def _copy(source: Database, target: Database) -> None:
    if not (source.path and target.path):
        copy_data([(source, target)], replace=True)
        return
    with source.reading():
        pass  # It exists, and is of a format that we know.
    try:
        _overwrite(source.path, target.path)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise CartfillError(f"cannot copy to {target.name}: {error}") from None
        for ending in ("", "-wal", "-shm"):
            Path(f"{target.path}{ending}").unlink(missing_ok=True)
        _overwrite(source.path, target.path)


def _overwrite(source: Path, target: Path) -> None:
    """Through SQLite, which takes one state of the source and locks the target."""
    target.touch(source.stat().st_mode & 0o777)
    with (
        closing(sqlite3.connect(source, 30)) as reader,
        closing(sqlite3.connect(target, 30)) as writer,
    ):
        reader.backup(writer)


def _is_intact(path: Path) -> bool:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
    return False


def _unpacked(archive: Path, folder: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(archive) as packed:
            contents = json.loads(packed.read(_CONTENTS))
            if contents["format"] > FORMAT:
                raise CartfillError(f"{archive.name} is from a later release; upgrade cartfill")
            if sum(it.file_size for it in packed.infolist()) > shutil.disk_usage(folder).free:
                raise CartfillError(f"{archive.name} does not fit the temporary folder; see TMPDIR")
            if contents["model"] and not re.fullmatch(r"\d+-\w+Z", contents["model"]["version"]):
                raise KeyError("version")
            packed.extractall(folder)
            return contents
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise CartfillError(
            f"{archive.name} is damaged, or no backup of cartfill's; nothing was changed"
        ) from None


def _without_what_lacks_keys(copy: Store, store: Store) -> list[str]:
    notes, secret = [], store.customers.secret
    sealed = read_state(copy.activity, CONNECTION)
    if sealed and not store.keys.decrypt(sealed.get("credentials", "")):
        write_state(copy.activity, CONNECTION, None)
        notes.append(
            "The shop's credentials need keys.json from the old store. Connect the shop again."
        )
    hashed_with = read_state(copy.activity, SECRET)
    if hashed_with and hashed_with != (secret and fingerprint(secret)):
        copy.customers.reset(force=True)
        notes.append(
            "Shoppers' history needs the old customers.secret, so their orders are a"
            " guest's. To keep it, set that and restore again."
        )
    elif hashed_with:
        Customers(copy.activity, secret, bool, store.customers.ledger).identities()
    return notes
