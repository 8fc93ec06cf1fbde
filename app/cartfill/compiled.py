"""Compiling hot loops with numba.

Its cache watches only a function's own file. After editing a loop that another file calls, delete
the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# No "nnan" or "ninf": the loops use infinities as bounds.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def _compile(function: Function, *, nogil: bool) -> Function:
    options = {"nogil": nogil, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No cache folder is writable, as in a read-only container.
        return cast(Function, numba.njit(**options)(function))


def compiled(function: Function) -> Function:
    """Compile, keeping the GIL, so that one call has its scratch arrays to itself."""
    return _compile(function, nogil=False)


def compiled_for_threads(function: Function) -> Function:
    return _compile(function, nogil=True)
