"""Temporary folders that outlive no process, because a copy of an export holds addresses."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "cartfill-scratch-"
# Its input ends when our process does, however that comes about.
_JANITOR = ["/bin/sh", "-c", 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0"']
_SECONDS_TO_LOCK = 60


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _clear_abandoned()
    name = tempfile.mkdtemp(prefix=_PREFIX)
    with (
        subprocess.Popen([*_JANITOR, name], stdin=subprocess.PIPE, start_new_session=True),
        _locked(name),
    ):
        yield Path(name)


def is_scratch(folder: Path) -> bool:
    return folder.name.startswith(_PREFIX)


def _clear_abandoned() -> None:
    """Those whose janitor died too, as in a power cut."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _SECONDS_TO_LOCK:
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: str | Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
