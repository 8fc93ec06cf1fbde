"""Commands in processes of their own, so that one that crashes or runs out of memory stops no serving."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cartfill.json_file import JsonFile
from cartfill.store.models import Store

_NICENESS, _BUSY = 19, "another job is writing to the store"
_STEPS = {"Reading the orders": "Reading your products and orders", "Publishing": "Finishing"}


class Jobs:
    """One runs at a time, across a store's servers."""

    def __init__(self, store: Store) -> None:
        self._root = store.root
        self._state, self._log = JsonFile(store.root / "job.json"), store.root / "job.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._is_stopping = False

    def begin(
        self, title: str, arguments: Sequence[str], then: Callable[[str | None], object] = bool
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
        threading.Thread(target=self._run, args=(lock, arguments, then), daemon=True).start()
        return True

    def status(self) -> dict[str, Any]:
        """The last one's `title` and `step`, whether it `is_running` or `was_cut_off`, and its `fault`."""
        if not (state := self._state.read()) or "ended_at" in state:
            return state
        with suppress(Timeout), self._lock():
            state = self._state.read()  # It may have ended meanwhile.
            return state if "ended_at" in state else state | {"was_cut_off": True}
        return state | {"is_running": True, "step": self._step()}

    def stop(self) -> None:
        self._is_stopping = True
        if self._process:
            self._process.terminate()

    def _lock(self) -> FileLock:
        return FileLock(self._root / "job.lock", timeout=0, thread_local=False)

    def _run(
        self, lock: FileLock, arguments: Sequence[str], then: Callable[[str | None], object]
    ) -> None:
        try:
            fault = self._fault_of(arguments)
            if not self._is_stopping:
                with self._state.editing() as state:
                    state |= {"ended_at": time.time(), "fault": fault}
                then(fault)
        finally:
            lock.release()

    def _fault_of(self, arguments: Sequence[str]) -> str | None:
        with self._log.open("ab") as log:
            command = [sys.executable, "-m", "cartfill", *arguments, "--store", str(self._root)]
            process = self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log
            )
        # Shoppers come first: for the processor, and when memory runs out.
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
            Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
        if (status := process.wait()) < 0:
            return "it was stopped from outside, most likely for lack of memory"
        last = "".join(self._lines()[-1:])
        if not status or _BUSY in last:  # The other job does the work, and tells how it went.
            return None
        return re.sub("^(error|failed|rejected): ", "", last).rstrip(".") or "it gave no reason"

    def _step(self) -> str:
        stages = [it.removesuffix(" ...") for it in self._lines() if it.endswith(" ...")]
        return _STEPS.get(stages[-1], "Learning what goes together") if stages else "Starting"

    def _lines(self) -> list[str]:
        with suppress(OSError):
            return self._log.read_text(errors="replace").strip().splitlines()
        return []
