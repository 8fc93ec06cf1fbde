"""Progress on standard error: a bar on a terminal, plain log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import track

from cartfill.memory import return_freed_memory

log = logging.getLogger("cartfill.training")


def counting(total: int, description: str) -> Iterator[int]:
    console = Console(stderr=True)
    hidden = not (sys.stderr.isatty() and console.is_interactive)
    yield from track(range(total), description, console=console, transient=True, disable=hidden)


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = time.perf_counter()
    log.info("%s ...", name)
    return_freed_memory()
    yield
    log.debug("%s took %.1f s", name, time.perf_counter() - start)
