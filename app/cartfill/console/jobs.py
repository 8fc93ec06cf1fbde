"""Commands in processes of their own, so that one that crashes or runs out of memory stops no serving."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cartfill.errors import CartfillError
from cartfill.json_file import JsonFile
from cartfill.store.models import Store

COMMAND = (sys.executable, "-m", "cartfill")
_NICENESS = 19


class Jobs:
    """One runs at a time, across a store's servers."""

    def __init__(self, store: Store) -> None:
        self._root, self._state, self._log = (
            store.root,
            JsonFile(store.root / "job.json"),
            store.root / "job.log",
        )
        self._process: subprocess.Popen[bytes] | None = None
        self._is_stopping = False

    def begin(
        self,
        title: str,
        commands: Sequence[Sequence[str]],
        then: Callable[[str | None], object] = bool,
    ) -> bool:
        """False while another is running. `then` is given what went wrong, or None."""
        self._root.mkdir(parents=True, exist_ok=True)
        try:
            (lock := self._lock()).acquire(timeout=0.2)
        except Timeout:
            return False
        self._log.write_bytes(b"")
        with self._state.editing() as state:
            state.clear()
            state |= {"title": title, "started_at": time.time()}
        threading.Thread(target=self._run, args=(lock, commands, then), daemon=True).start()
        return True

    def status(self) -> dict[str, Any]:
        """The last one's `title` and `step`, whether it `is_running` or `was_cut_off`, and its `fault`."""
        if not (state := self._state.read()) or "ended_at" in state:
            return state
        with suppress(Timeout), self._lock():
            return (
                state
                if "ended_at" in (state := self._state.read())
                else state | {"was_cut_off": True}
            )
        return state | {"is_running": True, "step": self._last_line()}

    def stop(self) -> None:
        self._is_stopping = True
        if self._process:
            self._process.terminate()

    def _lock(self) -> FileLock:
        return FileLock(self._root / "job.lock", timeout=0, thread_local=False)

    def _run(
        self,
        lock: FileLock,
        commands: Sequence[Sequence[str]],
        then: Callable[[str | None], object],
    ) -> None:
        try:
            fault = next(filter(None, map(self._fault_of, commands)), None)
            if not self._is_stopping:
                with self._state.editing() as state:
                    state |= {"ended_at": time.time(), "fault": fault}
                then(fault)
        finally:
            lock.release()

    def _fault_of(self, arguments: Sequence[str]) -> str | None:
        with self._log.open("ab") as log:
            command = [*COMMAND, *arguments, "--store", str(self._root)]
            process = self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log
            )
        # Shoppers come first: for the processor, and when memory runs out.
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
            Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
        if (status := process.wait()) < 0:
            return "it was stopped from outside, most likely for lack of memory"
        return plain_fault(self._last_line()) if status else None

    def _last_line(self) -> str:
        with suppress(OSError, IndexError):
            return self._log.read_text(errors="replace").strip().splitlines()[-1]
        return "Starting ..."


def output_of(arguments: Sequence[str], variables: dict[str, str]) -> str:
    """Of a short command. Raises CartfillError with its own message."""
    done = subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | variables,
        check=False,
    )
    if done.returncode:
        raise CartfillError(
            plain_fault(done.stderr.strip().rpartition("\n")[2]) or "it could not be read"
        )
    return done.stdout


def plain_fault(line: str) -> str:
    return line.removeprefix("error: ").removeprefix("failed: ").rstrip(".")
