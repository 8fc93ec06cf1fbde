"""Stop before a long installation that cannot work. It must run on any Python 3."""

from __future__ import annotations

import platform
import sys
from ctypes.util import find_library
from pathlib import Path

# Where LightGBM's wheels look: Homebrew and MacPorts.
_LIBOMP = ("/opt/homebrew/opt/libomp/lib/libomp.dylib", "/opt/local/lib/libomp/libomp.dylib")


def obstacle(python: tuple[int, ...], system: str, machine: str, has_libomp: bool) -> str | None:
    if not (3, 11) <= python <= (3, 14):
        return "cartfill needs Python 3.11 to 3.14; install one, then: make PYTHON=python3.13 demo"
    if system == "Darwin" and machine != "arm64":
        return "torch has no build for Intel Macs or Rosetta; use `docker compose up` instead"
    if system == "Darwin" and not has_libomp:
        return "LightGBM needs OpenMP on a Mac; run `brew install libomp`, then try again"
    return None


if __name__ == "__main__":
    has_libomp = any(Path(path).exists() for path in _LIBOMP) or bool(find_library("omp"))
    sys.exit(obstacle(sys.version_info[:2], platform.system(), platform.machine(), has_libomp))
